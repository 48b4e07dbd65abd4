package e2e

import (
	"net/http"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

func TestDemoCrowdBuysEveryVariantAndPays(t *testing.T) {
	t.Parallel()
	shop := startShop(t, onEmbeddedStores)
	shop.openSale("s", object{
		"variants":         []object{{"id": "a", "stock": 15}, {"id": "b", "stock": 15, "price": 100}},
		"payment_provider": domain.ProviderDemo, "requires_claim": "member",
	})

	sent := *adminOK[object](shop, http.MethodPost, "/demo/crowd", object{"sale_id": "s", "buyers": 200})
	equal(t, "buyers sent in", sent["buyers"], any(200.0))

	shop.awaitRemaining("s", 0)
	shop.eventually("each variant has a paid order", func() bool {
		paid := map[string]bool{}
		for _, order := range shop.orders("s", domain.Paid) {
			paid[order.VariantID] = true
		}
		return paid["a"] && paid["b"]
	})
}

func TestDemoCrowdRefusesWhatItCannotPlay(t *testing.T) {
	t.Parallel()
	shop := startShop(t, onEmbeddedStores)
	shop.openSale("over", nil)
	shop.command("over", "end")
	send := func(saleID string, buyers int) error {
		return errOf(adminCall[object](shop, http.MethodPost, "/demo/crowd", object{"sale_id": saleID, "buyers": buyers}))
	}

	refused(t, send("sneakers", 0), domain.BadRequest)
	refused(t, send("sneakers", 5001), domain.BadRequest)
	refused(t, send("missing", 1), domain.NotFound)
	refused(t, send("over", 1), domain.Ended)
}
