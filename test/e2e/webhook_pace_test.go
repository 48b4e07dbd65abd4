package e2e

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/adminclient"
	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence"
)

// sendOneWebhook starts two nodes that have one event to deliver.
func sendOneWebhook(t *testing.T, receive http.HandlerFunc) (s *shop, queued func() []persistence.Webhook) {
	receiver := httptest.NewServer(receive)
	t.Cleanup(receiver.Close)
	s = startShop(t, withNodes(2), withSettings(func(s *app.Settings) { s.WebhookURL, s.WebhookSecret = receiver.URL, webhookSecret }))
	s.openSale("s", nil)
	s.connect(0, "ann").get(domain.Confirmed, "s", "k")
	return s, func() []persistence.Webhook {
		return must(adminclient.All[persistence.Webhook](s.ctx, s.admin(), "/webhooks", "webhooks"))
	}
}

func TestAReceiverThatTakesFifteenSecondsGetsAWebhookOnce(t *testing.T) {
	t.Parallel()
	var attempts atomic.Int64
	shop, queued := sendOneWebhook(t, func(http.ResponseWriter, *http.Request) {
		attempts.Add(1)
		time.Sleep(15 * time.Second)
	})
	shop.eventually("it is delivered", func() bool {
		time.Sleep(250 * time.Millisecond)
		return attempts.Load() > 0 && len(queued()) == 0
	})
	equal(t, "attempts", attempts.Load(), 1)
}

func TestAReceiversRetryAfterIsHeeded(t *testing.T) {
	t.Parallel()
	var answeredAt atomic.Int64
	shop, queued := sendOneWebhook(t, func(w http.ResponseWriter, _ *http.Request) {
		answeredAt.Store(int64(domain.Now()))
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	var webhooks []persistence.Webhook
	shop.eventually("it has failed", func() bool {
		webhooks = queued()
		return len(webhooks) == 1 && webhooks[0].LastError != ""
	})
	if wait := webhooks[0].SendAt.Sub(domain.Time(answeredAt.Load())); wait < 2*time.Minute || wait > 4*time.Minute {
		t.Errorf("the next attempt is %s after the answer", wait)
	}
}
