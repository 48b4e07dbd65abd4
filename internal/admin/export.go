package admin

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/flashgate/flashgate/internal/admin/export"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/persistence/query"
)

func (a *api) export(w http.ResponseWriter, r *http.Request) (any, error) {
	filter, err := a.readFilter(r)
	if err != nil {
		return nil, err
	}
	return nil, a.writeOrders(w, r, filter.SaleID, filter, []string{filter.SaleID})
}

func (a *api) exportTag(w http.ResponseWriter, r *http.Request) (any, error) {
	tag := r.PathValue("tag")
	filter, err := readStateFilter(r)
	if err := cmp.Or(err, domain.CheckID("tag", tag)); err != nil {
		return nil, err
	}
	saleIDs, err := a.Sales.Tagged(r.Context(), tag)
	if err != nil {
		return nil, err
	}
	if len(saleIDs) == 0 {
		return nil, domain.Refuse(domain.NotFound, "no sale has the tag %s", tag)
	}
	return nil, a.writeOrders(w, r, tag, filter, saleIDs)
}

// writeOrders writes one file, sale by sale.
func (a *api) writeOrders(w http.ResponseWriter, r *http.Request, name string, filter query.Filter, saleIDs []string) error {
	raw, err := readFlag(r, "raw")
	var fields []string
	for i := 0; i < len(saleIDs) && err == nil; i++ {
		var own []string
		own, err = a.Sales.MetadataFields(r.Context(), saleIDs[i])
		own = slices.DeleteFunc(own, func(field string) bool { return slices.Contains(fields, field) })
		fields = append(fields, own[:min(len(own), domain.MaxMetadataFields-len(fields))]...)
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`-orders.csv"`)
	w.Header().Set("Cache-Control", "no-store")
	csv, written := export.NewWriter(w, fields, export.Style(raw)), 0
	for i := 0; i < len(saleIDs) && err == nil; i++ {
		filter.SaleID = saleIDs[i]
		err = a.Orders.EachWithGoods(r.Context(), filter, func(order *domain.Order, goods *domain.Sale) error {
			if written%httpapi.MaxPageSize == 0 {
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(5 * time.Minute))
			}
			written++
			return csv.Write(order, goods)
		})
	}
	if err != nil || csv.Flush() != nil {
		// The 200 has been sent. Breaking the connection is the only way left to say that the file is incomplete.
		panic(http.ErrAbortHandler)
	}
	return nil
}
