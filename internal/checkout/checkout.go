// Package checkout is what a buyer or the shop does with an order: reading it from both stores, paying, cancelling
// and refunding. A payment provider is never called inside a transaction.
package checkout

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/flashgate/flashgate/internal/batch"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/outage"
	"github.com/flashgate/flashgate/internal/payment"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence"
	"github.com/flashgate/flashgate/sale"
)

const (
	callTimeout = 8 * time.Second
	// A cancel waits this long for the provider, and then releases the units anyway.
	cancelTimeout = 3 * time.Second
	// Buyers' lists get only some of the database's turns, so that payments keep the rest.
	maxListsAtOnce = 4
	listPatience   = 2 * time.Second
)

// Checkout is safe for concurrent use.
type Checkout struct {
	store     *persistence.Store
	redis     *sale.Redis
	lists     *wait.Turns
	providers map[string]payment.Provider
	outage    *outage.Log
	refusals  *outage.Log
	wakeup    chan struct{}
}

// New takes the providers that are configured, by name.
func New(store *persistence.Store, redis *sale.Redis, providers map[string]payment.Provider, log *slog.Logger) *Checkout {
	return &Checkout{
		store: store, redis: redis, providers: providers, wakeup: make(chan struct{}, 1),
		lists:  wait.NewTurns(maxListsAtOnce, listPatience, batch.ErrOverloaded),
		outage: outage.New(log, "a payment provider"), refusals: outage.New(log, "verifying payment notifications"),
	}
}

// CheckSale refuses a sale whose provider this node lacks, or could not charge through.
func (c *Checkout) CheckSale(sale *domain.Sale) error {
	provider, ok := c.providers[sale.PaymentProvider]
	switch {
	case !payment.Exists(sale.PaymentProvider):
		return domain.Invalid("payment_provider %.20q does not exist; this node has %s", sale.PaymentProvider, strings.Join(c.Providers(), ", "))
	case !ok && sale.PaymentProvider == domain.ProviderDemo:
		return domain.Invalid("payment_provider demo takes no money, and exists only in flashgate demo")
	case !ok:
		return domain.Invalid("payment_provider %s is not configured; flashgate serve --help lists its settings", sale.PaymentProvider)
	}
	return provider.Check(sale)
}

func chargeOf(p *persistence.Payment) payment.Charge {
	return payment.Charge{
		PaymentID: p.ID, OrderID: p.OrderID, SaleID: p.SaleID, Title: p.Title, Amount: p.Amount, Currency: p.ChargedIn,
		CreatedAt: p.CreatedAt, PayBy: p.PayBy, Handle: p.Handle, Reference: p.Reference,
	}
}

// call runs one exchange with the payment's provider.
func call[T any](ctx context.Context, c *Checkout, p *persistence.Payment,
	method func(payment.Provider, context.Context, payment.Charge) (T, error),
) (result T, err error) {
	provider, ok := c.providers[p.Provider]
	if !ok {
		return result, domain.TryAgain("this node has no settings for the payment provider "+p.Provider, nil)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err = method(provider, ctx, chargeOf(p))
	c.outage.Observe(err)
	if err != nil {
		return result, domain.TryAgain("the payment provider did not answer; repeat the request", err)
	}
	return result, nil
}

// Pay returns the order's open payment, or its paid one. It is safe to repeat.
func (c *Checkout) Pay(ctx context.Context, ref persistence.OrderRef) (*domain.Payment, error) {
	return onceStored(ctx, c, ref, func() (*domain.Payment, error) { return c.pay(ctx, ref) })
}

func (c *Checkout) pay(ctx context.Context, ref persistence.OrderRef) (*domain.Payment, error) {
	p, err := c.store.OpenPayment(ctx, ref, func(sale *domain.Sale, p *persistence.Payment) string {
		if linker, ok := c.providers[p.Provider].(payment.Linker); ok {
			return linker.Link(sale, chargeOf(p))
		}
		return ""
	})
	if err != nil {
		return nil, err
	}
	if !payment.TraitsOf(p.Provider).MustBeAsked || p.URL != "" || p.Status != domain.PaymentOpen {
		return &p.Payment, nil
	}
	defer c.wake()
	// The row is committed, so whatever happens from here on, someone will ask the provider about it.
	opened, err := call(ctx, c, p, payment.Provider.Open)
	if err != nil {
		return nil, err
	}
	if p, err = c.store.PaymentOpened(ctx, p, opened.URL, opened.Handle); err != nil {
		return nil, err
	}
	if p.Status != domain.PaymentOpen && p.Status != domain.PaymentPaid {
		return nil, domain.Refuse(domain.WrongStatus, "the payment was closed while it was being opened")
	}
	return &p.Payment, nil
}

// Cancel gives up an order, for its buyer if ref has a user and otherwise for the shop.
// An open payment is closed first. If that turns out to be paid, the order is paid and stays.
func (c *Checkout) Cancel(ctx context.Context, ref persistence.OrderRef) (*domain.Order, error) {
	return onceStored(ctx, c, ref, func() (*domain.Order, error) { return c.cancel(ctx, ref) })
}

func (c *Checkout) cancel(ctx context.Context, ref persistence.OrderRef) (*domain.Order, error) {
	order, err := c.store.Order(ctx, ref)
	if err != nil {
		return nil, err
	}
	if open, ok := order.PaymentIn(domain.PaymentOpen); ok && payment.TraitsOf(open.Provider).MustBeAsked {
		defer c.wake()
		if err := c.closeBeforeCancel(ctx, open.ID); err != nil {
			return nil, err
		}
	}
	if ref.UserID == "" {
		return c.store.Cancel(ctx, ref, "by_shop")
	}
	return c.store.Cancel(ctx, ref, "by_buyer")
}

func (c *Checkout) closeBeforeCancel(ctx context.Context, paymentID string) error {
	p, err := c.store.Payment(ctx, paymentID)
	if err != nil {
		return err
	}
	closeCtx, cancel := context.WithTimeout(ctx, cancelTimeout)
	defer cancel()
	// Whatever else the provider says, the cancel closes the payment here, and it is asked about again.
	if outcome, err := call(closeCtx, c, p, payment.Provider.Close); err == nil && outcome.State == payment.Paid {
		return c.received(ctx, p, outcome)
	}
	return nil
}

func (c *Checkout) received(ctx context.Context, p *persistence.Payment, outcome payment.Outcome) error {
	defer c.wake()
	_, err := c.store.PaymentReceived(ctx, p, persistence.Money{Amount: &outcome.Amount, Currency: outcome.Currency, Reference: outcome.Reference})
	return err
}

// Notify takes a provider's notification, and returns the acknowledgement once its news is committed.
func (c *Checkout) Notify(ctx context.Context, providerName string, header http.Header, body []byte) (string, error) {
	provider, ok := c.providers[providerName]
	if !ok {
		return "", domain.Refuse(domain.NotFound, "no such payment provider is configured")
	}
	outcome, err := provider.Verify(header, body)
	if err != nil {
		c.refusals.Observe(err)
		return "", domain.Invalid("the notification could not be verified")
	}
	// Only money is news. Notices come in any order, so the end of a payment is learnt by asking.
	if outcome.State != payment.Paid || outcome.PaymentID == "" {
		return provider.Acknowledgement(), nil
	}
	err = c.received(ctx, &persistence.Payment{Payment: domain.Payment{ID: outcome.PaymentID, Provider: providerName}}, outcome)
	if domain.IsCode(err, domain.NotFound) {
		// The account also takes money that is not ours to track.
		err = nil
	}
	return provider.Acknowledgement(), err
}

// ShopReceived records money that the shop has taken itself.
func (c *Checkout) ShopReceived(ctx context.Context, orderID string, money persistence.Money) (*domain.Order, error) {
	return onceStored(ctx, c, persistence.OrderRef{OrderID: orderID}, func() (*domain.Order, error) {
		return c.store.ShopReceived(ctx, orderID, money)
	})
}

// SetShipping stores where an order goes.
func (c *Checkout) SetShipping(ctx context.Context, ref persistence.OrderRef, shipping domain.Shipping) (*domain.Order, error) {
	return onceStored(ctx, c, ref, func() (*domain.Order, error) { return c.store.SetShipping(ctx, ref, shipping) })
}

// Refund takes a paid order back, and has its money returned.
func (c *Checkout) Refund(ctx context.Context, orderID string, restock bool) (*domain.Order, error) {
	defer c.wake()
	return onceStored(ctx, c, persistence.OrderRef{OrderID: orderID}, func() (*domain.Order, error) {
		return c.store.Refund(ctx, orderID, restock)
	})
}
