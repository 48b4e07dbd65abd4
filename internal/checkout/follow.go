package checkout

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/payment"
	"github.com/flashgate/flashgate/persistence"
)

const (
	maxCallsAtOnce = 64
	pollEvery      = time.Second
	maxRetryWait   = 10 * time.Minute
)

// Providers names the configured providers.
func (c *Checkout) Providers() []string { return slices.Sorted(maps.Keys(c.providers)) }

func (c *Checkout) wake() {
	select {
	case c.wakeup <- struct{}{}:
	default:
	}
}

// Run follows up every payment that is not settled, until ctx ends: it asks about open ones, closes those whose time
// is up, and sends owed money back. Any number of nodes may run it.
func (c *Checkout) Run(ctx context.Context) {
	names := slices.DeleteFunc(c.Providers(), func(name string) bool { return !payment.TraitsOf(name).SendsBack })
	if len(names) == 0 {
		return
	}
	var calls sync.WaitGroup
	defer calls.Wait()
	var inFlight atomic.Int64
	for {
		pause := pollEvery
		if free := maxCallsAtOnce - int(inFlight.Load()); free > 0 {
			// The store logs its own outages.
			if claimed, untilNext, err := c.store.ClaimPayments(ctx, names, free); err == nil {
				pause = min(max(untilNext, 10*time.Millisecond), pollEvery)
				for _, p := range claimed {
					inFlight.Add(1)
					calls.Go(func() {
						c.follow(ctx, p)
						inFlight.Add(-1)
						c.wake()
					})
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-c.wakeup:
		case <-time.After(pause):
		}
	}
}

func (c *Checkout) follow(ctx context.Context, p *persistence.Payment) {
	var err error
	if p.Status == domain.PaymentRefundDue {
		err = c.sendBack(ctx, p)
	} else {
		err = c.ask(ctx, p)
	}
	// This does nothing to a payment that has moved on. If it fails, the claim runs out.
	_ = c.store.CheckLater(ctx, p, retryWait(p.Attempts), err)
}

// retryWait is a second at first, and grows by half each time.
func retryWait(attempts int64) time.Duration {
	wait := time.Second
	for ; attempts > 0 && wait < maxRetryWait; attempts-- {
		wait += wait / 2
	}
	return min(wait, maxRetryWait)
}

func (c *Checkout) sendBack(ctx context.Context, p *persistence.Payment) error {
	_, err := call(ctx, c, p, func(provider payment.Provider, ctx context.Context, charge payment.Charge) (struct{}, error) {
		return struct{}{}, provider.Refund(ctx, charge)
	})
	if err == nil {
		_, err = c.store.PaymentRefunded(ctx, p)
	}
	return err
}

func (c *Checkout) ask(ctx context.Context, p *persistence.Payment) error {
	method, closing := payment.Provider.Query, p.Status == domain.PaymentClosed || p.Overdue()
	if closing {
		method = payment.Provider.Close
	}
	outcome, err := call(ctx, c, p, method)
	switch {
	case err != nil:
	case outcome.State == payment.Paid:
		err = c.received(ctx, p, outcome)
	case outcome.State == payment.Closed, closing && p.Status == domain.PaymentOpen:
		_, err = c.store.PaymentClosed(ctx, p, outcome.State == payment.Closed)
	}
	return err
}
