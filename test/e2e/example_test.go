package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/testenv"
)

func TestTheExampleShopSignsInTakesPaymentAndShips(t *testing.T) {
	t.Parallel()
	playExampleShop(t, "../..")
}

// playExampleShop builds the example in the given source tree, and runs it against the present code.
func playExampleShop(t *testing.T, source string) {
	address, binary := fmt.Sprint("127.0.0.1:", must(testenv.FreePort())), filepath.Join(t.TempDir(), "shop")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-C", source, "-buildvcs=false", "-o", binary, "./docs/example-shop").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	shop := startShop(t, withSettings(func(s *app.Settings) {
		s.WebhookURL, s.WebhookSecret, s.ShopPage = "http://"+address+"/webhook", webhookSecret, true
	}))
	var output logBuffer
	backend := exec.CommandContext(t.Context(), binary)
	backend.Stdout, backend.Env = &output, []string{
		"SHOP_LISTEN=" + address, "FLASHGATE_PUBLIC_URL=" + shop.nodes[0].Buyers, "FLASHGATE_ADMIN_URL=" + shop.nodes[0].Admin,
		"FLASHGATE_JWT_SECRET=" + jwtSecret, "FLASHGATE_ADMIN_TOKEN=" + adminToken, "FLASHGATE_WEBHOOK_SECRET=" + webhookSecret,
	}
	noError(t, backend.Start())
	t.Cleanup(func() { _ = backend.Wait() })
	shop.eventually("it refuses an unsigned webhook", func() bool {
		return fetch(http.MethodPost, "http://"+address+"/webhook", "", object{}).status == http.StatusBadRequest
	})
	shop.openSale("s", object{"requires_claim": "member", "pay_url": "http://" + address + "/pay?order={order_id}"})

	login := must(web.Get("http://" + address + "/login?user=ann"))
	noError(t, login.Body.Close())
	ann := shop.connectWith(0, strings.TrimPrefix(login.Request.URL.Fragment, "token="))
	late := ann.get(domain.Confirmed, "s", "late")
	latePage := ann.pay(late).URL
	ann.cancel(late)
	order := ann.get(domain.Confirmed, "s", "k")
	noError(t, fetch(http.MethodPost, ann.pay(order).URL, "", nil).err())
	noError(t, fetch(http.MethodPost, latePage, "", nil).err())

	shop.eventually("it ships", func() bool { return strings.Contains(output.String(), "ship order "+order.ID) })
	shop.eventually("it refunds", func() bool { return paymentStatuses(shop.order(late.ID)) == "refunded" })
}
