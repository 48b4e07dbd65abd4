package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/release1"
)

func TestANodeOfRelease1ChangesNothingInAFrozenSale(t *testing.T) {
	t.Parallel()
	binary, err := release1.Binary(t.Context())
	noError(t, err)
	shop := prepareShop(t, unlimited)
	old := shop.startRelease1(binary)
	shop.nodes = []*node{shop.launchNode()(), old}
	defer func() { shop.nodes = shop.nodes[:1] }()
	shop.openSale("s", nil)
	shop.openSale("other", nil)
	ann := shop.connect(1, "ann")
	order := ann.get(domain.Confirmed, "s", "k")

	frozen := shop.freeze("s")
	for _, call := range []struct {
		method, path string
		body         object
	}{
		{http.MethodPut, "/sales/s", saleWith(nil)},
		{http.MethodPost, "/sales/s/resume", nil},
		{http.MethodPost, "/sales/s/rebuild", nil},
		{http.MethodPost, "/orders/" + order.ID + "/cancel", nil},
	} {
		refused(t, fetch(call.method, old.Admin+"/v1/admin"+call.path, adminToken, call.body).err(), domain.Unavailable)
	}
	refused(t, shop.http(1, "bo", http.MethodPost, "/v1/sales/s/orders", object{"key": "k"}).err(), domain.Unavailable)
	equal(t, "the sale's version", adminOK[domain.Sale](shop, http.MethodGet, "/sales/s", nil).Version, frozen.Version)
	ann.get(domain.Confirmed, "other", "k")

	shop.command("s", "resume")
	shop.connect(1, "bo").get(domain.Confirmed, "s", "k")
	equal(t, "a cancel through the old node", ann.cancel(order).Status, domain.Cancelled)
}

func TestSalesGoOnWhileAMigrationWaitsForABackup(t *testing.T) {
	t.Parallel()
	shop := prepareShop(t)
	shop.nodes = []*node{shop.startRelease1(must(release1.Binary(t.Context())))}
	shop.openSale("s", nil)
	backup := must(shop.db.Begin())
	defer func() { _ = backup.Rollback() }()
	must(backup.Exec("LOCK TABLE flashgate_orders, flashgate_payments IN ACCESS SHARE MODE"))

	started := shop.launchNode()
	shop.eventually("the log names the cause", func() bool { return strings.Contains(shop.log.String(), "a backup") })
	ann := shop.connect(0, "ann")
	order := ann.get(domain.Confirmed, "s", "k")
	ann.pay(order)

	noError(t, backup.Rollback())
	shop.nodes = append([]*node{started()}, shop.nodes...)
	equal(t, "the order, paid through the new node", shop.markPaid(order.ID, object{"reference": "r"}).Status, domain.Paid)
}
