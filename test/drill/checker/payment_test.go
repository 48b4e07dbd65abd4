package checker

import (
	"testing"
	"time"
)

var (
	tenSecondsToPay = Sale{PayWithinMS: 10_000, Waitlist: true}

	asked  = Payment{ID: "p", Provider: "stripe", Amount: 10, Status: "open"}
	opened = Payment{ID: "p", Provider: "stripe", Amount: 10, Status: "open", URL: "u"}
	closed = Payment{ID: "p", Provider: "stripe", Amount: 10, Status: "closed", URL: "u"}
)

// due stores order a as confirmed, to be paid by that second, in a transaction that ends with it.
func (s *story) due(second int, payments ...Payment) *story {
	o, isStored := s.books.orders["a"]
	if !isStored {
		o = s.reserve("a")
	}
	o.PayBy, o.Payments, s.books.now = secondsIn(second), payments, start
	s.store(o, "confirmed")
	s.books.events[len(s.books.events)-1].commits = true
	return s
}

func (s *story) freeze() *story {
	s.edit(func(sale *Sale) { sale.Paused, sale.FrozenAt = true, s.now })
	return s
}

func (s *story) thaw() *story {
	s.edit(func(sale *Sale) { sale.Paused, sale.FrozenAt = false, time.Time{} })
	return s
}

func (s *story) page(endedAt int, taken, sentBack int64) {
	s.outside.Pages = append(s.outside.Pages, Page{"p", "a", "r", taken, sentBack, secondsIn(endedAt)})
}

func TestCheckerWorksOutTheTimeToPay(t *testing.T) {
	tellAll(t, map[string]tale{
		"expiry on time":   {"", tenSecondsToPay, func(s *story) { s.due(10).at(10).move("a", "expired") }},
		"expiry too early": {FullTime, tenSecondsToPay, func(s *story) { s.due(10).at(9).move("a", "expired") }},
		"too little time":  {FullTime, tenSecondsToPay, func(s *story) { s.due(9) }},
		"moved for no one": {FullTime, tenSecondsToPay, func(s *story) { s.due(10).due(12) }},
		"extended": {"", tenSecondsToPay, func(s *story) {
			s.due(10).journal.AskedToExtend(s.books.orders["a"], secondsIn(12))
			s.due(12)
		}},
		"moved back on request": {FullTime, tenSecondsToPay, func(s *story) {
			s.due(10).journal.AskedToExtend(s.books.orders["a"], secondsIn(8))
			s.due(8)
		}},
		"a wait given back":      {"", tenSecondsToPay, func(s *story) { s.due(10).at(2).due(10, asked).at(20).due(28, opened) }},
		"a wait kept":            {FullTime, tenSecondsToPay, func(s *story) { s.due(10).at(2).due(10, asked).at(5).due(10, opened) }},
		"expiry during the wait": {FullTime, tenSecondsToPay, func(s *story) { s.due(10, asked).at(20).move("a", "expired") }},
		"a freeze given back":    {"", tenSecondsToPay, func(s *story) { s.due(10).at(2).freeze().at(22).thaw().due(30) }},
		"a freeze kept":          {FullTime, tenSecondsToPay, func(s *story) { s.due(10).at(2).freeze().at(22).thaw() }},
		"expiry in a freeze":     {FullTime, tenSecondsToPay, func(s *story) { s.due(10).freeze().at(20).move("a", "expired") }},
		"a wait across a freeze": {"", tenSecondsToPay, func(s *story) {
			s.due(10, asked).at(2).freeze().at(22).thaw().due(30, asked).at(25).due(35, opened)
		}},
		"a frozen line stands still": {"", tenSecondsToPay, func(s *story) {
			s.due(10).move("b", "waiting")
			s.freeze().move("a", "cancelled")
		}},
		"a frozen line moves": {FairLine, Sale{Waitlist: true}, func(s *story) {
			s.move("a", "confirmed")
			s.move("b", "waiting")
			s.freeze().move("a", "cancelled")
			s.move("b", "confirmed")
		}},
	})
}

func TestCheckerHoldsTheProvidersRecordAgainstTheBooks(t *testing.T) {
	with := func(status string) Payment {
		return Payment{ID: "p", Provider: "stripe", Amount: 10, Status: status, URL: "u", Reference: "r"}
	}
	expire := func(s *story, p Payment) *story {
		s.due(10, opened).at(20).move("a", "expired", p)
		return s
	}
	silent := func(s *story, from, to int) *story {
		s.journal.ProviderSilent(Period{secondsIn(from), secondsIn(to)})
		return s
	}
	tellAll(t, map[string]tale{
		"closed, then released": {"", tenSecondsToPay, func(s *story) { expire(s, closed).page(19, 0, 0) }},
		"released, then closed": {HeldWhilePayable, tenSecondsToPay, func(s *story) { expire(s, closed).page(21, 0, 0) }},
		"released in an outage": {"", tenSecondsToPay, func(s *story) { silent(expire(s, closed), 9, 15).page(21, 0, 0) }},
		"an outage long before": {HeldWhilePayable, tenSecondsToPay, func(s *story) { silent(expire(s, closed), 1, 9).page(21, 0, 0) }},
		"never closed": {HeldWhilePayable, tenSecondsToPay, func(s *story) {
			silent(expire(s, closed), 9, 30).outside.Pages = []Page{{PaymentID: "p", OrderID: "a"}}
		}},
		"cancelled, then closed": {HeldWhilePayable, tenSecondsToPay, func(s *story) {
			s.due(10, opened).move("a", "cancelled", closed)
			s.page(1, 0, 0)
		}},
		"money that pays":         {"", tenSecondsToPay, func(s *story) { s.due(10).move("a", "paid", with("paid")); s.page(1, 10, 0) }},
		"paid and sent back":      {NoKeptMoney, tenSecondsToPay, func(s *story) { s.due(10).move("a", "paid", with("paid")); s.page(1, 10, 10) }},
		"money that never came":   {NoKeptMoney, tenSecondsToPay, func(s *story) { s.due(10).move("a", "paid", with("paid")); s.page(1, 0, 0) }},
		"money overlooked":        {NoKeptMoney, tenSecondsToPay, func(s *story) { expire(s, closed).page(9, 10, 0) }},
		"money sent back":         {"", tenSecondsToPay, func(s *story) { expire(s, with("refunded")).page(9, 10, 10) }},
		"a refund that never was": {NoKeptMoney, tenSecondsToPay, func(s *story) { expire(s, with("refunded")).page(9, 10, 0) }},
	})
}
