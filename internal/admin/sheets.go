package admin

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"slices"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/salefile"
	"github.com/flashgate/flashgate/persistence/query"
)

const (
	// maxSheetBodyBytes has room for the largest file in base64, and for defaults.
	maxSheetBodyBytes = 6 << 20
	sheetPatience     = 20 * time.Second
	// sheetTimeout is enough for a thousand sales with the database far away.
	sheetTimeout = 5 * time.Minute
)

var errSheetRunning = domain.TryAgain("this node is reading another sheet; repeat the request", nil)

type sheetBody struct {
	Name     string `json:"name" required:"true"`
	Content  string `json:"content" required:"true"`
	Zone     string `json:"tz"`
	Defaults string `json:"defaults"`
	Prune    string `json:"prune"`
}

// plan is what applying a file would do now.
type plan struct {
	Sales []plannedSale `json:"sales"`
	// Missing has the sales of the tag to prune that the file lacks.
	Missing []missingSale `json:"missing"`
}

type plannedSale struct {
	Sale *domain.Sale `json:"sale"`
	Row  int          `json:"row,omitempty"`
	// Current is nil for a new sale.
	Current *domain.Sale        `json:"current,omitempty"`
	Changes []domain.LoggedEdit `json:"changes,omitempty"`
	Refusal *domain.Error       `json:"refusal,omitempty"`
}

type missingSale struct {
	Sale      *domain.Sale `json:"sale"`
	HasOrders bool         `json:"has_orders"`
}

func (a *api) checkSheet(w http.ResponseWriter, r *http.Request, body sheetBody) (any, error) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(sheetTimeout))
	var sales []salefile.Sale
	err := a.sheets.Do(r.Context(), func() (err error) {
		sales, err = body.read()
		return err
	})
	p := plan{Sales: make([]plannedSale, len(sales)), Missing: []missingSale{}}
	for i := 0; i < len(sales) && err == nil; i++ {
		p.Sales[i], err = a.planSale(r.Context(), sales[i])
	}
	if err == nil && body.Prune != "" {
		err = a.planPruning(r.Context(), body.Prune, &p)
	}
	return p, err
}

func (b sheetBody) read() ([]salefile.Sale, error) {
	data, err := base64.StdEncoding.DecodeString(b.Content)
	if err != nil {
		return nil, domain.Invalid("content must be the file in base64")
	}
	options, err := salefile.InZone(b.Zone)
	if err == nil && b.Defaults != "" {
		options, err = options.WithDefaults("the defaults", []byte(b.Defaults))
	}
	if err := cmp.Or(err, domain.CheckLine("name", b.Name, 255), domain.CheckID("prune", cmp.Or(b.Prune, "none"))); err != nil {
		return nil, err
	}
	return salefile.Read(b.Name, data, options)
}

func (a *api) planSale(ctx context.Context, wanted salefile.Sale) (p plannedSale, err error) {
	p = plannedSale{Sale: new(*wanted.Sale), Row: wanted.Row}
	if p.Current, err = a.Sales.Sale(ctx, wanted.ID); domain.IsCode(err, domain.NotFound) {
		p.Current = nil
	} else if err != nil {
		return p, err
	} else {
		p.Changes = p.Current.EditsBy(wanted.Sale)
	}
	if err = a.prepareSale(ctx, wanted.Sale); err == nil {
		err = a.Editor.Check(ctx, wanted.Sale, ledger.Intent{FromFile: true})
	}
	if err != nil && httpapi.IsAboutTheRequest(err) {
		p.Refusal, err = domain.AsError(err), nil
	}
	return p, err
}

func (a *api) planPruning(ctx context.Context, tag string, p *plan) error {
	saleIDs, err := a.Sales.Tagged(ctx, tag)
	if err != nil {
		return err
	}
	for _, saleID := range saleIDs {
		if slices.ContainsFunc(p.Sales, func(planned plannedSale) bool { return planned.Sale.ID == saleID }) {
			continue
		}
		sale, saleErr := a.Sales.Sale(ctx, saleID)
		orders, _, err := a.Orders.List(ctx, query.Filter{SaleID: saleID}, domain.Page{Limit: 1})
		if err = cmp.Or(saleErr, err); err == nil {
			p.Missing = append(p.Missing, missingSale{sale, len(orders) > 0})
		} else if !domain.IsCode(err, domain.NotFound) {
			return err
		}
	}
	return nil
}
