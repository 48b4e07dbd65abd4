//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/flashgate/flashgate/test/drill/checker"
)

// heldUpFor is far longer than a draft may be on its way.
const heldUpFor = 1500 * time.Millisecond

// outdating is a sale whose orders one node stores from its memory, while the truth changes behind its back.
type outdating struct {
	*round
	id            string
	keeper, other *node
	// release lets all nodes have the sale's lease again.
	release func()
}

// outdateMemory gives each thing that a node remembers a sale of its own, and holds the outcome against Postgres's rows.
func (r *round) outdateMemory(ctx context.Context) error {
	for i, step := range []func(*outdating, context.Context) error{
		(*outdating).cancelElsewhere, (*outdating).payElsewhere, (*outdating).editElsewhere, (*outdating).blockElsewhere,
		(*outdating).delayDraft, (*outdating).loseDraftsAnswer, (*outdating).refillElsewhere, (*outdating).storeElsewhere,
	} {
		o := &outdating{round: r, id: fmt.Sprintf("memory-%d-%d", len(r.injected), i), keeper: pick(r.random, r.nodes), release: func() {}}
		o.other = r.another(o.keeper)
		o.leaveLeaseTo(o.keeper)
		err := o.put(ctx, o.keeper, time.Hour)
		if err == nil {
			err = step(o, ctx)
		}
		o.release()
		const miscounted = `SELECT count(*) FROM flashgate_sales
			WHERE id = $1 AND last_event < (SELECT sum(last_event - first_event + 1) FROM flashgate_events WHERE sale_id = $1)`
		if r.number(ctx, miscounted, o.id) > 0 {
			r.violate(o.id, checker.NoLostOrder, "two events have one number")
		}
		if err != nil || len(r.Violations) > 0 {
			return err
		}
	}
	return nil
}

// leaveLeaseTo holds up the other nodes' calls for the sale's lease.
func (o *outdating) leaveLeaseTo(keeper *node) {
	released, releaseLast := make(chan struct{}), o.release
	var stops []func()
	for _, n := range o.nodes {
		if n != keeper {
			stops = append(stops, n.redisProxy.Intercept(o.stores.Key(o.id, "lease"), func() { <-released }))
		}
	}
	o.release = func() {
		for _, stop := range stops {
			stop()
		}
		close(released)
	}
	releaseLast()
}

func (o *outdating) asShopVia(ctx context.Context, n *node, method, path string, body any) error {
	return o.settle(ctx, func(*node) error { return o.asShop(ctx, o.http, n, method, path, body, nil) })
}

func (o *outdating) put(ctx context.Context, n *node, payWithin time.Duration) error {
	return o.asShopVia(ctx, n, http.MethodPut, "/sales/"+o.id, fields{
		"title": o.id, "price": adultPrice, "currency": "EUR", "starts_at": "2020-01-01T00:00:00Z", "ends_at": "2200-01-01T00:00:00Z",
		"stock": 1000, "per_user_limit": 1, "pay_within_ms": payWithin.Milliseconds(),
	})
}

// buy goes past the journal, which knows nothing of this sale.
func (o *outdating) buy(ctx context.Context, n *node, userID, key string) (order checker.Order, err error) {
	waitErr := await(ctx, "an answer for "+userID, func() bool {
		err = o.asBuyer(ctx, n, userID, http.MethodPost, "/sales/"+o.id+"/orders", fields{"key": key}, &order)
		return order.Version > 1 || err != nil && !unsettled(err)
	})
	return order, errors.Join(waitErr, err)
}

// reserve is buy at the keeper, and does not wait for the order to be stored.
func (o *outdating) reserve(ctx context.Context, userID string) (order checker.Order, err error) {
	err = o.settle(ctx, func(*node) error {
		return o.asBuyer(ctx, o.keeper, userID, http.MethodPost, "/sales/"+o.id+"/orders", fields{"key": "k"}, &order)
	})
	return order, err
}

// onDraft calls strike once, as the keeper sends a draft with that user's order alone. Other statements have spaces.
func (o *outdating) onDraft(userID string, strike func()) (stop func()) {
	return o.keeper.postgresProxy.Intercept(o.draftOf(userID), sync.OnceFunc(strike))
}

func (o *outdating) draftOf(userID string) string { return "'" + o.id + "','" + userID + "'" }

// warmUp buys until the keeper has stored an order from memory, and returns that.
func (o *outdating) warmUp(ctx context.Context) (order checker.Order, err error) {
	for drafted := make(chan struct{}); err == nil && !isClosed(drafted); {
		userID := o.stranger()
		stop := o.onDraft(userID, func() { close(drafted) })
		order, err = o.buy(ctx, o.keeper, userID, "k")
		stop()
	}
	return order, err
}

func (o *outdating) cancelElsewhere(ctx context.Context) error {
	first, err := o.warmUp(ctx)
	if err = errors.Join(err, o.asShopVia(ctx, o.other, http.MethodPost, "/orders/"+first.ID+"/cancel", nil)); err != nil {
		return err
	}
	second, err := o.buy(ctx, o.keeper, first.UserID, "again")
	if second.Status == "rejected" {
		o.violate(o.id, checker.JustCause, "%v has the reason %q, though its user's only other order is cancelled", second, second.Reason)
	}
	return err
}

func (o *outdating) payElsewhere(ctx context.Context) error {
	first, err := o.warmUp(ctx)
	if err = errors.Join(err, o.asShopVia(ctx, o.other, http.MethodPost, "/orders/"+first.ID+"/paid", fields{"reference": first.ID})); err != nil {
		return err
	}
	_, err = o.buy(ctx, o.keeper, o.stranger(), "k")
	return err
}

func (o *outdating) editElsewhere(ctx context.Context) error {
	_, err := o.warmUp(ctx)
	if err = errors.Join(err, o.put(ctx, o.other, 2*time.Hour)); err != nil {
		return err
	}
	return o.wantTimeToPay(ctx, o.stranger(), time.Now(), 2*time.Hour)
}

// wantTimeToPay buys, and wants that time to have begun at since or later.
func (o *outdating) wantTimeToPay(ctx context.Context, userID string, since time.Time, payWithin time.Duration) error {
	var payBy int64
	order, err := o.reserve(ctx, userID)
	err = errors.Join(err, await(ctx, "the order's row", func() bool {
		payBy = o.number(ctx, "SELECT pay_by FROM flashgate_orders WHERE id = $1", order.ID)
		return payBy > 0
	}))
	if short := since.Add(payWithin).Sub(time.UnixMilli(payBy)); payBy > 0 && short > heldUpFor/2 {
		o.violate(o.id, checker.FullTime, "%s has %v too little time to pay", userID, short)
	}
	return err
}

// blockElsewhere tries until a purchase reaches the keeper before the news of its block.
func (o *outdating) blockElsewhere(ctx context.Context) error {
	for {
		_, err := o.warmUp(ctx)
		userID := o.stranger()
		if err = errors.Join(err, o.asShopVia(ctx, o.other, http.MethodPut, "/blocks/"+userID, nil)); err != nil {
			return err
		}
		// Times are whole milliseconds, and an order from the block's own stands.
		pause(ctx, 2*time.Millisecond)
		order, err := o.buy(ctx, o.keeper, userID, "k")
		if order.Status == "confirmed" {
			o.violate(o.id, checker.OpenSale, "%v got its units while its user was blocked", order)
		}
		if unblockErr := o.admin(ctx, http.MethodDelete, "/blocks/"+userID, nil, nil); codeOf(err) != "not_eligible" || unblockErr != nil {
			return errors.Join(err, unblockErr)
		}
	}
}

func (o *outdating) delayDraft(ctx context.Context) error {
	if _, err := o.warmUp(ctx); err != nil {
		return err
	}
	userID, arrivesAt := o.stranger(), time.Now().Add(heldUpFor)
	defer o.onDraft(userID, func() { pause(ctx, time.Until(arrivesAt)) })()
	return o.wantTimeToPay(ctx, userID, arrivesAt, time.Hour)
}

func (o *outdating) loseDraftsAnswer(ctx context.Context) error {
	if _, err := o.warmUp(ctx); err != nil {
		return err
	}
	userID := o.stranger()
	lost := o.keeper.postgresProxy.DropReplyTo(o.draftOf(userID))
	order, err := o.buy(ctx, o.keeper, userID, "k")
	if err == nil && order.Status != "confirmed" {
		o.violate(o.id, checker.JustCause, "%v has the reason %q, after a lost answer", order, order.Reason)
	}
	return errors.Join(err, await(ctx, "the answer to be lost", func() bool { return isClosed(lost) }))
}

// refillElsewhere has Redis lose an order whose draft is on its way. The next epoch may sell that unit again.
func (o *outdating) refillElsewhere(ctx context.Context) error {
	if _, err := o.warmUp(ctx); err != nil {
		return err
	}
	userID, refilled := o.stranger(), make(chan error, 1)
	defer o.onDraft(userID, func() {
		refilled <- errors.Join(o.onlyRedis().Client.Del(ctx, o.stores.Key(o.id, "stream")).Err(),
			o.asShopVia(ctx, o.other, http.MethodPost, "/sales/"+o.id+"/rebuild", nil))
	})()
	lost, err := o.reserve(ctx, userID)
	if err = errors.Join(err, await(ctx, "the refill", func() bool { return len(refilled) > 0 })); err != nil {
		return err
	}
	// The keeper stores in turn, so the draft has had its answer once this is stored.
	_, err = o.buy(ctx, o.keeper, o.stranger(), "k")
	if o.number(ctx, "SELECT count(*) FROM flashgate_orders WHERE id = $1", lost.ID) > 0 {
		o.violate(o.id, checker.NoOversell, "%v was stored after a refill had put its unit back on sale", lost)
	}
	return errors.Join(err, <-refilled)
}

// storeElsewhere has the other node store an order, and Redis forget its buyer, who then asks the keeper for a second.
func (o *outdating) storeElsewhere(ctx context.Context) error {
	if _, err := o.warmUp(ctx); err != nil {
		return err
	}
	userID, redis := o.stranger(), o.onlyRedis().Client
	for i, n := range []*node{o.other, o.keeper} {
		// A worker stops once it has no more work, and only then gives up its lease.
		err := await(ctx, "the lease to be free", func() bool { return redis.Exists(ctx, o.stores.Key(o.id, "lease")).Val() == 0 })
		o.leaveLeaseTo(n)
		if err = errors.Join(err, redis.HDel(ctx, o.stores.Key(o.id, "buyers"), userID).Err()); err != nil {
			return err
		}
		order, err := o.buy(ctx, n, userID, fmt.Sprint("key-", i))
		if err != nil {
			return err
		}
		if i > 0 && order.Status == "confirmed" {
			o.violate(o.id, checker.NoOversell, "%v is its user's second unit, and the limit is one", order)
		}
	}
	return nil
}
