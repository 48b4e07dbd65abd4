package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/releases"
)

func TestEverySaleGoesOnAfterAnUpgrade(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, shop *oldShop) {
		shop.beginSales()
		shop.stopInMidFlight()

		shop.startNewNodes()

		shop.wantEverythingToGoOn()
		shop.launchProgram(shop.binary).wantExitWith("run a newer flashgate")
	})
}

func TestAConversionThatIsKilledIsFinishedByTheNextStart(t *testing.T) {
	long(t)
	fromEachRelease(t, func(t *testing.T, shop *oldShop) {
		isConverted := func() bool { return shop.count(fmt.Sprint("flashgate_installation WHERE format > ", shop.format)) > 0 }
		shop.beginSales()
		shop.stopInMidFlight()

		// The last statement of the transaction.
		shop.killNewNodeAt("UPDATE OF format ON flashgate_installation FOR EACH ROW")
		equal(t, "converted after a kill in the transaction", isConverted(), false)

		// The tables are converted, and Redis is not.
		noError(t, shop.redis.Do(shop.ctx, "CLIENT", "PAUSE", patience.Milliseconds(), "WRITE").Err())
		starting := shop.launchPresentProgram()
		shop.eventually("the tables are converted", isConverted)
		starting.kill()
		noError(t, shop.redis.ClientUnpause(shop.ctx).Err())

		// Some orders have their time to pay again, and others have not.
		shop.killNewNodeAt("UPDATE ON flashgate_orders FOR EACH ROW WHEN (OLD.sale_id = 'shop')")

		shop.startNewNodes()
		shop.wantEverythingToGoOn()
	})
}

// killNewNodeAt starts a node, and kills it while a trigger holds up that write.
func (s *oldShop) killNewNodeAt(write string) {
	s.t.Helper()
	s.sql(`CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM pg_advisory_xact_lock(1, 1); RETURN NEW; END$$;
		CREATE TRIGGER hold BEFORE ` + write + " EXECUTE FUNCTION hold()")
	lock := must(s.db.Begin())
	defer func() { _ = lock.Rollback() }()
	must(lock.Exec("SELECT pg_advisory_xact_lock(1, 1)"))
	starting := s.launchPresentProgram()
	s.eventually("the conversion has come to "+write, func() bool {
		return s.count("pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'") > 0
	})
	starting.kill()
	equal(s.t, "the node had begun to sell", readyLine.MatchString(starting.log.String()), false)
	noError(s.t, lock.Rollback())
	s.sql("DROP FUNCTION hold CASCADE")
}

func TestANodeThatWasForgottenSellsNothingAndChangesNothing(t *testing.T) {
	long(t)
	fromEachRelease(t, func(t *testing.T, shop *oldShop) {
		forgotten, calls := shop.old[1], &shop.callsOfOld[1]
		shop.beginSales()
		shop.joinLate()
		shop.startRush()
		shop.old[0].stop()

		shop.startNewNodes()
		shop.wantNothingSoldBy(forgotten)
		shop.stopRush()
		shop.wantEveryAnswerStored()

		// With no new node to get ahead of it, all the work that falls due is the forgotten one's to take.
		for _, n := range shop.nodes {
			n.stop()
		}
		shop.nodes = nil
		noError(t, shop.redis.FlushAll(shop.ctx).Err())
		shop.makeAllCallsDue()
		rowsBefore, callsBefore := shop.everyRow(), calls.Load()

		shop.wantNothingSoldBy(forgotten)
		shop.wantNoChangeAcceptedBy(forgotten)
		// Nothing announces what a node has not done. This outlasts the pause of each of its loops.
		time.Sleep(3 * time.Second)

		equal(t, "its calls to providers and to the receiver", calls.Load(), callsBefore)
		for table, rows := range shop.everyRow() {
			equal(t, "the rows of "+table, rows, rowsBefore[table])
		}
		equal(t, "the sales that it has refilled", fmt.Sprint(shop.redis.Keys(shop.ctx, "*:sale").Val()), "[]")

		shop.nodes = []*node{shop.launchNode()(), shop.launchNode()()}
		shop.wantEverythingToGoOn()
		shop.wantNothingSoldBy(forgotten)
		equal(t, "its calls since", calls.Load(), callsBefore)
		equal(t, "it has exited", forgotten.hasExited(), false)
	})
}

// makeAllCallsDue knows the columns by their old names too, so that it works whether or not they were renamed.
func (s *oldShop) makeAllCallsDue() {
	s.sql(`DO $$DECLARE c record; BEGIN
		FOR c IN SELECT table_name, column_name FROM information_schema.columns
			WHERE table_name IN ('flashgate_sales', 'flashgate_payments', 'flashgate_webhooks') AND column_name ~ '^(due|check|call|send|attempt)_at$'
		LOOP EXECUTE format('UPDATE %1$I SET %2$I = 1 WHERE %2$I > 0', c.table_name, c.column_name); END LOOP; END$$`)
}

// everyRow has the text of each table.
func (s *oldShop) everyRow() map[string]string {
	var names string
	noError(s.t, s.db.QueryRow("SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname = 'public'").Scan(&names))
	tables := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		var rows string
		noError(s.t, s.db.QueryRow("SELECT coalesce(string_agg(t::text, E'\\n' ORDER BY t::text), '') FROM "+name+" AS t").Scan(&rows))
		tables[name] = rows
	}
	return tables
}

func (s *oldShop) wantNothingSoldBy(old *program) {
	sales := []string{"rush", "line", "draw"}
	together(len(sales), func(i int) {
		s.wantFailed("a purchase in "+sales[i],
			fetch(http.MethodPost, old.Buyers+"/v1/sales/"+sales[i]+"/orders", tokenOf("straggler"), object{"key": "k", "wait": true}))
	})
}

// wantFailed takes only the answer of a node that has tried, and not the refusal of a request that was wrong.
func (s *oldShop) wantFailed(what string, answer response) {
	if answer.status != http.StatusInternalServerError && answer.status != http.StatusServiceUnavailable {
		s.t.Errorf("%s was answered %d: %s", what, answer.status, answer.body)
	}
}

func (s *oldShop) wantNoChangeAcceptedBy(old *program) {
	type request struct {
		method, url, token string
		body               any
		headers            []string
	}
	admin := func(method, path string, body any) request {
		return request{method: method, url: old.Admin + "/v1/admin" + path, token: adminToken, body: body}
	}
	unpaid := s.unpaid["shop"]
	requests := []request{
		admin(http.MethodPut, "/sales/new", saleWith(nil)),
		admin(http.MethodPut, "/sales/rush", saleWith(object{"stock": 2 * rushStock})),
		admin(http.MethodPost, "/sales/rush/pause", nil),
		admin(http.MethodPost, "/sales/rush/end", nil),
		admin(http.MethodPost, "/sales/rush/rebuild", nil),
		admin(http.MethodPost, "/orders/"+unpaid.ID+"/paid", object{"reference": "forgotten"}),
		admin(http.MethodPost, "/orders/"+unpaid.ID+"/cancel", nil),
		admin(http.MethodPost, "/orders/"+s.sold.ID+"/refund", object{"restock": true}),
		admin(http.MethodPost, "/payments/"+s.sold.Payments[0].ID+"/refunded", nil),
		admin(http.MethodPost, "/webhooks/retry", nil),
		{http.MethodPut, old.Buyers + pathOf(unpaid) + "/shipping", tokenOf("ann"), object{"name": "Ann", "phone": "1", "address": "Here"}, nil},
		{http.MethodPost, old.Buyers + pathOf(s.holder) + "/pay", tokenOf("holder"), nil, nil},
		{http.MethodPost, old.Buyers + pathOf(s.holder) + "/cancel", tokenOf("holder"), nil, nil},
	}
	for name, provider := range s.standIns {
		header, body := provider.Notice(s.unpaid[name].Payments[0].ID)
		notice := request{method: http.MethodPost, url: old.Buyers + "/v1/payments/" + name + "/notify", body: body}
		for field := range header {
			notice.headers = append(notice.headers, field, header.Get(field))
		}
		requests = append(requests, notice)
	}
	if s.format > 1 {
		requests = append(requests,
			admin(http.MethodDelete, "/sales/rush", nil),
			admin(http.MethodPost, "/orders/"+unpaid.ID+"/extend", object{"pay_by": in(time.Hour)}),
			admin(http.MethodPut, "/blocks/first", nil),
			admin(http.MethodPost, "/users/bo/erase", nil),
			admin(http.MethodPost, "/operators", object{"name": "eve", "role": "admin"}))
	}
	together(len(requests), func(i int) {
		r := requests[i]
		s.wantFailed(r.method+" "+r.url, fetch(r.method, r.url, r.token, r.body, r.headers...))
	})
}

func TestAConversionWaitsForABackup(t *testing.T) {
	t.Parallel()
	shop := startOldShop(t, 2, releases.Second)
	shop.openSale("s", nil)
	order := shop.win("ann", "s", domain.Confirmed)
	shop.stopOldNodes()
	backup := must(shop.db.Begin())
	defer func() { _ = backup.Rollback() }()
	must(backup.Exec("LOCK TABLE flashgate_orders, flashgate_payments IN ACCESS SHARE MODE"))

	started := shop.launchNode()
	shop.eventually("the log names the cause", func() bool { return strings.Contains(shop.log.String(), "a backup") })
	noError(t, backup.Rollback())

	shop.nodes = []*node{started()}
	equal(t, "the order", shop.markPaid(order.ID, object{"reference": "r"}).Status, domain.Paid)
}

func (s *oldShop) stopOldNodes() {
	together(len(s.old), func(i int) { s.old[i].stop() })
	s.nodes = nil
}

func TestTheSalesThatRelease2HidFromRelease1AreConverted(t *testing.T) {
	t.Parallel()
	shop := startOldShop(t, 2, releases.Second)
	shop.openSale("frozen", object{"title": `<&> "sale":[`, "pay_within_ms": timeToPay.Milliseconds(), "metadata": object{"sku": "old"}})
	held := shop.win("ann", "frozen", domain.Confirmed)
	frozenAt := shop.freeze("frozen").FrozenAt
	shop.edit("frozen", object{"metadata": object{"sku": "new"}})
	shop.openSale("early", object{"starts_at": in(30 * time.Minute), "early_access": earlyAccess("member", -time.Minute)})
	shop.connectWith(0, tokenOf("ann", "member")).get(domain.Confirmed, "early", "k")
	shop.stopOldNodes()
	equal(t, "sales that are stored in a list", shop.count("flashgate_sales WHERE definition LIKE '[%'"), 2)

	shop.startNewNodes()

	refused(t, errOf(shop.buyOverHTTP(0, "bo", "early", object{"key": "k"})), domain.NotStarted)
	shop.connectWith(0, tokenOf("cy", "member")).get(domain.Confirmed, "early", "k")
	sale := adminPatiently[domain.Sale](shop.shop, http.MethodGet, "/sales/frozen", nil)
	equal(t, "the frozen sale", fmt.Sprint(sale.Title, sale.FrozenAt), fmt.Sprint(`<&> "sale":[`, frozenAt))
	refused(t, errOf(shop.buyOverHTTP(0, "bo", "frozen", object{"key": "k"})), domain.Paused)
	resumedAt := domain.Now()
	shop.command("frozen", "resume")
	equal(t, "the whole time to pay is left", shop.order(held.ID).PayBy >= resumedAt.Add(timeToPay), true)
	shop.win("bo", "frozen", domain.Confirmed)
	for _, row := range shop.export("frozen") {
		equal(t, "the SKU of "+row["user_id"], row["metadata_sku"], map[string]string{"ann": "old", "bo": "new"}[row["user_id"]])
	}
}

func TestAnUncountedOrderThatRelease1WroteAgainStaysUncounted(t *testing.T) {
	t.Parallel()
	shop := startOldShop(t, 2, releases.Second)
	shop.openSale("s", object{"max_orders_per_user": 1})
	order := shop.win("ann", "s", domain.Confirmed)
	adminPatiently[object](shop.shop, http.MethodPost, "/orders/"+order.ID+"/cancel", nil)
	shop.markPaid(order.ID, object{"reference": "late"})
	shop.stopOldNodes()
	// A node of release 1 that took the money beside release 2 left the mark out.
	stripped := must(shop.db.Exec(`UPDATE flashgate_events SET changes = replace(changes, ',"uncounted":true', '')
		WHERE changes LIKE '%"late"%' AND changes LIKE '%"uncounted":true%'`))
	equal(t, "events without the mark", must(stripped.RowsAffected()), 1)

	shop.startNewNodes()

	shop.connect(0, "ann").get(domain.Confirmed, "s", "again")
}

func TestAReferenceThatRelease1StoredWithSpacesIsTheSameMoney(t *testing.T) {
	long(t)
	t.Parallel()
	shop := startOldShop(t, 1, releases.First)
	shop.openSale("s", nil)
	orders := map[string]*domain.Order{}
	for i, reference := range []string{" till 7  ", "till 8\u00a0", "\u3000till 9"} {
		orders[reference] = shop.markPaid(shop.win(fmt.Sprint("user-", i), "s", domain.Confirmed).ID, object{"reference": reference})
		equal(t, "the reference in release 1", orders[reference].Payments[0].Reference, reference)
	}
	shop.stopOldNodes()

	shop.startNewNodes()

	for reference, order := range orders {
		trimmed := strings.TrimSpace(reference)
		equal(t, "the payments after a repeat of "+trimmed, paymentStatuses(shop.markPaid(order.ID, object{"reference": reference})), "paid")
		found := must(adminclient.All[domain.Order](shop.ctx, shop.admin(), "/orders?search="+url.QueryEscape(trimmed), "orders"))
		equal(t, "orders found by "+trimmed, len(found), 1)
		equal(t, "the reference that the buyer sees", shop.connect(0, order.UserID).watch("s").Orders[0].Payments[0].Reference, trimmed)
	}
}

func TestARefundOfNothingIsNoLongerOwedAfterAnUpgrade(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, shop *oldShop) {
		owed := func() (amounts []int64) {
			for _, refund := range shop.audit("s").Owed {
				amounts = append(amounts, refund.Amount)
			}
			return slices.Sorted(slices.Values(amounts))
		}
		shop.openSale("s", nil)
		order := shop.win("ann", "s", domain.Confirmed)
		shop.markPaid(order.ID, object{"reference": "nothing", "amount": 0})
		shop.markPaid(order.ID, object{"reference": "too little", "amount": 1})
		equal(t, "owed before", fmt.Sprint(owed()), "[0 1]")
		shop.stopOldNodes()

		shop.startNewNodes()

		equal(t, "owed after", fmt.Sprint(owed()), "[1]")
	})
}

func TestAnUnpaidOrderGetsItsTimeAgainThoughItsSaleNoLongerHasAPaymentStep(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, shop *oldShop) {
		shop.openSale("s", object{"pay_within_ms": timeToPay.Milliseconds()})
		unpaid := shop.win("ann", "s", domain.Confirmed)
		shop.edit("s", object{"pay_within_ms": 0})
		final := shop.win("bo", "s", domain.Confirmed)
		shop.stopOldNodes()
		shop.letPass(timeToPay + time.Minute)

		shop.startNewNodes()

		equal(t, "the whole time to pay is left", shop.order(unpaid.ID).PayBy >= shop.launchedNewAt.Add(timeToPay), true)
		after := shop.order(final.ID)
		equal(t, "the order that had no payment step", fmt.Sprint(after.Version, after.PayBy, after.Fulfillable), fmt.Sprint(final.Version, final.PayBy, false))
	})
}
