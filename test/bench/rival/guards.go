package rival

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bsm/redislock"
	"github.com/redis/go-redis/v9"

	"github.com/flashgate/flashgate/internal/domain"
)

// Guard is how a shop keeps two buyers from taking one unit. Only Script and Tuned also check keys and limits.
type Guard string

// The guards.
const (
	Tuned             Guard = "tuned"
	Script            Guard = "script"
	ConditionalUpdate Guard = "update"
	SkipLocked        Guard = "skip-locked"
	Unguarded         Guard = "unguarded"
	VersionColumn     Guard = "version"
	WatchMulti        Guard = "watch"
	Lock              Guard = "lock"
)

// Busy is the answer to a purchase that lost every attempt to others.
const Busy = "busy"

const (
	// The other purchases queue: a whole crowd that retries at once would starve the one that can succeed.
	maxContenders = 8
	maxAttempts   = 10
	lockPause     = time.Millisecond

	soldOut = string(domain.SoldOut)
)

func (s *Shop) decide(ctx context.Context, order *domain.Order) (string, error) {
	var attempt func(context.Context, *domain.Order) (string, error)
	switch s.guard {
	case Tuned:
		return s.byPipeline(order)
	case Script:
		return readReply(reserve(ctx, s.redis, order), order)
	case SkipLocked:
		return s.byStatement(ctx, order, takeFreeRow, soldOut)
	case Unguarded:
		return readThenWrite(ctx, s.redis, order)
	case ConditionalUpdate:
		attempt = s.byConditionalUpdate
	case VersionColumn:
		attempt = s.byVersion
	case WatchMulti:
		attempt = s.byWatch
	case Lock:
		attempt = s.byLock
	default:
		return "", fmt.Errorf("there is no guard %q", s.guard)
	}
	s.contenders <- struct{}{}
	defer func() { <-s.contenders }()
	for range maxAttempts {
		if outcome, err := attempt(ctx, order); outcome != Busy || err != nil {
			return outcome, err
		}
	}
	return Busy, nil
}

func readThenWrite(ctx context.Context, store redis.Cmdable, order *domain.Order) (string, error) {
	remaining, err := store.HGet(ctx, saleKey(order.SaleID), "remaining").Int()
	if err != nil || remaining < 1 {
		return soldOut, err
	}
	_, err = store.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		pipe.HSet(ctx, saleKey(order.SaleID), "remaining", remaining-1)
		pipe.XAdd(ctx, &redis.XAddArgs{Stream: queueKey, Values: []any{"order", encode(order)}})
		return nil
	})
	return string(domain.Reserved), err
}

func (s *Shop) byWatch(ctx context.Context, order *domain.Order) (outcome string, err error) {
	err = s.redis.Watch(ctx, func(tx *redis.Tx) error {
		outcome, err = readThenWrite(ctx, tx, order)
		return err
	}, saleKey(order.SaleID))
	if errors.Is(err, redis.TxFailedErr) {
		return Busy, nil
	}
	return outcome, err
}

func (s *Shop) byLock(ctx context.Context, order *domain.Order) (string, error) {
	// Those who come too late need no lock to be told so.
	if remaining, err := s.redis.HGet(ctx, saleKey(order.SaleID), "remaining").Int(); err != nil || remaining < 1 {
		return soldOut, err
	}
	lock, err := redislock.Obtain(ctx, s.redis, "lock:"+order.SaleID, time.Minute, nil)
	if errors.Is(err, redislock.ErrNotObtained) {
		time.Sleep(lockPause)
		return Busy, nil
	}
	if err != nil {
		return "", err
	}
	outcome, err := readThenWrite(ctx, s.redis, order)
	return outcome, errors.Join(err, lock.Release(ctx))
}
