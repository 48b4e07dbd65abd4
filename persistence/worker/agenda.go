package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/queue"
	"github.com/flashgate/flashgate/persistence/record"
)

// After an outage of the database, payments that were made in time get this long to land before orders expire.
const outageGrace = 5 * time.Second

// errInGrace gives the lease up and leaves the sale due, because the outage may have been this node's alone.
var errInGrace = domain.TryAgain("this node expires no order so soon after an outage", nil)

// doWhatIsDue takes one step of the task that the ledger names. If there is none, it returns when to look again.
func (w *Worker) doWhatIsDue(ctx context.Context, row *record.Sale) (due domain.Time, worked bool, err error) {
	if row.Retired {
		return ledger.Never, false, w.c.Remover.Delete(ctx, row.ID)
	}
	stored, err := row.ForLedger()
	if err != nil {
		return 0, false, err
	}
	outlook, err := w.readOutlook(ctx, row)
	if err != nil {
		return 0, false, fmt.Errorf("find what is due: %w", err)
	}
	task, due := stored.NextTask(outlook, row.Now)
	if task == ledger.ExpireOrders && due <= row.Now && w.c.Pool.BackFor() < outageGrace {
		outlook.NextExpiry = row.Now.Add(outageGrace)
		if task, due = stored.NextTask(outlook, row.Now); task == ledger.Nothing || due > row.Now {
			return 0, false, errInGrace
		}
	}
	var arriving ledger.Arrivals
	do := func(t *door.Tx) { t.Do(task, arriving) }
	switch {
	case task == ledger.Nothing || due > row.Now:
		return due, false, nil
	case task == ledger.MakeDraw:
		chain, round := stored.Terms.DrawChain, stored.Terms.DrawRound
		signature := w.c.Signature(ctx, chain, round)
		if signature == "" {
			return row.Now.Add(pause), false, nil
		}
		do = func(t *door.Tx) { t.Draw(chain.Hash, round, signature) }
	case task == ledger.Retire:
		// Keys first: after a crash in between, the sale is refilled and retired again, and nothing is left behind.
		err = w.c.Remover.Delete(ctx, row.ID)
	case task == ledger.ExpireOrders:
		arriving, err = w.c.Arrivals.Since(ctx, row.Now)
	}
	if err != nil {
		return 0, false, err
	}
	done, err := w.c.Doors.Sale(ctx, row.ID, door.Worker, func(t *door.Tx) error {
		do(t)
		return nil
	})
	if err != nil {
		return 0, false, err
	}
	<-done.Relayed
	return due, true, nil
}

func (w *Worker) readOutlook(ctx context.Context, row *record.Sale) (o ledger.Outlook, err error) {
	err = w.c.Pool.Run(ctx, w.c.Pool.NewRaw(`SELECT
		coalesce((SELECT expires_at FROM flashgate_orders WHERE sale_id = ?0 AND expires_at > 0 ORDER BY expires_at LIMIT 1), ?1),
		?2 AND (SELECT 1 FROM flashgate_orders WHERE sale_id = ?0 AND status = 'waiting' ORDER BY queue, place LIMIT 1) IS NOT NULL`,
		row.ID, ledger.Never, row.Waiters > 0 && row.ClosedAt != 0), &o.NextExpiry, &o.SomeoneWaits)
	o.NextExpiry = min(o.NextExpiry.Add(queue.ArrivalWait), ledger.Never)
	return o, err
}
