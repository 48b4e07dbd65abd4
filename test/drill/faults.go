//go:build unix

package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/flashgate/flashgate/test/testenv"
)

// fault breaks something, makes sure that it really broke, and mends it again.
type fault struct {
	name   string
	inject func(*round, context.Context) error
	// needs is empty for a fault that suits any set-up.
	needs      setup
	losesRedis bool
	extraTime  time.Duration
}

var faults = []fault{
	{name: "kill-node", inject: (*round).killNode},
	{name: "kill-lease-holder", inject: (*round).killLeaseHolder, needs: single},
	{name: "freeze-lease-holder", inject: (*round).freezeLeaseHolder, needs: single},
	{name: "freeze-in-transaction", inject: (*round).freezeInTransaction},
	{name: "kill-in-draw", inject: (*round).killInDraw},
	{name: "raffle", inject: (*round).holdRaffle, needs: single, losesRedis: true, extraTime: time.Minute},
	{name: "kill-in-sale-pages", inject: (*round).killInSalePages, needs: single, losesRedis: true, extraTime: time.Minute},
	{name: "kill-in-erasure", inject: (*round).killInErasure},
	{name: "kill-in-webhook-retry", inject: (*round).killInWebhookRetry},
	{name: "outdate-memory", inject: (*round).outdateMemory, needs: single, extraTime: time.Minute},
	{name: "rolling-restart", inject: (*round).rollingRestart},

	{name: "redis-flush", inject: (*round).flushRedis, needs: single, losesRedis: true},
	{name: "redis-flush-in-refill", inject: (*round).flushInRefill, needs: single, losesRedis: true},
	{name: "redis-restart-empty", inject: (*round).restartRedisEmpty, needs: single, losesRedis: true},
	{name: "redis-old-snapshot", inject: (*round).restartRedisFromSnapshot, needs: single, losesRedis: true},
	{name: "redis-lose-stream", inject: (*round).loseStream, needs: single, losesRedis: true},
	{name: "redis-flush-scripts", inject: (*round).flushScripts},
	{name: "redis-full", inject: (*round).fillRedis},
	{name: "sentinel-failover", inject: (*round).failOver, needs: sentinel, losesRedis: true},
	{name: "cluster-lose-master", inject: (*round).failOver, needs: cluster, losesRedis: true},

	{name: "postgres-crash", inject: (*round).crashPostgres},
	{name: "postgres-crash-async", inject: (*round).crashForgetfulPostgres},
	{name: "postgres-failover", inject: (*round).failOverPostgres},
	{name: "postgres-lose-commit", inject: (*round).loseCommits},
	{name: "postgres-cut", inject: (*round).cutPostgres},
	{name: "postgres-swallow", inject: (*round).swallowPostgres},

	{name: "redis-lose-reply", inject: (*round).loseRedisReply, needs: single},
	{name: "redis-cut", inject: (*round).cutRedis, needs: single},
	{name: "redis-swallow", inject: (*round).swallowRedis, needs: single},
	{name: "pubsub-cut", inject: (*round).cutSubscriptions},
	{name: "pubsub-swallow", inject: (*round).swallowSubscriptions, needs: single},

	{name: "provider-outage", inject: (*round).providerOutage, extraTime: pastGrace},
	{name: "provider-rate-limit", inject: (*round).providerRateLimit, extraTime: pastGrace},
	{name: "provider-lose-answers", inject: (*round).providerLosesAnswers},
	{name: "provider-refusal", inject: (*round).providerRefuses},

	{name: "provider-refund", inject: (*round).refundsAtProvider},
	{name: "provider-refund-fails", inject: (*round).refundsFail},
	{name: "provider-dispute", inject: (*round).disputes},
	{name: "hall", inject: (*round).sellHall},
	{name: "provider-no-notices", inject: (*round).noNotices, extraTime: unnoticedFor},
	{name: "warehouse-backlog", inject: (*round).warehouseBacklog},

	{name: "last-moment-far-postgres", inject: inTheLastMoment(farAway, toPostgres)},
	{name: "last-moment-far-redis", inject: inTheLastMoment(farAway, toRedis), needs: single},
	{name: "last-moment-no-postgres", inject: inTheLastMoment(cutOff, toPostgres)},
	{name: "last-moment-no-redis", inject: inTheLastMoment(cutOff, toRedis), needs: single},
	{name: "last-moment-no-stores", inject: inTheLastMoment(cutOff, toPostgres, toRedis), needs: single},

	{name: "sale-freeze", inject: (*round).freezeSales},
	{name: "sale-freeze-flush", inject: (*round).freezeSalesAndFlush, needs: single, losesRedis: true},
	{name: "withdraw-variant", inject: (*round).withdrawVariant},
	{name: "block-user", inject: (*round).blockUsers},
}

// largeFault is not dealt with the others: it takes a round to itself, once in a run.
var largeFault = fault{name: "redis-flush-large", inject: (*round).flushLargeSale, needs: single, losesRedis: true, extraTime: 10 * time.Minute}

func faultsNamed(names ...string) (found []fault, err error) {
	all := append(slices.Clone(faults), largeFault)
	for _, name := range names {
		i := slices.IndexFunc(all, func(f fault) bool { return f.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no fault %q; test/drill/README.md lists them", name)
		}
		found = append(found, all[i])
	}
	return found, nil
}

// figure is a time that the drill reports. None fails a run.
type figure struct {
	name string
	aim  time.Duration
}

var (
	afterDeath     = figure{"confirming resumes after the working node's death", 5 * time.Second}
	afterFreeze    = figure{"confirming resumes after the working node freezes", 15 * time.Second}
	afterLoss      = figure{"the large sale sells again after losing Redis", 10 * time.Second}
	afterPayBy     = figure{"an unpaid unit returns after pay_by, while a node is far from a store or cut off", 3 * time.Second}
	afterFailover  = figure{name: "every node confirms again after a replica is promoted"}
	afterPromotion = figure{name: "every node confirms again after a Postgres standby is promoted"}
)

func (r *round) measure(f figure, since time.Time) {
	r.figures[f] = append(r.figures[f], time.Since(since))
}

func toRedis(n *node) *testenv.Proxy    { return n.redisProxy }
func toPostgres(n *node) *testenv.Proxy { return n.postgresProxy }

// ambush holds up each request with the needle that any node sends to a store, and calls strike, until that
// reports true. The returned function waits for this, and names the node.
func (r *round) ambush(store func(*node) *testenv.Proxy, needle string, strike func(*node) bool) func(context.Context) (*node, error) {
	var mu sync.Mutex
	var victim *node
	var over bool
	struck := make(chan struct{})
	var stops []func()
	for _, n := range r.nodes {
		stops = append(stops, store(n).Intercept(needle, func() {
			mu.Lock()
			defer mu.Unlock()
			if !over && strike(n) {
				victim, over = n, true
				close(struck)
			}
		}))
	}
	return func(ctx context.Context) (*node, error) {
		select {
		case <-struck:
		case <-ctx.Done():
		}
		for _, stop := range stops {
			stop()
		}
		mu.Lock()
		defer mu.Unlock()
		if over = true; victim == nil {
			return nil, fmt.Errorf("no node sent %q at the right moment", needle)
		}
		return victim, nil
	}
}

// outdateDrafts makes the steady sale look changed by another node, until stop is called. A node that has the sale to
// itself would otherwise never open a transaction for its orders.
func (r *round) outdateDrafts(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	r.running.Go(func() {
		for pause(ctx, steadyEvery) {
			_, _ = r.stores.DB.Exec(ctx, `UPDATE flashgate_sales SET stamp = 1 + 1e15 * random()
				WHERE id IN (SELECT id FROM flashgate_sales WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED)`, steadySale)
		}
	})
	return stop
}

// storesOrders is part of the message that stores new orders of the steady sale under its lock.
const storesOrders = "WHERE sale_id = '" + steadySale + "' AND variant_id"

// another is a node other than n.
func (r *round) another(n *node) *node { return r.nodes[(slices.Index(r.nodes, n)+1)%len(r.nodes)] }

// someNodes is one node or all of them.
func (r *round) someNodes() []*node {
	return pick(r.random, [][]*node{r.nodes, {pick(r.random, r.nodes)}})
}

// linger lets a fault last for up to two more seconds.
func (r *round) linger(ctx context.Context) {
	pause(ctx, time.Duration(r.random.Int64N(int64(2*time.Second))))
}
