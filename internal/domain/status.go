package domain

// Status is where an order stands.
type Status string

// The statuses of an order.
const (
	Reserved  Status = "reserved"
	Waiting   Status = "waiting"
	Confirmed Status = "confirmed"
	Paid      Status = "paid"
	Refunded  Status = "refunded"
	Expired   Status = "expired"
	Cancelled Status = "cancelled"
	Rejected  Status = "rejected"
	Missed    Status = "missed"
)

// Counts is what orders add to the totals of their sale and their user.
type Counts struct {
	// Held units are kept from other buyers. Unpaid is those of them that may come back by themselves.
	Held, Unpaid int64
	// Waiting units are wanted by a place in line.
	Waiting int64
	// Orders count against max_orders_per_user.
	Orders int64
}

// countsOfOneUnit is the one place that says what a status counts toward. The scripts in Redis are given it too.
var countsOfOneUnit = map[Status]Counts{
	Reserved:  {Orders: 1, Held: 1, Unpaid: 1},
	Confirmed: {Orders: 1, Held: 1, Unpaid: 1},
	Paid:      {Orders: 1, Held: 1},
	Refunded:  {Orders: 1, Held: 1},
	Waiting:   {Orders: 1, Waiting: 1},
	Expired:   {Orders: 1},
	Cancelled: {Orders: 1},
	Missed:    {Orders: 1},
	Rejected:  {},
}

// Known reports whether s is one of the statuses.
func (s Status) Known() bool {
	_, known := countsOfOneUnit[s]
	return known
}

// Counts is what the order counts toward.
func (o *Order) Counts() Counts {
	one := countsOfOneUnit[o.Status]
	if o.Status == Refunded && o.Restocked {
		one.Held = 0
	}
	if o.PayBy == 0 {
		one.Unpaid = 0
	}
	return Counts{Held: one.Held * o.Quantity, Unpaid: one.Unpaid * o.Quantity, Waiting: one.Waiting * o.Quantity, Orders: one.Orders}
}

// HeldUnits is how many units the order keeps from other buyers.
func (o *Order) HeldUnits() int64 { return o.Counts().Held }

// Plus adds two counts.
func (c Counts) Plus(other Counts) Counts {
	return Counts{c.Held + other.Held, c.Unpaid + other.Unpaid, c.Waiting + other.Waiting, c.Orders + other.Orders}
}

// Units is what counts against per_user_limit.
func (c Counts) Units() int64 { return c.Held + c.Waiting }
