package ledger

import (
	"slices"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	// queryEvery finds money whose notification never came.
	queryEvery = 15 * time.Second
	// maxAttemptsToPay bounds an order's payments. Money that arrives is recorded whatever their number.
	maxAttemptsToPay = 20
)

// ErrNoPayment is the answer for a payment that does not exist.
var ErrNoPayment = domain.Refuse(domain.NotFound, "there is no such payment")

// Payment is a payment as it is stored. The migrations explain the fields.
type Payment struct {
	ID        string
	OrderID   string
	SaleID    string
	Provider  string
	Amount    int64
	Currency  string
	Status    domain.PaymentStatus
	Reference string
	URL       string
	Handle    string
	Title     string
	CreatedAt domain.Time
	PayBy     domain.Time
	CheckAt   domain.Time
	// Attempts counts the calls that have failed to close the payment, or to send it back.
	Attempts  int64
	LastError string

	unsaved bool
}

// Public is the payment as buyers and the shop see it.
func (p *Payment) Public() domain.Payment {
	return domain.Payment{ID: p.ID, Provider: p.Provider, Amount: p.Amount, Status: p.Status, Reference: p.Reference, URL: p.URL}
}

// Payment finds one of the order's payments, or returns nil.
func (o *Order) Payment(id string) *Payment {
	return o.firstPayment(func(p *Payment) bool { return p.ID == id })
}

func (o *Order) paymentIn(status domain.PaymentStatus) *Payment {
	return o.firstPayment(func(p *Payment) bool { return p.Status == status })
}

func (o *Order) firstPayment(matches func(*Payment) bool) *Payment {
	if i := slices.IndexFunc(o.payments, matches); i >= 0 {
		return o.payments[i]
	}
	return nil
}

// setPayment changes a payment's status, and with it when its provider is next called.
func (l *Ledger) setPayment(p *Payment, status domain.PaymentStatus) {
	p.Status, p.CheckAt, p.Attempts, p.LastError = status, 0, 0, ""
	switch provider := l.traitsOf(p.Provider); {
	case status == domain.PaymentOpen && provider.MustBeAsked:
		p.CheckAt = min(l.now.Add(queryEvery), p.PayBy)
	case status == domain.PaymentClosed && provider.MustBeAsked, status == domain.PaymentRefundDue && provider.SendsBack:
		p.CheckAt = l.now
	}
	l.savePayment(p)
}

// NextCheck says when to call the provider again, after a call at calledAt that left the payment as it was.
// An open payment is asked again at its deadline at the latest. After that, each call is a failed attempt.
func (p *Payment) NextCheck(calledAt domain.Time, retryWait time.Duration) (at domain.Time, attempts int64) {
	if p.Status == domain.PaymentOpen && calledAt < p.PayBy {
		return min(calledAt.Add(queryEvery), p.PayBy), 0
	}
	return calledAt.Add(retryWait), p.Attempts + 1
}

// closeOpenPayment closes it here. Its provider is asked until it agrees, or reports money.
func (l *Ledger) closeOpenPayment(o *Order) {
	if open := o.paymentIn(domain.PaymentOpen); open != nil {
		l.setPayment(open, domain.PaymentClosed)
	}
}

func (l *Ledger) newPayment(o *Order, provider string) *Payment {
	p := &Payment{
		ID: domain.NewID(), OrderID: o.ID, SaleID: o.SaleID, Provider: provider, Amount: o.Amount, Currency: o.Currency,
		Title: l.Terms.Title, CreatedAt: l.now, PayBy: o.PayBy,
	}
	if n := len(o.payments); n > 0 {
		// Payments are read back in this order.
		p.CreatedAt = max(p.CreatedAt, o.payments[n-1].CreatedAt+1)
	}
	o.Attach(p)
	return p
}

// OpenPayment returns the order's paid or open payment, or makes a new one. urlOf gives a new payment's address,
// if that is known without asking its provider.
func (l *Ledger) OpenPayment(o *Order, urlOf func(*Payment) string) (*Payment, error) {
	if paid := o.paymentIn(domain.PaymentPaid); paid != nil {
		return paid, nil
	}
	switch open := o.paymentIn(domain.PaymentOpen); {
	case !o.canBecome(domain.Paid):
		return nil, o.wrongStatus("be paid")
	case o.PayBy == 0:
		return nil, domain.Refuse(domain.WrongStatus, "the order has no payment step")
	case l.now >= o.PayBy:
		return nil, domain.Refuse(domain.WrongStatus, "the time to pay for the order has run out")
	case open != nil:
		return open, nil
	case len(o.payments) >= maxAttemptsToPay:
		return nil, domain.Refuse(domain.LimitReached, "the order already has %d payments", len(o.payments))
	}
	p := l.newPayment(o, l.Terms.PaymentProvider)
	p.URL = urlOf(p)
	l.setPayment(p, domain.PaymentOpen)
	l.setExpiry(o)
	l.revise(o, domain.OrderUpdated, p.ID)
	return p, nil
}

// PaymentOpened notes the page that the provider has made.
func (l *Ledger) PaymentOpened(o *Order, p *Payment, url, handle string) {
	switch {
	case p.Status == domain.PaymentOpen && p.URL == "":
		p.URL, p.Handle = url, handle
		l.savePayment(p)
		l.revise(o, domain.OrderUpdated, p.ID)
	case p.Status == domain.PaymentClosed:
		// It was closed while the provider was still opening it, so it must be closed there again.
		p.Handle = handle
		l.setPayment(p, domain.PaymentClosed)
	}
}

// PaymentClosed notes that the buyer can no longer pay this way, so expiry need not wait for the provider any more.
// Unless the provider's word is final, it goes on being asked.
func (l *Ledger) PaymentClosed(o *Order, p *Payment, final bool) {
	if p.Status == domain.PaymentOpen {
		l.setPayment(p, domain.PaymentClosed)
		l.setExpiry(o)
		l.revise(o, domain.OrderUpdated, p.ID)
	}
	if p.Status == domain.PaymentClosed && final {
		p.CheckAt = 0
		l.savePayment(p)
	}
}
