package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/record"
	"github.com/flashgate/flashgate/sale"
)

// consume stores what the stream has, and returns the row after that. While there is a backlog, the next batch is read and
// decided as the database stores this one. It returns now and then, so that the agenda gets its turn.
func (w *Worker) consume(ctx context.Context, row *record.Sale, stream *sale.Stream) (*record.Sale, error) {
	var pending []func() (*door.Commit, error)
	var stored *door.Commit
	var err error
	awaitFirst := func() {
		done, failure := pending[0]()
		stored, err, pending = done, cmp.Or(err, failure), pending[1:]
	}
	for start, from := time.Now(), row.Cursor(); err == nil && stream.Intact && len(stream.Entries) > 0; {
		to := stream.Entries[len(stream.Entries)-1].Cursor
		pending = append(pending, w.store(ctx, row, from, to, stream.Entries))
		if !stream.Full || time.Since(start) > pause {
			break
		}
		stream, err = w.c.Streams.ReadAhead(ctx, row.ID, row.Epoch, to)
		if from = to; len(pending) > 1 {
			awaitFirst()
		}
	}
	for len(pending) > 0 {
		awaitFirst()
	}
	if err != nil {
		return nil, err
	}
	<-stored.Relayed
	return stored.Row, nil
}

// store hands entries to the door, as Doors.Admit says.
func (w *Worker) store(ctx context.Context, seen *record.Sale, from, to sale.Cursor, entries []sale.Entry) (await func() (*door.Commit, error)) {
	batches, count, oldest := make([]domain.Batch, len(entries)), 0, domain.Time(0)
	for i, entry := range entries {
		// An id that cannot be stored would stop the whole sale. Its unit comes back with the refill for the missing order.
		entry.Orders = slices.DeleteFunc(entry.Orders, func(order *domain.Order) bool {
			err := w.c.Pool.CheckStorable("user_id", order.UserID)
			if err != nil {
				entry.Damaged = append(entry.Damaged, err)
			}
			return err != nil
		})
		for _, err := range entry.Damaged {
			w.c.Log.Error("skipping something damaged in the stream; the sale is being refilled without it", "sale", seen.ID, "error", err)
		}
		batches[i], count = entry.Batch, count+len(entry.Orders)
		if oldest == 0 && len(entry.Orders) > 0 {
			oldest = entry.Orders[0].CreatedAt
		}
	}
	admitted := w.c.Doors.Admit(ctx, seen.ID, seen.Epoch, from, to, batches)
	return func() (*door.Commit, error) {
		done, err := admitted()
		if err != nil {
			return nil, fmt.Errorf("record %d orders: %w", count, err)
		}
		if count > 0 {
			w.c.Metrics.StoreBatch.Observe(float64(count))
			w.c.Metrics.ConfirmSeconds.Observe(w.c.Clock.Now().Sub(oldest).Seconds())
		}
		return done, nil
	}
}

// follow stores new orders as they come, for up to that long, and asks the database nothing else. It returns early when
// anything else has happened, and reports whether it has stored any.
func (w *Worker) follow(ctx context.Context, row *record.Sale, wakeup wait.Bell, duration time.Duration) (stored bool, err error) {
	for until := time.Now().Add(duration); wakeup.Await(ctx, time.Until(until)) && time.Now().Before(until); {
		stream := w.c.Tracker.TakeHanded(row.ID, row.Epoch, row.Cursor())
		if stream == nil {
			if stream, err = w.c.Streams.Poll(ctx, row.ID, row.Epoch, row.Cursor()); err != nil {
				return stored, err
			}
		}
		if isLost(row, stream) || stream.Applied < row.LastEvent {
			break
		}
		if len(stream.Entries) == 0 {
			continue
		}
		before := row
		err = inTurn(ctx, w.turns, func() (err error) {
			row, err = w.consume(ctx, before, stream)
			return err
		})
		if stored = true; err != nil || row.Definition != before.Definition || row.ClosedAt != before.ClosedAt || row.Marks != before.Marks {
			break
		}
		if stream.Full {
			wakeup.Ring()
		}
	}
	if errors.Is(err, door.ErrOvertaken) {
		err = nil
	}
	return stored, err
}
