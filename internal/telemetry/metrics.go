// Package telemetry is what a node tells its operator: metrics, and a log that names an outage once.
package telemetry

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const (
	outcomes = `reserved waiting sold_out insufficient_stock limit_reached not_started not_eligible paused ended price_changed
		rate_limited unavailable internal`
	eventTypes = "order.confirmed order.waiting order.paid order.expired order.cancelled order.refunded order.rejected order.missed"
)

// Metrics is one node's instruments.
type Metrics struct {
	Registry *prometheus.Registry

	Connections     prometheus.Gauge
	Closed          *prometheus.CounterVec
	Purchases       *prometheus.CounterVec
	PurchaseSeconds prometheus.Histogram
	ConfirmSeconds  prometheus.Histogram
	RoundSeconds    prometheus.Histogram
	ReserveBatch    prometheus.Histogram
	StoreBatch      prometheus.Histogram
	Changes         *prometheus.CounterVec
	Commits         *prometheus.CounterVec
	Refills         prometheus.Counter
	Webhooks        *prometheus.CounterVec
}

// NewMetrics registers the instruments in a registry of their own.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(prometheus.WrapRegistererWithPrefix("flashgate_", registry))
	// A rush can fit between two scrapes, and a rate misses it unless the series was there before, at 0.
	counters := func(name, help, label, knownValues string) *prometheus.CounterVec {
		counter := auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for value := range strings.FieldsSeq(knownValues) {
			counter.WithLabelValues(value)
		}
		return counter
	}
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return auto.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	seconds, sizes := prometheus.ExponentialBuckets(0.0005, 2, 15), prometheus.ExponentialBuckets(1, 2, 11)
	return &Metrics{
		Registry:        registry,
		Connections:     auto.NewGauge(prometheus.GaugeOpts{Name: "connections", Help: "Open WebSocket connections."}),
		Closed:          counters("connections_closed_total", "Connections that this node closed.", "reason", "slow too_large"),
		Purchases:       counters("purchases_total", "Purchases, by the order's status or the error's code.", "outcome", outcomes),
		PurchaseSeconds: histogram("purchase_seconds", "From queueing a purchase to Redis's decision.", seconds),
		ConfirmSeconds:  histogram("confirm_seconds", "From Redis's decision to the commit, for each batch's oldest order.", seconds),
		RoundSeconds:    histogram("state_round_seconds", "Sending one state to all of a sale's watchers.", seconds),
		ReserveBatch:    histogram("reserve_batch_size", "Purchases in one call to Redis.", sizes),
		StoreBatch:      histogram("store_batch_size", "New orders in one transaction.", sizes),
		Changes:         counters("events_total", "Events that this node committed.", "type", eventTypes),
		Commits:         counters("transactions_total", "Transactions on sales: locked, drafted from memory, or redone because a draft was outdated.", "way", "locked drafted redone"),
		Refills:         auto.NewCounter(prometheus.CounterOpts{Name: "refills_total", Help: "Sales that this node found lost in Redis."}),
		Webhooks:        counters("webhook_attempts_total", "Attempts to send a webhook.", "outcome", "delivered failed given_up"),
	}
}
