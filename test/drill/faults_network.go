//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/test/testenv"
)

func (r *round) crashPostgres(ctx context.Context) error {
	r.postgres.Kill()
	// Selling goes on meanwhile.
	sellErr := r.reserve(ctx, oneUnit(steadySale, r.stranger()))
	r.linger(ctx)
	return errors.Join(sellErr, r.recoverPostgres())
}

func (r *round) recoverPostgres() error {
	if err := r.postgres.Start(); err != nil {
		return err
	}
	r.stores.DB.Reset()
	log, err := os.ReadFile(filepath.Join(r.postgres.Dir(), "server.log"))
	if err == nil && !strings.Contains(string(log), "automatic recovery in progress") {
		return errors.New("the database needed no crash recovery")
	}
	return err
}

// crashForgetfulPostgres makes synchronous_commit=off the server's default. Such a server loses only its very last
// commits, so it crashes twice, each time while payments are being answered.
func (r *round) crashForgetfulPostgres(ctx context.Context) error {
	err := errors.Join(r.postgres.Reload("wal_writer_delay", "10s"), r.postgres.Reload("synchronous_commit", "off"))
	for crashes := 0; crashes < 2 && err == nil; crashes++ {
		err = r.crashAmidPayments(ctx)
	}
	return errors.Join(err, r.postgres.Reload("synchronous_commit", "on"), r.postgres.Reload("wal_writer_delay", "200ms"))
}

func (r *round) crashAmidPayments(ctx context.Context) error {
	var crash sync.Once
	var payers errgroup.Group
	var crashErr error
	for range payersAtOnce {
		payers.Go(func() error {
			order, err := r.buyUntilStored(ctx, nil, oneUnit(steadySale, r.stranger()))
			if err == nil {
				_, err = r.pay(ctx, order, "right", order.Amount)
			}
			crash.Do(func() {
				r.postgres.Kill()
				crashErr = r.recoverPostgres()
			})
			return err
		})
	}
	err := payers.Wait()
	return errors.Join(err, crashErr)
}

// failOverPostgres moves the database's address to a synchronous standby, which is promoted only a while later.
func (r *round) failOverPostgres(ctx context.Context) error {
	standby, err := r.postgres.StartStandby()
	if err != nil {
		return err
	}
	// Once one commit has waited for the standby, that has all the earlier ones too.
	confirmErr := r.confirmVia(ctx, r.anyNode())
	r.postgres.Close()
	r.postgres = standby
	r.checkerProxy.Redirect(standby.Addr())
	for _, n := range r.nodes {
		n.postgresProxy.Redirect(standby.Addr())
	}
	r.stores.DB.Reset()
	moveErr := await(ctx, "the address to lead to a standby", func() bool { return r.number(ctx, "SELECT pg_is_in_recovery()::int") == 1 })
	sellErr := r.reserve(ctx, oneUnit(steadySale, r.stranger()))
	// The nodes get time to connect to a server that takes no writes.
	pause(ctx, time.Second)
	r.linger(ctx)
	if err := errors.Join(confirmErr, moveErr, sellErr, standby.Promote()); err != nil {
		return err
	}
	promotedAt := time.Now()
	for _, n := range r.nodes {
		if err := r.confirmVia(ctx, n); err != nil {
			return err
		}
	}
	r.measure(afterPromotion, promotedAt)
	return nil
}

// loseCommits loses the answer to a COMMIT on a node that is storing orders, and then on one that is storing a payment.
func (r *round) loseCommits(ctx context.Context) error {
	defer r.outdateDrafts(ctx)()
	for _, statement := range []string{storesOrders, "INSERT INTO flashgate_payments"} {
		var dropped <-chan struct{}
		awaitStatement := r.ambush(toPostgres, statement, func(n *node) bool {
			dropped = n.postgresProxy.DropReplyTo("commit\x00")
			return true
		})
		order, buyErr := r.buyUntilStored(ctx, nil, oneUnit(steadySale, r.stranger()))
		_, payErr := r.pay(ctx, order, "right", order.Amount)
		if _, err := awaitStatement(ctx); err != nil || buyErr != nil || payErr != nil {
			return errors.Join(err, buyErr, payErr)
		}
		if err := await(ctx, "the answer to be lost", func() bool { return isClosed(dropped) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *round) cutPostgres(ctx context.Context) error {
	for _, n := range r.someNodes() {
		var sessions []int32
		err := await(ctx, "a session to cut", func() bool {
			row := r.stores.DB.QueryRow(ctx, "SELECT array_agg(pid) FROM pg_stat_activity WHERE application_name = $1", n.name)
			return row.Scan(&sessions) == nil && len(sessions) > 0
		})
		if err != nil {
			return err
		}
		n.postgresProxy.Cut()
		err = await(ctx, "the sessions to end", func() bool {
			return r.number(ctx, "SELECT count(*) FROM pg_stat_activity WHERE pid = ANY($1)", sessions) == 0
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// swallow silences some nodes' connections to a store, and wants a request that needs the store to go unserved.
func (r *round) swallow(ctx context.Context, store func(*node) *testenv.Proxy, request func(*node) error) error {
	nodes := r.someNodes()
	for _, n := range nodes {
		store(n).Swallow(true)
		defer store(n).Swallow(false)
	}
	if err := request(nodes[0]); !unsettled(err) {
		return errors.Join(fmt.Errorf("%s still reaches the store", nodes[0].name), err)
	}
	r.linger(ctx)
	return nil
}

func (r *round) swallowPostgres(ctx context.Context) error {
	return r.swallow(ctx, toPostgres, func(n *node) error {
		return r.asShop(ctx, r.http, n, http.MethodGet, "/sales/"+stillSale+"/orders", nil, nil)
	})
}

func (r *round) swallowRedis(ctx context.Context) error {
	return r.swallow(ctx, toRedis, func(n *node) error {
		_, err := r.buyOnce(ctx, n, oneUnit(steadySale, r.stranger()))
		return err
	})
}

// loseRedisReply loses the answer to a purchase, and then to the return of its unit.
func (r *round) loseRedisReply(ctx context.Context) error {
	n, w := pick(r.random, r.nodes), oneUnit(steadySale, r.stranger())
	w.Key = "key-of-" + w.UserID
	reserved := n.redisProxy.DropReplyTo(w.Key + " buy")
	order, err := r.buyUntilStored(ctx, n, w)
	if err != nil {
		return err
	}
	// Any node may relay the cancel, and no other request has the order in that state.
	var released []<-chan struct{}
	for _, n := range r.nodes {
		released = append(released, n.redisProxy.DropReplyTo(`x 1 - - {"id":"`+order.ID))
	}
	if err := r.cancelAsShop(ctx, order); err != nil {
		return err
	}
	return await(ctx, "both answers to be lost", func() bool { return isClosed(reserved) && slices.ContainsFunc(released, isClosed) })
}

var clientID = regexp.MustCompile(`(?m)^id=(\d+) `)

// subscribersSince counts the subscriptions on connections that are newer than the client with that id.
func subscribersSince(ctx context.Context, server *testenv.Member, id int64) (count int) {
	list, _ := server.Client.Do(ctx, "CLIENT", "LIST", "TYPE", "pubsub").Text()
	for _, match := range clientID.FindAllStringSubmatch(list, -1) {
		if found, _ := strconv.ParseInt(match[1], 10, 64); found > id {
			count++
		}
	}
	return count
}

// expectNewSubscriptions breaks some nodes' connections, and waits until each has subscribed again.
func (r *round) expectNewSubscriptions(ctx context.Context, sever func(*testenv.Proxy)) error {
	server, nodes := r.onlyRedis(), r.someNodes()
	// Ids rise, and a new connection has the highest.
	marker := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer marker.Close()
	newest, err := marker.ClientID(ctx).Result()
	if err != nil {
		return err
	}
	for _, n := range nodes {
		sever(n.redisProxy)
	}
	return await(ctx, "new subscriptions", func() bool { return subscribersSince(ctx, server, newest) >= len(nodes) })
}

func (r *round) cutRedis(ctx context.Context) error {
	return r.expectNewSubscriptions(ctx, (*testenv.Proxy).Cut)
}

func (r *round) swallowSubscriptions(ctx context.Context) error {
	return r.expectNewSubscriptions(ctx, func(proxy *testenv.Proxy) { proxy.SwallowMatching("\r\nsubscribe\r\n") })
}

func (r *round) cutSubscriptions(ctx context.Context) error {
	var cut int64
	return await(ctx, "every node's subscription to be cut", func() bool {
		for _, server := range r.redis.Members {
			cut += server.Client.ClientKillByFilter(ctx, "TYPE", "pubsub").Val()
		}
		return cut >= int64(len(r.nodes))
	})
}
