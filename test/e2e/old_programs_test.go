package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/release1"
)

func withCommandsOfRelease1(s *shop) { s.commandBinary = must(release1.Binary(s.t.Context())) }

func TestTheCommandsOfRelease1RunASale(t *testing.T) {
	t.Parallel()
	runSaleFromCommandLine(t, startShop(t, withCommandsOfRelease1))
}

func TestTheCommandsOfRelease1VerifyADrawAndRehearse(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withCommandsOfRelease1)
	shop.wantOutput("flashgate v0.1.0", "version")
	shop.openSale("draw", object{"stock": 1, "draw_at": in(50 * time.Minute), "pay_within_ms": 0})
	for i := range 3 {
		shop.connect(0, fmt.Sprint("entrant-", i)).get(domain.Waiting, "draw", "k")
	}
	shop.drawSoon("draw")
	winner := shop.awaitOrders("draw", domain.Confirmed, 1)[0]
	shop.wantOutput("draw: ok; 3 entries, 1 winners", "draw", "verify", "draw")
	shop.wantOutput("has rank 1 and won", "draw", "verify", "draw", "--url", shop.nodes[0].Buyers, "--user", winner.UserID)
	shop.wantOutput(`"ok": true`, "rehearse", "--url", shop.nodes[0].Buyers, "--buyers", "20", "--json")
}

func TestTheCommandsOfRelease1ReadASaleWithNewRules(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withCommandsOfRelease1)
	shop.openSale("s", object{"tags": []string{"day"}, "accept_late_payment": true})
	order := shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
	shop.freeze("s")
	shop.wantOutput("paused", "sale", "list")
	equal(t, "the exported order", shop.export("s")[0]["order_id"], order.ID)
	shop.wantOutput("running", "sale", "resume", "s")
	equal(t, "frozen_at", adminOK[domain.Sale](shop, http.MethodGet, "/sales/s", nil).FrozenAt, 0)
}

func TestTheExampleShopOfRelease1StillWorks(t *testing.T) {
	t.Parallel()
	source := t.TempDir()
	noError(t, release1.Unpack(t.Context(), source))
	playExampleShop(t, source)
}
