package rival

import (
	"context"
	_ "embed"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"github.com/segmentio/encoding/json"
	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	// RedisConnections is how many of the textbook's calls can be in flight.
	RedisConnections = 64
	// More workers would only queue for the stock's row.
	storeWorkers  = 4
	ordersPerRead = 50

	queueKey, queueGroup         = "queue", "store"
	statesChannel, ordersChannel = "states", "orders"
)

//go:embed reserve.lua
var reserveSource string

var reserveScript = redis.NewScript(reserveSource)

// Shop is the textbook's use of the stores: one script call a purchase, a stream, and one transaction an order.
// Its orders and events go into Flashgate's own tables, so both keep up the same indexes.
type Shop struct {
	redis *redis.Client
	db    *pgxpool.Pool
	// contenders bounds the purchases that compete under a guard that has to retry.
	contenders chan struct{}
}

// OpenShop takes a database that Flashgate has migrated.
func OpenShop(ctx context.Context, redisURL, databaseURL string) (*Shop, error) {
	options, err := redis.ParseURL(redisURL)
	if err != nil {
		return nil, err
	}
	options.PoolSize, options.PoolTimeout, options.ReadTimeout = RedisConnections, time.Minute, time.Minute
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	config.MaxConns = maxContenders
	db, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Shop{redis.NewClient(options), db, make(chan struct{}, maxContenders)}, nil
}

// Close frees its connections.
func (s *Shop) Close() {
	_ = s.redis.Close()
	s.db.Close()
}

// Install makes what the textbook needs in empty stores.
func (s *Shop) Install(ctx context.Context) error {
	_, err := s.db.Exec(ctx, `CREATE SEQUENCE textbook_events;
		CREATE TABLE textbook_stock (sale_id text PRIMARY KEY, remaining bigint NOT NULL, version bigint NOT NULL)`)
	return errors.Join(err, s.redis.XGroupCreateMkStream(ctx, queueKey, queueGroup, "0").Err(), reserveScript.Load(ctx, s.redis).Err())
}

// AddSale opens a sale.
func (s *Shop) AddSale(ctx context.Context, saleID string, stock, perUser int) error {
	_, err := s.db.Exec(ctx, "INSERT INTO textbook_stock VALUES ($1, $2, 0)", saleID, stock)
	return errors.Join(err, s.redis.HSet(ctx, saleKey(saleID), "remaining", stock, "limit", perUser).Err())
}

func saleKey(saleID string) string { return "sale:" + saleID }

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

// Reserve decides by one script call. It returns the order's status or the refusal's code.
func (s *Shop) Reserve(ctx context.Context, order *domain.Order) (string, error) {
	keys := []string{saleKey(order.SaleID), "buyers:" + order.SaleID, queueKey}
	reply, err := reserveScript.Run(ctx, s.redis, keys, order.SaleID, order.UserID, order.Key, encode(order)).StringSlice()
	if err != nil {
		return "", err
	}
	if len(reply) > 1 {
		err = json.Unmarshal([]byte(reply[1]), order)
	}
	return reply[0], err
}

// Store moves orders from the stream to the database and publishes each, until ctx ends or a store fails.
func (s *Shop) Store(ctx context.Context) error {
	workers, ctx := errgroup.WithContext(ctx)
	for worker := range storeWorkers {
		workers.Go(func() (err error) {
			for err == nil {
				err = s.storeSome(ctx, strconv.Itoa(worker))
			}
			return err
		})
	}
	return workers.Wait()
}

func (s *Shop) storeSome(ctx context.Context, worker string) error {
	streams, err := s.redis.XReadGroup(ctx, &redis.XReadGroupArgs{
		Group: queueGroup, Consumer: worker, Streams: []string{queueKey, ">"}, Count: ordersPerRead, Block: 200 * time.Millisecond,
	}).Result()
	if errors.Is(err, redis.Nil) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, entry := range streams[0].Messages {
		var order domain.Order
		text, _ := entry.Values["order"].(string)
		if err := json.Unmarshal([]byte(text), &order); err != nil {
			return err
		}
		err := pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
			if err := insertOrder(ctx, tx, &order); err != nil {
				return err
			}
			// The contested row comes last, so that its lock is held for the commit alone.
			_, err := tx.Exec(ctx, "UPDATE textbook_stock SET remaining = remaining - 1 WHERE sale_id = $1", order.SaleID)
			return err
		})
		if err != nil {
			return err
		}
		pipe := s.redis.Pipeline()
		pipe.XAck(ctx, queueKey, queueGroup, entry.ID)
		pipe.Publish(ctx, ordersChannel, order.UserID+" "+string(encode(&order)))
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
	}
	return nil
}

// OrderColumns are all of flashgate_orders, in the order of OrderValues.
var OrderColumns = []string{
	"id", "sale_id", "user_id", "key", "variant_id", "quantity", "amount", "currency", "status", "version", "reason",
	"created_at", "pay_by", "expires_at", "paid_at", "shipping", "restocked", "place", "in_draw", "won_draw", "events",
}

// OrderValues is the row of an order that has just been confirmed.
func OrderValues(o *domain.Order) []any {
	return []any{
		o.ID, o.SaleID, o.UserID, o.Key, "", o.Quantity, o.Amount, o.Currency, string(domain.Confirmed), int64(2), "",
		int64(o.CreatedAt), int64(0), int64(0), int64(0), "", false, "", false, false, "",
	}
}

var insertOrderSQL = "INSERT INTO flashgate_orders (" + strings.Join(OrderColumns, ", ") +
	") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21)"

// insertOrder confirms the order, and stores it with its event.
func insertOrder(ctx context.Context, tx pgx.Tx, order *domain.Order) error {
	order.Status, order.Version = domain.Confirmed, 2
	if _, err := tx.Exec(ctx, insertOrderSQL, OrderValues(order)...); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `INSERT INTO flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes)
		SELECT $1, n, n, $2, false, false, '{}', $3 FROM nextval('textbook_events') n`, order.SaleID, int64(order.CreatedAt), string(encode(order)))
	return err
}
