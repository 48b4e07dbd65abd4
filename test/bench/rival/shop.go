package rival

import (
	"context"
	_ "embed"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"github.com/segmentio/encoding/json"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	// RedisConnections is how many calls can be in flight without a pipeline.
	RedisConnections = 64
	// databaseConnections is as many as a Flashgate node has.
	databaseConnections = 24

	queueKey, queueGroup = "queue", "store"
	ordersChannel        = "orders"
)

//go:embed reserve.lua
var reserveSource string

var reserveScript = redis.NewScript(reserveSource)

// Shop is a rival's use of the stores, under one guard.
// Its orders and events go into Flashgate's own tables, so both keep up the same indexes.
type Shop struct {
	guard Guard
	// sales go by id.
	sales sync.Map
	// calls wait for a pipeline.
	calls chan call
	redis *redis.Client
	db    *pgxpool.Pool
	// contenders bounds the purchases that compete under a guard that has to retry.
	contenders chan struct{}
}

// OpenShop takes an empty Redis and a database that Flashgate has migrated, and adds what it needs to both.
func OpenShop(ctx context.Context, guard Guard, redisURL, databaseURL string) (*Shop, error) {
	options, err := redis.ParseURL(redisURL)
	if err != nil {
		return nil, err
	}
	options.PoolSize, options.PoolTimeout, options.ReadTimeout = RedisConnections, time.Minute, time.Minute
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	config.MaxConns = databaseConnections
	config.ConnConfig.RuntimeParams["default_toast_compression"] = "lz4"
	db, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &Shop{
		guard: guard, redis: redis.NewClient(options), db: db,
		contenders: make(chan struct{}, maxContenders), calls: make(chan call, queuedCalls),
	}
	for range pipelines {
		go s.sendPipelines(ctx)
	}
	_, err = db.Exec(ctx, schema)
	return s, errors.Join(err, s.redis.XGroupCreateMkStream(ctx, queueKey, queueGroup, "0").Err(), reserveScript.Load(ctx, s.redis).Err())
}

// Close must not overlap Buy.
func (s *Shop) Close() {
	close(s.calls)
	_ = s.redis.Close()
	s.db.Close()
}

// NewOrder is one unit, not yet decided.
func NewOrder(saleID, userID, key string) *domain.Order {
	return &domain.Order{
		ID: domain.NewID(), SaleID: saleID, UserID: userID, Key: key, Quantity: 1, Amount: 100, Currency: "USD",
		Status: domain.Reserved, Version: 1, CreatedAt: domain.Now(),
	}
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // These types have nothing that could fail to encode.
	return encoded
}

// Buy returns the order's status or the refusal's code. The order is nil if no store was asked.
func (s *Shop) Buy(ctx context.Context, saleID, userID, key string) (outcome string, order *domain.Order, err error) {
	sale := s.sale(saleID)
	if sale.soldOut.Load() {
		return soldOut, nil, nil
	}
	if order = NewOrder(saleID, userID, key); order.CreatedAt < sale.terms.Load().StartsAt {
		return string(domain.NotStarted), nil, nil
	}
	outcome, err = s.decide(ctx, order)
	return outcome, order, err
}

func reserve(ctx context.Context, store redis.Scripter, order *domain.Order) *redis.Cmd {
	keys := []string{saleKey(order.SaleID), "buyers:" + order.SaleID, queueKey}
	return reserveScript.EvalSha(ctx, store, keys, order.UserID, order.Key, encode(order))
}

// readReply replaces the order if its key was known.
func readReply(call *redis.Cmd, order *domain.Order) (outcome string, err error) {
	reply, err := call.StringSlice()
	if err != nil {
		return "", err
	}
	if len(reply) > 1 {
		err = json.Unmarshal([]byte(reply[1]), order)
	}
	return reply[0], err
}
