package checker

import (
	"slices"
	"strconv"
	"testing"
	"time"
)

var start = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)

// story builds a sale whose stores, journal and screen all agree, for a test to spoil.
type story struct {
	journal Journal
	books   books
	mirror  mirror
	outside Outside
}

func newStory(terms Sale) *story {
	terms.ID, terms.Price, terms.PerUserLimit, terms.MaxOrders, terms.Version = "s", 10, 1, 3, 1
	s := &story{
		books:   books{now: start, sale: terms, held: map[string]int64{}, orders: map[string]Order{}},
		mirror:  mirror{orders: map[Purchase]Order{}, counters: map[string]string{"stock:-": strconv.FormatInt(terms.Stock, 10)}},
		outside: Outside{Owed: map[string]bool{}},
	}
	s.journal.AddSale(terms, true)
	return s
}

func (s *story) record(e event) {
	s.books.lastEvent++
	e.number, e.at = s.books.lastEvent, start
	s.books.events = append(s.books.events, e)
	s.mirror.counters["applied"] = strconv.FormatInt(e.number, 10)
}

// move stores the next version of the order with that id, whose first letter is its user.
func (s *story) move(id, status string, payments ...Payment) {
	before := s.books.orders[id]
	o := Order{ID: id, SaleID: "s", UserID: id[:1], Key: id, Quantity: 1, Amount: 10, Status: status, Version: max(before.Version, 1) + 1, Payments: payments}
	s.journal.Asked(o)
	s.journal.Told(o.UserID, o)
	for _, p := range payments {
		s.journal.Reported("s", Money{OrderID: id, Reference: p.Reference, Amount: p.Amount, Acknowledged: true})
	}
	s.books.orders[id], s.mirror.orders[o.Purchase()] = o, o
	s.books.held[""] += o.held() - before.held()
	waiting := 0
	for _, o := range s.books.orders {
		if o.Status == "waiting" {
			waiting++
		}
	}
	s.mirror.counters["held:-"], s.mirror.counters["waiting"] = strconv.FormatInt(s.books.held[""], 10), strconv.Itoa(waiting)
	s.record(event{Order: &o})
}

func (s *story) want(t *testing.T, rule Rule) {
	t.Helper()
	s.books.events[len(s.books.events)-1].commits = true
	found := judge(&s.journal, &s.books, &s.mirror, s.outside, map[string]int{})
	if rule == "" && len(found) > 0 || rule != "" && !slices.ContainsFunc(found, func(v Violation) bool { return v.Rule == rule }) {
		t.Errorf("want %q broken, got %v", rule, found)
	}
}

func TestCheckerFindsEachBrokenRule(t *testing.T) {
	paid := Payment{ID: "p", Amount: 10, Status: "paid", Reference: "r"}
	provisional := Order{ID: "x", SaleID: "s", UserID: "x", Key: "x", Status: "reserved", Version: 1}
	for name, c := range map[string]struct {
		rule  Rule
		spoil func(*story)
	}{
		"nothing":               {"", func(*story) {}},
		"one unit too many":     {NoOversell, func(s *story) { s.move("b", "confirmed") }},
		"oversold for a moment": {NoOversell, func(s *story) { s.move("b", "confirmed"); s.move("b", "cancelled") }},
		"past the user's limit": {NoOversell, func(s *story) { s.move("a2", "waiting") }},
		"a unit unsold": {NoStrandedStock, func(s *story) {
			s.move("b", "cancelled")
			s.move("c", "cancelled")
			s.move("a", "cancelled")
		}},
		"Redis holds a unit": {NoStrandedStock, func(s *story) { s.mirror.counters["held:-"] = "2" }},
		"a version never stored": {NoLostOrder, func(s *story) {
			told := s.books.orders["a"]
			told.Version++
			s.journal.Told("a", told)
		}},
		"a reservation vanishes": {NoLostOrder, func(s *story) { s.journal.Told("x", provisional) }},
		"it vanishes with Redis": {"", func(s *story) {
			s.journal.RedisLost(time.Now(), time.Now().Add(time.Hour))
			s.journal.Told("x", provisional)
		}},
		"a repeat is refused": {NoDoubleOrder, func(s *story) { s.journal.Repeated(s.books.orders["a"].Purchase(), Order{}) }},
		"money that pays":     {"", func(s *story) { s.move("a", "paid", paid) }},
		"money not recorded":  {NoKeptMoney, func(s *story) { s.journal.Reported("s", Money{OrderID: "a", Reference: "r", Acknowledged: true}) }},
		"money kept twice":    {NoKeptMoney, func(s *story) { s.move("a", "paid", paid, Payment{"q", 10, "paid", "r2"}) }},
		"a debt not listed":   {NoKeptMoney, func(s *story) { s.move("a", "paid", paid, Payment{"q", 10, "refund_due", "r2"}) }},
		"an old state":        {NoStaleScreen, func(s *story) { s.outside.Screens[0].States["s"] = State{Phase: "open", Remaining: 1} }},
		"an old order":        {NoStaleScreen, func(s *story) { s.outside.Screens[0].UserID = "a" }},
		"served in order":     {"", func(s *story) { s.outside.Screens = nil; s.move("a", "cancelled"); s.move("b", "confirmed") }},
		"served out of order": {FairLine, func(s *story) { s.move("a", "cancelled"); s.move("c", "confirmed") }},
		"a sniper":            {FairLine, func(s *story) { s.move("a", "cancelled"); s.move("d", "confirmed") }},
		"nobody is served":    {FairLine, func(s *story) { s.move("a", "cancelled") }},
		"a wrong place in line": {FairLine, func(s *story) {
			answer := s.books.orders["c"]
			answer.Ahead = new(int64(0))
			s.journal.Repeated(answer.Purchase(), answer)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(Sale{Stock: 1, Waitlist: true})
			s.move("a", "confirmed")
			s.move("b", "waiting")
			s.move("c", "waiting")
			s.outside.Screens = []Screen{{
				UserID: "z", States: map[string]State{"s": {SaleVersion: 1, Phase: "sold_out", Waiting: 2}}, Sales: map[string]Sale{"s": {Version: 1}},
			}}
			c.spoil(s)
			s.want(t, c.rule)
		})
	}
}

func TestCheckerRecomputesTheDraw(t *testing.T) {
	first, second := "a", "b"
	if hashHex("seed:b") < hashHex("seed:a") {
		first, second = second, first
	}
	for name, c := range map[string]struct {
		rule             Rule
		promised, winner string
	}{
		"the lowest ticket wins": {"", "seed", first},
		"the first to come wins": {FairDraw, "seed", second},
		"the seed has changed":   {FairDraw, "another", first},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(Sale{Stock: 1, DrawAt: start, DrawSeedHash: hashHex(c.promised)})
			s.move(second, "waiting")
			s.move(first, "waiting")
			s.record(event{Sale: &Sale{DrawSeed: "seed"}})
			s.move(c.winner, "confirmed")
			s.want(t, c.rule)
		})
	}
}
