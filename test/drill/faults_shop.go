//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/flashgate/flashgate/test/drill/checker"
)

// These faults are things that a shop does in the middle of a sale.

// withdrawVariant takes a variant off sale while someone waits for it, and brings it back.
func (r *round) withdrawVariant(ctx context.Context) error {
	ask := func(n *node) (checker.Order, error) {
		w := oneUnit(dropSale, r.member())
		w.variantID, w.wait = openVariant, true
		return r.buyUntilStored(ctx, n, w)
	}
	err := await(ctx, "a line", func() bool {
		order, _ := ask(nil)
		return order.Status == "waiting"
	})
	if err = errors.Join(err, r.setWithdrawn(ctx, true)); err != nil {
		return err
	}
	// The units that are unpaid come back meanwhile.
	pause(ctx, payWithinMS*time.Millisecond)
	for _, n := range r.nodes {
		_, _ = ask(n)
	}
	return r.setWithdrawn(ctx, false)
}

func (r *round) setWithdrawn(ctx context.Context, withdrawn bool) error {
	var sale, stored checker.Sale
	if err := r.admin(ctx, http.MethodGet, "/sales/"+dropSale, nil, &sale); err != nil {
		return err
	}
	i := slices.IndexFunc(sale.Variants, func(v checker.Variant) bool { return v.ID == openVariant })
	sale.Variants[i].Withdrawn = withdrawn
	if err := r.admin(ctx, http.MethodPut, "/sales/"+dropSale, sale, &stored); err != nil {
		return err
	}
	if r.journal.InForce(stored); stored.Variants[i].Withdrawn != withdrawn {
		return fmt.Errorf("the edit left %+v", stored.Variants[i])
	}
	return nil
}

func (r *round) freezeSales(ctx context.Context) error {
	return r.whileFrozen(ctx, func() error { return nil })
}

func (r *round) freezeSalesAndFlush(ctx context.Context) error {
	return r.whileFrozen(ctx, func() error { return r.flushRedis(ctx) })
}

// whileFrozen freezes all sales that have a time to pay, runs work, and thaws them when every pay_by has passed.
func (r *round) whileFrozen(ctx context.Context, work func() error) error {
	// It is extended first, so that it is still unpaid at the freeze on a busy machine too.
	witness, err := r.payerWithPage(ctx)
	if err != nil {
		return err
	}
	r.extend(ctx, witness, time.Second)
	ids := []string{tillSale}
	for _, sale := range r.sales {
		ids = append(ids, sale.ID)
	}
	for _, id := range ids {
		var sale checker.Sale
		if err := r.admin(ctx, http.MethodPost, "/sales/"+id+"/pause", map[string]any{"freeze": true}, &sale); err != nil {
			return err
		}
		if r.journal.InForce(sale); sale.FrozenAt.IsZero() {
			return fmt.Errorf("sale %s is not frozen", id)
		}
	}
	allOverdue := time.Now().Add(payWithinMS*time.Millisecond + 2*time.Second)
	err = work()
	pause(ctx, time.Until(allOverdue))
	for _, id := range ids {
		err = errors.Join(err, r.steer(ctx, id, "resume"))
	}
	return err
}
