package checkout

import (
	"context"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence"
)

// LeaveLine cancels a buyer's order only while it waits. One that has got its units meanwhile stays.
func (c *Checkout) LeaveLine(ctx context.Context, ref persistence.OrderRef) (*domain.Order, error) {
	return onceStored(ctx, c, ref, func() (*domain.Order, error) { return c.store.LeaveLine(ctx, ref) })
}
