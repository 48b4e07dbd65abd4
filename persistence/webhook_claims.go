package persistence

import (
	"context"
	"time"

	"github.com/uptrace/bun"
)

// HoldWebhooks renews the claim on webhooks whose receiver is still answering. So a claim can be short, and a node
// that dies holds nothing up for long.
func (q *webhooks) HoldWebhooks(ctx context.Context, ids []string, hold time.Duration) error {
	return q.pool.bounded(ctx, func(ctx context.Context) error {
		_, err := q.pool.db.NewUpdate().Model((*Webhook)(nil)).Set("send_at = ? + ?", q.pool.db.now(), hold.Milliseconds()).
			Where("id IN (?) AND send_at > 0", bun.List(ids)).Exec(ctx)
		return err
	})
}
