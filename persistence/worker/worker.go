// Package worker keeps Redis and the database in step, and does what falls due with time: the consumer, the relay,
// recovery, the agenda and the scheduler. The rules that it applies are the ledger's.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/telemetry"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/queue"
	"github.com/flashgate/flashgate/persistence/record"
	"github.com/flashgate/flashgate/sale"
)

const (
	// A worker that had work stays this long, since more is likely.
	linger = 2 * time.Second
	// pause is the longest that a worker goes without looking at the stream, or at what is due.
	pause          = 250 * time.Millisecond
	shortestPause  = 20 * time.Millisecond
	maxBusyWorkers = 6
	// awaitTimeout leaves room for the refill of a large sale.
	awaitTimeout = 20 * time.Second
)

// Config is what the workers are made of.
type Config struct {
	Pool     *db.Pool
	Doors    *door.Doors
	Relay    *Relay
	Arrivals *queue.Arrivals

	Streams *sale.Streams
	Tracker *sale.Tracker
	Remover *sale.Remover
	Clock   *sale.Clock

	// Signature gives that of a beacon's round, checked, or nothing for now. It does not wait.
	Signature Signatures

	Metrics *telemetry.Metrics
	Log     *slog.Logger
}

// Signatures is how a worker gets the round that a sealed draw waits for.
type Signatures func(ctx context.Context, chain *domain.Chain, round int64) string

// Worker compares a sale's two stores, and runs whichever of recovery, relay, consumer and agenda has work. Every step
// is bounded and conditional, so any number of nodes may take it at once, and die at any point.
type Worker struct {
	c Config
	// turns bounds the connections that the steps of all sales use at once. Refills share one turn of their own, so
	// that they hold up no sale that is selling.
	turns, refills *semaphore.Weighted
}

// New makes the worker that serves all of a node's sales.
func New(config Config) *Worker {
	return &Worker{c: config, turns: semaphore.NewWeighted(maxBusyWorkers), refills: semaphore.NewWeighted(1)}
}

func inTurn(ctx context.Context, turns *semaphore.Weighted, step func() error) error {
	if err := turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer turns.Release(1)
	return step()
}

// run works on the sale until nothing is left to do for now, and then reports true.
func (w *Worker) run(ctx context.Context, saleID string, wakeup wait.Bell, lost <-chan struct{}) (finished bool, err error) {
	var busyAt, nothingDueAt time.Time
	for {
		select {
		case <-lost:
			return false, nil
		case <-wakeup:
		default:
		}
		row, busy, err := w.Reconcile(ctx, saleID)
		var due domain.Time
		// In a rush the stream comes first, but it never keeps orders from expiring.
		if err == nil && (!busy || time.Since(nothingDueAt) > pause) {
			var worked bool
			err = inTurn(ctx, w.turns, func() (err error) {
				due, worked, err = w.doWhatIsDue(ctx, row)
				return err
			})
			if !worked {
				nothingDueAt = time.Now()
			}
			if busy = busy || worked; busy && errors.Is(err, errInGrace) {
				err = nil
			}
		}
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
		stored, err := w.follow(ctx, row, wakeup, min(max(untilDue, shortestPause), pause))
		if err != nil || ctx.Err() != nil {
			return false, err
		}
		if stored {
			busyAt = time.Now()
		}
	}
}

// Reconcile takes one step that moves a sale's orders from Redis to the database or its events back, or repairs Redis.
// It returns the row that it began with. If it was not busy, Redis had all that the row knows of.
func (w *Worker) Reconcile(ctx context.Context, saleID string) (row *record.Sale, busy bool, err error) {
	var stream *sale.Stream
	err = inTurn(ctx, w.turns, func() (err error) {
		row, stream, err = w.look(ctx, saleID)
		return err
	})
	switch {
	case err != nil || stream == nil:
	case len(stream.Entries) > 0 && !isLost(row, stream) && stream.Applied >= max(min(row.LastEvent, row.ResumeAt), row.LastEvent-record.EventsPerRead):
		busy, err = true, inTurn(ctx, w.turns, func() error {
			_, err := w.consume(ctx, row, stream)
			return err
		})
	case !isLost(row, stream) && row.ResumeAt <= stream.Applied && stream.Applied < row.LastEvent && w.c.Tracker.AwaitApplied(ctx, saleID, row.LastEvent):
		busy = true
	case isLost(row, stream) || stream.Applied < row.LastEvent:
		busy, err = true, w.repair(ctx, row, stream)
	}
	if errors.Is(err, door.ErrOvertaken) {
		return row, true, nil
	}
	return row, busy, err
}

// look reads both stores. It gives no stream if there is nothing to compare.
func (w *Worker) look(ctx context.Context, saleID string) (*record.Sale, *sale.Stream, error) {
	row, err := record.ReadSale(ctx, w.c.Pool, saleID)
	if err != nil || row.Retired {
		return row, nil, err
	}
	if w.c.Tracker.Applied(saleID) < row.LastEvent {
		// Most likely this node is relaying those events right now, and reading them again would be wasted.
		w.c.Doors.AwaitRelay(saleID)
	}
	stream, err := w.c.Streams.Poll(ctx, saleID, row.Epoch, row.Cursor())
	if err != nil || !stream.Intact || stream.Applied <= row.LastEvent {
		return row, stream, err
	}
	// Either a change was committed since the row was read, or the database has lost some.
	newer, err := record.ReadSale(ctx, w.c.Pool, saleID)
	switch {
	case err != nil:
		return nil, nil, err
	case !newer.SamePosition(row):
		return newer, nil, door.ErrOvertaken
	case stream.Applied <= newer.LastEvent && len(stream.Entries) == 0:
		return row, nil, nil
	}
	return newer, stream, nil
}

// repair takes one step toward a Redis that has all of the row's events.
func (w *Worker) repair(ctx context.Context, row *record.Sale, stream *sale.Stream) error {
	if isLost(row, stream) {
		return inTurn(ctx, w.turns, func() error { return w.recover(ctx, row, stream) })
	}
	turns := w.turns
	if row.LastEvent > record.EventsPerRead && (stream.Applied < row.ResumeAt || row.LastEvent-stream.Applied > record.EventsPerRead) {
		turns = w.refills
	}
	return inTurn(ctx, turns, func() error { return w.c.Relay.catchUp(ctx, row, stream.Applied) })
}

// AwaitInRedis returns once Redis has the row's last event, and so every node sells by it.
func (w *Worker) AwaitInRedis(ctx context.Context, row *record.Sale) error {
	ctx, cancel := context.WithTimeout(ctx, awaitTimeout)
	defer cancel()
	for target := row.LastEvent; !row.Retired; {
		// A sale that has been deleted and made again has fewer events.
		target = min(target, row.LastEvent)
		stream, err := w.c.Streams.Poll(ctx, row.ID, row.Epoch, row.Cursor())
		if err == nil && stream.Intact && stream.Applied >= max(target, row.ResumeAt) {
			return nil
		}
		if err == nil {
			err = w.repair(ctx, row, stream)
		}
		if (err == nil && !stream.Intact) || errors.Is(err, door.ErrOvertaken) {
			row, err = record.ReadSale(ctx, w.c.Pool, row.ID)
		}
		if domain.IsCode(err, domain.Internal) && ctx.Err() == nil {
			return err
		}
		if err != nil {
			return domain.TryAgain("the change is stored, and comes into force when Redis answers; repeat the request to be sure", err)
		}
	}
	return nil
}

// setDue notes when a worker must look next, unless the sale has changed since the row was read.
func (w *Worker) setDue(ctx context.Context, row *record.Sale, due domain.Time) error {
	if row.DueAt == due || row.Retired {
		return nil
	}
	return w.c.Pool.Run(ctx, w.c.Pool.NewUpdate().Model(row).Set("due_at = ?", due).WherePK().
		Where("last_event = ? AND epoch = ? AND cursor_id = ?", row.LastEvent, row.Epoch, row.CursorID))
}
