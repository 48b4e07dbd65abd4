package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

func writeFile(t *testing.T, name string, content any) string {
	text, isText := content.(string)
	if !isText {
		text = string(must(json.Marshal(content)))
	}
	path := filepath.Join(t.TempDir(), name)
	noError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *shop) version(saleID string) int64 {
	return adminOK[domain.Sale](s, http.MethodGet, "/sales/"+saleID, nil).Version
}

func TestApplyPrintsEachChangeAndADryRunMakesNone(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		file := writeFile(t, "a,b.json", saleWith(object{"id": "s", "metadata": object{"sku": "G89"}}))
		shop.wantOutput("  new sale\n", "sale", "apply", file, "--dry-run")
		refused(t, errOf(adminCall[object](shop, http.MethodGet, "/sales/s", nil)), domain.NotFound)
		shop.wantOutput("  new sale\n", "sale", "apply", file)
		shop.wantOutput("  no change\n", "sale", "apply", file)
		shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
		equal(t, "the export's column", shop.export("s")[0]["metadata_sku"], "G89")

		shop.edit("s", object{"stock": 25, "price": 100, "unlisted": true})
		const changes = "\n  price: 100 (CNY 1.00) -> 9900 (CNY 99.00)\n  stock: 25 -> 10\n  unlisted: true -> (not set)\n"
		shop.wantOutput(changes, "sale", "apply", "--dry-run", file)
		equal(t, "the version after a dry run", shop.version("s"), 2)
		shop.wantOutput(changes, "sale", "apply", file)
		equal(t, "the units that remain", shop.state("s").Remaining, 9)
	})
}

func TestNoSaleIsAppliedUnlessAllPassTheirChecks(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("running", nil)
	shop.connect(0, "ann").get(domain.Confirmed, "running", "k")
	good := writeFile(t, "good.json", []object{saleWith(object{"id": "a"}), saleWith(object{"id": "b"})})
	for want, bad := range map[string]object{
		"ends_at must be later": {"id": "c", "ends_at": in(-1e12)},
		"is already in":         {"id": "a"},
		"orders hold 1 units":   {"id": "running", "stock": 0},
		"currency cannot":       {"id": "running", "currency": "USD"},
		"stale_version":         {"id": "running", "version": 7},
		"stripe":                {"id": "c", "payment_provider": "stripe"},
	} {
		shop.wantFailure(want, "sale", "apply", good, writeFile(t, "bad.json", saleWith(bad)))
		equal(t, "the sales", shop.listed(""), "running")
	}
	shop.wantFailure("no sale was applied", "sale", "apply", good, "missing.yaml")
	shop.wantOutput("c: version 1", "sale", "apply", good, writeFile(t, "c.json", saleWith(nil)))
	equal(t, "the sales", shop.listed(""), "running a b c")
}

func TestApplyPrintsWhatItUndoesOfAnEditMadeMeanwhile(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	file := writeFile(t, "s.json", saleWith(nil))
	shop.wantOutput("new sale", "sale", "apply", file)
	node, colleague := httputil.NewSingleHostReverseProxy(must(url.Parse(shop.nodes[0].Admin))), sync.Once{}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			colleague.Do(func() { must(shop.tryEdit("s", object{"stock": 50})) })
		}
		node.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	if output := shop.wantOutput("stock: 50 -> 10", "sale", "apply", file, "--admin-url", proxy.URL); !strings.Contains(output, "version 3") {
		t.Errorf("got %s", output)
	}
}
