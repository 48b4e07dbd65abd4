package ledger

import "github.com/flashgate/flashgate/internal/domain"

// reasonBlocked is why a blocked user's waiting order is cancelled.
const reasonBlocked = "blocked"

// ErrBlocked does not say why, so that a bot learns as little as possible.
var ErrBlocked = domain.Refuse(domain.NotEligible, "this account cannot buy here; ask the shop")

// WithBlocks adds since when each of those of the buyers who are blocked has been.
func (b Buyers) WithBlocks(since map[string]domain.Time) Buyers {
	b.blockedSince = since
	return b
}

func (b Buyers) isBlocked(userID string) bool { return b.blockedSince[userID] != 0 }

// wasBlockedFor is true for an order that a node took because it had not heard of the block yet.
func (b Buyers) wasBlockedFor(order *domain.Order) bool {
	return b.isBlocked(order.UserID) && order.CreatedAt > b.blockedSince[order.UserID]
}

// CancelBlocked takes a blocked user's order out of the line. One that has got its units meanwhile stands.
func (l *Ledger) CancelBlocked(o *Order) {
	if o.Status == domain.Waiting {
		o.InDraw = o.InDraw && !l.drawing && !l.Terms.AwaitsDraw()
		l.move(o, domain.Cancelled, reasonBlocked)
	}
}
