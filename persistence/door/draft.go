package door

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/record"
	"github.com/flashgate/flashgate/persistence/upgrade"
)

// maxClockLag is how far the time that a draft was decided by may be behind the database's when it commits.
const maxClockLag = 250 * time.Millisecond

var errNotRemembered = errors.New("the change needs the sale's lock")

// draft is a batch of new orders that the ledger has decided from the node's memory alone, with no lock. Its statement
// commits only if all that it took for granted still holds. Otherwise the change is made again under the lock.
type draft struct {
	change    *saleChange
	tx        *Tx
	orders    []*ledger.Order
	statement *db.Guarded
	commit    *Commit

	// These are set once sent is closed. now is 0 if the guard did not hold.
	sent    chan struct{}
	now     domain.Time
	heardAt time.Time
	err     error
}

// take accepts only new orders.
func (d *draft) take(rows ledger.Unsaved) error {
	d.orders, rows.NewOrders = append(d.orders, rows.NewOrders...), nil
	if !reflect.ValueOf(rows).IsZero() {
		return errNotRemembered
	}
	return nil
}

// makeDraft returns nil for a change that needs the lock. The memory counts a draft as committed, so the next one can
// be made while the database stores this one.
func (d *Doors) makeDraft(m *memory, change *saleChange) *draft {
	if change.caller != consumer || m.row == nil || m.shared || !d.pool.IsPostgres {
		return nil
	}
	found := *m.row
	// The guard looks for blocks.
	found.Now, found.AnyoneBlocked = m.clock.Add(time.Since(m.heardAt)), false
	made := &draft{change: change, commit: &Commit{Row: new(found), Relayed: make(chan struct{})}, sent: make(chan struct{})}
	made.tx = &Tx{Ctx: change.ctx, SQL: d.pool, doors: d, draft: made, commit: made.commit}
	err := made.tx.run(made.commit.Row, &m.Memory, func(t *Tx) error {
		before := t.Terms
		if err := change.apply(t); err != nil {
			return err
		}
		outcome := t.Finish()
		if t.err != nil || t.Terms != before || len(outcome.Log) > 0 || len(made.orders) == 0 {
			return errNotRemembered
		}
		return made.write(outcome, found)
	})
	if err != nil {
		made.abandon()
		return nil
	}
	m.row = made.commit.Row
	return made
}

func (d *draft) abandon() {
	if d.tx.Ledger != nil {
		d.tx.Undo()
	}
}

func (d *draft) write(outcome ledger.Outcome, found record.Sale) error {
	t, row := d.tx, d.tx.Row
	var events []*record.Events
	size := 2048 + bytesPerChange/2*len(d.orders)
	d.commit.Runs = t.number(outcome.Changes, func(run *record.Events) {
		events, size = append(events, run), size+len(run.Changes)
	})
	t.updateRow(found)

	expected := found
	expected.SetCursor(row.Cursor())
	expected.Waiters, expected.BuyersStamp, expected.CountsStamp = row.Waiters, row.BuyersStamp, row.CountsStamp
	if !hasOnlyNewEvents(*row, expected) {
		return errNotRemembered
	}
	g := t.doors.pool.NewGuarded(size)
	d.statement = g
	g.Guard("flashgate_sales", "due_at = 0, last_event = "+g.Number(row.LastEvent)+", waiters = "+g.Number(row.Waiters)+
		", cursor_id = "+g.Text(row.CursorID)+", cursor_nonce = "+g.Text(row.CursorNonce)+
		", stamp = "+g.Number(row.Stamp)+", buyers_stamp = "+g.Number(row.BuyersStamp)+", counts_stamp = "+g.Number(row.CountsStamp),
		"id = "+g.Text(row.ID)+" AND "+d.guard(&found))

	var variantIDs []string
	var units []int64
	for variantID, moved := range outcome.Moved {
		variantIDs, units = append(variantIDs, variantID), append(units, moved)
	}
	if len(units) > 0 {
		g.Then("UPDATE flashgate_stock SET held = held + (" + g.Param(pgdialect.Array(units), "bigint[]") + ")[array_position(" +
			g.Param(pgdialect.Array(variantIDs), "text[]") + ", variant_id)] FROM guard WHERE sale_id = " + g.Text(row.ID) +
			" AND variant_id = ANY (" + g.Param(pgdialect.Array(variantIDs), "text[]") + ")")
	}
	for i := range events {
		eventsTable.InsertIn(g, events[i:i+1])
	}
	slices.SortFunc(d.orders, func(a, b *ledger.Order) int { return cmp.Compare(a.ID, b.ID) })
	ordersTable.InsertIn(g, d.orders)
	return nil
}

// guard is all that the draft took for granted. The stamp stands for every commit: another node's, an edit, a new epoch.
func (d *draft) guard(found *record.Sale) string {
	g, users := d.statement, make([]string, len(d.orders))
	for i, o := range d.orders {
		users[i] = o.UserID
	}
	return "stamp = " + g.Number(found.Stamp) +
		" AND " + string(db.Clock(d.tx.SQL)) + " - " + g.Number(int64(found.Now)) + " BETWEEN 0 AND " + strconv.FormatInt(maxClockLag.Milliseconds(), 10) +
		" AND (SELECT format FROM flashgate_installation) = " + strconv.Itoa(upgrade.Format) +
		" AND ((SELECT size FROM flashgate_block_list) = 0 OR NOT EXISTS (SELECT FROM flashgate_blocks WHERE user_id = ANY (" +
		g.Param(pgdialect.Array(users), "text[]") + ")))"
}

// send follows the draft before, if there is one, and gives up if that has not committed.
func (d *Doors) send(made, before *draft) {
	defer close(made.sent)
	if before != nil {
		if <-before.sent; before.now == 0 {
			return
		}
	}
	made.now, made.err = d.pool.Commit(made.change.ctx, made.statement)
	made.heardAt = time.Now()
}

// settle waits for the draft that is on its way, if there is one, and finishes its change. next is a draft that builds on
// it. It reports whether next still stands.
func (d *Doors) settle(door *door, next *draft) bool {
	sent, m := door.sent, door.memory
	if sent == nil {
		return true
	}
	<-sent.sent
	door.sent = nil
	if sent.now != 0 {
		m.clock, m.heardAt = sent.now, sent.heardAt
		d.metrics.Commits.WithLabelValues("drafted").Inc()
		d.announce(sent.commit.Runs)
		d.finish(door, sent.change, sent.commit, nil)
		return true
	}
	if next != nil {
		next.abandon()
	}
	m.undo(sent.tx)
	if sent.err != nil {
		d.finish(door, sent.change, nil, sent.err)
		return false
	}
	d.metrics.Commits.WithLabelValues("redone").Inc()
	m.shared = true
	d.commitAlone(door, sent.change)
	return false
}
