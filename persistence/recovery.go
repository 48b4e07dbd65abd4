package persistence

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/metrics"
	"github.com/flashgate/flashgate/sale"
)

// recovery refills a sale in Redis from the database, when Redis has lost or damaged something.
type recovery struct {
	pool     *pool
	redis    *sale.Redis
	doors    *doors
	consumer *consumer
	relay    *relay
	metrics  *metrics.Metrics
	log      *slog.Logger
}

// isLost reports whether Redis needs more than the events that it lacks.
func isLost(row *saleRow, stream *sale.Stream) bool {
	return !stream.Intact || stream.Applied > row.LastEvent || stream.HasLostOrders(row.LastEvent)
}

// step takes one step toward a Redis that matches the database. Each step is conditional on what was seen,
// so any number of nodes may try at once, and die at any point.
func (r *recovery) step(ctx context.Context, seen *saleRow, stream *sale.Stream) error {
	// The cursor only moves forward. If it is the same before and after the look at Redis, Redis is at fault.
	row, err := r.pool.readSale(ctx, seen.ID)
	if err != nil {
		return err
	}
	if !row.samePosition(seen) || row.Retired || !isLost(row, stream) {
		return errOvertaken
	}
	if row.cursor().IsSentinel() && stream.Epoch != row.Epoch {
		// Nothing of this epoch is stored, so it is started and not raised: otherwise two nodes could raise for ever.
		return r.redis.Start(ctx, row.ID, stream, row.Epoch, row.LastEvent, row.cursor())
	}
	return r.raiseEpoch(ctx, row, stream)
}

// raiseEpoch stops the selling, stores what is left in the stream, and begins the next epoch in the database.
func (r *recovery) raiseEpoch(ctx context.Context, row *saleRow, seen *sale.Stream) error {
	if err := r.redis.Fence(ctx, row.ID, seen); err != nil {
		return fmt.Errorf("fence: %w", err)
	}
	for after := (sale.Cursor{}); ; {
		left, err := r.redis.Drain(ctx, row.ID, after)
		if err != nil {
			return fmt.Errorf("drain the stream: %w", err)
		}
		if len(left.Entries) == 0 {
			break
		}
		// The cursor stays, so that after a crash here the next worker finds the same loss.
		if _, err := r.consumer.record(ctx, row, left.Entries, row.cursor()); err != nil {
			return err
		}
		after = left.Entries[len(left.Entries)-1].Cursor
	}
	_, err := r.doors.changeSale(ctx, row.ID, func(t *transaction) error {
		if !t.row.samePosition(row) {
			return errOvertaken
		}
		t.beginEpoch()
		return nil
	})
	if err != nil {
		return fmt.Errorf("raise the epoch: %w", err)
	}
	r.metrics.Refills.Inc()
	r.log.Warn("refilling a sale in Redis from the database", "sale", row.ID, "epoch", row.Epoch+1)
	return nil
}

// beginEpoch has Redis emptied and refilled, by whichever node comes first.
func (t *transaction) beginEpoch() {
	t.row.Epoch, t.row.ResumeAt = t.row.Epoch+1, t.row.LastEvent
	t.row.setCursor(sale.NewSentinel())
}

// awaitInRedisTimeout leaves room for the refill of a large sale.
const awaitInRedisTimeout = 20 * time.Second

// awaitInRedis returns once Redis has the row's last event, and so every node sells by it.
func (r *recovery) awaitInRedis(ctx context.Context, row *saleRow) error {
	ctx, cancel := context.WithTimeout(ctx, awaitInRedisTimeout)
	defer cancel()
	for target := row.LastEvent; !row.Retired; {
		// A sale that has been deleted and made again has fewer events.
		target = min(target, row.LastEvent)
		stream, err := r.redis.Poll(ctx, row.ID, row.Epoch, row.cursor())
		if err == nil && stream.Intact && stream.Applied >= max(target, row.ResumeAt) {
			return nil
		}
		if err == nil && stream.Intact {
			err = r.relay.catchUp(ctx, row, stream.Applied)
		} else if err == nil {
			err = r.step(ctx, row, stream)
		}
		if (err == nil && !stream.Intact) || errors.Is(err, errOvertaken) {
			row, err = r.pool.readSale(ctx, row.ID)
		}
		if domain.IsCode(err, domain.Internal) {
			return err
		}
		if err != nil {
			return domain.TryAgain("the change is stored, and comes into force when Redis answers; repeat the request to be sure", err)
		}
	}
	return nil
}

// Rebuild throws away what Redis has of a sale, and refills it from the database.
func (r *recovery) Rebuild(ctx context.Context, saleID string) error {
	row, err := r.pool.readSale(ctx, saleID)
	if err != nil || row.Retired {
		return err
	}
	stream, err := r.redis.Poll(ctx, saleID, row.Epoch, row.cursor())
	if err != nil {
		return err
	}
	err = r.pool.change(ctx, func(ctx context.Context, tx bun.Tx) error {
		return r.pool.db.writeLog(ctx, tx, entryOf(ctx, domain.SaleRebuild, saleID))
	})
	if err != nil {
		return err
	}
	if err := r.redis.Fence(ctx, saleID, stream); err != nil {
		return err
	}
	return r.awaitInRedis(ctx, row)
}
