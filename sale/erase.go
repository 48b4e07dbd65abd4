package sale

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/segmentio/encoding/json"

	"github.com/flashgate/flashgate/internal/domain"
)

var eraseScript = newScript(classesInLua(), lua("count"), lua("erase"))

// SalesWithBuyer names the sales in which Redis has an order of that user, stored or not.
func (r *Remover) SalesWithBuyer(ctx context.Context, userID string) (saleIDs []string, err error) {
	for sales := range slices.Chunk(r.catalog.Sales(), 10*salesPerGlance) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		pipe, calls := clientIn(r.server.client).Pipeline(), make([]*redis.BoolCmd, len(sales))
		for i, sale := range sales {
			calls[i] = pipe.HExists(ctx, r.server.key(sale.ID, "buyers"), userID)
		}
		_, err := pipe.Exec(ctx)
		cancel()
		if err := r.server.checked(err); err != nil {
			return nil, err
		}
		for i, call := range calls {
			if call.Val() {
				saleIDs = append(saleIDs, sales[i].ID)
			}
		}
	}
	return saleIDs, nil
}

// EraseBuyer puts a user's records in a closed sale under an alias, as erase rewrites them. The counters stay as they
// are, so the sale needs no refill. A repeat changes nothing.
func (r *Remover) EraseBuyer(ctx context.Context, saleID, userID, alias string, cursor Cursor, erase func(*domain.Order)) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	buyers := r.server.key(saleID, "buyers")
	summary, err := clientIn(r.server.client).HGet(ctx, buyers, userID).Result()
	if errors.Is(err, redis.Nil) {
		return nil
	}
	keys := strings.Fields(summary)
	keys = keys[min(len(keys), 3):]
	pipe, records := clientIn(r.server.client).Pipeline(), make([]*redis.StringCmd, len(keys))
	for i, key := range keys {
		records[i] = pipe.HGet(ctx, buyers, userID+"\n"+key)
	}
	if err == nil {
		_, err = pipe.Exec(ctx)
	}
	if err != nil && !errors.Is(err, redis.Nil) {
		return r.server.checked(err)
	}
	args := r.server.args(saleID, 2*len(keys), userID, alias, cursor.ID, newNonce())
	for i, key := range keys {
		// The script has the sale refilled if a record is left out here.
		if order, err := parseRecord(saleID, userID, key, records[i].Val()); err == nil && order.Version > 1 {
			erase(order)
			record, _ := json.Append(appendRecordHead(nil, &domain.Change{Order: order, Person: order.Person}), order, json.EscapeHTML) // It has just been decoded.
			args = append(args, order.Key, record)
		}
	}
	_, err = r.server.run(ctx, eraseScript, saleID, args)
	return err
}
