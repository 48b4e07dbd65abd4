package erasure

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/record"
	"github.com/flashgate/flashgate/sale"
)

// A sale's erasure takes the orders first and then the events, each in the order in which they are stored. Going buyer by
// buyer would rewrite a row of events once for each buyer in it.
const (
	inOrders = "orders"
	inEvents = "events"
	inRedis  = "redis"
	finished = "finished"

	// retryDamaged is when an erasure that has met damaged data is tried again by itself.
	retryDamaged = time.Hour
)

// saleJob is the last erasure of a sale's buyers. Only a transaction that holds the sale's lock changes how far it is.
type saleJob struct {
	bun.BaseModel `bun:"table:flashgate_sale_erasures"`

	SaleID        string `bun:",pk"`
	Operator      string
	SendsWebhooks bool
	Stage         string
	AfterOrder    string
	AfterEvent    int64
	domain.SaleErasure
	BegunAt  domain.Time
	ResumeAt domain.Time
}

// EraseSale erases each buyer of an ended sale who can be erased without force. It joins an erasure that is under way.
// Once it has begun, it is finished whatever becomes of the caller or the node.
func (e *Eraser) EraseSale(ctx context.Context, saleID string, sendsWebhooks bool) (domain.SaleErasure, error) {
	if err := e.beginSale(ctx, saleID, sendsWebhooks); err != nil {
		return domain.SaleErasure{}, err
	}
	return e.finishSale(context.WithoutCancel(ctx), saleID)
}

func (e *Eraser) beginSale(ctx context.Context, saleID string, sendsWebhooks bool) error {
	_, err := e.changeJob(ctx, saleID, func(t *door.Tx, job *saleJob) error {
		if job.Stage == finished {
			*job = saleJob{SaleID: saleID, Operator: domain.OperatorOf(ctx).Name, SendsWebhooks: sendsWebhooks, Stage: inOrders, BegunAt: t.Row.Now}
			job.Left = map[string]int64{}
		}
		return t.CheckSaleErasure()
	})
	return err
}

// changeJob commits a step together with where the job stands after it.
func (e *Eraser) changeJob(ctx context.Context, saleID string, step func(*door.Tx, *saleJob) error) (job *saleJob, err error) {
	err = outlastClosing(ctx, func() error {
		found := &saleJob{SaleID: saleID, Stage: finished}
		_, err := e.Doors.Sale(ctx, saleID, door.Request, func(t *door.Tx) error {
			if err := t.SQL.NewSelect().Model(found).WherePK().Scan(t.Ctx); err != nil && !errors.Is(err, sql.ErrNoRows) {
				return err
			}
			if err := step(t, found); err != nil || found.BegunAt == 0 {
				return err
			}
			if found.ResumeAt = t.Row.Now.Add(claim); found.Stage == finished {
				found.ResumeAt = 0
			}
			t.Queue(t.SQL.NewInsert().Model(found).On("CONFLICT (sale_id) DO UPDATE").Returning("NULL"))
			return nil
		})
		job = found
		return err
	})
	return job, err
}

func (e *Eraser) finishSale(ctx context.Context, saleID string) (domain.SaleErasure, error) {
	// gone is the erasure that this call has seen leave Redis.
	var gone domain.Time
	for {
		job, err := e.changeJob(ctx, saleID, func(t *door.Tx, job *saleJob) error {
			switch {
			case job.Stage == inOrders:
				return job.eraseOrders(t)
			case job.Stage == inEvents:
				return job.eraseEvents(t)
			case job.BegunAt == gone:
				job.Stage = finished
			}
			return nil
		})
		if err == nil && job.Stage == inRedis {
			gone, err = job.BegunAt, e.awaitRefill(ctx, saleID)
		}
		if domain.IsCode(err, domain.Internal) && ctx.Err() == nil {
			// The row stays, because orders may have lost their user while their events have not.
			_ = e.Pool.Run(ctx, e.Pool.NewRaw("UPDATE flashgate_sale_erasures SET resume_at = ? + ? WHERE sale_id = ? AND resume_at > 0",
				e.Pool.Now(), retryDamaged.Milliseconds(), saleID))
		}
		if err != nil {
			return domain.SaleErasure{}, err
		}
		if job.Stage == finished {
			return job.SaleErasure, nil
		}
	}
}

// eraseEvents ends by beginning a new epoch, so that no copy of the old events can be relayed or restored. The stream of a
// closed sale has nothing left to store.
func (job *saleJob) eraseEvents(t *door.Tx) error {
	after := job.AfterEvent
	if job.AfterEvent += record.ChangesPerRow; job.AfterEvent >= t.Row.LastEvent {
		job.Stage = inRedis
		t.Row.Epoch, t.Row.ResumeAt = t.Row.Epoch+1, t.Row.LastEvent
		t.Row.SetCursor(sale.NewSentinel())
	}
	return eraseEventsBetween(t, after, job.AfterEvent)
}

func (e *Eraser) awaitRefill(ctx context.Context, saleID string) error {
	isKept, err := e.Worker.AwaitSale(ctx, saleID)
	if err == nil && !isKept {
		err = e.Remover.Delete(ctx, saleID)
	}
	if domain.IsCode(err, domain.Unavailable) {
		return errStillInRedis
	}
	return err
}

func (e *Eraser) resumeSale(ctx context.Context) error {
	var saleIDs []string
	err := e.Pool.Run(ctx, e.Pool.NewRaw(`UPDATE flashgate_sale_erasures SET resume_at = ?0 + ?1 WHERE resume_at > 0 AND sale_id IN (
		SELECT sale_id FROM flashgate_sale_erasures WHERE resume_at > 0 AND resume_at < ?0 ORDER BY resume_at LIMIT 1) RETURNING sale_id`,
		e.Pool.Now(), claim.Milliseconds()), &saleIDs)
	if len(saleIDs) > 0 {
		_, err = e.finishSale(ctx, saleIDs[0])
	}
	return err
}

// IsErasing reports whether a sale's orders, events and Redis may disagree for now about who its buyers are.
func (e *Eraser) IsErasing(ctx context.Context, saleID string) (erasing bool, err error) {
	err = e.Pool.Ask(ctx, e.Pool.NewRaw("SELECT EXISTS (SELECT 1 FROM flashgate_sale_erasures WHERE sale_id = ? AND resume_at BETWEEN 1 AND ? + ?)",
		saleID, e.Pool.Now(), 2*claim.Milliseconds()), &erasing)
	return erasing, err
}
