package persistence

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
)

// RefundedUnits counts the units that refunded orders keep off sale.
func (r *sales) RefundedUnits(ctx context.Context, saleID string) (units int64, err error) {
	err = r.pool.request(ctx, func(ctx context.Context) error {
		return r.pool.db.NewRaw(`SELECT CAST(coalesce(sum(quantity), 0) AS bigint) FROM flashgate_orders
			WHERE sale_id = ? AND status = 'refunded' AND NOT restocked`, saleID).Scan(ctx, &units)
	})
	return units, err
}

// RetiredUnits returns a sale that has left Redis, with the units that its orders hold of each variant.
// For any other sale it returns nil.
func (r *sales) RetiredUnits(ctx context.Context, saleID string) (sale *domain.Sale, held map[string]int64, err error) {
	err = r.pool.inSnapshot(ctx, func(ctx context.Context, tx bun.Tx) error {
		row, err := r.pool.db.loadSale(ctx, tx, saleID, false)
		if err != nil || !row.Retired {
			return err
		}
		var stock []*stockRow
		if err := tx.NewSelect().Model(&stock).Where("sale_id = ?", saleID).Scan(ctx); err != nil {
			return err
		}
		held = map[string]int64{}
		for _, variant := range stock {
			held[variant.VariantID] = variant.Held
		}
		sale, err = row.sale()
		return err
	})
	return sale, held, err
}
