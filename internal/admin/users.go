package admin

import (
	"net/http"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/persistence/erasure"
)

// eraseTimeout leaves room for a large sale, or a buyer with orders in very many.
const eraseTimeout = 10 * time.Minute

// forUser checks the id in the address before the route gets it.
func forUser(serve func(w http.ResponseWriter, r *http.Request, userID string) (any, error)) httpapi.Route {
	return func(w http.ResponseWriter, r *http.Request) (any, error) {
		if err := domain.CheckUserID("user_id", r.PathValue("user_id")); err != nil {
			return nil, err
		}
		return serve(w, r, r.PathValue("user_id"))
	}
}

func (a *api) block(_ http.ResponseWriter, r *http.Request, userID string) (any, error) {
	return a.Blocks.Block(r.Context(), userID)
}

func (a *api) unblock(w http.ResponseWriter, r *http.Request, userID string) (any, error) {
	return noContent(w, a.Blocks.Unblock(r.Context(), userID))
}

func (a *api) listBlocks(_ http.ResponseWriter, r *http.Request) (any, error) {
	userID := r.URL.Query().Get("user_id")
	if err := domain.CheckUserID("user_id", userID); userID != "" && err != nil {
		return nil, err
	}
	return httpapi.Paged(r, "blocks", func(page domain.Page) ([]domain.Block, string, error) {
		return a.Blocks.List(r.Context(), userID, page)
	})
}

func (a *api) erase(w http.ResponseWriter, r *http.Request, userID string) (any, error) {
	force, err := readFlag(r, "force")
	if err != nil {
		return nil, err
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(eraseTimeout))
	count, err := a.Eraser.EraseUser(r.Context(), erasure.User{UserID: userID, Force: force, SendsWebhooks: a.HasWebhooks})
	return map[string]int64{"order_count": count}, err
}

func (a *api) eraseSale(w http.ResponseWriter, r *http.Request) (any, error) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(eraseTimeout))
	return a.Eraser.EraseSale(r.Context(), r.PathValue("sale_id"), a.HasWebhooks)
}
