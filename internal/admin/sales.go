package admin

import (
	"context"
	"net/http"
	"time"

	"github.com/flashgate/flashgate/internal/admin/audit"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/internal/ledger"
)

const (
	// auditTimeout is enough for a few million orders.
	auditTimeout  = 10 * time.Minute
	auditPatience = 30 * time.Second
)

var errAuditRunning = domain.TryAgain("another audit is running on this node; repeat the request", nil)

// readIntent reads whether an edit is forced, and whether it comes from a file.
func readIntent(r *http.Request) (ledger.Intent, error) {
	source := r.Header.Get("Flashgate-Source")
	if source != "" && source != "file" {
		return ledger.Intent{}, domain.Invalid("the header Flashgate-Source must be file, or be left out")
	}
	force, err := readFlag(r, "force")
	return ledger.Intent{Force: force, FromFile: source == "file"}, err
}

func (a *api) prepareEdit(r *http.Request, wanted *domain.Sale) (ledger.Intent, error) {
	intent, err := readIntent(r)
	if err != nil {
		return intent, err
	}
	return intent, a.prepareSale(r.Context(), wanted)
}

// prepareSale checks what depends on this node's settings, and gives a sale that names the beacon its chain.
func (a *api) prepareSale(ctx context.Context, wanted *domain.Sale) (err error) {
	if err := a.Checkout.CheckSale(wanted); err != nil || wanted.DrawBeacon == "" {
		return err
	}
	if known := a.Catalog.KnownSale(wanted.ID); known != nil && known.DrawChain != nil {
		wanted.DrawChain = known.DrawChain
		return nil
	}
	wanted.DrawChain, err = a.Beacon.Chain(ctx)
	return err
}

func (a *api) checkSale(_ http.ResponseWriter, r *http.Request, wanted *domain.Sale) (any, error) {
	intent, err := a.prepareEdit(r, wanted)
	if err != nil {
		return nil, err
	}
	return map[string]bool{"ok": true}, a.Editor.Check(r.Context(), wanted, intent)
}

func (a *api) putSale(_ http.ResponseWriter, r *http.Request, wanted *domain.Sale) (any, error) {
	intent, err := a.prepareEdit(r, wanted)
	if err != nil {
		return nil, err
	}
	stored, created, err := a.Editor.Put(r.Context(), wanted, intent)
	if created {
		return httpapi.Answer{Status: http.StatusCreated, Body: stored}, err
	}
	return stored, err
}

func (a *api) getSale(_ http.ResponseWriter, r *http.Request) (any, error) {
	return a.Sales.Sale(r.Context(), r.PathValue("sale_id"))
}

func (a *api) listSales(_ http.ResponseWriter, r *http.Request) (any, error) {
	return httpapi.Paged(r, "sales", func(page domain.Page) ([]*domain.Sale, string, error) { return a.Sales.List(r.Context(), page) })
}

type pauseBody struct {
	Freeze bool `json:"freeze"`
}

func (a *api) pause(w http.ResponseWriter, r *http.Request, body pauseBody) (any, error) {
	if body.Freeze {
		return a.changeSale(domain.SaleFreeze, (*ledger.Ledger).Freeze)(w, r)
	}
	return a.changeSale(domain.SalePause, (*ledger.Ledger).Pause)(w, r)
}

func (a *api) changeSale(action domain.Action, rule func(*ledger.Ledger) error) httpapi.Route {
	return func(_ http.ResponseWriter, r *http.Request) (any, error) {
		// A caller who leaves must not undo it.
		return a.Editor.Change(context.WithoutCancel(r.Context()), r.PathValue("sale_id"), action, rule)
	}
}

func (a *api) deleteSale(w http.ResponseWriter, r *http.Request) (any, error) {
	return noContent(w, a.Editor.Delete(r.Context(), r.PathValue("sale_id")))
}

func (a *api) rebuild(w http.ResponseWriter, r *http.Request) (any, error) {
	if err := a.Worker.Rebuild(r.Context(), r.PathValue("sale_id")); err != nil {
		return nil, err
	}
	return a.getSale(w, r)
}

func (a *api) listEvents(_ http.ResponseWriter, r *http.Request) (any, error) {
	return httpapi.Paged(r, "events", func(page domain.Page) ([]domain.Event, string, error) {
		return a.Sales.Events(r.Context(), r.PathValue("sale_id"), page)
	})
}

func (a *api) getDraw(_ http.ResponseWriter, r *http.Request) (any, error) {
	page, err := httpapi.ReadPage(r)
	if err != nil {
		return nil, err
	}
	return a.Sales.Draw(r.Context(), r.PathValue("sale_id"), domain.DrawQuery{Page: page})
}

func (a *api) audit(w http.ResponseWriter, r *http.Request) (any, error) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(auditTimeout))
	ctx, saleID := r.Context(), r.PathValue("sale_id")
	var report *audit.Report
	err := a.audits.Do(ctx, func() (err error) {
		if err = a.refuseWhileErasing(ctx, saleID); err == nil {
			report, err = audit.Stores{Sales: a.Sales, Debts: a.Debts, Worker: a.Worker, Inspector: a.Inspector}.Audit(ctx, saleID)
		}
		if err == nil && !report.OK {
			err = a.refuseWhileErasing(ctx, saleID)
		}
		return err
	})
	return report, err
}

func (a *api) refuseWhileErasing(ctx context.Context, saleID string) error {
	if !domain.ValidID(saleID) {
		return nil
	}
	erasing, err := a.Eraser.IsErasing(ctx, saleID)
	if erasing {
		return domain.TryAgain("the sale's buyers are being erased; repeat the audit once that is done", nil)
	}
	return err
}
