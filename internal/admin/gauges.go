package admin

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	scrapeTimeout = 3 * time.Second
	// maxSalesInMetrics bounds the values of the label sale.
	maxSalesInMetrics = 50
	// A sale is live from this long before it opens until this long after its end.
	liveMargin = time.Hour
)

// gauges measures the whole installation when it is scraped, so an idle node measures nothing.
type gauges struct{ *api }

// Describe sends nothing: while a store is away, some of the series are absent.
func (gauges) Describe(chan<- *prometheus.Desc) {}

type scrape chan<- prometheus.Metric

func (s scrape) gauge(name, help string, value int64, labels prometheus.Labels) {
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("flashgate_"+name, help, nil, labels), prometheus.GaugeValue, float64(value))
}

func (s scrape) flag(name, help string, on bool, labels prometheus.Labels) {
	s.gauge(name, help, map[bool]int64{true: 1}[on], labels)
}

// Collect lets no store that hangs use up the other's time.
func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var parts sync.WaitGroup
	for _, collect := range []func(context.Context, scrape){g.collectStatus, g.collectDoubts, g.collectSales} {
		parts.Go(func() { collect(ctx, metrics) })
	}
	parts.Wait()
}

func (g gauges) collectStatus(ctx context.Context, out scrape) {
	s, err := g.readStatus(ctx)
	for _, store := range s.Stores {
		out.flag("store_up", "Whether the store takes this node's writes.", store.State == domain.StoreUp, prometheus.Labels{"store": store.Name})
	}
	out.gauge("clock_skew_seconds", "How far Redis's clock is ahead of the database's; 0 within a second.", s.ClockSkewMS/1000, nil)
	out.gauge("late_draws", "Sealed draws whose round of the beacon is late.", int64(len(s.LateDraws)), nil)
	out.gauge("consumer_backlog", "Orders in Redis that the database has not confirmed.", s.Orders, nil)
	if err != nil {
		return
	}
	out.gauge("relay_backlog", "Stored events that Redis does not have.", s.Relay, nil)
	out.gauge("webhook_backlog", "Events that the shop has not acknowledged.", s.Webhooks, nil)
	out.gauge("webhooks_given_up", "Webhooks that failed for three days.", s.WebhooksGivenUp, nil)
	for _, p := range s.PaymentProviders {
		labels := prometheus.Labels{"provider": p.Name}
		out.flag("provider_up", "Whether the last call to the payment provider was answered.", p.State != domain.ProviderDown, labels)
		out.flag("provider_refusing", "Whether it has refused something for good in the last five minutes.", p.State == domain.ProviderRefusing, labels)
		out.gauge("provider_waiting_buyers", "Buyers who wait for its payment page.", p.WaitingCount, labels)
		out.gauge("provider_longest_wait_seconds", "How long the first of them has waited.", p.LongestWaitMS/1000, labels)
	}
	var payments int64
	for _, owed := range s.Owed {
		payments += owed.PaymentCount
		out.gauge("owed_amount", "Money owed back, in minor units.", owed.Amount, prometheus.Labels{"currency": owed.Currency})
	}
	out.gauge("owed_payments", "Payments that are owed back.", payments, nil)
}

func (g gauges) collectDoubts(ctx context.Context, out scrape) {
	if disputed, unknown, err := g.Debts.CountDoubtful(ctx); err == nil {
		out.gauge("open_disputes", "Payments whose dispute is neither won nor lost.", disputed, nil)
		out.gauge("unknown_payments", "Payments that a provider has taken and the database does not have. Nothing sends them back.", unknown, nil)
	}
}

func (g gauges) collectSales(ctx context.Context, out scrape) {
	live := liveSales(g.Catalog.Sales(), domain.Now())
	out.gauge("live_sales", "Sales that are open, or within an hour of that. The 50 nearest have series of their own.", int64(len(live)), nil)
	// A sale that cannot be read now has no view.
	views, _ := g.Reader.Glance(ctx, live[:min(len(live), maxSalesInMetrics)])
	for _, view := range views {
		if view.Sale == nil {
			continue
		}
		labels := prometheus.Labels{"sale": view.Sale.ID}
		out.gauge("sale_stock_units", "A live sale's whole stock.", view.Sale.TotalStock(), labels)
		out.gauge("sale_remaining_units", "Its units that are on sale.", view.State.Remaining, labels)
		out.gauge("sale_unpaid_units", "Its units that unpaid orders hold.", view.State.Unpaid, labels)
		out.gauge("sale_waiting_orders", "Its orders in line, or entered in its draw.", view.State.Waiting, labels)
	}
}

// liveSales puts the open ones first, the latest to open at the top, and then those that are nearest to being open.
func liveSales(sales []*domain.Sale, now domain.Time) (ids []string) {
	untilOpen := func(s *domain.Sale) time.Duration { return max(0, s.FirstOpening().Sub(now), now.Sub(s.End())) }
	sales = slices.DeleteFunc(sales, func(s *domain.Sale) bool { return untilOpen(s) > liveMargin })
	slices.SortStableFunc(sales, func(a, b *domain.Sale) int {
		return cmp.Or(cmp.Compare(untilOpen(a), untilOpen(b)), cmp.Compare(b.FirstOpening(), a.FirstOpening()))
	})
	for _, sale := range sales {
		ids = append(ids, sale.ID)
	}
	return ids
}
