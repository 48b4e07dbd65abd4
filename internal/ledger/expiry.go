package ledger

import (
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	// An order with a payment open at a provider waits this long past pay_by for the provider's word.
	providerGrace = 10 * time.Second
	// ClaimFor outlasts one call to a provider. If the node that calls dies, another calls after it.
	ClaimFor = 15 * time.Second
)

// awaitedPayment is the order's open payment, if its provider must be asked about it.
func (l *Ledger) awaitedPayment(o *Order) *Payment {
	if open := o.paymentIn(domain.PaymentOpen); open != nil && l.traitsOf(open.Provider).MustBeAsked {
		return open
	}
	return nil
}

// setExpiry makes an unpaid order expire at pay_by, or a little later while there is a provider to ask.
func (l *Ledger) setExpiry(o *Order) {
	if o.Status != domain.Confirmed || o.PayBy == 0 {
		return
	}
	if o.ExpiresAt = o.PayBy; l.awaitedPayment(o) != nil {
		o.ExpiresAt = o.PayBy.Add(providerGrace)
	}
}

// Expire is the only way in which an order expires. It leaves an order alone that is not due, or for which money is
// on its way in: isArriving says that of an order's or a payment's id. It reports whether it changed the order.
func (l *Ledger) Expire(o *Order, isArriving func(id string) bool) (changed bool) {
	if !o.canBecome(domain.Expired) || o.ExpiresAt == 0 || o.ExpiresAt > l.now {
		return false
	}
	if isArriving(o.ID) || o.firstPayment(func(p *Payment) bool { return isArriving(p.ID) }) != nil {
		return false
	}
	// After a restart or a crowd of deadlines, no node may have asked the provider yet, and the buyer may well have
	// paid in time. So expiry is put off, once, for as long as another node needs to take the call over.
	wasPutOff := o.ExpiresAt > o.PayBy.Add(providerGrace)
	if awaited := l.awaitedPayment(o); awaited != nil && awaited.Attempts == 0 && !wasPutOff {
		o.ExpiresAt = l.now.Add(ClaimFor + providerGrace)
		l.saveOrder(o)
		return true
	}
	l.closeOpenPayment(o)
	l.move(o, domain.Expired, "")
	return true
}
