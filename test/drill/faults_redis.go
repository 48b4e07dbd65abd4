//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/test/drill/checker"
)

const (
	largeSale = "large"
	// fillers is how many purchases of the large sale are in flight at once.
	fillers = 64
	// A sale with fewer events is refilled from one read, so nothing can strike between two.
	eventsPerRefillRead = 4000
)

// expectRefill runs lose, and waits until the product has noticed that the steady sale is lost.
func (r *round) expectRefill(ctx context.Context, lose func() error) error {
	before := r.epoch(ctx, steadySale)
	if err := lose(); err != nil {
		return err
	}
	return await(ctx, "the loss to be noticed", func() bool { return before > 0 && r.epoch(ctx, steadySale) > before })
}

func (r *round) flush(ctx context.Context) error { return r.onlyRedis().Client.FlushAll(ctx).Err() }

func (r *round) flushRedis(ctx context.Context) error {
	return r.expectRefill(ctx, func() error { return r.flush(ctx) })
}

func (r *round) flushInRefill(ctx context.Context) error {
	return r.expectRefill(ctx, func() error { return r.flushTwice(ctx, steadySale, 0) })
}

// flushTwice flushes again while a node reads the sale's events for the refill, once that many are applied.
func (r *round) flushTwice(ctx context.Context, saleID string, applied int64) error {
	awaitSecondFlush := r.ambush(toPostgres, "flashgate_events", func(*node) bool {
		now := r.progress(ctx, saleID)
		return applied <= now.applied && now.applied < now.resumeAt && r.flush(ctx) == nil
	})
	flushErr := r.flush(ctx)
	// A sale that nobody asks for is not refilled.
	_, _ = r.state(ctx, saleID)
	_, err := awaitSecondFlush(ctx)
	return errors.Join(flushErr, err)
}

func (r *round) restartRedisEmpty(ctx context.Context) error {
	return r.expectRefill(ctx, func() error {
		r.onlyRedis().Kill()
		r.linger(ctx)
		return r.onlyRedis().Start()
	})
}

// withoutPostgres keeps all nodes from the database, and so from noticing what work does to Redis.
func (r *round) withoutPostgres(work func() error) error {
	for _, n := range r.nodes {
		n.postgresProxy.Refuse(true)
		defer n.postgresProxy.Refuse(false)
	}
	return work()
}

// reserve wants a new order at version 1.
func (r *round) reserve(ctx context.Context, w wish) error {
	var order checker.Order
	err := r.settle(ctx, func(n *node) (err error) {
		order, err = r.buyOnce(ctx, n, w)
		return err
	})
	if err != nil || order.Version != 1 {
		return errors.Join(fmt.Errorf("%v got %v, and not a new reservation", w.Purchase, order), err)
	}
	return nil
}

// restartRedisFromSnapshot brings back a Redis that has forgotten sales, and lets it make them again: once past
// the stock, once past a user's limit, and once for a key that is taken.
func (r *round) restartRedisFromSnapshot(ctx context.Context) error {
	server := r.onlyRedis()
	scarce := checker.Sale{ID: fmt.Sprintf("scarce-%d", len(r.injected)), Stock: 2}
	if err := r.openSale(ctx, scarce, true); err != nil {
		return err
	}
	if err := server.Client.Save(ctx).Err(); err != nil {
		return err
	}
	defer os.Remove(filepath.Join(server.Dir(), "dump.rdb"))
	// From here the stream's ids run a minute ahead, so the restart is also a move to a machine with a slower clock.
	ahead := fmt.Sprintf("%d-0", time.Now().Add(time.Minute).UnixMilli())
	if err := server.Client.Do(ctx, "XSETID", r.stores.Key(steadySale, "stream"), ahead).Err(); err != nil {
		return err
	}
	sameKey, sameUser := oneUnit(steadySale, r.stranger()), oneUnit(steadySale, r.stranger())
	for _, w := range []wish{sameKey, sameUser, oneUnit(scarce.ID, r.stranger()), oneUnit(scarce.ID, r.stranger())} {
		if _, err := r.buyUntilStored(ctx, nil, w); err != nil {
			return err
		}
	}
	sameUser.Key = "another"
	r.linger(ctx)
	return r.expectRefill(ctx, func() error {
		return r.withoutPostgres(func() error {
			server.Kill()
			if err := server.Start(); err != nil {
				return err
			}
			return errors.Join(r.reserve(ctx, oneUnit(scarce.ID, r.stranger())), r.reserve(ctx, sameUser), r.reserve(ctx, sameKey))
		})
	})
}

// loseStream takes away one key with orders in it, as eviction would.
func (r *round) loseStream(ctx context.Context) error {
	return r.expectRefill(ctx, func() error {
		return r.withoutPostgres(func() error {
			if err := r.reserve(ctx, oneUnit(steadySale, r.stranger())); err != nil {
				return err
			}
			return r.onlyRedis().Client.Del(ctx, r.stores.Key(steadySale, "stream")).Err()
		})
	})
}

func (r *round) flushScripts(ctx context.Context) error {
	master, err := r.redis.MasterOf(ctx, r.stores.Key(steadySale, "sale"))
	if err != nil {
		return err
	}
	before := master.Info(ctx, "errorstat_NOSCRIPT")
	if err := master.Client.ScriptFlush(ctx).Err(); err != nil {
		return err
	}
	return await(ctx, "a node to miss a script", func() bool { return master.Info(ctx, "errorstat_NOSCRIPT") != before })
}

// fillRedis first leaves the steady sale's master no room to grow, so that single writes fail, and then none at all.
func (r *round) fillRedis(ctx context.Context) error {
	master, err := r.redis.MasterOf(ctx, r.stores.Key(steadySale, "sale"))
	if err != nil {
		return err
	}
	limit := func(bytes string) error { return master.Client.ConfigSet(ctx, "maxmemory", bytes).Err() }
	if err := limit(master.Info(ctx, "used_memory")); err != nil {
		return err
	}
	r.linger(ctx)
	if err := limit("1"); err != nil {
		return err
	}
	if order, err := r.buyOnce(ctx, r.anyNode(), oneUnit(steadySale, r.stranger())); !unsettled(err) {
		return errors.Join(fmt.Errorf("a full Redis answered with %v", order), err, limit("0"))
	}
	r.linger(ctx)
	return limit("0")
}

// failOver kills the steady sale's master while its replica lacks confirmed orders.
func (r *round) failOver(ctx context.Context) error {
	key := r.stores.Key(steadySale, "sale")
	master, err := r.redis.MasterOf(ctx, key)
	if err != nil {
		return err
	}
	return r.expectRefill(ctx, func() error {
		replica, err := r.redis.Detach(ctx, master)
		if err != nil {
			return err
		}
		if err := r.confirmVia(ctx, r.anyNode()); err != nil {
			return err
		}
		r.linger(ctx)
		if replica.Info(ctx, "master_link_status") != "down" {
			return errors.New("the replica does not lag")
		}
		master.Kill()
		if err := r.redis.AwaitPromotion(ctx, replica); err != nil {
			return err
		}
		// The nodes must find the new master by themselves: the old one could redirect them.
		promotedAt := time.Now()
		for _, n := range r.nodes {
			if err := r.confirmVia(ctx, n); err != nil {
				return err
			}
		}
		r.measure(afterFailover, promotedAt)
		return r.redis.Rejoin(ctx, master, replica)
	})
}

func (r *round) flushLargeSale(ctx context.Context) error {
	if err := r.openSale(ctx, checker.Sale{ID: largeSale, Stock: 2 * int64(r.largeOrders)}, false); err != nil {
		return err
	}
	if err := r.fillLargeSale(ctx); err != nil {
		return err
	}
	before, lostAt := r.epoch(ctx, largeSale), time.Now()
	if err := r.flush(ctx); err != nil {
		return err
	}
	if order, err := r.buyUntilStored(ctx, nil, oneUnit(largeSale, r.stranger())); order.Status != "confirmed" || r.epoch(ctx, largeSale) <= before {
		return errors.Join(fmt.Errorf("no refill was followed by a sale: got %v", order), err)
	}
	r.measure(afterLoss, lostAt)
	if r.largeOrders <= 2*eventsPerRefillRead {
		return nil
	}
	return r.flushTwice(ctx, largeSale, int64(r.largeOrders/2))
}

func (r *round) fillLargeSale(ctx context.Context) error {
	var sent atomic.Int64
	var group errgroup.Group
	for range min(fillers, r.largeOrders) {
		group.Go(func() (err error) {
			for err == nil && sent.Add(1) <= int64(r.largeOrders) {
				w := oneUnit(largeSale, r.stranger())
				err = r.settle(ctx, func(n *node) error {
					_, err := r.buyOnce(ctx, n, w)
					return err
				})
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return await(ctx, "the large sale to be stored", func() bool {
		return r.number(ctx, "SELECT held FROM flashgate_stock WHERE sale_id = $1", largeSale) == int64(r.largeOrders)
	})
}
