package team

import (
	"context"
	"encoding/json"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/record"
)

// Log lists who did what.
type Log struct{ Pool *db.Pool }

// LogFilter takes all entries where it is empty. About is a target, or the sale of one.
type LogFilter struct {
	Operator, Target, About string
	NewestFirst             bool
}

func (f LogFilter) apply(query *bun.SelectQuery, after string) *bun.SelectQuery {
	if f.Operator != "" {
		query = query.Where("operator = ?", f.Operator)
	}
	if f.Target != "" {
		query = query.Where("target = ?", f.Target)
	}
	switch {
	case !f.NewestFirst:
		return query.Where("id > ?", after).Order("id")
	case after != "":
		query = query.Where("id < ?", after)
	}
	return query.OrderExpr("id DESC")
}

// List lists the entries that the filter takes.
func (r *Log) List(ctx context.Context, filter LogFilter, page domain.Page) (entries []domain.LogEntry, next string, err error) {
	filtered := func() *bun.SelectQuery {
		return filter.apply(r.Pool.NewSelect().Model((*record.LogEntry)(nil)), page.After)
	}
	query := filtered()
	if filter.About != "" {
		// A page from each index keeps this short in a sale with a million entries.
		pageBy := func(condition string) *bun.SelectQuery {
			return filtered().Column("id").Where(condition, filter.About).Limit(int64(page.Limit) + 1)
		}
		query = query.Where("id IN (SELECT id FROM (?) AS own UNION ALL SELECT id FROM (?) AS of_orders)", pageBy("target = ?"), pageBy("sale_id = ? AND sale_id <> ''"))
	}
	rows, next, err := db.Page(ctx, r.Pool, query, page.Limit, func(row *record.LogEntry) string { return row.ID })
	for _, row := range rows {
		entry := domain.LogEntry{ID: row.ID, At: row.At, Operator: row.Operator, Action: row.Action, Target: row.Target, SaleID: row.SaleID}
		if row.Edits != "" {
			// Only an edit by hand can spoil this column, and the rest of the entry is still worth showing.
			_ = json.Unmarshal([]byte(row.Edits), &entry.Changes)
		}
		entries = append(entries, entry)
	}
	return entries, next, err
}
