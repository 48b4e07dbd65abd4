package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/record"
	"github.com/flashgate/flashgate/sale"
)

// Relay copies committed events to Redis. Any node may do that at any time, because Redis takes only the next events
// of the same epoch. In another epoch, the refill brings them.
type Relay struct {
	Pool    *db.Pool
	Applier *sale.Applier
	Tracker *sale.Tracker
}

// Forward copies a commit's events, after any few earlier ones that Redis lacks.
func (r *Relay) Forward(ctx context.Context, done *door.Commit) error {
	if len(done.Runs) == 0 || done.Row.Retired {
		return nil
	}
	if done.FollowsOther {
		// Reading that commit's events and relaying them too would double the work of a busy sale.
		r.Tracker.AwaitApplied(ctx, done.Row.ID, done.Runs[0].First-1)
	}
	applied, sameEpoch, err := r.apply(ctx, done.Row, done.Runs, done.Runs[0].First-1, done.Origin)
	if behind := done.Row.LastEvent - applied; err != nil || !sameEpoch || behind <= 0 || behind > record.EventsPerRead {
		return err
	}
	return r.catchUp(ctx, done.Row, applied)
}

// catchUp relays the next page of events from the database.
func (r *Relay) catchUp(ctx context.Context, row *record.Sale, applied int64) error {
	var runs []*domain.Changes
	err := r.Pool.Bounded(ctx, func(ctx context.Context) (err error) {
		var damage error
		runs, damage, err = record.LoadRuns(ctx, r.Pool, row.ID, applied, record.EventsPerRead)
		return cmp.Or(err, damage)
	})
	if err != nil {
		return err
	}
	if len(runs) == 0 || runs[0].First != applied+1 {
		return r.explainGap(ctx, row, applied+1)
	}
	// A later edit may have given the sale a key for limit_by, which this row lacks.
	runs = slices.DeleteFunc(runs, func(run *domain.Changes) bool { return run.First > row.LastEvent })
	_, _, err = r.apply(ctx, row, mergeRuns(runs), applied, sale.Origin{})
	return err
}

// explainGap tells a sale that has been deleted since its row was read from one that is damaged.
func (r *Relay) explainGap(ctx context.Context, row *record.Sale, missing int64) error {
	now, err := record.ReadSale(ctx, r.Pool, row.ID)
	switch {
	case err != nil:
		return err
	case now.Incarnation != row.Incarnation:
		return door.ErrOvertaken
	}
	return domain.Bug(fmt.Errorf("sale %s has no run of events that starts at %d", row.ID, missing))
}

// apply stops at the first run that is not the next one for Redis, and returns how far Redis is.
func (r *Relay) apply(ctx context.Context, row *record.Sale, runs []*domain.Changes, applied int64, origin sale.Origin) (_ int64, sameEpoch bool, err error) {
	for _, run := range runs {
		if run.First != applied+1 {
			break
		}
		if applied, sameEpoch, err = r.Applier.Apply(ctx, row.ID, row.Identity(), row.Epoch, run, origin); err != nil || !sameEpoch {
			return 0, false, err
		}
	}
	return applied, true, nil
}

// mergeRuns joins small transactions, of which a refill meets one for every payment.
func mergeRuns(runs []*domain.Changes) (merged []*domain.Changes) {
	for _, run := range runs {
		if n := len(merged); n > 0 && merged[n-1].Last()+1 == run.First && len(merged[n-1].List)+len(run.List) <= record.ChangesPerRow {
			merged[n-1].List, merged[n-1].More = append(merged[n-1].List, run.List...), run.More
		} else {
			merged = append(merged, run)
		}
	}
	return merged
}
