package admin

import (
	"net/http"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/query"
)

func (a *api) readFilter(r *http.Request) (query.Filter, error) {
	filter, err := readStateFilter(r)
	if err != nil {
		return filter, err
	}
	filter.SaleID, filter.UserID = r.PathValue("sale_id"), r.URL.Query().Get("user_id")
	if given := r.URL.Query(); given.Has("search") {
		if given.Has("user_id") {
			return filter, domain.Invalid("give search or user_id, and not both")
		}
		filter.Search = given.Get("search")
		return filter, domain.CheckLine("search", filter.Search, 255)
	}
	if filter.UserID != "" || filter.SaleID == "" {
		if err := domain.CheckUserID("user_id", filter.UserID); err != nil {
			return filter, err
		}
	}
	if filter.SaleID == "" || a.Catalog.KnownSale(filter.SaleID) != nil {
		return filter, nil
	}
	_, err = a.Sales.Sale(r.Context(), filter.SaleID)
	return filter, err
}

func (a *api) listOrders(_ http.ResponseWriter, r *http.Request) (any, error) {
	filter, err := a.readFilter(r)
	if err != nil {
		return nil, err
	}
	return httpapi.Paged(r, "orders", func(page domain.Page) ([]*domain.Order, string, error) {
		return a.Orders.List(r.Context(), filter, page)
	})
}

func readStateFilter(r *http.Request) (filter query.Filter, err error) {
	given := r.URL.Query()
	filter.Status = domain.Status(given.Get("status"))
	if filter.Status != "" && !filter.Status.Known() {
		return filter, domain.Invalid("status %.40q is not a status of an order", filter.Status)
	}
	if given.Has("fulfillable") {
		filter.Fulfillable = new(bool)
		if *filter.Fulfillable, err = readFlag(r, "fulfillable"); err != nil {
			return filter, err
		}
	}
	// An empty reference must not pass for no filter, or a warehouse would be sent every order.
	if given.Has("fulfil_reference") {
		filter.FulfilReference, err = cleanReference("fulfil_reference", given.Get("fulfil_reference"))
	}
	return filter, err
}

func (a *api) getOrder(_ http.ResponseWriter, r *http.Request) (any, error) {
	o, err := a.Checkout.StoredOrder(r.Context(), r.PathValue("order_id"))
	if err != nil {
		return nil, err
	}
	return o.Public(), nil
}

func (a *api) history(_ http.ResponseWriter, r *http.Request) (any, error) {
	o, err := a.Checkout.StoredOrder(r.Context(), r.PathValue("order_id"))
	if err != nil {
		return nil, err
	}
	events, err := a.Orders.History(r.Context(), o)
	return map[string]any{"events": events}, err
}

// changeOrder applies a rule to the order that the address names.
func (a *api) changeOrder(r *http.Request, action domain.Action, rule ledger.Rule) (any, error) {
	return a.Checkout.Change(r.Context(), domain.OrderRef{OrderID: r.PathValue("order_id")}, action, rule)
}

func (a *api) cancel(_ http.ResponseWriter, r *http.Request) (any, error) {
	return a.changeOrder(r, domain.OrderCancel, func(l *ledger.Ledger, o *ledger.Order) error { return l.Cancel(o, domain.ReasonByShop) })
}

func (a *api) correctShipping(_ http.ResponseWriter, r *http.Request, shipping domain.Shipping) (any, error) {
	if err := shipping.Check(); err != nil {
		return nil, err
	}
	return a.changeOrder(r, domain.OrderShipping, func(l *ledger.Ledger, o *ledger.Order) error { return l.CorrectShipping(o, shipping) })
}

type extendBody struct {
	PayBy domain.Time `json:"pay_by" required:"true"`
}

func (a *api) extend(_ http.ResponseWriter, r *http.Request, body extendBody) (any, error) {
	return a.changeOrder(r, domain.OrderExtend, func(l *ledger.Ledger, o *ledger.Order) error { return l.Extend(o, body.PayBy) })
}
