package door

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/record"
)

// source gives a ledger its rows.
type source struct{ t *Tx }

// read runs a query after the writes so far, unless something has failed already.
func (s source) read(what string, query func(ctx context.Context, tx bun.IDB) error) {
	if s.t.draft != nil {
		s.t.err = errNotRemembered
	}
	if s.t.Send() != nil {
		return
	}
	if err := query(s.t.Ctx, s.t.SQL); err != nil {
		s.t.err = fmt.Errorf("read %s: %w", what, err)
	}
	s.t.progress()
}

func (s source) orders(what string, query *bun.SelectQuery) (found []*ledger.Order) {
	s.read(what, func(ctx context.Context, tx bun.IDB) (err error) {
		found, err = record.LoadOrders(ctx, tx, query)
		return err
	})
	return found
}

func (s source) Held() (held domain.Held) {
	s.read("the stock", func(ctx context.Context, tx bun.IDB) (err error) {
		held, err = record.LoadHeld(ctx, tx, s.t.Row.ID)
		return err
	})
	return held
}

func (s source) Version(version int64) (terms *domain.Sale) {
	s.read("an earlier version", func(ctx context.Context, tx bun.IDB) (err error) {
		terms, err = record.LoadVersion(ctx, tx, s.t.Row.ID, version)
		return err
	})
	return terms
}

// countedBy reads what counts toward limits of the sale's orders that have one of those values in an indexed column.
func (s source) countedBy(ctx context.Context, column bun.Safe, values []string) (orders []*ledger.Order, err error) {
	const columns bun.Safe = "key, status, quantity, pay_by, restocked, restocked_units, uncounted"
	// The concatenation hides sale_id from the planner, which on a young table would walk the sale's whole index.
	query := s.t.SQL.NewRaw("SELECT ?0, ?1 FROM flashgate_orders WHERE ?0 IN (?2) AND ?0 <> '' AND sale_id || '' = ?3", column, columns, bun.List(values), s.t.Row.ID)
	if s.t.doors.pool.IsPostgres {
		// OFFSET 0 keeps it at one index probe a value, whatever the statistics say. Sorted values meet the same pages in turn.
		slices.Sort(values)
		query = s.t.SQL.NewRaw(`SELECT o.* FROM unnest(?2::text[]) AS u (id), LATERAL (
			SELECT ?0, ?1 FROM flashgate_orders WHERE ?0 = u.id AND ?0 <> '' AND sale_id || '' = ?3 OFFSET 0) AS o`, column, columns, pgdialect.Array(values), s.t.Row.ID)
	}
	err = query.Scan(ctx, &orders)
	return orders, err
}

func (s source) Buyers(users []string) (orders []*ledger.Order) {
	s.read("the buyers", func(ctx context.Context, _ bun.IDB) (err error) {
		orders, err = s.countedBy(ctx, "user_id", users)
		return err
	})
	return orders
}

func (s source) Blocks(users []string) (since map[string]domain.Time) {
	s.read("the blocks", func(ctx context.Context, tx bun.IDB) (err error) {
		since, err = record.ReadBlocks(ctx, tx, users)
		return err
	})
	return since
}

func (s source) People(people []string) (orders []*ledger.Order) {
	s.read("the people", func(ctx context.Context, _ bun.IDB) (err error) {
		orders, err = s.countedBy(ctx, "person", people)
		return err
	})
	return orders
}

func (s source) Orders(ids []string) []*ledger.Order {
	if len(ids) == 0 {
		return nil
	}
	return s.orders("orders", record.SelectOrders(s.t.SQL).Where("id IN (?) AND sale_id || '' = ?", bun.List(ids), s.t.Row.ID))
}

func (s source) Unpaid(from, until domain.Time, beforeThaw int64) []*ledger.Order {
	query := record.SelectOrders(s.t.SQL).Where("sale_id = ? AND expires_at > 0 AND expires_at BETWEEN ? AND ?", s.t.Row.ID, from, until)
	return s.orders("unpaid orders", query.Where("?0 = 0 OR thaws < ?0", beforeThaw).Order("expires_at").Limit(ledger.PageSize))
}

func (s source) Ordered(variantIDs []string) (ordered domain.Ordered) {
	s.read("whether there are orders", func(ctx context.Context, tx bun.IDB) (err error) {
		inSale := func() *bun.SelectQuery {
			return record.FromOrders(tx).Column("items", "alternatives").Where("sale_id = ?", s.t.Row.ID).Limit(1)
		}
		if ordered.Anything, err = inSale().Order("id").Exists(ctx); err != nil || !ordered.Anything || len(variantIDs) == 0 {
			return err
		}
		// No index has the variants, so this may read all the sale's orders. An index would slow every purchase.
		query := inSale().WhereGroup(" AND ", func(query *bun.SelectQuery) *bun.SelectQuery {
			query = query.Where("variant_id IN (?)", bun.List(variantIDs))
			for _, id := range variantIDs {
				query = query.WhereOr("variant_id = '' AND replace(items, ?, '') <> items", `"variant_id":"`+id+`"`).
					WhereOr("replace(alternatives, ?, '') <> alternatives", `"`+id+`"`)
			}
			return query
		})
		var found []*ledger.Order
		err = query.Scan(ctx, &found)
		for _, o := range found {
			for _, id := range variantIDs {
				if slices.Contains(o.Alternatives, id) || slices.ContainsFunc(o.Items, func(item domain.Item) bool { return item.VariantID == id }) {
					ordered.Removed = id
				}
			}
		}
		return err
	})
	return ordered
}

func (s source) Save(rows ledger.Unsaved) {
	t := s.t
	if t.draft != nil {
		t.err = cmp.Or(t.err, t.draft.take(rows))
		return
	}
	t.queued = slices.Grow(t.queued, 2*bytesPerChange*(len(rows.NewOrders)+len(rows.Orders)))
	if len(rows.NewOrders) > 0 {
		t.Queue(ordersTable.Insert(t.SQL, rows.NewOrders))
	}
	for orders := range slices.Chunk(rows.Orders, db.RowsPerStatement) {
		t.Queue(ordersTable.Update(t.SQL, orders))
	}
	// An order's open payment is closed before the next one opens, so several must be written in their order.
	write := paymentsTable.Upsert
	if rows.NewPayments == len(rows.Payments) {
		write = paymentsTable.Insert
	} else if len(rows.Payments) == 1 {
		write = paymentsTable.Update
	}
	for payments := range slices.Chunk(rows.Payments, db.RowsPerStatement) {
		t.Queue(write(t.SQL, payments))
	}
	s.saveLine(rows)
	if len(rows.Journal) > 0 {
		t.Queue(record.InsertJournal(t.SQL, rows.Journal))
	}
	if len(rows.Addresses) > 0 {
		t.Queue(t.SQL.NewInsert().Model(&rows.Addresses).ModelTableExpr("flashgate_addresses"))
	}
	for _, o := range rows.Erased {
		t.Queue(t.SQL.NewRaw("UPDATE flashgate_orders SET user_id = ?1, key = ?2, person = ?3 WHERE id = ?0; DELETE FROM flashgate_addresses WHERE order_id = ?0",
			o.ID, o.UserID, o.Key, o.Person))
	}
}
