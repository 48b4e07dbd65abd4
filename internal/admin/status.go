package admin

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/persistence"
)

type status struct {
	ProgramVersion   string                  `json:"program_version"`
	Demo             bool                    `json:"demo"`
	Providers        []string                `json:"providers"`
	PaymentProviders []domain.ProviderStatus `json:"payment_providers"`
	Connections      int                     `json:"connections"`
	persistence.Backlogs
	Owed []persistence.Owed `json:"owed"`
}

func (a *api) readStatus(ctx context.Context) (s status, err error) {
	s = status{ProgramVersion: a.Version, Demo: a.Crowd != nil, Providers: a.Checkout.Providers(), Connections: a.Connections()}
	if s.Backlogs, err = a.Store.Backlogs(ctx, a.HasWebhooks); err == nil {
		s.Owed, err = a.Store.Owed(ctx)
	}
	if err == nil {
		s.PaymentProviders, err = a.Checkout.ProviderStatuses(ctx)
	}
	return s, err
}

func (a *api) status(_ http.ResponseWriter, r *http.Request) (any, error) {
	return a.readStatus(r.Context())
}

func (a *api) listWebhooks(_ http.ResponseWriter, r *http.Request) (any, error) {
	wanted := r.URL.Query().Get("status")
	if wanted != "" && wanted != persistence.WebhookPending && wanted != persistence.WebhookGivenUp {
		return nil, domain.Invalid("status must be %s or %s", persistence.WebhookPending, persistence.WebhookGivenUp)
	}
	return httpapi.Paged(r, "webhooks", func(page domain.Page) ([]*persistence.Webhook, string, error) {
		return a.Store.Webhooks(r.Context(), wanted, page)
	})
}

func (a *api) retryWebhooks(w http.ResponseWriter, r *http.Request) (any, error) {
	var body struct {
		ID string `json:"id"`
	}
	if err := decodeBody(w, r, &body); err != nil {
		return nil, err
	}
	if err := domain.CheckLine("id", body.ID, 200); err != nil {
		return nil, err
	}
	queued, err := a.Store.RetryWebhooks(r.Context(), body.ID)
	return map[string]int64{"queued": queued}, err
}

// backlogCollector measures the whole installation when it is scraped, so an idle node measures nothing.
type backlogCollector struct{ *api }

// Describe sends nothing: while the database is away, some of the series are absent.
func (backlogCollector) Describe(chan<- *prometheus.Desc) {}

func (c backlogCollector) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(name, help string, value int64, labels prometheus.Labels) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("flashgate_"+name, help, nil, labels), prometheus.GaugeValue, float64(value))
	}
	flag := func(on bool) int64 { return map[bool]int64{true: 1}[on] }
	up := func(store string, err error) {
		gauge("store_up", "Whether the store answers this node.", flag(err == nil), prometheus.Labels{"store": store})
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	up("redis", c.Redis.Ready(ctx))
	s, err := c.readStatus(ctx)
	up("database", err)
	gauge("consumer_backlog", "Orders in Redis that the database has not confirmed.", s.Orders, nil)
	if err != nil {
		return
	}
	gauge("relay_backlog", "Stored events that Redis does not have.", s.Relay, nil)
	gauge("webhook_backlog", "Events that the shop has not acknowledged.", s.Webhooks, nil)
	gauge("webhooks_given_up", "Webhooks that failed for three days.", s.WebhooksGivenUp, nil)
	for _, p := range s.PaymentProviders {
		labels := prometheus.Labels{"provider": p.Name}
		gauge("provider_up", "Whether the last call to the payment provider was answered.", flag(p.State != domain.ProviderDown), labels)
		gauge("provider_refusing", "Whether it has refused something for good in the last five minutes.", flag(p.State == domain.ProviderRefusing), labels)
		gauge("provider_waiting_buyers", "Buyers who wait for its payment page.", p.WaitingCount, labels)
		gauge("provider_longest_wait_seconds", "How long the first of them has waited.", p.LongestWaitMS/1000, labels)
	}
	var payments int64
	for _, owed := range s.Owed {
		payments += owed.PaymentCount
		gauge("owed_amount", "Money owed back, in minor units.", owed.Amount, prometheus.Labels{"currency": owed.Currency})
	}
	gauge("owed_payments", "Payments that are owed back.", payments, nil)
}
