package checker

import (
	"slices"
	"time"
)

// An event bears the time at which its transaction began, and that may see a block that came a little later.
const transactionLasts = 5 * time.Second

// Block is a time in which the shop kept a user from buying.
type Block struct {
	UserID string
	// Possible runs from the request until every node was seen to let the user buy again. Certain lies within it.
	Possible, Certain Period
}

// Blocked notes a block once it has been lifted.
func (j *Journal) Blocked(block Block) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.blocks = append(j.blocks, block)
}

func (j *Journal) mayBeBlocked(userID string, from, to time.Time) bool {
	return slices.ContainsFunc(j.blocks, func(b Block) bool { return b.UserID == userID && b.Possible.overlaps(from, to) })
}

// blocks wants a blocked user to have gained no units, and nobody else to have been treated as blocked.
func (c *saleCheck) blocks() {
	seen := map[string]Order{}
	for _, e := range c.books.events {
		if e.Order == nil || seen[e.Order.ID].Status == e.Order.Status {
			continue
		}
		o, waited := *e.Order, seen[e.Order.ID].Status == "waiting"
		seen[o.ID] = o
		if o.Reason == "blocked" || o.Reason == "not_eligible" {
			c.counts["orders stopped by a block"]++
			if !c.journal.mayBeBlocked(o.UserID, e.at, e.at.Add(transactionLasts)) || o.Reason == "blocked" && !waited {
				c.add(JustCause, "%v has the reason %q, which was not true", o, o.Reason)
			}
		}
		for _, b := range c.journal.blocks {
			if b.UserID == o.UserID && o.Status == "confirmed" && b.Certain.overlaps(e.at, e.at) && (waited || o.CreatedAt.After(b.Certain.From)) {
				c.add(OpenSale, "%v got its units while its user was blocked", o)
			}
		}
	}
}
