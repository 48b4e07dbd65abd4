package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/flashgate/flashgate/internal/adminclient"
	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence"
)

const webhookSecret = "whsec_YSB3ZWJob29rIHNlY3JldCBmb3IgdGVzdHM="

// receiver is a shop's endpoint. A status of 0 makes it hang.
type receiver struct {
	url string

	mu                         sync.Mutex
	status                     int
	attempts, open, mostAtOnce int
	accepted                   map[string]domain.Event
}

func startReceiver(t *testing.T, status int) *receiver {
	r := &receiver{status: status, accepted: map[string]domain.Event{}}
	verifier := must(standardwebhooks.NewWebhook(webhookSecret))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		var event domain.Event
		if verifier.Verify(body, request.Header) != nil || json.Unmarshal(body, &event) != nil || event.ID != request.Header.Get("webhook-id") {
			t.Errorf("a webhook does not verify: %s", body)
		}
		var status int
		r.with(func() {
			r.attempts++
			r.open++
			if status, r.mostAtOnce = r.status, max(r.mostAtOnce, r.open); status == http.StatusOK {
				r.accepted[event.ID] = event
			}
		})
		defer r.with(func() { r.open-- })
		if status == 0 {
			<-request.Context().Done()
		} else {
			w.WriteHeader(status)
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL + "/hook?key=hidden"
	return r
}

func (r *receiver) with(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *receiver) option(s *shop) {
	withSettings(func(s *app.Settings) { s.WebhookURL, s.WebhookSecret = r.url, webhookSecret })(s)
}

func (r *receiver) await(shop *shop, what string, holds func() bool) {
	shop.t.Helper()
	shop.eventually(what, func() (held bool) {
		r.with(func() { held = holds() })
		return held
	})
}

func (r *receiver) awaitTheFeed(shop *shop, saleID string) {
	shop.t.Helper()
	feed := shop.events(saleID)
	r.await(shop, "every event has arrived", func() bool { return len(r.accepted) >= len(feed) })
	shop.eventually("the backlog is empty", func() bool { return adminOK[persistence.Backlogs](shop, http.MethodGet, "/status", nil).Webhooks == 0 })
	r.with(func() {
		equal(shop.t, "events", len(r.accepted), len(feed))
		for _, event := range feed {
			equal(shop.t, "a webhook's body", string(must(json.Marshal(r.accepted[event.ID]))), string(must(json.Marshal(event))))
		}
	})
}

func TestEveryEventArrivesThoughTheReceiverIsDownAndTheNodeRestarts(t *testing.T) {
	t.Parallel()
	for name, stores := range map[string]option{"real": withNodes(2), "embedded": onEmbeddedStores} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			receiver := startReceiver(t, http.StatusBadGateway)
			shop := startShop(t, stores, receiver.option)
			shop.openSale("s", object{"metadata": object{"sku": "G89"}})
			shop.openSale("rehearsal", object{"rehearsal": true})
			for _, tab := range shop.crowd(5) {
				tab.get(domain.Confirmed, "rehearsal", "k")
				tab.cancel(tab.get(domain.Confirmed, "s", "k"))
			}
			receiver.await(shop, "they have been retried", func() bool { return receiver.attempts >= 20 })
			equal(t, "the backlog", shop.metric(0, "webhook_backlog"), 10)
			shop.restartNode(0)
			receiver.with(func() { receiver.status = http.StatusOK })
			receiver.awaitTheFeed(shop, "s")
		})
	}
}

func TestAReceiverThatHangsDelaysNoOrder(t *testing.T) {
	t.Parallel()
	receiver := startReceiver(t, 0)
	shop := startShop(t, receiver.option)
	shop.openSale("s", object{"stock": 100})
	crowd := shop.crowd(100)
	together(80, func(i int) { _, _ = crowd[i].buy("s", "k") })
	receiver.await(shop, "all senders hang", func() bool { return receiver.open == 64 })
	receiver.with(func() { equal(t, "requests at once", receiver.mostAtOnce, 64) })
	crowd[99].cancel(crowd[99].get(domain.Confirmed, "s", "k"))
	shop.awaitRemaining("s", 20)

	receiver.with(func() { receiver.status = http.StatusOK })
	receiver.awaitTheFeed(shop, "s")
	equal(t, "the address is in the log", strings.Contains(shop.log.String(), "hidden"), false)
}

func TestAWebhookThatWasGivenUpCanBeSentAgain(t *testing.T) {
	t.Parallel()
	receiver := startReceiver(t, http.StatusMovedPermanently)
	shop := startShop(t, receiver.option)
	shop.openSale("s", nil)
	shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
	receiver.await(shop, "it has been tried", func() bool { return receiver.attempts > 0 })
	shop.sql("UPDATE flashgate_webhooks SET queued_at = queued_at - 3 * 24 * 3600 * 1000")
	var givenUp []persistence.Webhook
	shop.eventually("it is given up", func() bool {
		givenUp = must(adminclient.All[persistence.Webhook](shop.ctx, shop.admin(), "/webhooks?status=given_up", "webhooks"))
		return len(givenUp) == 1
	})
	equal(t, "the reason", givenUp[0].LastError, "the receiver answered 301")
	equal(t, "the metric", shop.metric(0, "webhooks_given_up"), 1)

	receiver.with(func() { receiver.status = http.StatusOK })
	adminOK[object](shop, http.MethodPost, "/webhooks/retry", object{"id": givenUp[0].ID})
	receiver.awaitTheFeed(shop, "s")
}
