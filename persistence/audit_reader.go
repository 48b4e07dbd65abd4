package persistence

import (
	"context"
	"fmt"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
)

// Books is one sale's raw rows at one instant, for the audit. It takes no lock.
type Books struct {
	Sale                *domain.Sale
	Now, ClosedAt       domain.Time
	Epoch, LastEvent    int64
	Stock, HeldCounters map[string]int64

	tx bun.Tx
}

// auditReader gives the audit its view of the database.
type auditReader struct {
	pool     *pool
	recovery *recovery
}

// AwaitRedis waits until Redis has the sale as it is now, and reports whether Redis keeps it at all.
func (r *auditReader) AwaitRedis(ctx context.Context, saleID string) (inRedis bool, err error) {
	row, err := r.pool.readSale(ctx, saleID)
	if err != nil {
		return false, err
	}
	return !row.Retired, r.recovery.awaitInRedis(ctx, row)
}

// ReadBooks calls read with a sale's books, which are good until it returns.
func (r *auditReader) ReadBooks(ctx context.Context, saleID string, read func(*Books) error) error {
	return r.pool.inTurn(ctx, func() error { return r.pool.checked(r.readBooks(ctx, saleID, read)) })
}

func (r *auditReader) readBooks(ctx context.Context, saleID string, read func(*Books) error) error {
	tx, err := r.pool.db.beginSnapshot(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It has only read.
	row, err := r.pool.db.loadSale(ctx, tx, saleID, false)
	if err != nil {
		return err
	}
	books := &Books{
		Now: row.Now, ClosedAt: row.ClosedAt, Epoch: row.Epoch, LastEvent: row.LastEvent,
		Stock: map[string]int64{}, HeldCounters: map[string]int64{}, tx: tx,
	}
	if books.Sale, err = row.sale(); err != nil {
		return err
	}
	var stock []*stockRow
	if err := tx.NewSelect().Model(&stock).Where("sale_id = ?", saleID).Scan(ctx); err != nil {
		return err
	}
	for _, row := range stock {
		books.Stock[row.VariantID], books.HeldCounters[row.VariantID] = row.Stock, row.Held
	}
	return read(books)
}

// EachRun passes the sale's history in order. A run that cannot be decoded is left out, and so shows as a gap.
func (b *Books) EachRun(ctx context.Context, each func(*domain.Changes)) error {
	for after := int64(0); after < b.LastEvent; {
		rows, err := loadEvents(ctx, b.tx, b.Sale.ID, after, eventsPerRead)
		if err != nil {
			return fmt.Errorf("read events: %w", err)
		}
		after += eventsPerRead
		for _, row := range rows {
			after = max(after, row.LastEvent)
			if run, err := row.changes(); err == nil {
				each(run)
			}
		}
	}
	return nil
}

// EachOrder passes every order with its payments, and when it is due to expire.
func (b *Books) EachOrder(ctx context.Context, each func(order *domain.Order, expiresAt domain.Time)) error {
	for page := (domain.Page{Limit: 2000}); ; {
		rows, next, err := listOrders(ctx, b.tx, OrderFilter{SaleID: b.Sale.ID}, page)
		if err != nil {
			return err
		}
		if err := attachPaymentsOfAll(ctx, b.tx, rows); err != nil {
			return err
		}
		for _, o := range rows {
			each(o.Public(), o.ExpiresAt)
		}
		if page.After = next; next == "" {
			return nil
		}
	}
}
