package door

import (
	"cmp"
	"context"
	"slices"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/record"
)

// entrantsPerRead keeps each of a seal's queries far from the time-out.
const entrantsPerRead = 10_000

var alternativesTable = db.Table[saleAlternative]{
	Name: "flashgate_alternatives",
	Fixed: []db.Column[saleAlternative]{
		db.Text("sale_id", func(a saleAlternative) string { return a.SaleID }),
		db.Text("queue", func(a saleAlternative) string { return a.Queue }),
		db.Text("place", func(a saleAlternative) string { return a.Place }),
		db.Text("order_id", func(a saleAlternative) string { return a.OrderID }),
	},
}

type saleAlternative struct {
	SaleID string
	ledger.Alternative
}

func (s source) waiters() *bun.SelectQuery {
	return record.SelectOrders(s.t.SQL).Where("sale_id = ? AND status = 'waiting'", s.t.Row.ID).Order("queue", "place")
}

func (s source) Line(after ledger.Position) []*ledger.Order {
	return s.orders("the line", s.waiters().Where("(queue, place) > (?, ?)", after.Queue, after.Place).Limit(ledger.PageSize))
}

func (s source) Queue(name string, limit int) []*ledger.Order {
	found := s.orders("a queue", s.waiters().Where("queue = ?", name).Limit(int64(limit)))
	if !s.t.Marks.HasAlternatives {
		return found
	}
	var ids []string
	s.read("a queue's alternatives", func(ctx context.Context, tx bun.IDB) error {
		return tx.NewRaw("SELECT order_id FROM flashgate_alternatives WHERE sale_id = ? AND queue = ? ORDER BY place LIMIT ?", s.t.Row.ID, name, limit).Scan(ctx, &ids)
	})
	found = append(found, s.Orders(ids)...)
	slices.SortFunc(found, func(a, b *ledger.Order) int { return cmp.Compare(a.Place, b.Place) })
	return found[:min(len(found), limit)]
}

func (s source) Fronts(before string) []ledger.Position {
	fronts := s.frontsIn("flashgate_orders AS o WHERE o.status = 'waiting' AND", before)
	if !s.t.Marks.HasAlternatives {
		return fronts
	}
	fronts = append(fronts, s.frontsIn("flashgate_alternatives AS o WHERE", before)...)
	slices.SortFunc(fronts, func(a, b ledger.Position) int {
		return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Place, b.Place))
	})
	return slices.CompactFunc(fronts, func(a, b ledger.Position) bool { return a.Queue == b.Queue })
}

// frontsIn jumps through an index from queue to queue, so it does not cost more for long ones.
func (s source) frontsIn(rows, before string) (fronts []ledger.Position) {
	waiters, first := "FROM "+rows+" o.sale_id = ?0 AND o.queue", " ORDER BY o.queue, o.place LIMIT 1"
	s.read("the queues", func(ctx context.Context, tx bun.IDB) error {
		return tx.NewRaw(`WITH RECURSIVE queues (name) AS (SELECT (SELECT o.queue `+waiters+` < ?1`+first+`)
			UNION ALL SELECT (SELECT o.queue `+waiters+` > q.name AND o.queue < ?1`+first+`) FROM queues AS q WHERE q.name IS NOT NULL)
			SELECT name AS queue, (SELECT o.place `+waiters+` = q.name`+first+`) AS place FROM queues AS q WHERE name IS NOT NULL`,
			s.t.Row.ID, before).Scan(ctx, &fronts)
	})
	return fronts
}

// Waiting includes those that are still in the stream, whose buyers have been told that they wait.
func (s source) Waiting(sinceVersion int64) map[string]int64 {
	var stored []struct {
		ledger.Order
		Count int64
	}
	s.read("the waiters", func(ctx context.Context, tx bun.IDB) (err error) {
		if s.t.unstored == nil && s.t.ClosedAt == 0 {
			if s.t.unstored, err = s.t.doors.streams.Unstored(ctx, s.t.Row.ID, s.t.Row.Epoch, s.t.Row.Cursor()); err != nil {
				return err
			}
		}
		return record.FromOrders(tx).ColumnExpr("queue, alternatives, count(*) AS count").
			Where("sale_id = ? AND status = 'waiting' AND sale_version >= ?", s.t.Row.ID, sinceVersion).Group("queue", "alternatives").Scan(ctx, &stored)
	})
	counts := map[string]int64{}
	for i := range stored {
		counts[stored[i].ChoicesText()] += stored[i].Count
	}
	for _, entry := range s.t.unstored {
		for _, order := range entry.Orders {
			if order.Status == domain.Waiting && entry.SaleVersion >= sinceVersion {
				s.t.Terms.Name(order)
				counts[domain.FormatChoices(domain.UnitsOf(order.Items), order.Alternatives)]++
			}
		}
	}
	return counts
}

func (s source) Entrants(after string) (entrants []*ledger.Order) {
	s.read("the entrants", func(ctx context.Context, tx bun.IDB) error {
		query := record.OfSale(record.FromOrders(tx), s.t.Row.ID, after).Column("id", "quantity", "status", "reason", "place", "queue", "alternatives")
		query = query.Where("substr(place, 1, 1) <> ? AND place <> ''", ledger.JoinedPlace).Limit(entrantsPerRead)
		if !s.t.doors.pool.IsPostgres {
			return query.Scan(ctx, &entrants)
		}
		// The planner has no statistics of a sale that is this young, and would sort all of it for each page.
		_, err := tx.ExecContext(ctx, "SET LOCAL enable_sort = off")
		if err = cmp.Or(err, query.Scan(ctx, &entrants)); err == nil {
			_, err = tx.ExecContext(ctx, "SET LOCAL enable_sort TO DEFAULT")
		}
		return err
	})
	return entrants
}

func (s source) Record(after string, limit int) (entries []domain.Entry) {
	s.read("the draw's record", func(ctx context.Context, tx bun.IDB) (err error) {
		entries, _, err = record.LoadEntries(ctx, tx, &s.t.Sale, after, limit)
		return err
	})
	return entries
}

func (s source) saveLine(rows ledger.Unsaved) {
	t := s.t
	if len(rows.Alternatives) > 0 {
		places := make([]saleAlternative, len(rows.Alternatives))
		for i, alternative := range rows.Alternatives {
			places[i] = saleAlternative{t.Row.ID, alternative}
		}
		t.Queue(alternativesTable.Insert(t.SQL, places))
	}
	if len(rows.LeftAlternatives) > 0 && t.Marks.HasAlternatives {
		t.Queue(t.SQL.NewRaw("DELETE FROM flashgate_alternatives WHERE order_id IN (?)", bun.List(rows.LeftAlternatives)))
	}
	if len(rows.Record) > 0 {
		t.Queue(t.SQL.NewRaw("DELETE FROM flashgate_draw_pages WHERE sale_id = ?", t.Row.ID))
	}
	for first := 0; first < len(rows.Record); first += record.EntriesPerPage {
		t.Queue(t.SQL.NewInsert().Model(record.NewDrawPage(&t.Sale, first+1, rows.Record[first:min(first+record.EntriesPerPage, len(rows.Record))])))
	}
}
