package erasure

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/payment"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/queue"
	"github.com/flashgate/flashgate/persistence/record"
)

var errDamagedCopy = domain.Bug(errors.New("a stored copy of an order is damaged"))

// eventsRow is a row of events with its changes apart.
type eventsRow struct {
	*record.Events
	changes []json.RawMessage
}

func splitRow(row *record.Events) (eventsRow, error) {
	split := eventsRow{Events: row}
	if json.Unmarshal([]byte(row.Changes), &split.changes) != nil || int64(len(split.changes)) != row.LastEvent-row.FirstEvent+1 {
		return split, domain.Bug(fmt.Errorf("the events up to %d of sale %s are damaged", row.LastEvent, row.SaleID))
	}
	return split, nil
}

// lockEvents must come before the look at the webhooks. Whoever is turning events into webhooks holds their row, so
// either the webhooks are there afterwards, or they are made from the erased events.
func lockEvents(t *door.Tx, model any) *bun.SelectQuery {
	return db.Locking(t.SQL.NewSelect().Model(model).Where("sale_id = ?", t.Row.ID).Order("last_event"), "UPDATE")
}

// eraseEventsOf rewrites the events of orders that have just been erased, and reads only the rows that have those.
func eraseEventsOf(t *door.Tx, orders []*ledger.Order) error {
	aliases := map[int64]string{}
	for _, o := range orders {
		numbers, err := o.EventNumbers()
		if err != nil {
			return err
		}
		for _, number := range numbers {
			aliases[number] = o.UserID
		}
	}
	var doneUpTo int64
	for _, number := range slices.Sorted(maps.Keys(aliases)) {
		if number <= doneUpTo {
			continue
		}
		row := &record.Events{}
		if err := lockEvents(t, row).Where("last_event >= ?", number).Limit(1).Scan(t.Ctx); errors.Is(err, sql.ErrNoRows) || err == nil && row.FirstEvent > number {
			return domain.Bug(fmt.Errorf("event %d of sale %s is missing", number, t.Row.ID))
		} else if err != nil {
			return err
		}
		split, err := splitRow(row)
		if err == nil {
			err = rewrite(t, []eventsRow{split}, aliases)
		}
		if err != nil {
			return err
		}
		doneUpTo = row.LastEvent
	}
	return nil
}

// eraseEventsBetween rewrites the events of all erased orders in the rows that end in that range.
func eraseEventsBetween(t *door.Tx, after, upTo int64) error {
	var found []*record.Events
	if err := lockEvents(t, &found).Where("last_event > ? AND last_event <= ?", after, upTo).Scan(t.Ctx); err != nil {
		return err
	}
	rows, eventsOf := make([]eventsRow, len(found)), map[string][]int64{}
	for i := range found {
		var err error
		if rows[i], err = splitRow(found[i]); err != nil {
			return err
		}
		for at, change := range rows[i].changes {
			if id := gjson.GetBytes(change, "order.id").Str; id != gjson.GetBytes(change, "order.key").Str {
				eventsOf[id] = append(eventsOf[id], rows[i].FirstEvent+int64(at))
			}
		}
	}
	if len(eventsOf) == 0 {
		return nil
	}
	var erased []struct{ ID, UserID string }
	err := record.FromOrders(t.SQL).Column("id", "user_id").Where("id IN (?) AND key = id", bun.List(slices.Collect(maps.Keys(eventsOf)))).Scan(t.Ctx, &erased)
	if err != nil {
		return err
	}
	aliases := map[int64]string{}
	for _, order := range erased {
		for _, number := range eventsOf[order.ID] {
			aliases[number] = order.UserID
		}
	}
	return rewrite(t, rows, aliases)
}

// rewrite gives each event that has an alias that name, in its row and in its webhook.
func rewrite(t *door.Tx, rows []eventsRow, aliases map[int64]string) (err error) {
	byEventID := map[string]string{}
	for _, row := range rows {
		before := len(byEventID)
		for at := range row.changes {
			if number := row.FirstEvent + int64(at); aliases[number] != "" {
				if row.changes[at], err = eraseAt(row.changes[at], aliases[number], "order"); err != nil {
					return err
				}
				byEventID[row.IDOf(number)] = aliases[number]
			}
		}
		if len(byEventID) > before {
			encoded, _ := json.Append(make([]byte, 0, len(row.Changes)), row.changes, json.TrustRawMessage) // Each of them is valid JSON.
			row.Changes = record.JSONText(encoded)
			t.Queue(t.SQL.NewUpdate().Model(row.Events).Column("changes").WherePK())
		}
	}
	if len(byEventID) == 0 {
		return nil
	}
	// Webhooks stay in the queue, because the shop must still hear of the orders.
	var unsent []*queue.Webhook
	err = t.SQL.NewSelect().Model(&unsent).Column("id", "body").Where("id IN (?)", bun.List(slices.Collect(maps.Keys(byEventID)))).Scan(t.Ctx)
	for _, webhook := range unsent {
		body, damage := eraseAt([]byte(webhook.Body), byEventID[webhook.ID], "data", "order")
		if err = cmp.Or(err, damage); err != nil {
			break
		}
		t.Queue(t.SQL.NewRaw("UPDATE flashgate_webhooks SET body = ? WHERE id = ?", record.JSONText(body), webhook.ID))
	}
	return err
}

// eraseAt rewrites the order at that path in a JSON object, and keeps the fields around it as they are.
func eraseAt(text []byte, alias string, path ...string) (erased []byte, err error) {
	if len(path) == 0 {
		var order domain.Order
		if json.Unmarshal(text, &order) != nil || order.ID == "" {
			return nil, errDamagedCopy
		}
		ledger.EraseCopy(&order, alias, payment.TraitsOf)
		return json.Marshal(order)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(text, &fields) != nil || fields == nil {
		return nil, errDamagedCopy
	}
	if fields[path[0]], err = eraseAt(fields[path[0]], alias, path[1:]...); err != nil {
		return nil, err
	}
	if fields["person"] != nil {
		fields["person"], _ = json.Marshal(alias) // A string cannot fail to encode.
	}
	return json.Marshal(fields)
}
