package ledger

import "github.com/flashgate/flashgate/internal/domain"

// ErrStillClosing passes within moments of a sale's end.
var ErrStillClosing = domain.TryAgain("a sale of this user has only just ended; repeat the request", nil)

// ObjectionToErasure says why a user who has these stored orders in the sale, or an unstored one, cannot be erased yet.
// The sale must be closed, because a forgotten key or limit would let the user buy again.
func (s *Sale) ObjectionToErasure(orders []*Order, now domain.Time) *domain.Error {
	if s.ClosedAt == 0 && !s.Terms.EndedBy(now) {
		return domain.Refuse(domain.WrongStatus, "the user has an order in sale %s, which has not ended", s.Terms.ID)
	}
	closing := s.ClosedAt == 0
	for _, o := range orders {
		if o.counts().Unpaid > 0 {
			return domain.Refuse(domain.WrongStatus, "the user's order %s is unpaid; wait for its payment or its expiry, or cancel it", o.ID)
		}
		if owed := o.paymentIn(domain.PaymentRefundDue); owed != nil {
			return domain.Refuse(domain.WrongStatus, "money is owed to the user: payment %s of order %s is not refunded yet", owed.ID, o.ID)
		}
		closing = closing || o.Status == domain.Waiting
	}
	return refuseIf(closing, ErrStillClosing)
}

// IsErased reports whether the order's user has been erased. No buyer can choose an order's id as its key.
func (o *Order) IsErased() bool { return o.Key == o.ID }
