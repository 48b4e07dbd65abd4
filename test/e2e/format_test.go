package e2e

import (
	"database/sql"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/demo/embedded"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/upgrade"
)

func TestASaleLeftInMidFlightByAnyReleaseCanBeFinished(t *testing.T) {
	t.Parallel()
	if *newFixtures != "" {
		makeFixtures(t, filepath.Join("testdata", *newFixtures))
	}
	for format := 1; format <= upgrade.Format; format++ {
		if _, err := os.Stat(fmt.Sprint("testdata/format-", format)); err != nil {
			t.Fatalf("a format has no fixtures; docs/architecture.md says how to make them: %v", err)
		}
	}
	for _, dir := range must(filepath.Glob("testdata/format-*")) {
		t.Run(filepath.Base(dir)+"/real", func(t *testing.T) {
			t.Parallel()
			receiver := startReceiver(t, http.StatusOK)
			shop := prepareShop(t, receiver.option)
			// The dump changes its session's search path.
			restoring := must(sql.Open("pgx", shop.settings.DatabaseURL))
			must(restoring.Exec(string(must(os.ReadFile(filepath.Join(dir, "postgres.sql"))))))
			noError(t, restoring.Close())
			for _, command := range readJSON[[][]any](t, filepath.Join(dir, "redis.json")) {
				noError(t, shop.redis.Do(shop.ctx, command...).Err())
			}
			shop.finishSales(readJSON[midFlight](t, filepath.Join(dir, "told.json")), receiver)
		})
		t.Run(filepath.Base(dir)+"/demo", func(t *testing.T) {
			t.Parallel()
			receiver := startReceiver(t, http.StatusOK)
			shop := prepareShop(t, onEmbeddedStores, receiver.option)
			noError(t, os.CopyFS(shop.settings.DataDir, os.DirFS(filepath.Join(dir, "demo"))))
			shop.finishSales(readJSON[midFlight](t, filepath.Join(dir, "demo-told.json")), receiver)
			secrets := must(embedded.ReadSecrets(shop.settings.DataDir))
			equal(t, "the admin token", secrets.AdminToken, readJSON[map[string]string](t, filepath.Join(dir, "demo", "secrets.json"))["admin_token"])
		})
	}
}

func (s *shop) finishSales(told midFlight, receiver *receiver) {
	// Nodes that have only stopped give unpaid orders a minute more, which is long to wait. Older formats lack the column.
	_, _ = s.db.Exec("UPDATE flashgate_installation SET polled_at = 0")
	s.nodes = append(s.nodes, s.launchNode()())
	for _, order := range told.Unstored {
		again := must(s.connect(0, order.UserID).buy(order.SaleID, "k", object{"variant_id": order.VariantID, "quantity": order.Quantity}))
		equal(s.t, "the order of a repeated key", fmt.Sprint(again.ID, again.Amount), fmt.Sprint(order.ID, order.Amount))
	}
	refused(s.t, errOf(s.connect(0, "paid").buy("shoes", "more", object{"variant_id": "42"})), domain.LimitReached)

	// A conversion has given this order its ten seconds again.
	s.awaitOrders("shoes", domain.Expired, 1)
	s.awaitOrders("shoes", "", 8)
	feed := s.events("shoes")
	for i, event := range told.Events {
		equal(s.t, "an event of the feed so far", gistOf(feed[i]), gistOf(event))
	}
	equal(s.t, "money owed", s.audit("shoes").Owed[0].Amount, 9900)
	s.markPaid(s.connect(0, "waiting").watch("shoes").Orders[0].ID, object{"reference": "r3"})
	s.command("shoes", "end")
	s.awaitOrders("shoes", domain.Missed, 1)
	outcome := map[string]string{}
	for _, row := range s.export("shoes") {
		outcome[row["user_id"]] = strings.TrimSpace(row["status"] + " " + row["amount"] + " " + row["shipping_address"])
	}
	equal(s.t, "the orders", fmt.Sprint(outcome), fmt.Sprint(map[string]string{
		"paid": "paid 198.00 1 Road\nO'Hare", "refunded": "refunded 99.00", "cancelled": "cancelled 99.00", "unpaid": "expired 99.00",
		"waiting": "paid 99.00", "late-1": "confirmed 218.00", "late-2": "confirmed 109.00", "late-3": "missed 109.00",
	}))

	s.awaitOrders("draw", domain.Confirmed, 2)
	s.wantOutput("draw: ok; 4 entries, 2 winners", "draw", "verify", "draw")
	receiver.await(s, "the webhooks that were pending have arrived", func() bool {
		arrived := slices.Collect(maps.Keys(receiver.accepted))
		return !slices.ContainsFunc(told.Events, func(event domain.Event) bool { return !slices.Contains(arrived, event.ID) })
	})
	s.useNewFeaturesOnOldOrders()
}

func (s *shop) useNewFeaturesOnOldOrders() {
	found := must(adminclient.All[domain.Order](s.ctx, s.admin(), "/orders?search=r1", "orders"))
	equal(s.t, "the buyer of a reference", found[0].UserID, "paid")
	for _, row := range s.export("shoes") {
		equal(s.t, "the SKU of "+row["user_id"], row["metadata_sku"], map[string]string{"41": "R-41"}[row["variant_id"]])
	}
	s.wantOutput(`"revenue": 29700`, "sale", "report", "shoes", "--json")

	old := found[0]
	s.handOver(old.ID)
	equal(s.t, "its items", fmt.Sprint(old.SaleTitle != "", len(old.Items), old.Items[0].Quantity, old.Items[0].UnitPrice), "true 1 2 9900")
	equal(s.t, "the money held", s.moneyHeld("shoes"), 29700+9900)
	s.refund(old.ID, object{"key": "one", "items": items(old.VariantID + ":1"), "restock": false})
	equal(s.t, "the part that is owed", s.order(old.ID).Refunds[0].Amount, 9900)
	adminOK[object](s, http.MethodPost, "/payments/"+s.order(old.ID).Refunds[0].PaymentID+"/refunded", object{"refund_id": s.order(old.ID).Refunds[0].ID})

	waiter := s.orders("draw", domain.Waiting)[0]
	s.block(waiter.UserID)
	equal(s.t, "who lost their place", s.awaitOrders("draw", domain.Cancelled, 1)[0].ID, waiter.ID)
	winner := s.orders("draw", domain.Confirmed)[0]
	s.freeze("draw")
	s.command("draw", "resume")
	s.wantOutput(winner.ID, "orders", "extend", winner.ID, "2h")
	equal(s.t, "the winner has over an hour more", adminPatiently[domain.Order](s, http.MethodGet, "/orders/"+winner.ID, nil).PayBy >= winner.PayBy.Add(time.Hour), true)

	equal(s.t, "the address is stored", len(s.placesWith("O'Hare", "张伟")) > 0, true)
	equal(s.t, "erased orders", s.eraseOK("paid"), 1)
	equal(s.t, "places with the address", fmt.Sprint(s.placesWith("O'Hare", "张伟")), "[]")
	s.awaitDelivery()
	adminOK[object](s, http.MethodPost, "/sales/shoes/fulfil", object{"reference": "the rest"})
	s.awaitDelivery()
	equal(s.t, "the erasure of the other buyers", s.eraseSaleOK("shoes"), "{6 6 1 map[owed:1]}")
	equal(s.t, "places with one of them", fmt.Sprint(s.placesWith("late-")), "[]")
	s.wantOutput(`"revenue": 19800`, "sale", "report", "shoes", "--json")
}

func TestANodeRefusesADatabaseOfANewerFormat(t *testing.T) {
	t.Parallel()
	shop := prepareShop(t)
	shop.launchNode()().stop()
	shop.sql("UPDATE flashgate_installation SET format = format + 1")
	shop.wantNoStart("run a newer flashgate")
}

func TestANodeExitsWhenAPollFindsAnotherFormat(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ change, advice string }{
		"newer": {"UPDATE flashgate_installation SET format = format + 1", "run a newer flashgate"},
		"newer with other columns": {
			"ALTER TABLE flashgate_sales RENAME COLUMN id TO name; UPDATE flashgate_installation SET format = format + 1", "run a newer flashgate",
		},
		"older": {"UPDATE flashgate_installation SET format = format - 1", "start this node again"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := prepareShop(t)
			running := shop.launchPresentProgram()
			running.awaitReady()
			shop.sql(c.change)
			running.wantExitWith(c.advice)
		})
	}
}

func TestAChangeThatWaitedForAConversionIsNotMade(t *testing.T) {
	t.Parallel()
	shop := prepareShop(t)
	running := shop.launchPresentProgram()
	shop.nodes = []*node{running.awaitReady()}
	shop.openSale("s", nil)
	order := shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
	shop.nodes = nil
	conversion := must(shop.db.Begin())
	defer func() { _ = conversion.Rollback() }()
	must(conversion.Exec("LOCK TABLE flashgate_sales"))

	answer := make(chan response, 1)
	go func() {
		answer <- fetch(http.MethodPost, running.Admin+"/v1/admin/orders/"+order.ID+"/cancel", adminToken, nil)
	}()
	shop.eventually("the change waits for its lock, or has given up", func() bool {
		return len(answer) > 0 || shop.count(`pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock' AND query ~ 'FOR (NO KEY )?UPDATE'`) > 0
	})
	must(conversion.Exec("UPDATE flashgate_installation SET format = format + 1"))
	noError(t, conversion.Commit())

	refused(t, (<-answer).err(), domain.Unavailable)
	running.wantExitWith("run a newer flashgate")
	shop.sql("UPDATE flashgate_installation SET format = format - 1")
	shop.nodes = []*node{shop.launchNode()()}
	equal(t, "the order", shop.order(order.ID).Status, domain.Confirmed)
}

func TestTheDemoRefusesAFolderOfANewerFormat(t *testing.T) {
	t.Parallel()
	shop := prepareShop(t, onEmbeddedStores)
	shop.launchNode()().stop()
	stores := must(embedded.Open(shop.settings.DataDir))
	must(stores.SQLite.Exec("UPDATE flashgate_installation SET format = format + 1"))
	noError(t, stores.Close())
	err := app.Demo(shop.ctx, shop.settings, app.Options{Log: shop.logger()})
	equal(t, fmt.Sprint("the advice is in: ", err), strings.Contains(fmt.Sprint(err), "run a newer flashgate"), true)
}

func TestANodeLeavesRedisKeysOfANewerFormatAlone(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("s", nil)
	key, ann := shop.redisKey("s", "sale"), shop.connect(0, "ann")
	ann.watch("s")
	noError(t, shop.redis.HIncrBy(shop.ctx, key, "format", 100).Err())
	before := fmt.Sprint(shop.redis.HGetAll(shop.ctx, key).Val())

	refused(t, errOf(ann.call("buy", object{"sale_id": "s", "key": "k"})), domain.Unavailable, "too old")
	equal(t, "the advice is in the log", strings.Contains(shop.log.String(), "run a newer flashgate"), true)
	equal(t, "the sale in Redis", fmt.Sprint(shop.redis.HGetAll(shop.ctx, key).Val()), before)

	noError(t, shop.redis.HIncrBy(shop.ctx, key, "format", -100).Err())
	ann.get(domain.Confirmed, "s", "k")
}
