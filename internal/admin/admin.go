// Package admin is the operators' listener: the admin API, metrics and profiles.
package admin

import (
	"log/slog"
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/flashgate/flashgate/internal/auth"
	"github.com/flashgate/flashgate/internal/checkout"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/internal/metrics"
	"github.com/flashgate/flashgate/internal/outage"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence"
	"github.com/flashgate/flashgate/sale"
)

const maxBodyBytes = 16 << 10

// Config is what the admin listener is made of.
type Config struct {
	Redis    *sale.Redis
	Store    *persistence.Store
	Checkout *checkout.Checkout
	Metrics  *metrics.Metrics
	Log      *slog.Logger

	Token       string
	Version     string
	HasWebhooks bool
	Connections func() int
	// Crowd is set in the demo alone.
	Crowd httpapi.Route
	// Console serves all that is not the API.
	Console http.Handler
}

type api struct {
	Config
	// audits lets one audit run at a time: each holds a whole sale in memory.
	audits *wait.Turns
}

// Handler serves the admin listener. Only the console's files and the metrics need no token.
func Handler(config Config) http.Handler {
	a := &api{Config: config, audits: wait.NewTurns(1, auditPatience, errAuditRunning)}
	config.Metrics.Registry.MustRegister(backlogCollector{a})

	guarded := http.NewServeMux()
	failures := outage.New(config.Log, "an admin request")
	routes := map[string]httpapi.Route{
		"GET /v1/admin/status":                          a.status,
		"GET /v1/admin/sales":                           a.listSales,
		"GET /v1/admin/sales/{sale_id}":                 a.getSale,
		"PUT /v1/admin/sales/{sale_id}":                 a.putSale,
		"POST /v1/admin/sales/{sale_id}/pause":          a.pause,
		"POST /v1/admin/sales/{sale_id}/resume":         a.resume,
		"POST /v1/admin/sales/{sale_id}/end":            a.endSale,
		"POST /v1/admin/sales/{sale_id}/rebuild":        a.rebuild,
		"GET /v1/admin/sales/{sale_id}/stats":           a.stats,
		"GET /v1/admin/sales/{sale_id}/orders":          a.listOrders,
		"GET /v1/admin/sales/{sale_id}/events":          a.listEvents,
		"GET /v1/admin/sales/{sale_id}/export":          a.export,
		"GET /v1/admin/sales/{sale_id}/audit":           a.audit,
		"GET /v1/admin/sales/{sale_id}/draw":            a.getDraw,
		"GET /v1/admin/orders":                          a.listOrders,
		"GET /v1/admin/orders/{order_id}":               a.getOrder,
		"GET /v1/admin/orders/{order_id}/events":        a.history,
		"POST /v1/admin/orders/{order_id}/paid":         a.paid,
		"POST /v1/admin/orders/{order_id}/cancel":       a.cancel,
		"POST /v1/admin/orders/{order_id}/extend":       a.extend,
		"POST /v1/admin/orders/{order_id}/refund":       a.refund,
		"POST /v1/admin/payments/{payment_id}/refunded": a.refunded,
		"GET /v1/admin/refunds":                         a.listRefunds,
		"GET /v1/admin/webhooks":                        a.listWebhooks,
		"POST /v1/admin/webhooks/retry":                 a.retryWebhooks,
	}
	if config.Crowd != nil {
		routes["POST /v1/admin/demo/crowd"] = config.Crowd
	}
	for pattern, route := range routes {
		guarded.Handle(pattern, httpapi.Handle(failures, route))
	}
	// There is no route for the command line, which may hold secrets.
	guarded.HandleFunc("/debug/pprof/", pprof.Index)
	guarded.HandleFunc("/debug/pprof/profile", pprof.Profile)
	guarded.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	guarded.HandleFunc("/debug/pprof/trace", pprof.Trace)
	guarded.HandleFunc("/", httpapi.NotFound)

	mux := http.NewServeMux()
	mux.Handle("/v1/", a.guard(guarded))
	mux.Handle("/debug/", a.guard(guarded))
	mux.Handle("GET /metrics", promhttp.HandlerFor(config.Metrics.Registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.Handle("/", config.Console)
	return mux
}

func (a *api) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token, _ := auth.Bearer(r); !auth.SameSecret(token, a.Token) {
			httpapi.WriteError(w, domain.Refuse(domain.Unauthorized, "send the header Authorization: Bearer with the admin token"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func decodeBody(w http.ResponseWriter, r *http.Request, target any, required ...string) error {
	body, err := httpapi.ReadJSON(w, r, maxBodyBytes)
	if err != nil {
		return err
	}
	return domain.DecodeStrict(body, target, required...)
}
