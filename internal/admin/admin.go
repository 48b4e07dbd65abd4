// Package admin is the operators' listener: the admin API, metrics and profiles.
package admin

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/flashgate/flashgate/internal/beacon"
	"github.com/flashgate/flashgate/internal/checkout"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/internal/telemetry"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/erasure"
	"github.com/flashgate/flashgate/persistence/query"
	"github.com/flashgate/flashgate/persistence/queue"
	"github.com/flashgate/flashgate/persistence/reports"
	"github.com/flashgate/flashgate/persistence/sales"
	"github.com/flashgate/flashgate/persistence/team"
	"github.com/flashgate/flashgate/persistence/worker"
	"github.com/flashgate/flashgate/sale"
)

// Config is what the admin listener is made of.
type Config struct {
	Pool      *db.Pool
	Worker    *worker.Worker
	Editor    *sales.Editor
	Sales     *query.Sales
	Orders    *query.Orders
	Debts     *queue.Debts
	Webhooks  *queue.Webhooks
	Operators *team.Operators
	History   *team.Log
	Blocks    *team.Blocks
	Eraser    *erasure.Eraser
	Reports   *reports.Reports

	Catalog   *sale.Catalog
	Reader    *sale.Reader
	Tracker   *sale.Tracker
	Inspector *sale.Inspector
	Redis     *sale.Health

	Checkout *checkout.Checkout
	Beacon   *beacon.Relays
	Metrics  *telemetry.Metrics
	Log      *slog.Logger

	// Tokens all belong to the built-in admin. An empty one matches nothing.
	Tokens      []string
	Version     string
	HasWebhooks bool
	Connections func() int
	// Crowd is set in the demo alone.
	Crowd func(ctx context.Context, saleID string, buyers int64) (sent int64, err error)
	// Console serves all that is not the API.
	Console http.Handler
}

type api struct {
	Config
	// These let one run at a time: each holds a whole sale, or a whole workbook, in memory.
	audits, sheets *wait.Turns
}

// Handler serves the admin listener. Only the console's files and the metrics need no token.
func Handler(config Config) http.Handler {
	a := &api{Config: config, audits: wait.NewTurns(1, auditPatience, errAuditRunning), sheets: wait.NewTurns(1, sheetPatience, errSheetRunning)}
	config.Metrics.Registry.MustRegister(gauges{a})

	guarded := http.NewServeMux()
	failures := telemetry.NewOutage(config.Log, "an admin request")
	for _, route := range a.routes() {
		guarded.Handle(route.pattern, httpapi.Handle(failures, a.guard(route)))
	}

	mux := http.NewServeMux()
	mux.Handle("/v1/", guarded)
	mux.Handle("/debug/", guarded)
	mux.Handle("GET /metrics", promhttp.HandlerFor(config.Metrics.Registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.Handle("/", config.Console)
	return mux
}
