package checker

// extraSpared is how many more spared orders than max_orders_per_user a user may have.
const extraSpared = 100

// tally is what counts against one user's limits.
type tally struct{ units, orders, spared int64 }

// add counts an order in, or with a sign of -1 out.
func (t tally) add(o Order, sign int64) tally {
	switch t.units += sign * o.claimed(); {
	case o.spared:
		t.spared += sign
	case o.Status != "" && o.Status != "rejected":
		t.orders += sign
	}
	return t
}

func (t tally) forbids(quantity int64, terms Sale) bool {
	return t.units+quantity > terms.PerUserLimit || t.orders >= terms.MaxOrders || t.spared >= terms.MaxOrders+extraSpared
}
