// Package erasure removes buyers from both stores: one user from all sales, or all buyers from one sale. An erasure has a
// row, goes in pages, and is finished by any node. The ledger says who may be erased.
package erasure

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/worker"
	"github.com/flashgate/flashgate/sale"
)

const (
	// closingPatience is how long an erasure waits for a sale that has just ended to close.
	closingPatience = 5 * time.Second
	// An erasure that is not finished after this long is taken up by any node. Two at once are as right as one.
	claim = 5 * time.Second
)

// Eraser is one node's part in all erasures.
type Eraser struct {
	Pool    *db.Pool
	Doors   *door.Doors
	Worker  *worker.Worker
	Remover *sale.Remover
	// Unfinished rings when an erasure is due to be taken up.
	Unfinished wait.Bell
}

// Run takes up the erasures whose node has died or met an outage, until ctx ends.
func (e *Eraser) Run(ctx context.Context) {
	// A large sale must not hold up the users.
	var sales sync.WaitGroup
	defer sales.Wait()
	forSales := wait.NewBell()
	sales.Go(func() { e.whenRung(ctx, forSales, e.resumeSale) })
	e.whenRung(ctx, e.Unfinished, func(ctx context.Context) error {
		forSales.Ring()
		return e.resumeUsers(ctx)
	})
}

func (e *Eraser) whenRung(ctx context.Context, bell wait.Bell, resume func(context.Context) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-bell:
			e.logBug(ctx, resume(ctx))
		}
	}
}

func (e *Eraser) logBug(ctx context.Context, err error) {
	if err != nil && !domain.IsCode(err, domain.Unavailable) && ctx.Err() == nil {
		e.Pool.Outage.Bug(fmt.Errorf("an erasure has stopped, and must be asked for again: %w", err))
	}
}

// outlastClosing repeats a step that found a sale which has only just ended.
func outlastClosing(ctx context.Context, step func() error) error {
	err := step()
	for deadline := time.Now().Add(closingPatience); errors.Is(err, ledger.ErrStillClosing) && time.Now().Before(deadline) && wait.Sleep(ctx, closingPatience/20); {
		err = step()
	}
	return err
}
