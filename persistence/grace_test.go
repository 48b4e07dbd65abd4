package persistence

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/queue"
	"github.com/flashgate/flashgate/persistence/record"
)

func TestOneNodesOutagesPutOffNoExpiryForTheOthers(t *testing.T) {
	l := startLab(t)
	order := l.sell("s", 1, 1, time.Second)[0]
	expiresAt := must(l.Orders.Order(order)).PayBy.Add(queue.ArrivalWait)
	haveOutage := func() { _ = l.Pool.Checked(&pgconn.PgError{Code: "25006"}) }
	haveOutage()
	var scheduler sync.WaitGroup
	defer scheduler.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	scheduler.Go(func() { l.Scheduler.Run(ctx) })

	l.eventually("the order is well overdue", func() bool {
		haveOutage()
		row := must(record.ReadSale(ctx, l.Pool, "s"))
		equal(t, "the other nodes are told to look later", row.DueAt > expiresAt, false)
		return row.Now > expiresAt.Add(time.Second)
	})

	l.eventually("another node gets the lease", func() (got bool) {
		haveOutage()
		l.check(l.redis.Leases.WithLease(ctx, "s", func(<-chan struct{}) error { got = true; return nil }))
		return got
	})
	equal(t, "the order, which this node must not expire", l.status(order), domain.Confirmed)
}
