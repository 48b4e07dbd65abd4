package queue

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/db"
)

// ReadDeliveries says how far the webhooks have come of those of a sale's orders for which it matters.
// sends says whether there is a URL for them.
func ReadDeliveries(ctx context.Context, tx bun.IDB, saleID string, orders []*ledger.Order, sends bool) (map[string]ledger.Delivery, error) {
	orderOf := map[int64]string{}
	for _, o := range orders {
		if !o.NeedsItsBuyer() {
			continue
		}
		numbers, err := o.EventNumbers()
		if err != nil {
			return nil, err
		}
		for _, number := range numbers {
			orderOf[number] = o.ID
		}
	}
	deliveries := map[string]ledger.Delivery{}
	for numbers := range slices.Chunk(slices.Sorted(maps.Keys(orderOf)), db.RowsPerStatement) {
		undelivered, err := readUndelivered(ctx, tx, saleID, numbers)
		if err != nil {
			return nil, fmt.Errorf("look for undelivered webhooks: %w", err)
		}
		for number, delivery := range undelivered {
			if !sends {
				delivery = ledger.Stalled
			}
			deliveries[orderOf[number]] = max(deliveries[orderOf[number]], delivery)
		}
	}
	return deliveries, nil
}

// readUndelivered reads the events before the webhooks, so one that is queued meanwhile is seen in either place.
func readUndelivered(ctx context.Context, tx bun.IDB, saleID string, numbers []int64) (map[int64]ledger.Delivery, error) {
	wanted := make([]any, len(numbers))
	for i, number := range numbers {
		wanted[i] = bun.SafeQuery("(?)", number)
	}
	var events []struct {
		Number   int64
		Tag      string
		Unqueued bool
	}
	// Until webhooks have begun, unsent events are only history.
	err := tx.NewRaw(`WITH wanted (number) AS (VALUES ?0) SELECT number, tag, (?1) AND (unsent OR `+awaitsRelease+`) AS unqueued
		FROM wanted JOIN flashgate_events ON sale_id = ?2
			AND last_event = (SELECT min(last_event) FROM flashgate_events WHERE sale_id = ?2 AND last_event >= number)`,
		bun.List(wanted), selectBegun(tx), saleID).Scan(ctx, &events)
	if err != nil || len(events) == 0 {
		return nil, err
	}
	undelivered, numberOf := map[int64]ledger.Delivery{}, map[string]int64{}
	for _, event := range events {
		numberOf[domain.TaggedEventID(saleID, event.Number, event.Tag)] = event.Number
		if event.Unqueued {
			undelivered[event.Number] = ledger.OnItsWay
		}
	}
	var queued []*Webhook
	err = tx.NewSelect().Model(&queued).ColumnExpr("id, ("+isGivenUp+") AS given_up").Where("id IN (?)", bun.List(slices.Collect(maps.Keys(numberOf)))).Scan(ctx)
	for _, webhook := range queued {
		undelivered[numberOf[webhook.ID]] = ledger.OnItsWay
		if webhook.GivenUp {
			undelivered[numberOf[webhook.ID]] = ledger.Stalled
		}
	}
	return undelivered, err
}
