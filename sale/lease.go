package sale

import (
	"context"
	"errors"
	"time"

	"github.com/bsm/redislock"
)

const (
	leaseTTL   = 2500 * time.Millisecond
	leaseRenew = 700 * time.Millisecond
)

// Leases pick the node that works for a sale.
type Leases struct{ server *server }

// WithLease runs work while this node holds the sale's lease, and does nothing if another node has it.
// The lease only saves effort: two workers at once are still correct. Work should stop when lost is closed.
func (l *Leases) WithLease(ctx context.Context, saleID string, work func(lost <-chan struct{}) error) error {
	obtainCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	lock, err := redislock.Obtain(obtainCtx, clientIn(l.server.client), l.server.key(saleID, "lease"), leaseTTL, nil)
	if errors.Is(err, redislock.ErrNotObtained) {
		return nil
	}
	if err := l.server.checked(err); err != nil {
		return err
	}

	done, lost := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(lost)
		ticker := time.NewTicker(leaseRenew)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				// An unreleased lease runs out by itself.
				_ = briefly(ctx, lock.Release)
				return
			case <-ticker.C:
				if briefly(ctx, func(ctx context.Context) error { return lock.Refresh(ctx, leaseTTL, nil) }) != nil {
					return
				}
			}
		}
	}()
	err = work(lost)
	close(done)
	<-lost
	return err
}

// briefly outlives ctx, so that a node that is stopping still hands its leases over.
func briefly(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	return call(ctx)
}
