package admin

import (
	"cmp"
	"net/http"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/persistence/team"
)

func (a *api) listLog(_ http.ResponseWriter, r *http.Request) (any, error) {
	query := r.URL.Query()
	sort := query.Get("sort")
	filter := team.LogFilter{Operator: query.Get("operator"), Target: query.Get("target"), About: query.Get("about"), NewestFirst: sort == "newest"}
	if err := cmp.Or(domain.CheckLine("operator", filter.Operator, 255), domain.CheckLine("target", filter.Target, 255), domain.CheckLine("about", filter.About, 255)); err != nil {
		return nil, err
	}
	if sort != "" && sort != "oldest" && sort != "newest" {
		return nil, domain.Invalid("sort must be oldest or newest")
	}
	return httpapi.Paged(r, "entries", func(page domain.Page) ([]domain.LogEntry, string, error) {
		return a.History.List(r.Context(), filter, page)
	})
}
