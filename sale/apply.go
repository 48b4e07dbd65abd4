package sale

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/flashgate/flashgate/internal/domain"
)

const recordBytes = 440

// Applier keeps Redis's copy of the sales and their orders in step with the database.
type Applier struct{ server *server }

// Origin is the part of the stream whose orders a commit has stored: up to that entry, and all by that version of the
// sale. It is the zero value for any other commit.
type Origin struct {
	Cursor      Cursor
	SaleVersion int64
}

// confirmations tallies a run for apply.lua, if the run only confirms the origin's reservations.
func (o Origin) confirmations(changes []domain.Change) (text []byte) {
	if o.SaleVersion == 0 {
		return nil
	}
	heads, confirmed := map[string]*int64{}, domain.StatusChange(domain.Confirmed)
	for i := range changes {
		if changes[i].Type != confirmed || changes[i].Order.Version != 2 {
			return nil
		}
		if text = appendCounted(text[:0], changes[i].Order); heads[string(text)] == nil {
			heads[string(text)] = new(int64)
		}
		*heads[string(text)]++
	}
	text = strconv.AppendInt(appendWords(text[:0], o.Cursor.ID, o.Cursor.Nonce), o.SaleVersion, 10)
	for head, orders := range heads {
		text = append(append(strconv.AppendInt(append(text, '\n'), *orders, 10), ' '), head...)
	}
	return text
}

// Apply copies committed changes to Redis and publishes them, if they are the next ones in that epoch.
// It returns the number of the last change that Redis has, and false if Redis is in another epoch or awaits one.
func (a *Applier) Apply(ctx context.Context, saleID string, identity domain.Identity, epoch int64, changes *domain.Changes, origin Origin) (int64, bool, error) {
	var sale []byte
	var terms string
	var hasPeople bool
	var err error
	records := make([]any, 0, 2*len(changes.List))
	buffer := make([]byte, 0, recordBytes*len(changes.List))
	pushes := make([]byte, 0, recordBytes*len(changes.List))
	for _, change := range changes.List {
		if change.Sale != nil {
			if sale, err = json.Marshal(definition{*change.Sale.Public(), identity}); err != nil {
				return 0, false, fmt.Errorf("encode the sale: %w", err)
			}
			terms = termsOf(change.Sale)
			continue
		}
		order := change.Order
		fieldAt := len(buffer)
		buffer = append(append(append(buffer, order.UserID...), '\n'), order.Key...)
		recordAt := len(buffer)
		buffer, hasPeople = appendRecordHead(buffer, &change), hasPeople || change.Person != ""
		jsonAt := len(buffer)
		if change.OrderJSON != nil {
			buffer = append(buffer, change.OrderJSON...)
		} else if buffer, err = json.Append(buffer, order, json.EscapeHTML); err != nil {
			return 0, false, fmt.Errorf("encode order %s: %w", order.ID, err)
		}
		records = append(records, buffer[fieldAt:recordAt], buffer[recordAt:])
		pushes = append(append(append(append(pushes, order.UserID...), '\t'), buffer[jsonAt:]...), '\n')
	}
	lineHeld := len(changes.List) > 0 && changes.List[len(changes.List)-1].LineHeld
	args := a.server.args(saleID, len(records), epoch, changes.First-1, changes.Last(), changes.More, sale, terms, pushes, lineHeld, hasPeople,
		origin.confirmations(changes.List))
	reply, err := a.server.run(ctx, applyScript, saleID, append(args, records...))
	if err != nil {
		return 0, false, err
	}
	applied, err := strconv.ParseInt(reply[1], 10, 64)
	return applied, err == nil && reply[0] == strconv.FormatInt(epoch, 10), nil
}

// termsOf lists the fields of the sale's hash that the scripts decide by, one "name=value" a line.
func termsOf(sale *domain.Sale) string {
	var b strings.Builder
	number := func(name string, value int64) { fmt.Fprintf(&b, "%s=%d\n", name, value) }
	flag := func(name string, on bool) { number(name, map[bool]int64{true: 1}[on]) }
	number("format", format)
	number("version", sale.Version)
	number("starts_at", int64(sale.StartsAt))
	number("ends_at", int64(sale.End()))
	number("draw_at", int64(sale.DrawAt))
	number("limit", sale.PerUserLimit)
	number("max_orders", sale.MaxOrders())
	number("max_uncounted", sale.MaxOrders()+domain.ExtraUncountedOrders)
	number("stock:^", sale.EarlyCap())
	flag("by_person", sale.LimitBy != "")
	flag("ended", sale.EndedAt != 0)
	flag("paused", sale.Paused)
	flag("awaits_draw", sale.AwaitsDraw())
	flag("has_line", sale.HasLine())
	flag("pay_step", sale.PayWithinMS > 0)
	var variants, pools []string
	members := map[string][]string{}
	for _, variant := range sale.Stocks() {
		variants = append(variants, variantWord(variant.ID))
		number("stock:"+variantWord(variant.ID), sale.Offered(&variant))
		members[variant.Pool] = append(members[variant.Pool], variant.ID)
	}
	for _, name := range slices.Sorted(maps.Keys(sale.Pools)) {
		pools = append(pools, "@"+name+":"+strings.Join(members[name], ","))
		number("stock:@"+name, sale.Pools[name])
	}
	return b.String() + "pools=" + strings.Join(pools, " ") + "\nvariants=" + strings.Join(variants, " ")
}
