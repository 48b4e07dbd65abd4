package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/domain"
)

func (s *shop) logEntries(query string) []domain.LogEntry {
	s.t.Helper()
	entries, err := adminclient.All[domain.LogEntry](s.ctx, s.admin(), "/log?"+query, "entries")
	noError(s.t, err)
	return entries
}

// whoDidWhat is the log in few words.
func (s *shop) whoDidWhat(query string) string {
	s.t.Helper()
	var lines []string
	for _, entry := range s.logEntries(query) {
		lines = append(lines, entry.Operator+" "+string(entry.Action))
	}
	return strings.Join(lines, ", ")
}

func changesOf(entry domain.LogEntry) string {
	var changes []string
	for _, edit := range entry.Changes {
		changes = append(changes, fmt.Sprintf("%s %s>%s", edit.Field, edit.From, edit.To))
	}
	return strings.Join(changes, ", ")
}

func TestEachChangeIsLoggedOnceAndARepeatIsNot(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		ann, desk := shop.addOperator("ann", domain.Admin), shop.addOperator("desk", domain.Support)
		twice := func(token, method, path string, body any) {
			t.Helper()
			for node := range 2 {
				noError(t, shop.as(node, token, method, path, body).err())
			}
		}
		sale := saleWith(object{"per_user_limit": 3, "variants": []object{{"id": "m", "stock": 5}}})
		twice(ann, http.MethodPut, "/sales/s", sale)
		sale["price"], sale["variants"], sale["description"] = 100, []object{{"id": "m", "stock": 7}}, "it's ?"+strings.Repeat("长", 9000)
		twice(ann, http.MethodPut, "/sales/s", sale)

		buyer, m := shop.connect(0, "buyer"), object{"variant_id": "m"}
		first, second := buyer.get(domain.Confirmed, "s", "1", m), buyer.get(domain.Confirmed, "s", "2", m)
		buyer.cancel(buyer.get(domain.Confirmed, "s", "3", m))
		twice(desk, http.MethodPost, "/orders/"+first.ID+"/extend", object{"pay_by": in(time.Hour)})
		twice(desk, http.MethodPost, "/orders/"+first.ID+"/paid", object{"reference": "r"})
		refused(t, shop.as(0, desk, http.MethodPost, "/orders/"+first.ID+"/cancel", nil).err(), domain.WrongStatus)
		twice(desk, http.MethodPost, "/orders/"+first.ID+"/refund", object{"restock": true})
		twice(desk, http.MethodPost, "/payments/"+shop.order(first.ID).Payments[0].ID+"/refunded", nil)
		twice(adminToken, http.MethodPost, "/orders/"+second.ID+"/cancel", nil)

		refused(t, shop.as(0, desk, http.MethodPost, "/sales/s/end", nil).err(), domain.Forbidden)
		twice(ann, http.MethodPost, "/sales/s/pause", nil)
		twice(ann, http.MethodPost, "/sales/s/pause", object{"freeze": true})
		twice(ann, http.MethodPost, "/sales/s/resume", nil)
		twice(ann, http.MethodPost, "/sales/s/end", nil)
		twice(desk, http.MethodPost, "/webhooks/retry", nil)
		shop.command("s", "rebuild")
		twice(adminToken, http.MethodDelete, "/operators/desk", nil)

		equal(t, "the sale's log", shop.whoDidWhat("target=s"),
			"ann sale.create, ann sale.edit, ann sale.pause, ann sale.freeze, ann sale.resume, ann sale.end, admin sale.rebuild")
		const ofDesk = "desk order.extend, desk order.paid, desk order.refund, desk order.refund_sent"
		equal(t, "the order's log", shop.whoDidWhat("target="+first.ID), ofDesk)
		equal(t, "an operator's log", shop.whoDidWhat("operator=desk"), ofDesk)
		equal(t, "the rest", shop.whoDidWhat("operator=admin"),
			"admin operator.add, admin operator.add, admin order.cancel, admin sale.rebuild, admin operator.remove")
		equal(t, "the edit", changesOf(shop.logEntries("target=s")[1]),
			`description >"it's ?`+strings.Repeat("长", 194)+`...", price 9900>100, variants.m.stock 5>7, version 1>2`)
		equal(t, "the payment", changesOf(shop.logEntries("target=" + first.ID)[1]), `status "confirmed">"paid", amount >100, currency >"CNY", reference >"r"`)
		shop.wantOutput("price: 9900 -> 100", "log", "--target", "s")

		var backwards []string
		for after := ""; len(backwards) == 0 || after != ""; {
			page := adminOK[struct {
				Entries []domain.LogEntry
				Next    string
			}](shop, http.MethodGet, "/log?sort=newest&limit=4&after="+after, nil)
			for _, entry := range page.Entries {
				backwards = append(backwards, entry.Operator+" "+string(entry.Action))
			}
			after = page.Next
		}
		slices.Reverse(backwards)
		equal(t, "the pages from the newest", strings.Join(backwards, ", "), shop.whoDidWhat(""))
	}, unlimited)
}

func TestPaymentsThatShareAGroupEachHaveTheirOwnEntry(t *testing.T) {
	t.Parallel()
	const count = 60
	shop := startShop(t, withNodes(2), unlimited)
	shop.openSale("s", object{"stock": count, "per_user_limit": count})
	buyer, tokens := shop.connect(0, "ann"), []string{shop.addOperator("0", domain.Support), shop.addOperator("1", domain.Support)}
	for i := range count {
		must(buyer.buy("s", fmt.Sprint(i)))
	}
	orders := shop.awaitOrders("s", domain.Confirmed, count)
	together(3*count, func(i int) {
		shop.as(i, tokens[i/3%2], http.MethodPost, "/orders/"+orders[i/3].ID+"/paid", object{"reference": "r"})
	})
	shop.awaitOrders("s", domain.Paid, count)
	for i, order := range orders {
		equal(t, "an order's log", shop.whoDidWhat("target="+order.ID), fmt.Sprint(i%2, " order.paid"))
	}
}

func TestAChangeWhoseEntryCannotBeWrittenIsNotMade(t *testing.T) {
	t.Parallel()
	receiver := startReceiver(t, http.StatusBadGateway)
	shop := startShop(t, receiver.option)
	shop.openSale("s", nil)
	order := shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
	receiver.await(shop, "a webhook has been tried", func() bool { return receiver.attempts > 0 })
	shop.sql("ALTER TABLE flashgate_log ADD CONSTRAINT refuse CHECK (false) NOT VALID")
	for path, body := range map[string]object{
		"/orders/" + order.ID + "/paid": {"reference": "r"}, "/sales/s/pause": {}, "/webhooks/retry": {}, "/operators": {"name": "bo", "role": "admin"},
	} {
		refused(t, errOf(adminCall[object](shop, http.MethodPost, path, body)), domain.Internal)
	}
	equal(t, "the order", shop.order(order.ID).Status, domain.Confirmed)
	equal(t, "the phase", shop.state("s").Phase, domain.PhaseOpen)
	equal(t, "operators", len(adminOK[struct{ Operators []object }](shop, http.MethodGet, "/operators", nil).Operators), 0)
	shop.sql("ALTER TABLE flashgate_log DROP CONSTRAINT refuse")
	adminOK[object](shop, http.MethodPost, "/webhooks/retry", nil)
	equal(t, "the log", shop.whoDidWhat(""), "admin sale.create, admin webhook.retry")
}
