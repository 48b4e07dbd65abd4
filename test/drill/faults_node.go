//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/gorilla/websocket"

	"github.com/flashgate/flashgate/test/drill/checker"
)

func (r *round) killNode(ctx context.Context) error {
	n := pick(r.random, r.nodes)
	if err := n.kill(ctx); err != nil {
		return err
	}
	r.linger(ctx)
	return n.start(ctx)
}

func (r *round) lease(ctx context.Context) string {
	return r.onlyRedis().Client.Get(ctx, r.stores.Key(steadySale, "lease")).Val()
}

// strikeLeaseHolder catches the node that renews the steady sale's lease. The renewal still arrives, so the others
// have the longest possible wait.
func (r *round) strikeLeaseHolder(ctx context.Context, strike func(*node) error) (holder *node, token string, at time.Time, err error) {
	err = await(ctx, "a node to renew the lease", func() bool {
		if token = r.lease(ctx); token == "" {
			return false
		}
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		holder, _ = r.ambush(toRedis, token, func(n *node) bool {
			at = time.Now()
			return r.lease(ctx) == token && strike(n) == nil
		})(ctx)
		return holder != nil
	})
	return holder, token, at, err
}

func (r *round) awaitNewLeaseHolder(ctx context.Context, oldToken string) error {
	return await(ctx, "another node to take the lease", func() bool {
		token := r.lease(ctx)
		return token != "" && token != oldToken
	})
}

func (r *round) killLeaseHolder(ctx context.Context) error {
	holder, token, at, err := r.strikeLeaseHolder(ctx, func(n *node) error { return n.kill(ctx) })
	if err != nil {
		return err
	}
	if err := errors.Join(r.awaitNewLeaseHolder(ctx, token), r.confirmVia(ctx, r.another(holder))); err != nil {
		return err
	}
	r.measure(afterDeath, at)
	return holder.start(ctx)
}

func (r *round) freezeLeaseHolder(ctx context.Context) error {
	holder, token, at, err := r.strikeLeaseHolder(ctx, (*node).freeze)
	if err != nil {
		return err
	}
	return r.outlastFreeze(ctx, holder, at, r.awaitNewLeaseHolder(ctx, token))
}

func (r *round) freezeInTransaction(ctx context.Context) error {
	defer r.outdateDrafts(ctx)()
	var at time.Time
	frozen, err := r.ambush(toPostgres, storesOrders, func(n *node) bool {
		at = time.Now()
		return n.freeze() == nil
	})(ctx)
	if err != nil {
		return err
	}
	// Orders are written only under the sale's lock.
	return r.outlastFreeze(ctx, frozen, at, await(ctx, "the frozen node to sit on the sale's row", func() bool {
		return r.number(ctx, `SELECT count(*) FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE application_name = $1
			AND relation = 'flashgate_orders'::regclass AND mode = 'RowExclusiveLock' AND now() - xact_start > '1 s'`, frozen.name) > 0
	}))
}

// outlastFreeze wakes the node only after the others have taken over.
func (r *round) outlastFreeze(ctx context.Context, frozen *node, since time.Time, err error) error {
	if err == nil {
		err = r.confirmVia(ctx, r.another(frozen))
	}
	if err == nil {
		r.measure(afterFreeze, since)
		r.linger(ctx)
	}
	return errors.Join(err, frozen.signal(syscall.SIGCONT))
}

// killInDraw kills the node that has picked the winners and not yet committed them.
func (r *round) killInDraw(ctx context.Context) error {
	sale := checker.Sale{ID: fmt.Sprintf("draw-%d", len(r.injected)), Stock: 3, DrawAt: fromNow(time.Hour)}
	if err := r.openSale(ctx, sale, true); err != nil {
		return err
	}
	var seed string
	if err := r.stores.DB.QueryRow(ctx, "SELECT draw_seed FROM flashgate_sales WHERE id = $1", sale.ID).Scan(&seed); err != nil {
		return err
	}
	drawn := func() int64 {
		return r.number(ctx, "SELECT count(*) FROM flashgate_sales WHERE id = $1 AND strpos(definition, draw_seed) > 0", sale.ID)
	}
	// The seed goes to Postgres with the draw's last writes. They still arrive, and the COMMIT is never sent.
	awaitKill := r.ambush(toPostgres, `"draw_seed":"`+seed, func(n *node) bool { return drawn() == 0 && n.kill(ctx) == nil })
	// Only now that the ambush is laid may the draw come near.
	sale.DrawAt = fromNow(3 * time.Second)
	if err := r.openSale(ctx, sale, true); err != nil {
		return err
	}
	entriesErr := r.queueUp(ctx, sale.ID, 12)
	killed, err := awaitKill(ctx)
	if err != nil {
		return err
	}
	return errors.Join(entriesErr, await(ctx, "another node to draw", func() bool { return drawn() == 1 }), killed.start(ctx))
}

func (r *round) rollingRestart(ctx context.Context) error {
	for _, n := range r.nodes {
		witness, err := witnessOn(ctx, n)
		if err != nil {
			return err
		}
		defer witness.close()
		status, err := n.stop(ctx, syscall.SIGTERM)
		if err != nil {
			return err
		}
		if <-witness.closed; status.ExitStatus() != 0 || witness.closeCode != websocket.CloseServiceRestart {
			return fmt.Errorf("%s exited with %d and closed a socket with %d", n.name, status.ExitStatus(), witness.closeCode)
		}
		if err := n.start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// witnessOn opens a socket that the node has answered on, and so knows of.
func witnessOn(ctx context.Context, n *node) (witness *socket, err error) {
	err = await(ctx, "a socket to "+n.name, func() bool {
		if witness, err = dial(ctx, n, func(frame) {}); err != nil {
			return false
		}
		if err = witness.request("time", map[string]any{}); err != nil {
			witness.close()
		}
		return err == nil
	})
	return witness, err
}
