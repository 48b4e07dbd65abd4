package persistence

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/sale"
)

const (
	// A worker that had work stays this long, since more is likely.
	linger = 2 * time.Second
	// workerPause is the longest that a worker goes without looking at the stream, or at what is due.
	workerPause    = 250 * time.Millisecond
	shortestPause  = 20 * time.Millisecond
	maxBusyWorkers = 6
)

// worker compares a sale's two stores, and runs whichever of recovery, relay, consumer and expiry has work.
type worker struct {
	pool     *pool
	redis    *sale.Redis
	doors    *doors
	recovery *recovery
	relay    *relay
	consumer *consumer
	expiry   *expiry
	// turns bounds the connections that the workers of all sales use at once.
	turns *semaphore.Weighted
}

// run works on the sale until nothing is left to do for now, and then reports true.
func (w *worker) run(ctx context.Context, saleID string, wakeup, lost <-chan struct{}) (finished bool, err error) {
	var busyAt, nothingDueAt time.Time
	for {
		select {
		case <-lost:
			return false, nil
		case <-wakeup:
		default:
		}
		if err := w.turns.Acquire(ctx, 1); err != nil {
			return false, err
		}
		var due domain.Time
		row, busy, err := w.reconcile(ctx, saleID)
		// In a rush the stream comes first, but it never keeps orders from expiring.
		if err == nil && (!busy || time.Since(nothingDueAt) > workerPause) {
			var worked bool
			if due, worked, err = w.expiry.step(ctx, row); !worked {
				nothingDueAt = time.Now()
			}
			busy = busy || worked
		}
		w.turns.Release(1)
		if err != nil {
			return false, err
		}
		if busy {
			busyAt = time.Now()
			continue
		}
		untilDue := due.Sub(row.Now)
		if untilDue > lookAhead && time.Since(busyAt) > linger {
			return true, w.setDue(ctx, row, due)
		}
		select {
		case <-ctx.Done():
			return false, nil
		case <-wakeup:
		case <-time.After(min(max(untilDue, shortestPause), workerPause)):
		}
	}
}

// reconcile moves a sale's orders from Redis to the database and its events back, or repairs Redis. It returns the
// row that it began with. If it was not busy, Redis had all that the row knows of.
func (w *worker) reconcile(ctx context.Context, saleID string) (row *saleRow, busy bool, err error) {
	if row, err = w.pool.readSale(ctx, saleID); err != nil || row.Retired {
		return row, false, err
	}
	if w.redis.Applied(saleID) < row.LastEvent {
		// Most likely this node is relaying those events right now, and reading them again would be wasted.
		w.doors.awaitRelay(saleID)
	}
	stream, err := w.redis.Poll(ctx, saleID, row.Epoch, row.cursor())
	if err != nil {
		return nil, false, fmt.Errorf("read the stream: %w", err)
	}
	if stream.Intact && stream.Applied > row.LastEvent {
		// Either a change was committed since the row was read, or the database has lost some.
		newer, err := w.pool.readSale(ctx, saleID)
		if err != nil || !newer.samePosition(row) {
			return newer, true, err
		}
		if stream.Applied <= newer.LastEvent && len(stream.Entries) == 0 {
			return row, false, nil
		}
		row = newer
	}
	switch {
	case isLost(row, stream):
		err = w.recovery.step(ctx, row, stream)
	case stream.Applied < row.LastEvent && (len(stream.Entries) == 0 || stream.Applied < row.ResumeAt):
		err = w.relay.catchUp(ctx, row, stream.Applied)
	case len(stream.Entries) > 0:
		err = w.consumer.consume(ctx, row, stream)
	default:
		return row, false, nil
	}
	if errors.Is(err, errOvertaken) {
		err = nil
	}
	return row, true, err
}

// setDue notes when a worker must look next, unless the sale has changed since the row was read.
func (w *worker) setDue(ctx context.Context, row *saleRow, due domain.Time) error {
	if row.DueAt == due || row.Retired {
		return nil
	}
	return w.pool.bounded(ctx, func(ctx context.Context) error {
		_, err := w.pool.db.NewUpdate().Model(row).Set("due_at = ?", due).WherePK().
			Where("last_event = ? AND epoch = ? AND cursor_id = ?", row.LastEvent, row.Epoch, row.CursorID).Exec(ctx)
		return err
	})
}
