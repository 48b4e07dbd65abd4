package admin

import (
	"bytes"
	"net/http"
	"time"

	"github.com/flashgate/flashgate/internal/audit"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
)

const (
	// auditTimeout is enough for a few million orders.
	auditTimeout  = 10 * time.Minute
	auditPatience = 30 * time.Second
)

var errAuditRunning = domain.TryAgain("another audit is running on this node; repeat the request", nil)

func (a *api) readSale(w http.ResponseWriter, r *http.Request) (*domain.Sale, error) {
	body, err := httpapi.ReadJSON(w, r, domain.MaxSaleBytes)
	if err != nil {
		return nil, err
	}
	wanted, err := domain.DecodeSale(r.PathValue("sale_id"), body)
	if err != nil {
		return nil, err
	}
	return wanted, a.Checkout.CheckSale(wanted)
}

// checkSale has an address of its own. As an option of PUT, a node that did not know the option would make the edit.
func (a *api) checkSale(w http.ResponseWriter, r *http.Request) (any, error) {
	wanted, err := a.readSale(w, r)
	if err != nil {
		return nil, err
	}
	return map[string]bool{"ok": true}, a.Store.CheckSale(r.Context(), wanted)
}

func (a *api) putSale(w http.ResponseWriter, r *http.Request) (any, error) {
	wanted, err := a.readSale(w, r)
	if err != nil {
		return nil, err
	}
	stored, created, err := a.Store.PutSale(r.Context(), wanted)
	if created {
		return httpapi.Answer{Status: http.StatusCreated, Body: stored}, err
	}
	return stored, err
}

func (a *api) getSale(_ http.ResponseWriter, r *http.Request) (any, error) {
	return a.Store.Sale(r.Context(), r.PathValue("sale_id"))
}

func (a *api) listSales(_ http.ResponseWriter, r *http.Request) (any, error) {
	return httpapi.Paged(r, "sales", func(page domain.Page) ([]*domain.Sale, string, error) { return a.Store.Sales(r.Context(), page) })
}

func (a *api) pause(w http.ResponseWriter, r *http.Request) (any, error) {
	var body struct {
		Freeze bool `json:"freeze"`
	}
	raw, err := httpapi.ReadJSON(w, r, maxBodyBytes)
	// Release 1 took any body here. One that speaks of freezing is read strictly, so that a slip does not pass for a freeze.
	if err == nil && bytes.Contains(bytes.ToLower(raw), []byte("freez")) {
		err = domain.DecodeStrict(raw, &body)
	}
	switch {
	case err != nil:
		return nil, err
	case body.Freeze:
		return a.Store.Freeze(r.Context(), r.PathValue("sale_id"))
	}
	return a.Store.SetPaused(r.Context(), r.PathValue("sale_id"), true)
}

func (a *api) resume(_ http.ResponseWriter, r *http.Request) (any, error) {
	return a.Store.SetPaused(r.Context(), r.PathValue("sale_id"), false)
}

func (a *api) endSale(_ http.ResponseWriter, r *http.Request) (any, error) {
	return a.Store.EndSale(r.Context(), r.PathValue("sale_id"))
}

func (a *api) deleteSale(w http.ResponseWriter, r *http.Request) (any, error) {
	return noContent(w, a.Store.DeleteSale(r.Context(), r.PathValue("sale_id")))
}

func (a *api) rebuild(w http.ResponseWriter, r *http.Request) (any, error) {
	if err := a.Store.Rebuild(r.Context(), r.PathValue("sale_id")); err != nil {
		return nil, err
	}
	return a.getSale(w, r)
}

func (a *api) listEvents(_ http.ResponseWriter, r *http.Request) (any, error) {
	return httpapi.Paged(r, "events", func(page domain.Page) ([]domain.Event, string, error) {
		return a.Store.Events(r.Context(), r.PathValue("sale_id"), page)
	})
}

func (a *api) getDraw(_ http.ResponseWriter, r *http.Request) (any, error) {
	page, err := httpapi.ReadPage(r)
	if err != nil {
		return nil, err
	}
	return a.Store.Draw(r.Context(), r.PathValue("sale_id"), "", page)
}

func (a *api) audit(w http.ResponseWriter, r *http.Request) (any, error) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(auditTimeout))
	var report *audit.Report
	err := a.audits.Do(r.Context(), func() (err error) {
		report, err = audit.Run(r.Context(), a.Store, a.Redis, r.PathValue("sale_id"))
		return err
	})
	return report, err
}
