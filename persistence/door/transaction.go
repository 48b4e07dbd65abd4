package door

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/payment"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/record"
	"github.com/flashgate/flashgate/sale"
)

// Tx is one transaction on a sale.
type Tx struct {
	*ledger.Ledger
	Row *record.Sale
	// Ctx and SQL are for rows that the ledger does not have.
	Ctx context.Context
	SQL bun.IDB

	doors *Doors
	// A Tx has either a transaction in the database, or a draft.
	tx     bun.Tx
	draft  *draft
	stamp  int64
	commit *Commit
	// progress restarts the stall time-out.
	progress func()
	queued   []byte
	// err is the first failure of a read or a write. It outranks whatever the rules made of the missing rows.
	err error
	// unstored is the rest of the stream, once a rule has asked about it.
	unstored []sale.Entry
}

func blankSale(saleID string) *record.Sale {
	seed := make([]byte, 32)
	_, _ = cryptorand.Read(seed) // It never fails.
	row := &record.Sale{ID: saleID, Incarnation: rand.Int64(), Definition: "{}", Marks: "{}", DrawSeed: hex.EncodeToString(seed), Epoch: 1, ResumeAt: 1}
	row.SetCursor(sale.NewSentinel())
	return row
}

// transact locks the sale, runs change and commits. After an error other than a refusal, it may have committed.
func (d *Doors) transact(ctx context.Context, door *door, create bool, change func(*Tx) error) (*Commit, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(db.StallTimeout, func() { cancel(context.DeadlineExceeded) })
	defer stall.Stop()

	done, memory := &Commit{Relayed: make(chan struct{})}, door.memory
	t := &Tx{Ctx: ctx, doors: d, commit: done, progress: func() { stall.Reset(db.StallTimeout) }}
	err := d.pool.Write(ctx, func(ctx context.Context, tx bun.Tx) (err error) {
		if done.Row, err = d.lock(ctx, tx, door.saleID, create); err != nil {
			return err
		}
		locked := *done.Row
		memory.compare(&locked)
		t.SQL, t.tx, done.FollowsOther = tx, tx, memory.shared
		t.progress()
		return t.run(done.Row, &memory.Memory, func(t *Tx) error {
			before := t.Terms
			if err := change(t); err != nil {
				return err
			}
			done.Runs = t.write(t.Finish(), locked, before)
			return nil
		})
	})
	if err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		err = fmt.Errorf("transaction on sale %s: %w", door.saleID, context.DeadlineExceeded)
	}
	if err != nil {
		memory.undo(t)
		return nil, d.pool.Checked(err)
	}
	memory.row = done.Row
	memory.enter(done.Row.Epoch)
	d.metrics.Commits.WithLabelValues("locked").Inc()
	d.announce(done.Runs)
	return done, nil
}

func (d *Doors) lock(ctx context.Context, tx bun.Tx, saleID string, create bool) (*record.Sale, error) {
	if create {
		// Without RETURNING NULL bun scans into the model, which fails when DO NOTHING skips the row.
		insert := tx.NewInsert().Model(blankSale(saleID)).Value("created_at", "?", d.pool.Now()).On("CONFLICT (id) DO NOTHING").Returning("NULL")
		if _, err := insert.Exec(ctx); err != nil {
			return nil, err
		}
	}
	row, err := record.LoadSale(ctx, tx, saleID, func(query *bun.SelectQuery) *bun.SelectQuery {
		query = query.ColumnExpr("(SELECT size > 0 FROM flashgate_block_list) AS anyone_blocked, (SELECT format FROM flashgate_installation) AS format")
		return db.Locking(query, "NO KEY UPDATE")
	})
	if err != nil {
		return nil, err
	}
	return row, d.pool.CheckFormat(row.Format)
}

func (t *Tx) run(row *record.Sale, memory *ledger.Memory, change func(*Tx) error) (err error) {
	defer func() {
		// One bad sale must not take the node down.
		if caught := recover(); caught != nil {
			err = domain.Bug(fmt.Errorf("sale %s: %v\n%s", row.ID, caught, debug.Stack()))
		}
		err = cmp.Or(t.err, err)
	}()
	stored, err := row.ForLedger()
	if err != nil {
		return err
	}
	t.Row, t.stamp = row, 1+rand.Int64N(math.MaxInt64)
	t.Ledger = ledger.New(stored, source{t}, ledger.World{
		Now: row.Now, Stamp: t.stamp, AnyoneBlocked: row.AnyoneBlocked, Memory: memory, NewID: domain.NewID, TraitsOf: payment.TraitsOf,
	})
	return change(t)
}

func (d *Doors) announce(runs []*domain.Changes) {
	counts := map[string]int{}
	for _, run := range runs {
		for _, change := range run.List {
			counts[change.Type]++
		}
		d.Committed.Ring()
	}
	for changeType, count := range counts {
		d.metrics.Changes.WithLabelValues(changeType).Add(float64(count))
	}
}

// changeOrders loads all the orders that a group names, one copy of each, and applies the rules in turn.
func (t *Tx) changeOrders(group []*orderChange) {
	ids := make([]string, len(group))
	for i, change := range group {
		ids[i] = change.ref.OrderID
	}
	orders := db.ByID(t.Orders(ids...), record.OrderID)
	for _, change := range group {
		change.order, change.err = nil, domain.ErrNoOrder
		if o := orders[change.ref.OrderID]; o != nil && change.ref.Matches(o.SaleID, o.UserID) {
			change.err = change.rule(t.Ledger, o)
			if change.err == nil {
				change.order = o.Public()
			}
		}
	}
}
