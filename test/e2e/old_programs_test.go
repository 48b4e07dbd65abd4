package e2e

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/flashgate/flashgate/internal/cli"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/releases"
)

func withCommandsOfRelease2(s *shop) {
	s.commandBinary = must(releases.Binary(s.t.Context(), releases.Second))
}

func TestTheCommandsOfRelease2RunASale(t *testing.T) {
	t.Parallel()
	runSaleFromCommandLine(t, startShop(t, withCommandsOfRelease2))
}

func TestTheCommandsOfRelease2Rehearse(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withCommandsOfRelease2)
	shop.wantOutput("flashgate v0.2.0", "version")
	shop.wantOutput(`"ok": true`, "rehearse", "--url", shop.nodes[0].Buyers, "--buyers", "20", "--json")
}

func TestTheCommandsOfRelease2LookAfterASale(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withCommandsOfRelease2)
	shop.openSale("s", object{"tags": []string{"day"}, "accept_late_payment": true})
	order := shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
	shop.wantOutput("frozen", "sale", "pause", "--freeze", "s")
	shop.wantOutput("frozen", "sale", "list")
	equal(t, "the exported order", shop.export("s")[0]["order_id"], order.ID)
	shop.wantOutput("running", "sale", "resume", "s")
	equal(t, "frozen_at", adminOK[domain.Sale](shop, http.MethodGet, "/sales/s", nil).FrozenAt, 0)

	shop.wantOutput(order.ID, "orders", "extend", order.ID, "2h")
	shop.markPaid(order.ID, object{"reference": "r"})
	shop.wantOutput(`"revenue": 9900`, "sale", "report", "s", "--json")
	shop.wantOutput("bo", "user", "block", "bo")
	shop.wantOutput("bo", "user", "unblock", "bo")
	shop.wantOutput("", "operator", "add", "sam", "--role", "support")
	shop.wantOutput("sam", "operator", "list")
	shop.wantOutput("operator.add", "log")
	shop.wantOutput("", "status")
	shop.openSale("unused", nil)
	shop.wantOutput("unused", "sale", "delete", "unused")
}

func TestTheExampleShopOfRelease2StillWorks(t *testing.T) {
	t.Parallel()
	source := t.TempDir()
	noError(t, releases.Unpack(t.Context(), releases.Second, source))
	playExampleShop(t, source)
}

func TestTheRecipesOfRelease2StillWork(t *testing.T) {
	t.Parallel()
	source := t.TempDir()
	noError(t, releases.Unpack(t.Context(), releases.Second, source))
	shop := startShop(t, unlimited, withCommandsOfRelease2)
	shop.manual = filepath.Join(source, "docs")
	playDropAndHourlySales(t, shop)

	shop.applyRecipe(t, "A draw against bots", "19:30")
	refused(t, errOf(shop.connect(0, "bot").buy("front-rows", "k")), domain.NotEligible)
	fan := shop.connectWith(0, tokenWith("cy", object{"checks": object{"phone_verified": true}}))
	fan.cancel(fan.get(domain.Waiting, "front-rows", "first"))
	entry := fan.get(domain.Waiting, "front-rows", "second", object{"quantity": 2})
	shop.drawSoon("front-rows")
	fan.cancel(fan.awaitOrder(entry.ID, domain.Confirmed))
	equal(t, "a winner who comes back", refused(t, errOf(fan.buy("front-rows", "third")), domain.LimitReached).Reason, "orders")
	// CHANGELOG.md says that only the new command verifies a new draw.
	shop.commandBinary = ""
	shop.wantOutput("front-rows: ok", "draw", "verify", "front-rows")
}

func TestTheProgramAndTheClientHaveOneVersion(t *testing.T) {
	t.Parallel()
	version := readJSON[object](t, "../../client-demo/sdk/package.json")["version"].(string)
	var out bytes.Buffer
	cli.Main([]string{"version"}, nil, &out, &out)
	wantWords(t, out.String(), "flashgate v"+version)
	wantWords(t, string(must(os.ReadFile("../../CHANGELOG.md"))), "# Changelog\n\n## "+version+"\n")
}
