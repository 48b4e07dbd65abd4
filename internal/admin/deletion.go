package admin

import "net/http"

func (a *api) deleteSale(w http.ResponseWriter, r *http.Request) (any, error) {
	return noContent(w, a.Store.DeleteSale(r.Context(), r.PathValue("sale_id")))
}
