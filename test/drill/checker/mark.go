package checker

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Mark is how far some users' orders had come at one instant. It shows a stale screen while the crowd is still
// busy, before a later fault can make the node send everything again.
type Mark []Order

// Mark reads the users' stored orders.
func (s Stores) Mark(ctx context.Context, userIDs []string) (Mark, error) {
	rows, _ := s.DB.Query(ctx, "SELECT id, sale_id, user_id, key, status, version FROM flashgate_orders WHERE user_id = ANY($1)", userIDs)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (o Order, err error) {
		err = row.Scan(&o.ID, &o.SaleID, &o.UserID, &o.Key, &o.Status, &o.Version)
		return o, err
	})
}

// Behind names, for each screen that has not reached the mark, one order that it lacks.
func (m Mark) Behind(screens []Screen) (violations []Violation) {
	for _, screen := range screens {
		for _, stored := range m {
			shown := screen.Orders[stored.Purchase()]
			if stored.UserID == screen.UserID && (shown.ID != stored.ID || shown.Version < stored.Version) {
				detail := fmt.Sprintf("%s on %s has %v, and Postgres had %v", screen.UserID, screen.Node, shown, stored)
				violations = append(violations, Violation{NoStaleScreen, stored.SaleID, detail})
				break
			}
		}
	}
	return violations
}
