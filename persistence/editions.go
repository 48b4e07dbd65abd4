package persistence

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
)

// maxSalesWithEditions bounds the sales whose editions a node remembers.
const maxSalesWithEditions = 256

// editions finds what a sale's variants were called at each time. The sale's events have that, whichever release wrote
// them, so nothing more is stored. A node reads each stretch of them once, and only if the sale was edited in it.
type editions struct {
	pool *pool

	mu    sync.Mutex
	known map[string]knownEditions
}

// knownEditions is complete up to that version and that event.
type knownEditions struct {
	list               domain.Editions
	version, lastEvent int64
	// seed tells the sale from a deleted one with its id.
	seed string
}

// Editions covers all the orders that were stored before the call.
func (e *editions) Editions(ctx context.Context, saleID string) (list domain.Editions, err error) {
	err = e.pool.request(ctx, func(ctx context.Context) error {
		list, err = e.read(ctx, e.pool.db, saleID)
		return err
	})
	return list, err
}

func (e *editions) read(ctx context.Context, db bun.IDB, saleID string) (domain.Editions, error) {
	row, err := e.pool.db.loadSale(ctx, db, saleID, false)
	if err != nil {
		return nil, err
	}
	terms, damage := row.sale()
	if damage == nil && terms.Version == 1 {
		return domain.Editions{}.With(terms, 0), nil
	}
	e.mu.Lock()
	known := e.known[saleID]
	e.mu.Unlock()
	if known.seed != row.DrawSeed {
		known = knownEditions{seed: row.DrawSeed}
	}
	if damage != nil || terms.Version != known.version {
		var edits []*eventRow
		err := db.NewSelect().Model(&edits).Where("sale_id = ? AND last_event > ? AND last_event <= ?", saleID, known.lastEvent, row.LastEvent).
			Where("changes LIKE ?", `%"type":"`+domain.SaleChanged+`"%`).Order("last_event").Scan(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the sale's edits: %w", err)
		}
		known.list = slices.Clone(known.list)
		for _, edit := range edits {
			e.add(&known, edit)
		}
	}
	known.lastEvent = row.LastEvent
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.known) >= maxSalesWithEditions {
		clear(e.known)
	}
	e.known[saleID] = known
	return known.list, nil
}

func (e *editions) add(known *knownEditions, edit *eventRow) {
	run, err := edit.changes()
	if err != nil {
		e.pool.outage.Bug(err)
		return
	}
	for _, change := range run.List {
		if change.Sale != nil {
			known.list, known.version = known.list.With(change.Sale, run.At), change.Sale.Version
		}
	}
}
