package app

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	clientdemo "github.com/flashgate/flashgate/client-demo"
	"github.com/flashgate/flashgate/gateway"
	"github.com/flashgate/flashgate/internal/admin"
	"github.com/flashgate/flashgate/internal/beacon"
	"github.com/flashgate/flashgate/internal/checkout"
	"github.com/flashgate/flashgate/internal/demo"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/payment"
	"github.com/flashgate/flashgate/internal/telemetry"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/upgrade"
	"github.com/flashgate/flashgate/sale"
)

// start connects the node's parts, and returns once it sells.
func (n *node) start(ctx, workCtx context.Context) error {
	relays, err := beacon.New(n.DrandURL, n.DrandChain, n.Log)
	if err != nil {
		return err
	}
	installation, err := n.reachStores(ctx)
	if err != nil {
		return err
	}
	m := telemetry.NewMetrics()
	redis := sale.New(n.conn, installation, m, n.Log)
	if err := redis.Health.CheckAccess(ctx); err != nil {
		return fmt.Errorf("FLASHGATE_REDIS_URL: %w", err)
	}
	store := persistence.New(n.db, redis, relays.Signature, m, n.Log)
	n.fatal = store.Pool.Fatal()
	if err := n.prepare(ctx, store, redis); err != nil {
		return err
	}

	if n.isDemo {
		n.providers[domain.ProviderDemo] = payment.Demo{PublicURL: cmp.Or(n.PublicURL, n.buyers.url())}
	}
	payments := checkout.New(checkout.Config{
		Doors: store.Doors, Editor: store.Editor, Orders: store.Orders, Calls: store.Calls, Arrivals: store.Arrivals, Debts: store.Debts,
		Operators: store.Operators, Reader: redis.Reader, Tracker: redis.Tracker, Budgets: redis.Budgets, Installation: installation,
		Providers: n.providers, Rates: map[string]float64{domain.ProviderAlipay: n.AlipayRate, domain.ProviderStripe: n.StripeRate}, Log: n.Log,
	})
	g := gateway.New(gateway.Config{
		Clock: redis.Clock, Catalog: redis.Catalog, Reserver: redis.Reserver, Reader: redis.Reader, Tracker: redis.Tracker,
		Ticker: redis.Ticker, Feed: redis.Feed, Health: redis.Health,
		IsBlocked: store.Blocks.Copy.IsBlocked, Draw: store.Sales.Draw, SaveTallies: store.Reports.SaveTallies,
		Checkout: payments, Tokens: n.tokens, Metrics: m, Log: n.Log,
		AllowedOrigins: n.AllowedOrigins, UserRate: n.UserRate, UserBurst: n.UserBurst, NodeRate: float64(n.NodeRate), MaxConnections: n.MaxConnections,
	})
	n.gateway.Store(g)
	for _, loop := range append(store.Loops(), g.Run, redis.Health.WatchHealth, payments.Run) {
		n.workers.Go(func() { loop(workCtx) })
	}
	if n.webhooks != nil {
		n.workers.Go(func() { n.webhooks.Run(workCtx, store.Webhooks, store.Doors.Committed, m, n.Log) })
	}
	if n.EraseAfter > 0 {
		n.workers.Go(func() { store.Eraser.EraseAfter(workCtx, time.Duration(n.EraseAfter), n.webhooks != nil, n.Log) })
	}
	if err := redis.Feed.AwaitListening(ctx); err != nil {
		return err
	}

	operators := admin.Config{
		Pool: store.Pool, Worker: store.Worker, Editor: store.Editor, Sales: store.Sales, Orders: store.Orders, Debts: store.Debts,
		Webhooks: store.Webhooks, Operators: store.Operators, History: store.Log, Blocks: store.Blocks, Eraser: store.Eraser, Reports: store.Reports,
		Catalog: redis.Catalog, Reader: redis.Reader, Tracker: redis.Tracker, Inspector: redis.Inspector, Redis: redis.Health,
		Checkout: payments, Beacon: relays, Metrics: m, Log: n.Log, Tokens: []string{n.AdminToken, n.AdminTokenPrevious},
		Version: n.Version, HasWebhooks: n.webhooks != nil, Connections: g.Connections, Console: clientdemo.Console(),
	}
	if n.isDemo {
		if err := demo.AddSamples(ctx, store.Sales, store.Editor); err != nil {
			return err
		}
		// Each simulated buyer takes a file at both ends.
		crowd := &demo.Crowd{NodeURL: n.buyers.url(), Tokens: n.Tokens(), Catalog: redis.Catalog, Room: int64(n.MaxConnections / 3)}
		operators.Crowd = crowd.Sender(ctx)
	}
	buyers := clientdemo.WithScripts(g.Handler(n.pages()))
	n.operators.open(admin.Handler(operators), buyers)
	n.buyers.open(buyers, nil)
	return nil
}

func (n *node) reachStores(ctx context.Context) (installation string, err error) {
	if err := n.tokens.CheckKeyAddress(ctx); err != nil {
		return "", err
	}
	if err := n.await(ctx, "Redis", "FLASHGATE_REDIS_URL", n.conn.Reach); err != nil {
		return "", err
	}
	n.conn.WarnOfSettings(ctx, n.Log)
	if err := n.await(ctx, "Postgres", "FLASHGATE_DATABASE_URL", n.db.Reach); err != nil {
		return "", err
	}
	err = n.convert(ctx, "migrate", func() (err error) {
		installation, err = n.db.Migrate(ctx, n.Log)
		return err
	})
	return installation, err
}

// prepare does what must be done before the node works on any sale.
func (n *node) prepare(ctx context.Context, store persistence.Store, redis *sale.Redis) error {
	if n.webhooks != nil {
		if err := n.convert(ctx, "begin the webhooks", func() error { return store.Webhooks.BeginWebhooks(ctx) }); err != nil {
			return err
		}
	}
	err := n.convert(ctx, "convert the sales", func() error {
		return store.Pool.Checked(upgrade.TakeOver(ctx, store.Pool, upgrade.Node{
			TakeOverInRedis: redis.Streams.TakeOver,
			Change: func(ctx context.Context, saleID string, rule func(*ledger.Ledger)) error {
				_, err := store.Doors.Sale(ctx, saleID, door.Worker, func(t *door.Tx) error {
					rule(t.Ledger)
					return nil
				})
				return err
			},
		}, n.Log))
	})
	if err != nil {
		return err
	}
	if err := n.convert(ctx, "give back the time to pay", func() error { return store.Worker.GiveBackStoppedTime(ctx) }); err != nil {
		return err
	}
	if _, err := store.Scheduler.LoadSales(ctx); err != nil {
		return err
	}
	return store.Blocks.Copy.LoadBlocks(ctx)
}

// await tries until the store answers, or refuses for good.
func (n *node) await(ctx context.Context, store, setting string, reach func(context.Context) (lasting bool, err error)) error {
	log := telemetry.NewOutage(n.Log, "the first connection to "+store)
	for more := true; more; more = wait.Sleep(ctx, 200*time.Millisecond) {
		lasting, err := reach(ctx)
		if lasting {
			return fmt.Errorf("%s refuses this node; check %s: %w", store, setting, err)
		}
		if err == nil {
			return nil
		}
		log.Observe(err)
	}
	return ctx.Err()
}

// convert repeats a step of the upgrade for as long as a store is busy or away.
func (n *node) convert(ctx context.Context, name string, step func() error) error {
	log := telemetry.NewOutage(n.Log, "the migration")
	for more := true; more; more = wait.Sleep(ctx, time.Second) {
		err := step()
		if err == nil {
			return nil
		}
		if !domain.IsCode(err, domain.Unavailable) {
			return fmt.Errorf("%s: %w", name, err)
		}
		log.Observe(err)
	}
	return ctx.Err()
}

// pages serves what the buyers' listener has besides its API.
func (n *node) pages() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", httpapi.NotFound)
	config := clientdemo.ShopConfig{Guest: n.isDemo, LoginURL: n.LoginURL, Name: n.ShopName, LogoURL: n.ShopLogoURL, Color: n.ShopColor}
	if alipay := n.providers[domain.ProviderAlipay]; alipay != nil {
		config.AlipayMethods = alipay.Methods()
	}
	mux.Handle("GET /", clientdemo.Shop(config, n.ShopPage))
	if n.isDemo {
		mux.Handle("POST /v1/demo/guest", httpapi.Handle(telemetry.NewOutage(n.Log, "guest sign-in"), demo.Guest(n.Tokens())))
	}
	return mux
}
