package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/buyer"
)

// providerStatus asks the second node, whichever has made the calls.
func (x till) providerStatus() domain.ProviderStatus {
	var status struct {
		Providers []domain.ProviderStatus `json:"payment_providers"`
	}
	fetch(http.MethodGet, x.nodes[1].Admin+"/v1/admin/status", adminToken, nil).into(&status)
	for _, provider := range status.Providers {
		if provider.Name == x.name {
			return provider
		}
	}
	return domain.ProviderStatus{}
}

func (x till) wantProviderMetric(name string, value int) {
	x.t.Helper()
	line := fmt.Sprintf("flashgate_provider_%s{provider=%q} %d\n", name, x.name, value)
	x.eventually("the metrics have "+line, func() bool {
		return strings.Contains(string(fetch(http.MethodGet, x.nodes[1].Admin+"/metrics", "", nil).body), line)
	})
}

func (t *tab) awaitPage(orderID string) *domain.Order {
	return t.awaitPush("the order has a page", "order", func(m *buyer.Message) bool {
		open, _ := m.Order.PaymentIn(domain.PaymentOpen)
		return m.Order.ID == orderID && open.URL != ""
	}).Order
}

func TestBuyersWhoWaitThroughAnOutageKeepTheirUnits(t *testing.T) {
	withEachProvider(t, func(t *testing.T, x till) {
		const timeToPay = 6 * time.Second
		x.openSale("s", object{"stock": 3, "payment_provider": x.name, "pay_within_ms": timeToPay.Milliseconds()})
		x.SetDown(true)
		tabs, orders := x.crowd(3), make([]*domain.Order, 3)
		together(3, func(i int) {
			if orders[i] = tabs[i].get(domain.Confirmed, "s", "k"); i > 0 {
				x.askToPay(i, orders[i])
			}
		})
		tabs[0].awaitOrder(orders[0].ID, domain.Expired)
		x.wantProviderMetric("up", 0)
		status := x.providerStatus()
		equal(t, "the provider", fmt.Sprint(status.State, " ", status.WaitingCount, " ", status.Reason != ""), "down 2 true")
		x.wantProviderMetric("waiting_buyers", 2)
		x.restartNode(0)
		x.eventually("the outage has lasted three times the time to pay", func() bool {
			return x.providerStatus().LongestWaitMS > 3*timeToPay.Milliseconds()
		})

		x.SetDown(false)
		page := tabs[1].awaitPage(orders[1].ID).Payments[0]
		noError(t, x.Pay(page.ID))
		noError(t, x.deliver(0, x.Notice, page.ID).err())
		tabs[1].awaitOrder(orders[1].ID, domain.Paid)
		x.awaitCount("flashgate_payments WHERE url <> ''", 2, func() {})
		x.wantFullTimeToPay("s", 2)
		x.wantProviderMetric("up", 1)
	})
}

func TestARefusalForGoodIsToldApartAndOnlyTheOperatorSeesItsReason(t *testing.T) {
	withEachProvider(t, func(t *testing.T, x till) {
		x.SetRefusing(true)
		x.openSale("s", object{"payment_provider": x.name})
		ann := x.connect(0, "ann")
		order := ann.get(domain.Confirmed, "s", "k")
		told := refused(t, errOf(ann.act("pay", order)), domain.PaymentRefused)
		refused(t, x.http(1, "ann", http.MethodPost, pathOf(order)+"/pay", nil).err(), domain.PaymentRefused)

		status := x.providerStatus()
		equal(t, "the provider", status.State, domain.ProviderRefusing)
		equal(t, "the buyer's message", told.Message, "the payment provider has refused this payment; ask the shop")
		x.wantOutput(strings.Trim(fmt.Sprintf("%q", status.Reason), `"`), "status")
		equal(t, "there is a reason", len(status.Reason) > 20, true)
		x.wantProviderMetric("refusing", 1)
		x.wantProviderMetric("up", 1)
	})
}
