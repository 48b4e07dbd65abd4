package erasure

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/payment"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/queue"
	"github.com/flashgate/flashgate/persistence/record"
)

var errStillInRedis = domain.TryAgain("the erasure is done in the database, and not yet in Redis; that goes on by itself, and a repeat says when it is done", nil)

// User is a user's request to be erased. Its row lasts until that is done.
type User struct {
	bun.BaseModel `bun:"table:flashgate_erasures"`

	UserID string `bun:",pk"`
	Force  bool
	// SendsWebhooks says that the node that was asked has a URL for them.
	SendsWebhooks bool

	Alias    string
	SaleIDs  []string `bun:"sale_ids,type:text"`
	ResumeAt domain.Time

	erased int64
}

// EraseUser puts a user's orders under a random name, and forgets their keys and addresses. It counts those that this call erased.
// Once it has begun, it is finished whatever becomes of the caller or the node.
func (e *Eraser) EraseUser(ctx context.Context, job User) (orderCount int64, err error) {
	var hasOrders bool
	err = outlastClosing(ctx, func() (err error) {
		hasOrders, err = e.check(ctx, &job)
		return err
	})
	if err == nil {
		err = e.Pool.Change(ctx, func(ctx context.Context, tx bun.Tx) error { return e.begin(ctx, tx, &job, hasOrders) })
	}
	if err == nil {
		err = e.finish(context.WithoutCancel(ctx), &job)
	}
	return job.erased, err
}

// check finds all the user's sales, and looks at them before any is changed. Redis comes first, since orders move from
// there to the database.
func (e *Eraser) check(ctx context.Context, job *User) (hasOrders bool, err error) {
	inRedis, err := e.Remover.SalesWithBuyer(ctx, job.UserID)
	if err != nil {
		return false, err
	}
	var objection *domain.Error
	err = e.Pool.Snapshot(ctx, func(ctx context.Context, tx bun.Tx) error {
		orders, err := record.LoadOrders(ctx, tx, record.OfUser(record.SelectOrders(tx), job.UserID, "", ""))
		if err := cmp.Or(err, refuseIfBlocked(ctx, tx, job.UserID)); err != nil {
			return err
		}
		bySale := map[string][]*ledger.Order{}
		for _, saleID := range inRedis {
			bySale[saleID] = nil
		}
		for _, o := range orders {
			bySale[o.SaleID] = append(bySale[o.SaleID], o)
		}
		hasOrders, job.SaleIDs = len(orders) > 0, slices.Sorted(maps.Keys(bySale))
		for _, saleID := range job.SaleIDs {
			row, err := record.LoadSale(ctx, tx, saleID)
			if err != nil {
				return err
			}
			inSale, err := job.objection(ctx, tx, row, bySale[saleID])
			if err != nil {
				return err
			}
			objection = domain.FirstRefusal(objection, inSale)
		}
		return nil
	})
	if err == nil && objection != nil {
		err = objection
	}
	return hasOrders, err
}

func (job *User) objection(ctx context.Context, tx bun.IDB, row *record.Sale, orders []*ledger.Order) (*domain.Error, error) {
	stored, err := row.ForLedger()
	if err != nil {
		return nil, err
	}
	deliveries, err := queue.ReadDeliveries(ctx, tx, row.ID, orders, job.SendsWebhooks)
	return stored.ObjectionToErasure(orders, deliveries, job.Force, row.Now), err
}

func refuseIfBlocked(ctx context.Context, tx bun.Tx, userID string) error {
	since, err := record.ReadBlocks(ctx, tx, []string{userID})
	if len(since) > 0 {
		return ledger.ErrBlockNeedsID
	}
	return err
}

// begin stores the job, or joins one that is under way, and takes the user out of the log.
func (e *Eraser) begin(ctx context.Context, tx bun.Tx, job *User, hasOrders bool) error {
	alias := ledger.AliasPrefix + strings.ToLower(rand.Text())
	job.Alias = alias
	_, err := tx.NewInsert().Model(job).Value("resume_at", "? + ?", e.Pool.Now(), claim.Milliseconds()).
		On("CONFLICT (user_id) DO UPDATE").Set("resume_at = EXCLUDED.resume_at").Returning("alias").Exec(ctx)
	if err != nil {
		return fmt.Errorf("store the erasure: %w", err)
	}
	var renamed []string
	err = tx.NewRaw("UPDATE flashgate_log SET target = ? WHERE target = ? AND action LIKE 'user.%' RETURNING id", job.Alias, job.UserID).Scan(ctx, &renamed)
	// A block that has come since the check must stop the erasure.
	if err := cmp.Or(err, refuseIfBlocked(ctx, tx, job.UserID)); err != nil || job.Alias != alias || len(renamed) == 0 && !hasOrders {
		return err
	}
	return record.WriteLog(ctx, tx, domain.EntryOf(ctx, domain.UserErase, alias))
}

// finish keeps the job after a failure that may pass, and drops it after a refusal.
func (e *Eraser) finish(ctx context.Context, job *User) (err error) {
	for _, saleID := range job.SaleIDs {
		err = cmp.Or(err, e.eraseFromSale(ctx, saleID, job))
		if domain.IsCode(err, domain.Unavailable) {
			return err
		}
	}
	return cmp.Or(err, e.Pool.Run(ctx, e.Pool.NewDelete().Model(job).WherePK().Where("alias = ?", job.Alias)))
}

func (e *Eraser) eraseFromSale(ctx context.Context, saleID string, job *User) (err error) {
	var done *door.Commit
	for count := ledger.PageSize; count == ledger.PageSize; job.erased += int64(count) {
		done, err = e.Doors.Sale(ctx, saleID, door.Request, func(t *door.Tx) (err error) {
			count, err = job.erasePage(t)
			return err
		})
		if err != nil {
			return err
		}
	}
	if done.Row.Retired {
		return e.Remover.Delete(ctx, saleID)
	}
	// Whoever read the events before they were rewritten has relayed them after this wait, or never will.
	err = e.Worker.AwaitInRedis(ctx, done.Row)
	if err == nil {
		err = e.Remover.EraseBuyer(ctx, saleID, job.UserID, job.Alias, done.Row.Cursor(), func(order *domain.Order) { ledger.EraseCopy(order, job.Alias, payment.TraitsOf) })
	}
	if err == nil {
		// This stores the mark in the stream, by which a Redis that goes back to before the erasure is found out.
		_, _, err = e.Worker.Reconcile(ctx, saleID)
	}
	if err == nil {
		_, err = e.Worker.AwaitSale(ctx, saleID)
	}
	if err != nil {
		return errStillInRedis
	}
	return nil
}

// erasePage rewrites some of the user's orders in a sale, and every copy of them, and counts them.
func (job *User) erasePage(t *door.Tx) (count int, err error) {
	var ids []string
	if err := record.OfUser(record.FromOrders(t.SQL), job.UserID, t.Row.ID, "").Column("id").Limit(ledger.PageSize).Scan(t.Ctx, &ids); err != nil {
		return 0, err
	}
	orders := t.Orders(ids...)
	if objection, err := job.objection(t.Ctx, t.SQL, t.Row, orders); err != nil {
		return 0, err
	} else if objection != nil {
		return 0, objection
	}
	t.Erase(orders, job.Alias)
	return len(ids), eraseEventsOf(t, orders)
}

func (e *Eraser) resumeUsers(ctx context.Context) error {
	var jobs []*User
	err := e.Pool.Run(ctx, e.Pool.NewRaw(`UPDATE flashgate_erasures SET resume_at = ?0 + ?1
		WHERE user_id IN (SELECT user_id FROM flashgate_erasures WHERE resume_at < ?0 ORDER BY resume_at LIMIT 10) RETURNING *`,
		e.Pool.Now(), claim.Milliseconds()), &jobs)
	for _, job := range jobs {
		err = cmp.Or(e.finish(ctx, job), err)
	}
	return err
}
