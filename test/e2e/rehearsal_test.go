package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/flashgate/flashgate/internal/cli/rehearse"
)

func TestARehearsalGoesFromTheDrawToTheParcelAndLeavesTheShopAlone(t *testing.T) {
	t.Parallel()
	receiver := startReceiver(t, http.StatusOK)
	shop := startTill(t, "stripe", receiver.option)
	page := filepath.Join(t.TempDir(), "report.html")

	var report rehearse.Report
	noError(t, json.Unmarshal([]byte(shop.wantOutput(`"ok": true`, "rehearse", "--url", shop.node(0).Buyers, "--url", shop.node(1).Buyers,
		"--buyers", "20", "--stock", "6", "--draw", "--duration", "8s", "--fulfil", "--json", "--html", page)), &report))

	told := map[string]int64{}
	for _, step := range report.Steps {
		told[step.Name] = step.Count
	}
	equal(t, "what buyers were told", fmt.Sprint(told), "map[fulfilled:6 not_drawn:14 paid:6 won:6]")
	wantWords(t, string(must(os.ReadFile(page))), "6 units in a draw", "from the draw to a loser", "from fulfil to its push")
	equal(t, "entries in the journal", len(shop.journal("")), 0)
	equal(t, "payments of a provider", shop.count("flashgate_payments WHERE provider <> 'shop' OR call_at > 0"), 0)
	shop.awaitDelivery()
	receiver.with(func() { equal(t, "webhooks", receiver.attempts, 0) })
}
