package checker

import (
	"fmt"
	"slices"
	"sort"
	"time"
)

// judged has the refusals that the checker judges, in the protocol's order: the first that applies must be given.
var judged = []string{"not_eligible", "ended", "paused", "not_started", "limit_reached", "sold_out", "insufficient_stock"}

// span is all that Redis can have been between two times.
type span struct {
	from, to time.Time
	// Redis had applied at least event first, and at most event last.
	first, last int
	// rewound says that Redis may have gone back, and so may lack any event after first, and any newer key.
	rewound bool
	// atRiskSince is set if Redis may have held orders, made since then, that were never stored.
	atRiskSince time.Time
}

func (c *saleCheck) span(from, to time.Time) span {
	s, knownAt := span{from: from, to: to}, from
	for _, l := range c.journal.losses {
		if to.Before(l.AtRisk) || from.After(l.Mended) {
			continue
		}
		if s.atRiskSince.IsZero() || l.AtRisk.Before(s.atRiskSince) {
			s.atRiskSince = l.AtRisk
		}
		if !to.Before(l.Struck) {
			s.rewound = true
			if l.AtRisk.Before(knownAt) {
				knownAt = l.AtRisk
			}
		}
	}
	t, seen := c.history.timeline, c.testimony.sightings
	if i := sort.Search(len(seen), func(i int) bool { return seen[i].at.After(knownAt) }); i > 0 {
		s.first = max(int(seen[i-1].applied), t.versions[seen[i-1].version])
	}
	s.last = t.lastBy(to)
	// A sighting is ahead of the books only if it came after they were read.
	s.first = min(s.first, s.last)
	return s
}

// admissions wants each order to have been made while the sale was open.
func (c *saleCheck) admissions() {
	terms, t := c.testimony.terms, c.history.timeline
	check := func(o Order) {
		s := c.span(o.CreatedAt, o.CreatedAt.Add(time.Millisecond))
		startsAt := terms.startFor(c.journal.members[o.UserID])
		switch {
		case c.lacksClaim(o.UserID, o.VariantID):
			c.add(OpenSale, "%v has a variant that is held back for others", o)
		case o.CreatedAt.Before(c.testimony.asked[o.Purchase()].at.Truncate(time.Millisecond)):
			c.add(OpenSale, "%v is dated before it was asked for", o)
		case o.CreatedAt.Before(startsAt):
			c.add(OpenSale, "%v was made %v before the start", o, startsAt.Sub(o.CreatedAt))
		case !o.CreatedAt.Before(terms.EndsAt):
			c.add(OpenSale, "%v was made %v after the end", o, o.CreatedAt.Sub(terms.EndsAt))
		case !slices.ContainsFunc(t.moments[s.first:s.last+1], func(m moment) bool { return !m.paused && !m.endedByHand }):
			c.add(OpenSale, "%v was made while the shop had paused or ended the sale", o)
		case !slices.ContainsFunc(t.moments[s.first:s.last+1], func(m moment) bool { return !m.sale.variant(o.VariantID).Withdrawn }):
			c.add(OpenSale, "%v was made while its variant was withdrawn", o)
		}
	}
	soldOut := map[string]bool{}
	for _, s := range t.arrivals {
		check(*s.Order)
		if soldOut[s.VariantID] && s.Status == "confirmed" && t.ofUser[s.UserID][0].event == s.event {
			c.counts["strangers who got a returned unit"]++
		}
		soldOut[s.VariantID] = soldOut[s.VariantID] || t.moments[s.event].free[s.VariantID] <= 0
	}
	for version, tellings := range c.testimony.told {
		if _, isStored := c.books.orders[version.id]; !isStored {
			check(tellings[0].Order)
		}
	}
}

func (c *saleCheck) lacksClaim(userID, variantID string) bool {
	return c.testimony.terms.variant(variantID).RequiresClaim != "" && !c.journal.members[userID]
}

// answers wants each refusal to have been the right answer at some moment between the request and the answer.
func (c *saleCheck) answers() {
	for _, a := range c.testimony.attempts {
		if a.Answered.After(c.books.now) {
			continue
		}
		s, stored := c.span(a.Sent, a.Answered), c.byPurchase[a.Purchase]
		// created_at is rounded down.
		isRepeat := stored.ID != "" && !stored.CreatedAt.Add(time.Millisecond).After(a.Sent)
		if isRepeat && a.OrderID == stored.ID && c.history.timeline.moments[s.first].free[a.VariantID] <= 0 {
			c.counts["keys repeated after a sell-out"]++
		}
		if !slices.Contains(judged, a.Refusal) {
			continue
		}
		c.counts["refusals "+a.Refusal]++
		if s.rewound {
			c.counts["refusals judged by the terms of a loss"]++
		}
		if isRepeat && !s.rewound {
			c.add(NoDoubleOrder, "repeating %v gave %s", stored, a.Refusal)
		} else if objection := c.objection(a, s); objection != "" {
			c.add(TrueRefusal, "%s (key %s) was told %s between %s and %s, at events %d to %d: %s", a.UserID, a.Key, a.Refusal,
				a.Sent.Format(time.StampMilli), a.Answered.Format(time.StampMilli), s.first, s.last, objection)
		}
	}
}

// objection is empty if the refusal can have been right.
func (c *saleCheck) objection(a Attempt, s span) string {
	objection, vanished := "it was true at no moment", c.vanished(s)
	earlier := judged[:slices.Index(judged, a.Refusal)]
	for n := s.last; n >= s.first; n-- {
		may, must := c.applies(a, s, n, vanished)
		if !may[a.Refusal] {
			continue
		}
		i := slices.IndexFunc(earlier, func(code string) bool { return must[code] })
		if i < 0 {
			return ""
		}
		objection = fmt.Sprintf("%s comes first", earlier[i])
	}
	return objection
}

// vanished lists the purchases that may have counted in Redis during the span, and were then lost with it.
func (c *saleCheck) vanished(s span) (orders []*Order) {
	if s.atRiskSince.IsZero() {
		return nil
	}
	listed := map[Purchase]bool{}
	for _, a := range c.testimony.attempts {
		_, isStored := c.books.orders[a.OrderID]
		if a.Refusal == "" && !isStored && !listed[a.Purchase] && !a.Answered.Before(s.atRiskSince) && !a.Sent.After(s.to) {
			listed[a.Purchase] = true
			orders = append(orders, &Order{UserID: a.UserID, VariantID: a.VariantID, Quantity: a.Quantity})
		}
	}
	return orders
}

// applies says which refusals may have applied while Redis was at event n, and which must have. The two differ since
// the instant of the decision is not known, and so neither is which of the unstored orders came before it.
func (c *saleCheck) applies(a Attempt, s span, n int, vanished []*Order) (may, must map[string]bool) {
	terms, t := c.testimony.terms, c.history.timeline
	m := t.moments[n]
	has, startsAt := t.claims(a.UserID, n), terms.startFor(c.journal.members[a.UserID])
	most, leastFree := has, m.free[a.VariantID]
	for _, o := range append(t.unstored(n, s.to), vanished...) {
		if o.UserID == a.UserID {
			most.units, most.orders = most.units+o.Quantity, most.orders+1
		}
		if o.VariantID == a.VariantID && o.Status != "waiting" {
			leastFree -= o.Quantity
		}
	}
	overLimit := func(has tally, at time.Time) bool {
		secondEntry := m.awaitsDraw && at.Before(terms.DrawAt) && has.units > 0
		return has.forbids(a.Quantity, terms) || secondEntry
	}
	// An entry to a draw, or a buyer who may wait, is never short of stock.
	needsStock := !m.awaitsDraw && (!a.Wait || !terms.Waitlist && terms.DrawAt.IsZero())
	may = map[string]bool{
		"not_eligible":       c.lacksClaim(a.UserID, a.VariantID) || c.journal.mayBeBlocked(a.UserID, s.from, s.to),
		"ended":              m.endedByHand || !s.to.Before(terms.EndsAt),
		"paused":             m.paused,
		"not_started":        s.from.Before(startsAt),
		"limit_reached":      overLimit(most, s.from),
		"sold_out":           needsStock && leastFree <= 0 || m.sale.variant(a.VariantID).Withdrawn,
		"insufficient_stock": needsStock && leastFree < a.Quantity && min(m.free[a.VariantID], a.Quantity-1) > 0,
	}
	must = map[string]bool{
		"not_eligible":  c.lacksClaim(a.UserID, a.VariantID),
		"ended":         m.endedByHand || !s.from.Before(terms.EndsAt),
		"paused":        m.paused,
		"not_started":   s.to.Before(startsAt),
		"limit_reached": overLimit(has, s.to),
	}
	return may, must
}

// causes wants someone to have asked for each cancel, and a loss in Redis to stand behind each rejection. Whether
// a rejection's or a withdrawal's reason was true is for the replay to say.
func (c *saleCheck) causes() {
	terms := c.testimony.terms
	for _, o := range c.books.orders {
		// The line may be given a unit in Postgres while a reservation of it is on its way there.
		lostToLine := o.Reason == "sold_out" && (terms.Waitlist || !terms.DrawAt.IsZero())
		switch {
		case o.Reason == "blocked" || o.Reason == "not_eligible":
		case o.Reason == "withdrawn":
			c.counts["waiters of a withdrawn variant"]++
		case o.Status == "cancelled" && c.testimony.cancels[[2]string{o.ID, o.Reason}].IsZero():
			c.add(JustCause, "%v has the reason %q, and nobody asked for that", o, o.Reason)
		case o.Status == "rejected" && !lostToLine && !c.journal.mayVanish(o.CreatedAt):
			c.add(JustCause, "%v has the reason %q, though Redis lost nothing then", o, o.Reason)
		}
	}
}
