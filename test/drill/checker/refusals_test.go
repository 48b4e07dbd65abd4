package checker

import (
	"testing"
	"time"
)

func secondsIn(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }

func (s *story) at(n int) *story {
	s.now = secondsIn(n)
	return s
}

// relayed has the drill see that Redis has every event so far.
func (s *story) relayed() { s.journal.RedisHas("s", s.books.lastEvent) }

// edit stores the sale's next version, and returns it.
func (s *story) edit(change func(*Sale)) Sale {
	s.books.sale.Version++
	change(&s.books.sale)
	sale := s.books.sale
	s.record(event{Sale: &sale})
	return sale
}

func pause(sale *Sale)  { sale.Paused = true }
func resume(sale *Sale) { sale.Paused = false }
func end(sale *Sale)    { sale.EndedAt = start }

// request is for one unit with that key, whose first letter is its user. It lasts from one second to another.
func request(key string, from, to int) Attempt {
	return Attempt{Purchase: Purchase{"s", key[:1], key}, Quantity: 1, Sent: secondsIn(from), Answered: secondsIn(to)}
}

func (s *story) refuse(a Attempt, code string) {
	a.Refusal = code
	s.journal.Attempted(a)
}

// lose lets Redis lose what it took from one second on, in a fault that lasts between the other two.
func (s *story) lose(atRisk, struck, mended int) {
	s.journal.RedisLost(Loss{secondsIn(atRisk), secondsIn(struck), secondsIn(mended)})
}

type tale struct {
	rule  Rule
	terms Sale
	tell  func(*story)
}

// tellAll gives a sale one unit unless its terms have more.
func tellAll(t *testing.T, tales map[string]tale) {
	for name, c := range tales {
		t.Run(name, func(t *testing.T) {
			c.terms.Stock = max(c.terms.Stock, 1)
			s := newStory(c.terms)
			s.journal.sales["s"].sellsOut = false
			s.record(event{Sale: new(s.books.sale)})
			c.tell(s)
			s.want(t, c.rule)
		})
	}
}

// soldAndReturned has a's order hold a unit from second 1 to second 5. Redis is seen to know that at second 7.
func soldAndReturned(s *story) {
	s.at(1).move("a", "confirmed")
	s.relayed()
	s.at(5).move("a", "cancelled")
	s.at(7).relayed()
}

// pausedAndResumed has the sale paused at second 2 and resumed at second 6. Each is in force a second later.
func pausedAndResumed(s *story, meanwhile func()) {
	paused := s.at(2).edit(pause)
	s.at(3).journal.InForce(paused)
	meanwhile()
	resumed := s.at(6).edit(resume)
	s.at(7).journal.InForce(resumed)
}

func TestCheckerJudgesRefusalsOfStockAndLimit(t *testing.T) {
	after := func(code string, a Attempt) func(*story) {
		return func(s *story) { soldAndReturned(s); s.refuse(a, code) }
	}
	waits, wantsTwo := request("z", 2, 3), request("z", 2, 3)
	waits.Wait, wantsTwo.Quantity = true, 2
	storedLate := func(code, key string) func(*story) {
		return func(s *story) {
			o := s.at(1).reserve("a")
			s.refuse(request(key, 2, 3), code)
			s.at(4).store(o, "confirmed")
		}
	}
	tellAll(t, map[string]tale{
		"sold out":                       {"", Sale{}, after("sold_out", request("z", 2, 3))},
		"before the unit is taken":       {TrueRefusal, Sale{}, after("sold_out", request("z", 0, 0))},
		"as the unit returns":            {"", Sale{}, after("sold_out", request("z", 4, 9))},
		"before the return is in Redis":  {"", Sale{}, after("sold_out", request("z", 6, 6))},
		"after the return":               {TrueRefusal, Sale{}, after("sold_out", request("z", 8, 9))},
		"with a second unit free":        {TrueRefusal, Sale{Stock: 2}, after("sold_out", request("z", 2, 3))},
		"to a buyer who may wait":        {TrueRefusal, Sale{Waitlist: true}, after("sold_out", waits)},
		"to one who has no line to join": {"", Sale{}, after("sold_out", waits)},
		"to the winner's own key":        {NoDoubleOrder, Sale{}, after("sold_out", request("a", 2, 3))},
		"where the limit comes first":    {TrueRefusal, Sale{}, after("sold_out", request("a2", 2, 3))},
		"for a reservation":              {"", Sale{}, storedLate("sold_out", "z")},
		"to a reservation's own key":     {NoDoubleOrder, Sale{}, storedLate("sold_out", "a")},

		"too few units":        {"", Sale{Stock: 2, PerUserLimit: 2}, after("insufficient_stock", wantsTwo)},
		"too few, with enough": {TrueRefusal, Sale{Stock: 3, PerUserLimit: 2}, after("insufficient_stock", wantsTwo)},

		"at the limit":                {"", Sale{}, after("limit_reached", request("a2", 2, 3))},
		"at it by a reservation":      {"", Sale{}, storedLate("limit_reached", "a2")},
		"at another user's limit":     {TrueRefusal, Sale{}, after("limit_reached", request("z", 2, 3))},
		"at the limit after a cancel": {TrueRefusal, Sale{}, after("limit_reached", request("a2", 8, 9))},
		"at the limit of orders": {"", Sale{}, func(s *story) {
			for _, id := range []string{"a1", "a2", "a3"} {
				s.move(id, "confirmed")
				s.move(id, "cancelled")
			}
			s.relayed()
			s.refuse(request("a4", 1, 2), "limit_reached")
		}},
	})
}

func TestCheckerJudgesRefusalsOfPhase(t *testing.T) {
	window := Sale{StartsAt: secondsIn(3), EndsAt: secondsIn(6)}
	refused := func(code string, from, to int) func(*story) {
		return func(s *story) { s.refuse(request("z", from, to), code) }
	}
	aroundPause := func(code string, from, to int) func(*story) {
		return func(s *story) { s.move("a", "confirmed"); pausedAndResumed(s, func() {}); refused(code, from, to)(s) }
	}
	tellAll(t, map[string]tale{
		"not started, across the start": {"", window, refused("not_started", 2, 4)},
		"not started, at the start":     {TrueRefusal, window, refused("not_started", 3, 4)},
		"ended, across the end":         {"", window, refused("ended", 5, 6)},
		"ended, before the end":         {TrueRefusal, window, refused("ended", 4, 5)},
		"ended by hand":                 {"", Sale{}, func(s *story) { s.at(2).edit(end); refused("ended", 1, 2)(s) }},
		"ended by hand only later":      {TrueRefusal, Sale{}, func(s *story) { s.at(3).edit(end); refused("ended", 1, 2)(s) }},
		"paused":                        {"", Sale{}, aroundPause("paused", 4, 5)},
		"paused, before the pause":      {TrueRefusal, Sale{}, aroundPause("paused", 0, 1)},
		"paused, during the resume":     {"", Sale{}, aroundPause("paused", 6, 8)},
		"paused, after the resume":      {TrueRefusal, Sale{}, aroundPause("paused", 8, 9)},
		"sold out in a pause":           {TrueRefusal, Sale{}, aroundPause("sold_out", 4, 5)},
	})
}

func TestCheckerWantsOrdersMadeInAnOpenSale(t *testing.T) {
	window := Sale{StartsAt: secondsIn(3), EndsAt: secondsIn(6)}
	madeAt := func(n int) func(*story) { return func(s *story) { s.at(n).move("a", "confirmed") } }
	madeInPause := func(s *story) { pausedAndResumed(s, func() { madeAt(4)(s) }) }
	tellAll(t, map[string]tale{
		"at the start":                 {"", window, madeAt(3)},
		"before the start":             {OpenSale, window, madeAt(2)},
		"at the end":                   {OpenSale, window, madeAt(6)},
		"stored after the end":         {"", window, func(s *story) { o := s.at(5).reserve("a"); s.at(7).store(o, "confirmed") }},
		"in a pause":                   {OpenSale, Sale{}, madeInPause},
		"before the pause is in force": {"", Sale{}, func(s *story) { s.at(2).edit(pause); madeAt(3)(s) }},
		"in a pause that Redis lost":   {"", Sale{}, func(s *story) { s.lose(1, 4, 5); madeInPause(s) }},
		"in a pause before that loss":  {OpenSale, Sale{}, func(s *story) { s.lose(1, 5, 6); madeInPause(s) }},
		"after an end by hand":         {OpenSale, Sale{}, func(s *story) { s.journal.InForce(s.edit(end)); madeAt(1)(s) }},
		"early, and then lost":         {OpenSale, window, func(s *story) { s.lose(0, 1, 9); s.journal.Told("a", s.reserve("a")) }},
		"dated back into the sale": {OpenSale, window, func(s *story) {
			o := s.at(7).reserve("a")
			o.CreatedAt = secondsIn(5)
			s.store(o, "confirmed")
		}},
	})
}

func TestCheckerAllowsOldAnswersOnlyInALoss(t *testing.T) {
	inLoss := func(atRisk, struck, mended int, a Attempt) func(*story) {
		return func(s *story) { soldAndReturned(s); s.lose(atRisk, struck, mended); s.refuse(a, "sold_out") }
	}
	vanishes := func(orderID, code string, a Attempt) func(*story) {
		return func(s *story) {
			lost := request("v", 1, 1)
			lost.OrderID = orderID
			s.journal.Attempted(lost)
			s.lose(0, 5, 6)
			s.refuse(a, code)
		}
	}
	tellAll(t, map[string]tale{
		"Redis has lost the return":       {"", Sale{}, inLoss(4, 8, 10, request("z", 8, 9))},
		"the return was not at risk":      {TrueRefusal, Sale{}, inLoss(8, 8, 10, request("z", 8, 9))},
		"the loss is still to come":       {TrueRefusal, Sale{}, inLoss(4, 10, 11, request("z", 8, 9))},
		"the loss is mended":              {TrueRefusal, Sale{}, inLoss(4, 8, 10, request("z", 11, 12))},
		"it was never sold out":           {TrueRefusal, Sale{Stock: 2}, inLoss(0, 8, 10, request("z", 8, 9))},
		"Redis has lost the key":          {"", Sale{}, inLoss(0, 2, 4, request("a", 2, 3))},
		"a lost order held the unit":      {"", Sale{}, vanishes("v", "sold_out", request("z", 2, 3))},
		"so may one without an answer":    {"", Sale{}, vanishes("", "sold_out", request("z", 2, 3))},
		"a lost order used the limit":     {"", Sale{}, vanishes("v", "limit_reached", request("v2", 2, 3))},
		"it holds nothing after the loss": {TrueRefusal, Sale{}, vanishes("v", "sold_out", request("z", 7, 8))},
	})
}

func TestCheckerWantsACauseForCancelsAndRejections(t *testing.T) {
	cancelled := func(reason string) func(*story) {
		return func(s *story) {
			s.move("a", "confirmed")
			o := s.books.orders["a"]
			s.journal.AskedToCancel(o, "by_shop")
			o.Reason = reason
			s.store(o, "cancelled")
		}
	}
	rejected := func(id, reason string, lost bool) func(*story) {
		return func(s *story) {
			if lost {
				s.lose(0, 0, 9)
			}
			s.move("a", "confirmed")
			o := s.reserve(id)
			o.Reason = reason
			s.store(o, "rejected")
		}
	}
	tellAll(t, map[string]tale{
		"the shop cancels":              {"", Sale{}, cancelled("by_shop")},
		"the buyer never asked":         {JustCause, Sale{}, cancelled("by_buyer")},
		"the limit was never lowered":   {JustCause, Sale{}, cancelled("limit_reached")},
		"past the stock after a loss":   {"", Sale{}, rejected("b", "sold_out", true)},
		"past the limit after a loss":   {"", Sale{Stock: 2}, rejected("a2", "limit_reached", true)},
		"past the stock without a loss": {JustCause, Sale{}, rejected("b", "sold_out", false)},
		"the line took the unit":        {"", Sale{Waitlist: true}, rejected("b", "sold_out", false)},
		"a unit was free":               {JustCause, Sale{Stock: 2}, rejected("b", "sold_out", true)},
		"the user had nothing":          {JustCause, Sale{}, rejected("b", "limit_reached", true)},
		"the sale had not ended":        {JustCause, Sale{}, rejected("b", "ended", true)},
	})
}
