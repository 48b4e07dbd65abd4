package sales

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/door"
)

var errOtherEpoch = domain.TryAgain("the sale is being restored; repeat the request", nil)

// Delete removes a sale that has no order from both stores. A repeat changes nothing.
func (e *Editor) Delete(ctx context.Context, saleID string) error {
	if !domain.ValidID(saleID) {
		return nil
	}
	_, err := e.Doors.Sale(ctx, saleID, door.Request, e.delete)
	if errors.Is(err, errOtherEpoch) {
		// The stream of an earlier epoch may have orders. The refill stores them.
		if _, refillErr := e.Worker.AwaitSale(ctx, saleID); refillErr == nil || domain.IsCode(refillErr, domain.NotFound) {
			_, err = e.Doors.Sale(ctx, saleID, door.Request, e.delete)
		}
	}
	if err != nil && !domain.IsCode(err, domain.NotFound) {
		return err
	}
	// After a crash here the keys stay fenced, and the first node that looks at them discards them.
	return e.Worker.DiscardIfGone(context.WithoutCancel(ctx), saleID)
}

// delete fences the sale under the row's lock, so no worker can begin a new epoch before the commit.
// If the commit fails, the fence brings a refill, and the sale goes on.
func (e *Editor) delete(t *door.Tx) error {
	if err := t.CheckDeletion(false); err != nil {
		return err
	}
	if !t.Retired {
		sameEpoch, hasUnstored, err := e.Remover.FenceIfEmpty(t.Ctx, t.Row.ID, t.Row.Epoch)
		switch {
		case err != nil:
			return err
		case !sameEpoch:
			return errOtherEpoch
		case hasUnstored:
			return t.CheckDeletion(true)
		}
	}
	// The report goes after the sale's row, which whoever saves counts holds until they have.
	t.Queue(t.SQL.NewRaw(`DELETE FROM flashgate_stock WHERE sale_id = ?0; DELETE FROM flashgate_events WHERE sale_id = ?0;
		DELETE FROM flashgate_sale_versions WHERE sale_id = ?0; DELETE FROM flashgate_shipments WHERE sale_id = ?0;
		DELETE FROM flashgate_sales WHERE id = ?0;
		DELETE FROM flashgate_reports WHERE sale_id = ?0; DELETE FROM flashgate_report_points WHERE sale_id = ?0;
		DELETE FROM flashgate_report_variants WHERE sale_id = ?0; DELETE FROM flashgate_sale_erasures WHERE sale_id = ?0;
		DELETE FROM flashgate_deleted_sales WHERE id = ?0; INSERT INTO flashgate_deleted_sales VALUES (?0, ?1, ?2)`, t.Row.ID, t.Terms.Version, t.Row.Epoch))
	t.Note(domain.EntryOf(t.Ctx, domain.SaleDelete, t.Row.ID))
	return nil
}

// continueDeleted gives a new sale the version and the epoch after those of a deleted one with its id. A node or a
// client that missed the deletion keeps the highest version that it knows, and would otherwise keep the deleted price.
func continueDeleted(t *door.Tx) error {
	var version, epoch int64
	err := t.SQL.NewRaw("DELETE FROM flashgate_deleted_sales WHERE id = ? RETURNING version, epoch", t.Row.ID).Scan(t.Ctx, &version, &epoch)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("look for a deleted sale: %w", err)
	}
	t.ContinueAfter(version)
	t.Row.Epoch = epoch + 1
	return nil
}
