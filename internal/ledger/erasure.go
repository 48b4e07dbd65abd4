package ledger

import (
	"strings"

	"github.com/flashgate/flashgate/internal/domain"
)

// AliasPrefix starts the name under which an erased user's orders stay.
const AliasPrefix = "erased-"

var (
	// ErrStillClosing passes within moments of a sale's end.
	ErrStillClosing = domain.TryAgain("a sale has only just ended, and is still closing; repeat the request", nil)
	// ErrBlockNeedsID refuses to erase a user who is blocked.
	ErrBlockNeedsID = objectTo("blocked", domain.WrongStatus, "the user is blocked, and a block needs their id; unblock them first")
)

// objectTo gives the refusal a reason, by which the erasure of a sale counts those whom it leaves.
func objectTo(reason string, code domain.Code, format string, args ...any) *domain.Error {
	objection := domain.Refuse(code, format, args...)
	objection.Reason = reason
	return objection
}

// Delivery is how far the webhooks of one order have come.
type Delivery int

// Where an order's webhooks differ, the later of these describes the order.
const (
	// Delivered also covers events that are not to be sent.
	Delivered Delivery = iota
	// Stalled webhooks are sent only if somebody acts: they are given up, or the URL has been taken away.
	Stalled
	// OnItsWay ends within days, as Delivered or as Stalled.
	OnItsWay
)

// NeedsItsBuyer reports whether the order's webhooks are of no use to the shop without its user and address.
func (o *Order) NeedsItsBuyer() bool { return o.isFinal() }

// ObjectionToErasure says why a user who has these stored orders in the sale, or an unstored one, cannot be erased yet.
// The sale must be closed, because a forgotten key or limit would let the user buy again. deliveries is by order id.
func (s *Sale) ObjectionToErasure(orders []*Order, deliveries map[string]Delivery, force bool, now domain.Time) *domain.Error {
	if s.ClosedAt == 0 && !s.Terms.EndedBy(now) {
		return domain.Refuse(domain.WrongStatus, "the user has an order in sale %s, which has not ended", s.Terms.ID)
	}
	closing := s.ClosedAt == 0
	var loss *domain.Error
	for _, o := range orders {
		if objection := o.firmObjectionToErasure(deliveries[o.ID]); objection != nil {
			return objection
		}
		loss = domain.FirstRefusal(loss, o.lossByErasure(deliveries[o.ID]))
		closing = closing || o.Status == domain.Waiting
	}
	if closing {
		return ErrStillClosing
	}
	return refuseIf(!force, loss)
}

func (o *Order) firmObjectionToErasure(delivery Delivery) *domain.Error {
	owed := o.firstPayment((*Payment).isOwed)
	switch {
	case o.counts().Unpaid > 0:
		return objectTo("unpaid", domain.WrongStatus, "the user's order %s is unpaid; wait for its payment or its expiry, or cancel it", o.ID)
	case owed != nil:
		return objectTo("owed", domain.WrongStatus, "money is owed to the user: payment %s of order %s is not refunded yet", owed.ID, o.ID)
	case o.NeedsItsBuyer() && delivery == OnItsWay:
		return objectTo("webhook_pending", domain.WrongStatus, "a webhook of the user's order %s is not delivered yet, and the shop would get it with no user or address; "+
			"repeat this once the shop has accepted it, or force it once the webhook is given up after three days", o.ID)
	}
	return nil
}

// lossByErasure says what the shop gives up if it forces the erasure.
func (o *Order) lossByErasure(delivery Delivery) *domain.Error {
	switch {
	case o.Disputed:
		return objectTo("disputed", domain.NeedsForce, "the payment of the user's order %s is disputed, and erasing removes the user and address that are your evidence", o.ID)
	case o.NeedsItsBuyer() && delivery == Stalled:
		return objectTo("webhook_stalled", domain.NeedsForce, "the shop has not accepted a webhook of the user's order %s, which is given up or has no URL to go to, "+
			"and after erasing it would have no user or address; have it sent first, or force the erasure", o.ID)
	case o.Fulfillable():
		return objectTo("unfulfilled", domain.NeedsForce, "the user's order %s is not fulfilled yet, and after erasing it never can be; fulfil or refund it first, or force the erasure", o.ID)
	}
	return nil
}

// IsErased reports whether the order's user has been erased. No buyer can choose an order's id as its key.
func (o *Order) IsErased() bool { return o.Key == o.ID }

// Erase puts orders under an alias, and forgets their keys and addresses. Their copies must be given to EraseCopy.
// It makes no event, since nothing that counts has changed.
func (l *Ledger) Erase(orders []*Order, alias string) {
	for _, o := range orders {
		o.UserID, o.Key, o.Shipping, o.DueToShip = alias, o.ID, "", false
		if o.Person != "" {
			o.Person = alias
		}
		for _, p := range o.payments {
			if p.URL != "" && linkMayNameBuyer(l.traitsOf(p.Provider)) {
				p.URL = ""
				l.savePayment(p)
			}
		}
		l.saveOrder(o)
	}
	l.unsaved.Erased = append(l.unsaved.Erased, orders...)
	// No node may remember the user, and this one starts afresh too.
	l.Stamps.Buyers = l.stamp
	l.memory.catchUp(l.Stamps)
}

// CheckSaleErasure refuses to erase the buyers of a sale that may still get orders.
func (l *Ledger) CheckSaleErasure() error {
	switch {
	case l.ClosedAt != 0:
		return nil
	case l.Terms.EndedBy(l.now):
		return ErrStillClosing
	}
	return domain.Refuse(domain.WrongStatus, "sale %s has not ended, and its limits need the buyers' ids until then", l.Terms.ID)
}

// EraseOrLeave is one buyer's part in the erasure of a sale, which forces nothing. orders has all that the buyer still has
// there, oldest first. It erases a page of them at most, and reports whether the buyer is dealt with.
func (l *Ledger) EraseOrLeave(orders []*Order, deliveries map[string]Delivery, blocked bool, counts *domain.SaleErasure) (dealtWith bool, err error) {
	objection := ErrBlockNeedsID
	if !blocked {
		objection = l.ObjectionToErasure(orders, deliveries, false, l.now)
	}
	switch {
	case objection == nil:
	case objection.Reason == "":
		return false, objection
	default:
		counts.Leave(objection.Reason)
		return true, nil
	}
	// The oldest order goes last, so it gives every page the same alias.
	page := orders[max(0, len(orders)-PageSize):]
	l.Erase(page, AliasPrefix+strings.ToLower(orders[0].ID))
	counts.OrderCount += int64(len(page))
	if dealtWith = len(page) == len(orders); dealtWith {
		counts.BuyerCount++
	}
	return dealtWith, nil
}

// EraseCopy is Erase for an order as an event, a webhook or Redis has it.
func EraseCopy(order *domain.Order, alias string, traitsOf func(string) domain.ProviderTraits) {
	order.UserID, order.Key, order.Shipping, order.Fulfillable = alias, order.ID, nil, false
	if order.Person != "" {
		order.Person = alias
	}
	for i, p := range order.Payments {
		if linkMayNameBuyer(traitsOf(p.Provider)) {
			order.Payments[i].URL = ""
		}
	}
}

// linkMayNameBuyer is true for a link that was made here. A provider that makes its own is never told the user's id.
func linkMayNameBuyer(provider domain.ProviderTraits) bool { return !provider.MustBeAsked }
