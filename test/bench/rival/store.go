package rival

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/segmentio/encoding/json"
	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/internal/domain"
)

// storing is how a design empties the stream.
type storing struct{ workers, ordersPerRead, ordersPerCommit int }

var (
	// More workers would only queue for the stock's row.
	oneByOne  = storing{workers: 4, ordersPerRead: 50, ordersPerCommit: 1}
	inBatches = storing{workers: 2, ordersPerRead: 1000, ordersPerCommit: 1000}
)

// Store moves orders from the stream to the database and publishes them, until ctx ends or a store fails.
func (s *Shop) Store(ctx context.Context) error {
	way := oneByOne
	if s.guard == Tuned {
		way = inBatches
	}
	workers, ctx := errgroup.WithContext(ctx)
	for worker := range way.workers {
		workers.Go(func() (err error) {
			for err == nil {
				err = s.storeSome(ctx, way, strconv.Itoa(worker))
			}
			return err
		})
	}
	return workers.Wait()
}

func (s *Shop) storeSome(ctx context.Context, way storing, worker string) error {
	streams, err := s.redis.XReadGroup(ctx, &redis.XReadGroupArgs{
		Group: queueGroup, Consumer: worker, Streams: []string{queueKey, ">"}, Count: int64(way.ordersPerRead), Block: 200 * time.Millisecond,
	}).Result()
	if errors.Is(err, redis.Nil) {
		return nil
	}
	if err != nil {
		return err
	}
	for entries := range slices.Chunk(streams[0].Messages, way.ordersPerCommit) {
		if err := s.storeTogether(ctx, entries); err != nil {
			return err
		}
	}
	return nil
}

// confirmed is a sale's share of one transaction.
type confirmed struct {
	rows [][]any
	// changes has each order's JSON on a line.
	changes []byte
}

func (s *Shop) storeTogether(ctx context.Context, entries []redis.XMessage) error {
	ids, bySale := make([]string, len(entries)), map[string]confirmed{}
	var pushes []byte
	for i, entry := range entries {
		var order domain.Order
		text, _ := entry.Values["order"].(string)
		if err := json.Unmarshal([]byte(text), &order); err != nil {
			return err
		}
		s.confirm(&order)
		line, share := append(encode(&order), '\n'), bySale[order.SaleID]
		bySale[order.SaleID] = confirmed{append(share.rows, OrderValues(&order)), append(share.changes, line...)}
		ids[i], pushes = entry.ID, append(append(append(pushes, order.UserID...), ' '), line...)
	}
	if err := s.commit(ctx, bySale); err != nil {
		return err
	}
	pipe := s.redis.Pipeline()
	pipe.Publish(ctx, ordersChannel, pushes)
	pipe.XAck(ctx, queueKey, queueGroup, ids...)
	_, err := pipe.Exec(ctx)
	return err
}

// Fewer orders than this are inserted in the one round trip that has the rest; COPY needs a transaction's several.
const leastForCopy = 16

func (s *Shop) commit(ctx context.Context, bySale map[string]confirmed) error {
	var statements pgx.Batch
	var copied [][]any
	for _, saleID := range slices.Sorted(maps.Keys(bySale)) {
		share := bySale[saleID]
		if len(share.rows) >= leastForCopy {
			copied = append(copied, share.rows...)
		} else {
			for _, row := range share.rows {
				statements.Queue(insertOrderSQL, row...)
			}
		}
		statements.Queue(insertEventSQL, saleID, int64(domain.Now()), string(bytes.TrimSpace(share.changes)))
		// The contested row comes last, so that its lock is held for the commit alone.
		statements.Queue("UPDATE textbook_stock SET remaining = remaining - $2 WHERE sale_id = $1", saleID, len(share.rows))
	}
	if len(copied) == 0 {
		// A batch is one transaction by itself.
		return s.db.SendBatch(ctx, &statements).Close()
	}
	return pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		if _, err := tx.CopyFrom(ctx, pgx.Identifier{"flashgate_orders"}, OrderColumns, pgx.CopyFromRows(copied)); err != nil {
			return err
		}
		return tx.SendBatch(ctx, &statements).Close()
	})
}
