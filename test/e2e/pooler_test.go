package e2e

import (
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/test/testenv"
)

func startPooler(t *testing.T, settings ...string) *testenv.PgBouncer {
	pooler := must(testenv.StartPgBouncer(postgres, settings...))
	t.Cleanup(pooler.Close)
	return pooler
}

func TestARushBehindPgBouncerSellsExactlyTheStock(t *testing.T) {
	t.Parallel()
	pooler, receiver := startPooler(t, "default_pool_size = 4"), startReceiver(t, 200)
	shop := prepareShop(t, receiver.option)
	shop.settings.DatabaseURL = strings.Replace(shop.settings.DatabaseURL, postgres.Addr(), pooler.Addr(), 1)
	first, second := shop.launchNode(), shop.launchNode()
	shop.nodes = []*node{first(), second()}
	shop.openSale("s", object{"stock": 40})
	crowd := shop.crowd(100)
	orders, errs := make([]*domain.Order, len(crowd)), make([]error, len(crowd))
	together(len(crowd), func(i int) { orders[i], errs[i] = crowd[i].buy("s", "k") })
	shop.wantExactlyTheStock("s", 40, orders, errs)
	shop.markPaid(shop.orders("s", domain.Confirmed)[0].ID, object{"reference": "r"})
	receiver.awaitTheFeed(shop, "s")

	shop.openSale("lone", object{"stock": 1000})
	buyers := 0
	shop.eventually("an order is stored from memory", func() bool {
		buyers++
		shop.connect(0, fmt.Sprint("lone-", buyers)).get(domain.Confirmed, "lone", "k")
		return shop.metric(0, `transactions_total{way="drafted"}`)+shop.metric(1, `transactions_total{way="drafted"}`) > 0
	})

	pooler.Kill()
	shop.awaitStore(domain.StoreDatabase, domain.StoreDown)
	noError(t, pooler.Start())
	shop.awaitStore(domain.StoreDatabase, domain.StoreUp)
}

func TestANodeThatFreezesOnASalesRowBehindPgBouncerLosesIt(t *testing.T) {
	t.Parallel()
	// This is the usual advice for a client that PgBouncer refuses, and it drops the time-outs in silence.
	pooler := startPooler(t, "ignore_startup_parameters = idle_in_transaction_session_timeout, lock_timeout, statement_timeout, jit, random_page_cost")
	proxy := must(testenv.StartProxy(pooler.Addr()))
	t.Cleanup(proxy.Close)
	shop := prepareShop(t)
	direct := shop.settings.DatabaseURL
	shop.settings.DatabaseURL = strings.Replace(direct, postgres.Addr(), proxy.Addr(), 1)
	frozen := shop.startNodeProcess()
	// The first order comes under the lock, because the node has yet to learn the stock.
	shop.openSale("s", nil)

	proxy.Intercept("INSERT INTO flashgate_orders", sync.OnceFunc(func() { _ = testenv.Suspend(frozen.cmd.Process) }))
	ann := shop.connect(0, "ann")
	go func() { _, _ = ann.call("buy", object{"sale_id": "s", "key": "k"}) }()
	shop.eventually("the frozen node sits on the sale's row", func() bool {
		return shop.db.QueryRow(`SELECT FROM pg_stat_activity, flashgate_sales AS s
			WHERE backend_xid = s.xmax AND state = 'idle in transaction' AND query LIKE '%INSERT INTO flashgate_orders%'`).Scan() == nil
	})
	shop.settings.DatabaseURL = strings.Replace(direct, postgres.Addr(), pooler.Addr(), 1)
	shop.nodes = append(shop.nodes, shop.launchNode()())
	shop.connect(1, "bo").get(domain.Confirmed, "s", "k")

	noError(t, frozen.cmd.Process.Signal(syscall.SIGCONT))
	shop.connect(0, "cy").get(domain.Confirmed, "s", "k")
	shop.awaitOrders("s", domain.Confirmed, 3)
	shop.awaitRemaining("s", 7)
}

func TestTheURLsSettingsWinAndHoldInEveryTransactionWithOrWithoutAPooler(t *testing.T) {
	t.Parallel()
	direct := must(postgres.NewDatabase())
	pooled := strings.Replace(direct, postgres.Addr(), startPooler(t, "default_pool_size = 1").Addr(), 1)
	const show = `SELECT concat_ws(' ', current_setting('lock_timeout'), current_setting('statement_timeout'),
		current_setting('idle_in_transaction_session_timeout'), current_setting('application_name'), current_setting('transaction_isolation'))`
	options := func(text string) string { return "&options=" + strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	for parameters, want := range map[string]string{
		"":                 "5s 30s 5s flashgate",
		"&lock_timeout=2s": "2s 30s 5s flashgate",
		options(`-c lock_timeout=1s --statement-timeout=1\ min -cApplication_Name=shop`): "1s 1min 5s shop",
		options("-c lock_timeout=1s") + "&lock_timeout=3s":                               "3s 30s 5s flashgate",
	} {
		for _, address := range []string{direct, pooled} {
			db := must(db.OpenPostgres(address + parameters))
			tx := must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}))
			var got string
			noError(t, tx.QueryRow(show).Scan(&got))
			equal(t, fmt.Sprint(address, parameters), got, want+" repeatable read")
			noError(t, tx.Commit())
			noError(t, db.Close())
		}
	}

	var got string
	neighbour := must(sql.Open("pgx", pooled+"&default_query_exec_mode=simple_protocol&application_name=other"))
	defer neighbour.Close()
	noError(t, neighbour.QueryRow(show).Scan(&got))
	equal(t, "another program on the same pooled session", got, "0 0 0 other read committed")

	db := must(db.OpenPostgres(direct + options("-c work_mem=7MB -c lock_timeout=1s -c search_path=a")))
	defer db.Close()
	noError(t, db.QueryRow("SELECT concat_ws(' ', current_setting('work_mem'), current_setting('lock_timeout'), current_setting('search_path'))").Scan(&got))
	equal(t, "other options", got, "7MB 1s a")
}
