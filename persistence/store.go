// Package persistence puts together everything that Flashgate keeps in SQL. Each folder in it is a room with one job.
package persistence

import (
	"context"
	"log/slog"

	"github.com/flashgate/flashgate/internal/telemetry"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/door"
	"github.com/flashgate/flashgate/persistence/erasure"
	"github.com/flashgate/flashgate/persistence/query"
	"github.com/flashgate/flashgate/persistence/queue"
	"github.com/flashgate/flashgate/persistence/reports"
	"github.com/flashgate/flashgate/persistence/sales"
	"github.com/flashgate/flashgate/persistence/team"
	"github.com/flashgate/flashgate/persistence/worker"
	"github.com/flashgate/flashgate/sale"
)

// Store is one node's rooms. Give a caller only those that it uses. All are safe for concurrent use.
type Store struct {
	Pool      *db.Pool
	Doors     *door.Doors
	Worker    *worker.Worker
	Scheduler *worker.Scheduler
	Editor    *sales.Editor

	Sales  *query.Sales
	Orders *query.Orders

	Calls    *queue.Calls
	Arrivals *queue.Arrivals
	Debts    *queue.Debts
	Webhooks *queue.Webhooks

	Operators *team.Operators
	Log       *team.Log
	Blocks    *team.Blocks
	Eraser    *erasure.Eraser

	Reports *reports.Reports
}

// New makes the rooms of a migrated database.
func New(database *db.Database, redis *sale.Redis, signatures worker.Signatures, m *telemetry.Metrics, log *slog.Logger) Store {
	pool := db.NewPool(database, log)
	relay, arrivals := &worker.Relay{Pool: pool, Applier: redis.Applier, Tracker: redis.Tracker}, queue.NewArrivals(pool, redis.Arrivals)
	doors := door.New(pool, relay, redis.Catalog, redis.Streams, m)
	work := worker.New(worker.Config{
		Pool: pool, Doors: doors, Relay: relay, Arrivals: arrivals,
		Streams: redis.Streams, Tracker: redis.Tracker, Remover: redis.Remover, Clock: redis.Clock, Signature: signatures, Metrics: m, Log: log,
	})
	eraser := &erasure.Eraser{Pool: pool, Doors: doors, Worker: work, Remover: redis.Remover, Unfinished: wait.NewBell()}
	return Store{
		Pool: pool, Doors: doors, Worker: work, Scheduler: worker.NewScheduler(work, redis.Feed, redis.Leases, redis.Catalog),
		Editor: &sales.Editor{Pool: pool, Doors: doors, Worker: work, Catalog: redis.Catalog, Remover: redis.Remover},
		Sales:  &query.Sales{Pool: pool, Catalog: redis.Catalog}, Orders: query.NewOrders(pool),
		Calls: &queue.Calls{Pool: pool}, Arrivals: arrivals, Debts: &queue.Debts{Pool: pool}, Webhooks: &queue.Webhooks{Pool: pool},
		Operators: team.NewOperators(pool), Log: &team.Log{Pool: pool}, Blocks: team.NewBlocks(pool, doors, eraser.Unfinished), Eraser: eraser,
		Reports: reports.New(pool),
	}
}

// Loops lists what must run for as long as the node does.
func (s Store) Loops() []func(context.Context) {
	return []func(context.Context){s.Scheduler.Run, s.Arrivals.Share, s.Operators.Run, s.Blocks.Run, s.Eraser.Run}
}
