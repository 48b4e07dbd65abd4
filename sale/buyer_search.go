package sale

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"
)

// SalesWithBuyer names the sales in which Redis has an order of that user, stored or not.
func (r *Redis) SalesWithBuyer(ctx context.Context, userID string) (saleIDs []string, err error) {
	for sales := range slices.Chunk(r.Sales(), 10*salesPerGlance) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		pipe, calls := r.server.client.Pipeline(), make([]*redis.BoolCmd, len(sales))
		for i, sale := range sales {
			calls[i] = pipe.HExists(ctx, r.server.key(sale.ID, "buyers"), userID)
		}
		_, err := pipe.Exec(ctx)
		cancel()
		if err := r.server.checked(err); err != nil {
			return nil, err
		}
		for i, call := range calls {
			if call.Val() {
				saleIDs = append(saleIDs, sales[i].ID)
			}
		}
	}
	return saleIDs, nil
}
