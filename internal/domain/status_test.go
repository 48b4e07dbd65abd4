package domain

import "testing"

func TestWhatAnOrderCountsToward(t *testing.T) {
	for _, test := range []struct {
		order Order
		want  Counts
	}{
		{Order{Status: Reserved, PayBy: 1}, Counts{Held: 3, Unpaid: 3, Orders: 1}},
		{Order{Status: Confirmed, PayBy: 1}, Counts{Held: 3, Unpaid: 3, Orders: 1}},
		{Order{Status: Confirmed}, Counts{Held: 3, Orders: 1}},
		{Order{Status: Paid, PayBy: 1}, Counts{Held: 3, Orders: 1}},
		{Order{Status: Refunded, PayBy: 1}, Counts{Held: 3, Orders: 1}},
		{Order{Status: Refunded, PayBy: 1, Restocked: true}, Counts{Orders: 1}},
		{Order{Status: Waiting}, Counts{Waiting: 3, Orders: 1}},
		{Order{Status: Expired, PayBy: 1}, Counts{Orders: 1}},
		{Order{Status: Cancelled, PayBy: 1}, Counts{Orders: 1}},
		{Order{Status: Missed}, Counts{Orders: 1}},
		{Order{Status: Rejected}, Counts{}},
	} {
		test.order.Quantity = 3
		if got := test.order.Counts(); got != test.want {
			t.Errorf("%+v: got %+v, want %+v", test.order, got, test.want)
		}
	}
}

func TestHeldAndWaitingUnitsAddUpAgainstTheLimit(t *testing.T) {
	sum := Counts{Held: 1, Unpaid: 2, Waiting: 3, Orders: 4}.Plus(Counts{Held: 10, Unpaid: 20, Waiting: 30, Orders: 40})
	if sum != (Counts{Held: 11, Unpaid: 22, Waiting: 33, Orders: 44}) || sum.Units() != 44 {
		t.Errorf("got %+v, with %d units", sum, sum.Units())
	}
}
