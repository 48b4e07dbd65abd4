package e2e

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/release1"
	"github.com/flashgate/flashgate/test/testenv"
)

func TestANodeOfRelease1SharesOnlyTheSalesWhoseRulesItKnows(t *testing.T) {
	t.Parallel()
	binary, err := release1.Binary(t.Context())
	noError(t, err)
	shop := prepareShop(t, unlimited)
	old := shop.startRelease1(binary)
	shop.nodes = []*node{old}
	shop.openSale("plain", object{"stock": 0, "waitlist": true, "max_orders_per_user": 1, "requires_claim": "shop.member"})
	shop.nodes = []*node{shop.launchNode()(), old}
	defer func() { shop.nodes = shop.nodes[:1] }()

	// The orders that a new node leaves uncounted look right to both audits. The old node would store them by its own
	// count, so it is kept out meanwhile.
	noError(t, testenv.Suspend(old.process))
	ann := shop.connectWith(0, tokenOf("ann", "shop.member"))
	for i := range 3 {
		ann.cancel(ann.get(domain.Waiting, "plain", fmt.Sprint(i), waiting))
	}
	noError(t, old.process.Signal(syscall.SIGCONT))
	shop.connectWith(1, tokenOf("bo", "shop.member")).get(domain.Waiting, "plain", "k", waiting)
	shop.wantOutput("plain: ok", "audit", "plain", "--admin-url", old.Admin)
	shop.wantOutput("plain: ok", "audit", "plain")

	// A dry run must not take effect on a node that cannot check ahead.
	shop.wantOutput("stock: 0 -> 10", "sale", "apply", "--dry-run", writeFile(t, "plain.json", saleWith(nil)), "--admin-url", old.Admin)
	equal(t, "the version after a dry run", shop.version("plain"), 1)

	for id, rule := range map[string]object{
		"early":     {"early_access": earlyAccess("member", -time.Hour), "variants": []object{{"id": "a", "stock": 1}}},
		"held-back": {"variants": []object{{"id": "a", "stock": 1, "requires_claim": "guest"}}},
		"withdrawn": {"variants": []object{{"id": "a", "stock": 1, "withdrawn": true}}},
	} {
		shop.openSale(id, rule)
		refused(t, shop.http(1, "bo", http.MethodPost, "/v1/sales/"+id+"/orders", object{"key": "k", "variant_id": "a"}).err(), domain.Unavailable)
		refused(t, fetch(http.MethodPost, old.Admin+"/v1/admin/sales/"+id+"/pause", adminToken, nil).err(), domain.Unavailable)
	}
}
