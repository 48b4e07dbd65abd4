package erasure

import (
	"cmp"
	"slices"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/queue"
	"github.com/flashgate/flashgate/persistence/record"
)

// eraseOrders deals with the buyers whose oldest order is on the next page.
func (job *saleJob) eraseOrders(t *door.Tx) error {
	users, reached, err := nextBuyers(t, job.AfterOrder)
	if err != nil {
		return err
	}
	if reached == "" {
		if job.Stage = inEvents; job.OrderCount == 0 {
			job.Stage = finished
		}
		return nil
	}
	erasedBefore := job.OrderCount
	dealtWith, err := job.eraseBuyers(t, users)
	if dealtWith {
		job.AfterOrder = reached
	}
	if erasedBefore == 0 && job.OrderCount > 0 {
		t.Note(domain.LogEntry{Operator: job.Operator, Action: domain.SaleErase, Target: job.SaleID})
	}
	return err
}

func (job *saleJob) eraseBuyers(t *door.Tx, users []string) (dealtWith bool, err error) {
	if len(users) == 0 {
		return true, nil
	}
	var ids []string
	if err := ordersOf(t, users).Column("id").Scan(t.Ctx, &ids); err != nil {
		return false, err
	}
	orders, byUser := t.Orders(ids...), map[string][]*ledger.Order{}
	slices.SortFunc(orders, func(a, b *ledger.Order) int { return cmp.Compare(a.ID, b.ID) })
	for _, o := range orders {
		byUser[o.UserID] = append(byUser[o.UserID], o)
	}
	deliveries, err := queue.ReadDeliveries(t.Ctx, t.SQL, job.SaleID, orders, job.SendsWebhooks)
	if err != nil {
		return false, err
	}
	blocks, err := record.ReadBlocks(t.Ctx, t.SQL, users)
	if err != nil {
		return false, err
	}
	for user, own := range byUser {
		_, blocked := blocks[user]
		if dealtWith, err = t.EraseOrLeave(own, deliveries, blocked, &job.SaleErasure); !dealtWith {
			break
		}
	}
	return dealtWith, err
}

// nextBuyers has a page of orders together, or is one buyer who has more. reached is the order up to which that deals with
// everyone, and is empty at the end of the sale.
func nextBuyers(t *door.Tx, after string) (users []string, reached string, err error) {
	var page []struct{ ID, UserID, Key string }
	err = record.OfSale(record.FromOrders(t.SQL), t.Row.ID, after).Column("id", "user_id", "key").Limit(ledger.PageSize).Scan(t.Ctx, &page)
	var named []string
	for _, order := range page {
		if reached = order.ID; order.Key != order.ID {
			named = append(named, order.UserID)
		}
	}
	if err != nil || len(named) == 0 {
		return nil, reached, err
	}
	var buyers []struct {
		UserID, Oldest string
		OrderCount     int
	}
	// A buyer with an older order was left on an earlier page.
	err = ordersOf(t, named).ColumnExpr("user_id, min(id) AS oldest, count(*) AS order_count").
		Group("user_id").Having("min(id) > ?", after).Order("oldest").Scan(t.Ctx, &buyers)
	orderCount := 0
	for i, buyer := range buyers {
		if orderCount += buyer.OrderCount; i > 0 && orderCount > ledger.PageSize {
			return users, buyers[i-1].Oldest, nil
		}
		users = append(users, buyer.UserID)
	}
	return users, reached, err
}

// ordersOf leaves the planner only the users' index, as record.OfUser does.
func ordersOf(t *door.Tx, users []string) *bun.SelectQuery {
	return record.FromOrders(t.SQL).Where("user_id IN (?) AND sale_id || '' = ?", bun.List(users), t.Row.ID)
}
