package persistence

import (
	"context"
	"fmt"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/sale"
)

const eventsPerRead = 4 * changesPerRow

// relay copies committed events to Redis.
type relay struct {
	pool  *pool
	redis *sale.Redis
}

// forward copies a commit's events to Redis, after any earlier ones that Redis lacks. Any node may do this at any
// time, because Redis takes only the next events of the same epoch. In another epoch, the refill brings them.
func (r *relay) forward(ctx context.Context, done *commit) error {
	if len(done.runs) == 0 || done.row.Retired {
		return nil
	}
	applied, sameEpoch, err := r.apply(ctx, done.row, done.runs, done.runs[0].First-1)
	if err != nil || !sameEpoch {
		return err
	}
	return r.catchUp(ctx, done.row, applied)
}

// catchUp relays from the database, up to the row's last event.
func (r *relay) catchUp(ctx context.Context, row *saleRow, applied int64) error {
	for applied < row.LastEvent {
		var runs []*domain.Changes
		err := r.pool.bounded(ctx, func(ctx context.Context) error {
			events, err := loadEvents(ctx, r.pool.db, row.ID, applied, eventsPerRead)
			if err == nil {
				runs, err = mergeRuns(events)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("read events: %w", err)
		}
		if len(runs) == 0 || runs[0].First != applied+1 {
			return r.explainGap(ctx, row, applied+1)
		}
		var sameEpoch bool
		if applied, sameEpoch, err = r.apply(ctx, row, runs, applied); err != nil || !sameEpoch {
			return err
		}
	}
	return nil
}

// explainGap tells a sale that has been deleted since its row was read from one that is damaged.
func (r *relay) explainGap(ctx context.Context, row *saleRow, missing int64) error {
	now, err := r.pool.readSale(ctx, row.ID)
	switch {
	case err != nil:
		return err
	case now.DrawSeed != row.DrawSeed:
		return errOvertaken
	}
	return domain.Bug(fmt.Errorf("sale %s has no run of events that starts at %d", row.ID, missing))
}

// apply stops at the first run that is not the next one for Redis, and returns how far Redis is.
func (r *relay) apply(ctx context.Context, row *saleRow, runs []*domain.Changes, applied int64) (int64, bool, error) {
	for _, run := range runs {
		if run.First != applied+1 {
			break
		}
		var sameEpoch bool
		var err error
		if applied, sameEpoch, err = r.redis.Apply(ctx, row.ID, row.Epoch, run); err != nil || !sameEpoch {
			return 0, false, err
		}
	}
	return applied, true, nil
}

// mergeRuns joins small transactions, of which a refill meets one for every payment.
func mergeRuns(events []*eventRow) ([]*domain.Changes, error) {
	var runs []*domain.Changes
	for _, row := range events {
		run, err := row.changes()
		if err != nil {
			return nil, err
		}
		if n := len(runs); n > 0 && runs[n-1].Last()+1 == run.First && len(runs[n-1].List)+len(run.List) <= changesPerRow {
			runs[n-1].List, runs[n-1].More = append(runs[n-1].List, run.List...), run.More
		} else {
			runs = append(runs, run)
		}
	}
	return runs, nil
}
