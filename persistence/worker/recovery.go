package worker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/record"
	"github.com/flashgate/flashgate/sale"
)

// isLost reports whether Redis needs more than the events that it lacks.
func isLost(row *record.Sale, stream *sale.Stream) bool {
	return !stream.Intact || stream.Applied > row.LastEvent || stream.HasLostOrders(row.LastEvent)
}

// recover takes one step toward the refill of a sale that Redis has lost or damaged.
func (w *Worker) recover(ctx context.Context, seen *record.Sale, stream *sale.Stream) error {
	// The cursor only moves forward. If it is the same before and after the look at Redis, Redis is at fault.
	row, err := record.ReadSale(ctx, w.c.Pool, seen.ID)
	if err != nil {
		return err
	}
	if !row.SamePosition(seen) || row.Retired || !isLost(row, stream) {
		return door.ErrOvertaken
	}
	if row.Cursor().IsSentinel() && stream.Epoch != row.Epoch {
		// Nothing of this epoch is stored, so it is started and not raised: otherwise two nodes could raise for ever.
		return w.c.Streams.Start(ctx, row.ID, stream, row.Epoch, row.LastEvent, row.Cursor())
	}
	return w.raiseEpoch(ctx, row, stream)
}

// raiseEpoch stops the selling, stores what is left in the stream, and begins the next epoch in the database.
func (w *Worker) raiseEpoch(ctx context.Context, row *record.Sale, seen *sale.Stream) error {
	if err := w.c.Streams.Fence(ctx, row.ID, seen); err != nil {
		return fmt.Errorf("fence: %w", err)
	}
	for after := (sale.Cursor{}); ; {
		left, err := w.c.Streams.Drain(ctx, row.ID, after)
		if err != nil {
			return fmt.Errorf("drain the stream: %w", err)
		}
		if len(left.Entries) == 0 {
			break
		}
		// The cursor stays, so that after a crash here the next worker finds the same loss.
		if _, err := w.store(ctx, row, row.Cursor(), row.Cursor(), left.Entries)(); err != nil {
			return err
		}
		after = left.Entries[len(left.Entries)-1].Cursor
	}
	_, err := w.c.Doors.Sale(ctx, row.ID, door.Worker, func(t *door.Tx) error {
		if !t.Row.SamePosition(row) {
			return door.ErrOvertaken
		}
		t.Row.Epoch, t.Row.ResumeAt = t.Row.Epoch+1, t.Row.LastEvent
		t.Row.SetCursor(sale.NewSentinel())
		return nil
	})
	if err != nil {
		return fmt.Errorf("raise the epoch: %w", err)
	}
	w.c.Metrics.Refills.Inc()
	w.c.Log.Warn("refilling a sale in Redis from the database", "sale", row.ID, "epoch", row.Epoch+1)
	return nil
}

// Rebuild throws away what Redis has of a sale, and refills it from the database.
func (w *Worker) Rebuild(ctx context.Context, saleID string) error {
	row, err := record.ReadSale(ctx, w.c.Pool, saleID)
	if err != nil || row.Retired {
		return err
	}
	stream, err := w.c.Streams.Poll(ctx, saleID, row.Epoch, row.Cursor())
	if err != nil {
		return err
	}
	err = w.c.Pool.Change(ctx, func(ctx context.Context, tx bun.Tx) error {
		return record.WriteLog(ctx, tx, domain.EntryOf(ctx, domain.SaleRebuild, saleID))
	})
	if err != nil {
		return err
	}
	if err := w.c.Streams.Fence(ctx, saleID, stream); err != nil {
		return err
	}
	return w.AwaitInRedis(ctx, row)
}

// AwaitSale is AwaitInRedis for the sale as it is now. It reports whether Redis keeps the sale at all.
func (w *Worker) AwaitSale(ctx context.Context, saleID string) (inRedis bool, err error) {
	row, err := record.ReadSale(ctx, w.c.Pool, saleID)
	if err != nil {
		return false, err
	}
	return !row.Retired, w.AwaitInRedis(ctx, row)
}

// DiscardIfGone removes what Redis has of a sale that was deleted, or that a restored database does not know.
func (w *Worker) DiscardIfGone(ctx context.Context, saleID string) error {
	return w.c.Remover.Discard(ctx, saleID, func() (bool, error) {
		_, err := record.ReadSale(ctx, w.c.Pool, saleID)
		if domain.IsCode(err, domain.NotFound) {
			return true, nil
		}
		return false, err
	})
}

// maxSkew is how far the two stores' clocks may differ before buyers notice.
const maxSkew = time.Second

// ClockSkew is how far Redis's clock is ahead of the database's, or 0 if that does not matter or cannot be read now.
// Redis opens and ends sales, and the database serves lines and expires orders, so a line stalls for that long.
func (w *Worker) ClockSkew(ctx context.Context) time.Duration {
	var inDatabase domain.Time
	before, beforeErr := w.c.Clock.Read(ctx)
	dbErr := w.c.Pool.Ask(ctx, w.c.Pool.NewRaw("SELECT ?", w.c.Pool.Now()), &inDatabase)
	after, afterErr := w.c.Clock.Read(ctx)
	// The database was read between the two, so a slow answer never passes for skew.
	skew := max(0, before.Sub(inDatabase)) + min(0, after.Sub(inDatabase))
	if cmp.Or(beforeErr, dbErr, afterErr) != nil || skew.Abs() <= maxSkew {
		return 0
	}
	return skew
}
