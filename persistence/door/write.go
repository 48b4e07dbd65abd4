package door

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/record"
)

const (
	maxQueuedBytes = 1 << 20
	// bytesPerChange is a guess that saves growing buffers step by step.
	bytesPerChange = 400
	// eventTagLength gives 60 random bits, so that events which get the numbers of lost ones do not get their ids.
	eventTagLength = 12
)

// Queue adds a write to the next round trip. An error shows in Send, and fails the transaction.
func (t *Tx) Queue(statement schema.QueryAppender) {
	queued, err := statement.AppendQuery(t.doors.pool.QueryGen(), t.queued)
	if err != nil {
		t.fail(err)
		return
	}
	t.queued = append(queued, ';')
	if len(t.queued) > maxQueuedBytes {
		_ = t.Send()
	}
}

// Send makes the queued writes, so that later queries see them.
func (t *Tx) Send() error {
	if t.err == nil && len(t.queued) > 0 {
		// bun has already put the values in, and must not look for placeholders among them.
		_, t.err = t.tx.Tx.ExecContext(t.Ctx, string(t.queued))
		t.progress()
	}
	t.queued = t.queued[:0]
	return t.err
}

func (t *Tx) fail(bug error) {
	if t.err == nil && bug != nil {
		t.err = domain.Bug(bug)
	}
}

func (t *Tx) encode(value any) string {
	encoded, err := json.Marshal(value)
	t.fail(err)
	return string(encoded)
}

// write stores all that is left, in one round trip. locked and before are the row and the terms as they were found.
func (t *Tx) write(outcome ledger.Outcome, locked record.Sale, before *domain.Sale) []*domain.Changes {
	row := t.Row
	if t.Terms != before {
		t.queueTerms(outcome.Changes)
	}
	for variantID, units := range outcome.Moved {
		if units != 0 {
			t.Queue(t.SQL.NewRaw("UPDATE flashgate_stock SET held = held + ? WHERE sale_id = ? AND variant_id = ?", units, row.ID, variantID))
		}
	}
	if len(outcome.Log) > 0 {
		t.Queue(record.InsertLog(t.SQL, row.Now, outcome.Log...))
	}
	runs := t.number(outcome.Changes, func(events *record.Events) { t.Queue(eventsTable.Insert(t.SQL, []*record.Events{events})) })
	switch t.updateRow(locked); {
	case *row == locked:
	case hasOnlyNewEvents(*row, locked):
		t.Queue(t.SQL.NewRaw("UPDATE flashgate_sales SET last_event = ?, due_at = 0, stamp = ? WHERE id = ?", row.LastEvent, row.Stamp, row.ID))
	default:
		t.Queue(t.SQL.NewUpdate().Model(row).ExcludeColumn("incarnation", "created_at", "definition", "draw_seed").WherePK())
	}
	_ = t.Send()
	return runs
}

// hasOnlyNewEvents is true after most payments, which are then spared the long statement.
func hasOnlyNewEvents(row, found record.Sale) bool {
	found.LastEvent, found.DueAt, found.Stamp = row.LastEvent, row.DueAt, row.Stamp
	return row == found
}

// updateRow puts what the ledger has changed into the row in memory.
func (t *Tx) updateRow(found record.Sale) {
	row := t.Row
	row.ClosedAt, row.Retired, row.Waiters, row.Marks = t.ClosedAt, t.Retired, t.Waiters, t.encode(t.Marks)
	row.BuyersStamp, row.CountsStamp = t.Stamps.Buyers, t.Stamps.Counts
	if *row != found {
		// If this node dies before its relay has run, due_at brings a worker.
		row.DueAt, row.Stamp = 0, t.stamp
	}
}

// queueTerms stores the new versions, and makes the stock rows those of the last.
func (t *Tx) queueTerms(changes []domain.Change) {
	var edition domain.Edition
	source{t}.read("the last version", func(ctx context.Context, tx bun.IDB) error {
		err := record.SelectEditions(tx, t.Row.ID).OrderExpr("version DESC").Limit(1).Scan(ctx, &edition)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		return err
	})
	for _, change := range changes {
		if change.Sale != nil {
			edition = edition.Next(change.Sale, t.Row.Now)
			t.Queue(t.SQL.NewInsert().Model(&edition).ModelTableExpr("flashgate_sale_versions"))
		}
	}
	t.Row.Definition = t.encode(t.Terms)
	t.Queue(t.SQL.NewUpdate().Model(t.Row).Column("definition").WherePK())
	if t.Terms.LimitBy != "" && t.Row.PersonKey == "" {
		t.Row.PersonKey = rand.Text()
	}
	if t.DrawStock != nil {
		t.Row.DrawStock = t.encode(t.DrawStock)
	}
	var variantIDs []string
	var stock []schema.QueryAppender
	for _, variant := range t.Terms.Stocks() {
		variantIDs, stock = append(variantIDs, variant.ID), append(stock, bun.SafeQuery("(?, ?, ?, 0)", t.Row.ID, variant.ID, t.Terms.StockOf(&variant)))
	}
	t.Queue(t.SQL.NewRaw(`DELETE FROM flashgate_stock WHERE sale_id = ? AND variant_id NOT IN (?);
		INSERT INTO flashgate_stock VALUES ? ON CONFLICT (sale_id, variant_id) DO UPDATE SET stock = EXCLUDED.stock`, t.Row.ID, bun.List(variantIDs), bun.List(stock)))
}

// number gives the changes the numbers after the row's, and has their rows stored. A sequence could commit out of order.
func (t *Tx) number(changes []domain.Change, store func(*record.Events)) (runs []*domain.Changes) {
	last := t.Row.LastEvent + int64(len(changes))
	for list := range slices.Chunk(changes, record.ChangesPerRow) {
		run := &domain.Changes{First: t.Row.LastEvent + 1, At: t.Row.Now, List: list, Tag: strings.ToLower(rand.Text()[:eventTagLength])}
		run.More = run.Last() < last
		encoded, err := encodeChanges(list)
		t.fail(err)
		hasOrders := slices.ContainsFunc(list, func(c domain.Change) bool { return c.Order != nil })
		store(&record.Events{
			SaleID: t.Row.ID, FirstEvent: run.First, LastEvent: run.Last(), CreatedAt: run.At, Continued: run.More,
			Unsent: hasOrders && !t.Terms.Rehearsal, Tag: run.Tag, Changes: record.JSONText(encoded),
		})
		t.Row.LastEvent, runs = run.Last(), append(runs, run)
	}
	return runs
}

// encodeChanges leaves the addresses out. An order that has none keeps its JSON in its change, for the relay.
func encodeChanges(list []domain.Change) (encoded []byte, err error) {
	type storedChange struct {
		Type      string          `json:"type"`
		Order     json.RawMessage `json:"order,omitempty"`
		PaymentID string          `json:"payment_id,omitempty"`
		RefundID  string          `json:"refund_id,omitempty"`
		Line      string          `json:"line,omitempty"`
		Place     string          `json:"place,omitempty"`
		Person    string          `json:"person,omitempty"`
		Sale      *domain.Sale    `json:"sale,omitempty"`
		LineHeld  bool            `json:"line_held,omitempty"`
	}
	stored, orders := make([]storedChange, len(list)), make([]byte, 0, bytesPerChange*len(list))
	for i := range list {
		c, start := &list[i], len(orders)
		if order := c.Order; order != nil {
			if order.Shipping != nil {
				order = new(*order)
				order.Shipping = nil
			}
			if orders, err = json.Append(orders, order, json.EscapeHTML); err != nil {
				return nil, err
			}
			if order == c.Order {
				c.OrderJSON = orders[start:]
			}
		}
		stored[i] = storedChange{c.Type, orders[start:], c.PaymentID, c.RefundID, c.Line, c.Place, c.Person, c.Sale, c.LineHeld}
	}
	return json.Append(make([]byte, 0, len(orders)+len(orders)/3), stored, json.TrustRawMessage|json.SortMapKeys)
}
