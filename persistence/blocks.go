package persistence

import (
	"context"
	"fmt"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
)

type blockRow struct {
	bun.BaseModel `bun:"table:flashgate_blocks"`

	UserID    string `bun:",pk"`
	Number    int64
	CreatedAt domain.Time
	Settled   bool
}

// readBlocks says since when each of those users who is blocked has been.
func readBlocks(ctx context.Context, db bun.IDB, users []string) (map[string]domain.Time, error) {
	var rows []*blockRow
	if err := db.NewSelect().Model(&rows).Column("user_id", "created_at").Where("user_id IN (?)", bun.List(users)).Scan(ctx); err != nil {
		return nil, fmt.Errorf("read blocks: %w", err)
	}
	since := make(map[string]domain.Time, len(rows))
	for _, row := range rows {
		since[row.UserID] = row.CreatedAt
	}
	return since, nil
}
