package sale

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/wait"
)

const (
	probeTimeout = time.Second
	probeEvery   = 2 * time.Second
	// Among this many hash tags, each master of a Cluster has some.
	probeTags = 1024
)

// Health finds out whether Redis takes this node's writes. One that is full or a replica answers a PING all the same.
type Health struct {
	server *server
	feed   *Feed
	// accessShown is set once Redis has run the probe script.
	accessShown atomic.Bool
	// Anyone may ask for readiness, so those who ask together share a probe. It also guards failingSince.
	probes       singleflight.Group
	failingSince time.Time
}

// Ready reports why this node could not sell, if it could not.
func (h *Health) Ready(ctx context.Context) error {
	_, err := h.probe(ctx)
	return err
}

// Health says whether Redis takes this node's writes.
func (h *Health) Health(ctx context.Context) domain.StoreStatus {
	since, err := h.probe(ctx)
	return domain.StatusOfStore(domain.StoreRedis, err, fixFor(err) != "", since)
}

// WatchHealth keeps the log truthful until ctx ends, also on a node that nobody asks.
func (h *Health) WatchHealth(ctx context.Context) {
	for ctx.Err() == nil {
		_ = h.Ready(ctx)
		wait.Sleep(ctx, probeEvery)
	}
}

func (h *Health) probe(ctx context.Context) (failingSince time.Time, err error) {
	since, err, _ := h.probes.Do("", func() (any, error) {
		// The first caller may leave, and the others still need the answer.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
		defer cancel()
		err := h.check(ctx)
		if err == nil {
			h.failingSince = time.Time{}
		} else if h.failingSince.IsZero() {
			h.failingSince = time.Now()
		}
		return h.failingSince, err
	})
	return since.(time.Time), err
}

func (h *Health) check(ctx context.Context) error {
	err := h.tryWrite(ctx)
	if err == nil && !h.accessShown.Load() {
		// Redis was full or away at the start, so nobody knows yet whether it runs the scripts.
		err = h.tryAccess(ctx)
	}
	if fix := fixFor(err); fix != "" {
		err = fmt.Errorf("%w (%s)", err, fix)
		h.server.writes.Observe(err)
		return domain.TryAgain("Redis is not taking writes", err)
	}
	if err != nil {
		return domain.TryAgain("Redis is not reachable", err)
	}
	h.server.writes.Observe(nil)
	if !h.feed.listening.Load() {
		return domain.TryAgain("not subscribed to Redis yet", nil)
	}
	return nil
}

// tryWrite asks each master to overwrite a key that does not exist. That is refused like any write, and changes nothing.
func (h *Health) tryWrite(ctx context.Context) error {
	key := func(tag int) string { return h.server.key(strconv.Itoa(tag), "probe") }
	write := func(tag int) error { return clientIn(h.server.client).SetXX(ctx, key(tag), "", 0).Err() }
	cluster, isCluster := clientIn(h.server.client).(*redis.ClusterClient)
	if !isCluster {
		// The URL may take a Cluster for a single server, which refuses only other masters' keys. These two lie at
		// opposite ends of the slots.
		if err := write(0); err != nil {
			return err
		}
		return write(3)
	}
	// The driver's own walk over the masters first reloads its map, and would wait for a replica that hangs.
	tagOf := map[*redis.Client]int{}
	for tag := range probeTags {
		master, err := cluster.MasterForKey(ctx, key(tag))
		if err != nil {
			return err
		}
		tagOf[master] = tag
	}
	var writes errgroup.Group
	for _, tag := range tagOf {
		writes.Go(func() error { return write(tag) })
	}
	return writes.Wait()
}

// writeRefusals are the answers of a Redis that is there and takes no writes, and what mends each.
var writeRefusals = [][2]string{
	{"OOM ", "Redis is full; raise its maxmemory"},
	{"READONLY ", "the URL leads to a replica, and must lead to the master"},
	{"MISCONF ", "Redis cannot save to its disk; Flashgate needs no persistence"},
	{"NOREPLICAS ", "Redis has fewer replicas than its min-replicas-to-write"},
	{"NOPERM ", fixACL},
	{"MOVED ", fixCluster},
}

// fixFor is empty unless Redis has answered the probes with a refusal.
func fixFor(err error) string { return cmp.Or(fixForRefusal(err), fixForForbidden(err)) }

func fixForRefusal(err error) string {
	if i := slices.IndexFunc(writeRefusals, func(r [2]string) bool { return redis.HasErrorPrefix(err, r[0]) }); i >= 0 {
		return writeRefusals[i][1]
	}
	return ""
}
