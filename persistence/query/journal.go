package query

import (
	"context"
	"slices"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/record"
)

// JournalFilter narrows the journal by the fields that are set. From is included, and To is not.
type JournalFilter struct {
	From, To    domain.Time
	SaleID, Tag string
}

func selectJournal(conn bun.IDB, after string) *bun.SelectQuery {
	return conn.NewSelect().Table("flashgate_journal").Where("id > ?", after).Order("id")
}

func entryID(entry domain.JournalEntry) string { return entry.ID }

// Journal lists the movements of money, oldest first.
func (r *Sales) Journal(ctx context.Context, filter JournalFilter, page domain.Page) ([]domain.JournalEntry, string, error) {
	query := selectJournal(r.Pool, max(page.After, record.JournalIDsFrom(filter.From)))
	if filter.To != 0 {
		query = query.Where("id < ?", record.JournalIDsFrom(filter.To))
	}
	if filter.SaleID != "" {
		query = query.Where("sale_id = ?", filter.SaleID)
	}
	if filter.Tag != "" {
		saleIDs, err := r.Tagged(ctx, filter.Tag)
		if err != nil || len(saleIDs) == 0 {
			return nil, "", err
		}
		query = query.Where("sale_id IN (?)", bun.List(saleIDs))
	}
	return db.Page(ctx, r.Pool, query, page.Limit, entryID)
}

// Tagged names the sales that have the tag now, retired ones too.
func (r *Sales) Tagged(ctx context.Context, tag string) (saleIDs []string, err error) {
	var rows []*record.Sale
	err = r.Pool.Ask(ctx, r.Pool.NewSelect().Model((*record.Sale)(nil)).Column("id", "definition").Where("definition LIKE ?", `%"tags":[%"`+tag+`"%`).Order("created_at", "id"), &rows)
	for _, row := range rows {
		terms, err := row.Terms()
		if err != nil {
			return nil, err
		}
		if slices.Contains(terms.Tags, tag) {
			saleIDs = append(saleIDs, row.ID)
		}
	}
	return saleIDs, err
}
