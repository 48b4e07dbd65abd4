package admin

import (
	"net/http"
	"net/http/pprof"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
)

// route is an address that needs a token, and the least role that may use it.
type route struct {
	role    domain.Role
	pattern string
	serve   httpapi.Route
}

// routes is the only way onto the guarded part of the listener. A route that changes something logs that in the store.
func (a *api) routes() []route {
	const viewer, support, admin = domain.Viewer, domain.Support, domain.Admin
	routes := []route{
		{viewer, "GET /v1/admin/status", a.status},
		{viewer, "GET /v1/admin/me", a.me},
		{viewer, "GET /v1/admin/log", a.listLog},

		{viewer, "GET /v1/admin/sales", a.listSales},
		{viewer, "GET /v1/admin/sales/{sale_id}", a.getSale},
		{admin, "PUT /v1/admin/sales/{sale_id}", a.putSale},
		{admin, "DELETE /v1/admin/sales/{sale_id}", a.deleteSale},
		{admin, "POST /v1/admin/sales/{sale_id}/check", a.checkSale},
		{admin, "POST /v1/admin/sales/{sale_id}/pause", a.pause},
		{admin, "POST /v1/admin/sales/{sale_id}/resume", a.resume},
		{admin, "POST /v1/admin/sales/{sale_id}/end", a.endSale},
		{admin, "POST /v1/admin/sales/{sale_id}/rebuild", a.rebuild},
		{viewer, "GET /v1/admin/sales/{sale_id}/stats", a.stats},
		{viewer, "GET /v1/admin/sales/{sale_id}/report", a.report},
		{viewer, "GET /v1/admin/sales/{sale_id}/orders", a.listOrders},
		{viewer, "GET /v1/admin/sales/{sale_id}/events", a.listEvents},
		{viewer, "GET /v1/admin/sales/{sale_id}/export", a.export},
		{viewer, "GET /v1/admin/sales/{sale_id}/audit", a.audit},
		{viewer, "GET /v1/admin/sales/{sale_id}/draw", a.getDraw},

		{viewer, "GET /v1/admin/orders", a.listOrders},
		{viewer, "GET /v1/admin/orders/{order_id}", a.getOrder},
		{viewer, "GET /v1/admin/orders/{order_id}/events", a.history},
		{support, "POST /v1/admin/orders/{order_id}/paid", a.paid},
		{support, "POST /v1/admin/orders/{order_id}/cancel", a.cancel},
		{support, "POST /v1/admin/orders/{order_id}/extend", a.extend},
		{support, "POST /v1/admin/orders/{order_id}/refund", a.refund},
		{support, "POST /v1/admin/payments/{payment_id}/refunded", a.refunded},
		{viewer, "GET /v1/admin/refunds", a.listRefunds},

		{viewer, "GET /v1/admin/webhooks", a.listWebhooks},
		{support, "POST /v1/admin/webhooks/retry", a.retryWebhooks},

		{viewer, "GET /v1/admin/blocks", a.listBlocks},
		{support, "PUT /v1/admin/blocks/{user_id}", forUser(a.block)},
		{support, "DELETE /v1/admin/blocks/{user_id}", forUser(a.unblock)},
		{admin, "POST /v1/admin/users/{user_id}/erase", forUser(a.erase)},

		{admin, "GET /v1/admin/operators", a.listOperators},
		{admin, "POST /v1/admin/operators", a.addOperator},
		{admin, "DELETE /v1/admin/operators/{name}", a.removeOperator},

		// There is no route for the command line, which may hold secrets.
		{admin, "/debug/pprof/", raw(pprof.Index)},
		{admin, "/debug/pprof/profile", raw(pprof.Profile)},
		{admin, "/debug/pprof/symbol", raw(pprof.Symbol)},
		{admin, "/debug/pprof/trace", raw(pprof.Trace)},

		{viewer, "/", raw(httpapi.NotFound)},
	}
	if a.Crowd != nil {
		routes = append(routes, route{admin, "POST /v1/admin/demo/crowd", a.Crowd})
	}
	return routes
}

func raw(handler http.HandlerFunc) httpapi.Route {
	return func(w http.ResponseWriter, r *http.Request) (any, error) {
		handler(w, r)
		return nil, nil
	}
}

// noContent is the answer of a route that removes something.
func noContent(w http.ResponseWriter, err error) (any, error) {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return nil, err
}
