package admin

import (
	"net/http"
	"net/http/pprof"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/internal/ledger"
)

const paidPattern = "POST /v1/admin/orders/{order_id}/paid"

// route is an address that needs a token, and the least role that may use it.
type route struct {
	role    domain.Role
	pattern string
	handler
}

// routes is the only way onto the guarded part of the listener. A route that changes something logs that in the store.
func (a *api) routes() []route {
	const viewer, support, admin = domain.Viewer, domain.Support, domain.Admin
	orderFilters := []string{"user_id", "status", "fulfillable", "fulfil_reference"}
	routes := []route{
		{viewer, "GET /v1/admin/status", bare(a.status, "partial")},
		{viewer, "GET /v1/admin/me", bare(a.me)},
		{viewer, "GET /v1/admin/log", list(a.listLog, "operator", "target", "about", "sort")},

		{viewer, "GET /v1/admin/sales", list(a.listSales)},
		{viewer, "GET /v1/admin/sales/{sale_id}", bare(a.getSale)},
		{admin, "PUT /v1/admin/sales/{sale_id}", takesSale(a.putSale, "force")},
		{admin, "DELETE /v1/admin/sales/{sale_id}", bare(a.deleteSale)},
		{admin, "POST /v1/admin/sales/{sale_id}/check", takesSale(a.checkSale, "force")},
		{admin, "POST /v1/admin/sheets/check", takesUpTo(maxSheetBodyBytes, a.checkSheet)},
		{admin, "POST /v1/admin/sales/{sale_id}/pause", takes(a.pause)},
		{admin, "POST /v1/admin/sales/{sale_id}/resume", bare(a.changeSale(domain.SaleResume, (*ledger.Ledger).Resume))},
		{admin, "POST /v1/admin/sales/{sale_id}/end", bare(a.changeSale(domain.SaleEnd, (*ledger.Ledger).End))},
		{admin, "POST /v1/admin/sales/{sale_id}/rebuild", bare(a.rebuild)},
		{admin, "POST /v1/admin/sales/{sale_id}/erase", bare(a.eraseSale)},
		{viewer, "GET /v1/admin/sales/{sale_id}/stats", bare(a.stats)},
		{viewer, "GET /v1/admin/sales/{sale_id}/report", bare(a.report)},
		{viewer, "GET /v1/admin/sales/{sale_id}/orders", list(a.listOrders, orderFilters...)},
		{viewer, "GET /v1/admin/sales/{sale_id}/events", list(a.listEvents)},
		{viewer, "GET /v1/admin/sales/{sale_id}/export", bare(a.export, append(orderFilters, "raw")...)},
		{viewer, "GET /v1/admin/tags/{tag}/export", bare(a.exportTag, append(orderFilters[1:], "raw")...)},
		{viewer, "GET /v1/admin/sales/{sale_id}/audit", bare(a.audit)},
		{viewer, "GET /v1/admin/sales/{sale_id}/draw", list(a.getDraw)},

		{viewer, "GET /v1/admin/orders", list(a.listOrders, append(orderFilters, "search")...)},
		{viewer, "GET /v1/admin/orders/{order_id}", bare(a.getOrder)},
		{viewer, "GET /v1/admin/orders/{order_id}/events", bare(a.history)},
		{support, paidPattern, takes(a.paid)},
		{support, "POST /v1/admin/orders/{order_id}/fulfil", takes(a.fulfil)},
		{support, "POST /v1/admin/sales/{sale_id}/fulfil", takes(a.fulfilSale)},
		{support, "POST /v1/admin/orders/{order_id}/cancel", bare(a.cancel)},
		{support, "POST /v1/admin/orders/{order_id}/extend", takes(a.extend)},
		{support, "PUT /v1/admin/orders/{order_id}/shipping", takes(a.correctShipping)},
		{support, "POST /v1/admin/orders/{order_id}/refund", takes(a.refund)},
		{support, "POST /v1/admin/payments/{payment_id}/refunded", takes(a.refunded)},
		{viewer, "GET /v1/admin/refunds", list(a.listRefunds)},

		{viewer, "GET /v1/admin/journal", list(a.journal, "from", "to", "sale_id", "tag")},
		{viewer, "GET /v1/admin/webhooks", list(a.listWebhooks, "status")},
		{support, "POST /v1/admin/webhooks/retry", takes(a.retryWebhooks)},

		{viewer, "GET /v1/admin/blocks", list(a.listBlocks, "user_id")},
		{support, "PUT /v1/admin/blocks/{user_id}", bare(forUser(a.block))},
		{support, "DELETE /v1/admin/blocks/{user_id}", bare(forUser(a.unblock))},
		{admin, "POST /v1/admin/users/{user_id}/erase", bare(forUser(a.erase), "force")},

		{admin, "GET /v1/admin/operators", bare(a.listOperators)},
		{admin, "POST /v1/admin/operators", takes(a.addOperator)},
		{admin, "DELETE /v1/admin/operators/{name}", bare(a.removeOperator)},

		// There is no route for the command line, which may hold secrets.
		{admin, "/debug/pprof/", raw(pprof.Index)},
		{admin, "/debug/pprof/profile", raw(pprof.Profile)},
		{admin, "/debug/pprof/symbol", raw(pprof.Symbol)},
		{admin, "/debug/pprof/trace", raw(pprof.Trace)},

		{viewer, "/", raw(httpapi.NotFound)},
	}
	if a.Crowd != nil {
		routes = append(routes, route{admin, "POST /v1/admin/demo/crowd", takes(a.sendCrowd)})
	}
	return routes
}

// noContent is the answer of a route that removes something.
func noContent(w http.ResponseWriter, err error) (any, error) {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return nil, err
}
