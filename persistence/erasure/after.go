package erasure

import (
	"context"
	"log/slog"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/wait"
)

const (
	// bySetting stands in the log. No operator can have this name.
	bySetting = "(ERASE_AFTER)"
	lookEvery = time.Minute
	// retryLeft is how often a sale is gone through again while some of its buyers have been left.
	retryLeft    = 24 * time.Hour
	salesPerLook = 100
)

// EraseAfter erases the buyers of each sale that has been over for that long, until ctx ends.
func (e *Eraser) EraseAfter(ctx context.Context, age time.Duration, sendsWebhooks bool, log *slog.Logger) {
	log.Info("buyers are erased once their sale has been over for a time", "days", age.Hours()/24)
	ctx = domain.WithOperator(ctx, domain.Operator{Name: bySetting})
	for pause := time.Duration(0); wait.Sleep(ctx, pause); {
		var saleIDs []string
		err := e.Pool.Run(ctx, e.Pool.NewRaw(`SELECT id FROM flashgate_sales LEFT JOIN flashgate_sale_erasures ON sale_id = id
			WHERE closed_at BETWEEN 1 AND ?0 - ?1 AND (sale_id IS NULL OR stage = ?2 AND left_count > 0 AND begun_at < ?0 - ?3)
			ORDER BY random() LIMIT ?4`, e.Pool.Now(), age.Milliseconds(), finished, min(age, retryLeft).Milliseconds(), salesPerLook), &saleIDs)
		e.logBug(ctx, err)
		if pause = min(age, lookEvery); len(saleIDs) == salesPerLook {
			pause = time.Second
		}
		for _, saleID := range saleIDs {
			var done domain.SaleErasure
			if err = e.beginSale(ctx, saleID, sendsWebhooks); err == nil {
				done, err = e.finishSale(ctx, saleID)
			}
			if e.logBug(ctx, err); done.BuyerCount+done.LeftCount > 0 {
				log.Info("erased a sale's buyers", "sale", saleID, "erased", done.BuyerCount, "left", done.Left)
			}
		}
	}
}
