// Package door is the only way to change a sale or its orders. It takes the sale's lock, gives the ledger what that asks
// for, and writes what has changed. Changes of single orders are committed in groups. It has no rules of its own.
package door

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/telemetry"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/record"
	"github.com/flashgate/flashgate/sale"
)

// ErrOvertaken is what a worker's change returns if another has moved the sale on since it looked.
var ErrOvertaken error = domain.TryAgain("another worker moved the sale on; repeat the request", nil)

// Commit is what a transaction has stored.
type Commit struct {
	Row    *record.Sale
	Runs   []*domain.Changes
	Origin sale.Origin
	// FollowsOther says that the commit before it was another node's.
	FollowsOther bool
	// Relayed is closed once Redis has the runs, or they are left to a worker.
	Relayed chan struct{}
}

// Relay copies a commit's events to Redis.
type Relay interface {
	Forward(context.Context, *Commit) error
}

// Doors has a door for each sale with changes under way.
type Doors struct {
	pool    *db.Pool
	relay   Relay
	catalog *sale.Catalog
	streams *sale.Streams
	metrics *telemetry.Metrics
	owners  db.Lookup[ledger.Order]
	// Committed rings when this node has stored new events.
	Committed wait.Bell

	mu       sync.Mutex
	open     map[string]*door
	memories memories
}

// New makes a node's doors.
func New(pool *db.Pool, relay Relay, catalog *sale.Catalog, streams *sale.Streams, m *telemetry.Metrics) *Doors {
	readOwners := func(ctx context.Context, ids []string) (owners []*ledger.Order, err error) {
		err = pool.Ask(ctx, record.FromOrders(pool).Column("id", "sale_id").Where("id IN (?)", bun.List(ids)), &owners)
		return owners, err
	}
	return &Doors{
		pool: pool, relay: relay, catalog: catalog, streams: streams, metrics: m, Committed: wait.NewBell(), open: map[string]*door{},
		memories: memories{sales: map[string]*memory{}}, owners: db.NewLookup(domain.ErrNoOrder, readOwners, record.OrderID),
	}
}

// Order applies a rule to an order, and returns the order as the rule left it, once that is committed and relayed.
// It takes no context: a change that has joined the queue is made even if its caller has gone, since money that has
// arrived must be recorded.
func (d *Doors) Order(ref domain.OrderRef, rule ledger.Rule) (*domain.Order, error) {
	if d.pool.IsAway() {
		return nil, d.pool.WhyAway()
	}
	saleID := ref.SaleID
	// A sale id that someone has made up must not open a door.
	if !domain.ValidKey(ref.OrderID) || d.catalog.KnownSale(saleID) == nil {
		owner, err := d.owners.Find(ref.OrderID)
		if err != nil {
			return nil, err
		}
		saleID = owner.SaleID
	}
	change := &orderChange{ref: ref, rule: rule, queuedAt: time.Now(), done: make(chan struct{})}
	if err := d.enter(saleID, func(door *door) { door.orderChanges = append(door.orderChanges, change) }); err != nil {
		return nil, err
	}
	<-change.done
	return change.order, change.err
}

// Caller says who changes a whole sale.
type Caller int

const (
	// Worker brings its own bound on connections.
	Worker Caller = iota
	// Request waits for one of the requests' turns.
	Request
	// Creator is a request that makes the sale's row, at version 0, if there is none.
	Creator
	// consumer is a Worker with a batch of new orders, which may do without the lock.
	consumer
)

// Sale gives a change a transaction of its own, and returns once that is committed. Its relay goes on meanwhile.
func (d *Doors) Sale(ctx context.Context, saleID string, caller Caller, apply func(*Tx) error) (*Commit, error) {
	if caller != Worker && d.pool.IsAway() {
		return nil, d.pool.WhyAway()
	}
	return d.submit(ctx, saleID, caller, apply)()
}

// Admit stores what the stream has between two cursors, and sets the later one. Both commit together, and only if the sale is
// still at the earlier one, so a crash, a lost answer or a second worker repeats nothing. Call await to learn the outcome. The
// next batch may be handed in before that.
func (d *Doors) Admit(ctx context.Context, saleID string, epoch int64, from, to sale.Cursor, batches []domain.Batch) (await func() (*Commit, error)) {
	return d.submit(ctx, saleID, consumer, func(t *Tx) error {
		if t.Row.Epoch != epoch || t.Row.Cursor() != from {
			return ErrOvertaken
		}
		t.Row.SetCursor(to)
		t.Admit(batches)
		if version := batches[0].SaleVersion; from != to && !slices.ContainsFunc(batches, func(b domain.Batch) bool { return b.SaleVersion != version }) {
			t.commit.Origin = sale.Origin{Cursor: to, SaleVersion: version}
		}
		return nil
	})
}

func (d *Doors) submit(ctx context.Context, saleID string, caller Caller, apply func(*Tx) error) (await func() (*Commit, error)) {
	change := &saleChange{ctx: ctx, caller: caller, apply: apply, done: make(chan struct{})}
	if err := d.enter(saleID, func(door *door) { door.saleChanges = append(door.saleChanges, change) }); err != nil {
		return func() (*Commit, error) { return nil, err }
	}
	return func() (*Commit, error) {
		<-change.done
		return change.commit, change.err
	}
}

// Peek lets rules that write nothing look at a sale, without its lock. One that does not exist is at version 0.
func (d *Doors) Peek(ctx context.Context, saleID string, look func(*Tx) error) error {
	return d.pool.Snapshot(ctx, func(ctx context.Context, tx bun.Tx) error {
		row, err := record.LoadSale(ctx, tx, saleID)
		if domain.IsCode(err, domain.NotFound) {
			row, err = blankSale(saleID), nil
		}
		if err != nil {
			return err
		}
		t := &Tx{Ctx: ctx, SQL: tx, tx: tx, doors: d, progress: func() {}}
		row.AnyoneBlocked = true
		return t.run(row, nil, look)
	})
}
