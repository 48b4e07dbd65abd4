package persistence

import (
	"context"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
)

// LeaveLine cancels a buyer's order, unless it has stopped waiting.
func (c *orderChanges) LeaveLine(_ context.Context, ref OrderRef) (*domain.Order, error) {
	return c.change(ref, (*ledger.Ledger).LeaveLine)
}
