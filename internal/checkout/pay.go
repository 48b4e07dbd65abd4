package checkout

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/payment"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence"
)

// pagePatience is how long pay waits for a provider's page before it leaves the buyer to the push.
const pagePatience = 3 * time.Second

var errPreparing = &domain.Error{
	Code: domain.Unavailable, RetryAfterMS: 5000,
	Message: "the payment is being prepared; it keeps its turn, and the order is pushed when its url is ready",
}

// Pay returns the order's open payment, or its paid one. It is safe to repeat.
func (c *Checkout) Pay(ctx context.Context, ref persistence.OrderRef, method string) (*domain.Payment, error) {
	return onceStored(ctx, c, ref, func() (*domain.Payment, error) { return c.pay(ctx, ref, method) })
}

func (c *Checkout) pay(ctx context.Context, ref persistence.OrderRef, method string) (*domain.Payment, error) {
	changed, stop := c.payers.follow(ref.OrderID)
	defer stop()
	var tooLong <-chan time.Time
	for {
		news := changed.Next()
		// Once it waits, a request takes whichever page comes. Two tabs could otherwise replace each other's for ever.
		p, err := c.store.AskToPay(ctx, ref, func(sale *domain.Sale) (ledger.PayRequest, error) {
			return c.payRequest(sale, ref.UserID, method, tooLong != nil)
		})
		if err != nil {
			return nil, err
		}
		if !p.AwaitsPage() {
			return &p.Payment, nil
		}
		if tooLong == nil {
			tooLong = time.After(pagePatience)
			c.wake()
		}
		select {
		case <-news:
		case <-tooLong:
			return nil, errPreparing
		}
	}
}

func (c *Checkout) payRequest(sale *domain.Sale, userID, method string, anyMethod bool) (ledger.PayRequest, error) {
	request := ledger.PayRequest{AnyMethod: anyMethod}
	provider := c.providers[sale.PaymentProvider]
	if provider == nil {
		return request, domain.TryAgain("this node has no settings for the payment provider "+sale.PaymentProvider, nil)
	}
	if linker, ok := provider.Provider.(payment.Linker); ok {
		request.URLOf = func(p *ledger.Payment) string {
			return linker.Link(sale, payment.Charge{
				PaymentID: p.ID, OrderID: p.OrderID, SaleID: p.SaleID, UserID: userID, Amount: p.Amount, Currency: p.Currency,
			})
		}
	}
	if methods := provider.Methods(); len(methods) > 0 {
		if method == "" {
			method = methods[0]
		}
		if !slices.Contains(methods, method) {
			return request, domain.Invalid("method %.40q is not one that this shop offers: %s", method, strings.Join(methods, ", "))
		}
		// A payment without a method is a QR code, as it always was.
		request.Method = strings.TrimPrefix(method, domain.MethodQR)
	}
	return request, nil
}

// OrderChanged takes an order's JSON as it is pushed, and has a pay that waits for its page look again.
func (c *Checkout) OrderChanged(order string) {
	// The id is the first field. Decoding every order of a rush for the few who wait would cost too much.
	id, _, _ := strings.Cut(strings.TrimPrefix(order, `{"id":"`), `"`)
	c.payers.notify(id)
}

// payers has the orders whose pay is in flight on this node.
type payers struct {
	mu      sync.Mutex
	waiting map[string]*payer
}

type payer struct {
	changed  wait.Signal
	requests int
}

func (all *payers) notify(orderID string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if p := all.waiting[orderID]; p != nil {
		p.changed.Notify()
	}
}

func (all *payers) follow(orderID string) (changed *wait.Signal, stop func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	p := all.waiting[orderID]
	if p == nil {
		p = &payer{}
		all.waiting[orderID] = p
	}
	p.requests++
	return &p.changed, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if p.requests--; p.requests == 0 {
			delete(all.waiting, orderID)
		}
	}
}
