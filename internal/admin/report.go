package admin

import "net/http"

func (a *api) report(_ http.ResponseWriter, r *http.Request) (any, error) {
	return a.Store.Report(r.Context(), r.PathValue("sale_id"))
}
