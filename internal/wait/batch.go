package wait

import (
	"context"
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	maxSize = 256
	// With two calls in flight, the store works on one batch while the node answers and encodes the other.
	maxCallsInFlight = 2
	// maxQueued is more than a node has connections, so that each of them can ask in the same instant.
	maxQueued    = 250_000
	maxQueueWait = 5 * time.Second
	// After a failed call, a next one that takes this long will fail too, so nobody is made to wait for it.
	probePatience = 100 * time.Millisecond
)

// ErrOverloaded is the answer when a queue is full, or too slow.
var ErrOverloaded = domain.TryAgain("too many requests are waiting; repeat the request", nil)

// Call answers each query in turn. It may ask for a rest before the next call.
type Call[Q, A any] func(ctx context.Context, key string, queries []Q) (answers []A, rest time.Duration, err error)

// Batcher has a queue for each key that is in use, such as a sale's id. It is safe for concurrent use.
type Batcher[Q, A any] struct {
	// Sieve is optional. SieveRest is a pause after it has answered a crowd, so that its next call answers more.
	// Set both before the first request.
	Sieve     Sieve[Q, A]
	SieveRest time.Duration

	call    Call[Q, A]
	timeout time.Duration

	mu     sync.Mutex
	queues map[string]*queue[Q, A]
}

type request[Q, A any] struct {
	query    Q
	queuedAt time.Time
	done     func(A, error)
}

type queue[Q, A any] struct {
	waiting    []request[Q, A]
	calls      int
	lastCallAt time.Time
	lastErr    error
	// rest is what the last call asked for. round is how long full batches have taken lately, with their rests.
	rest, round time.Duration
}

// NewBatcher makes a batcher. A call's timeout runs from when its batch was taken, so it runs while the process hangs too.
func NewBatcher[Q, A any](timeout time.Duration, call Call[Q, A]) *Batcher[Q, A] {
	return &Batcher[Q, A]{call: call, timeout: timeout, queues: map[string]*queue[Q, A]{}}
}

// Submit calls done exactly once, perhaps before it returns. done must not block.
func (b *Batcher[Q, A]) Submit(key string, query Q, done func(A, error)) {
	if err := b.enqueue(key, request[Q, A]{query, time.Now(), done}); err != nil {
		var none A
		done(none, err)
	}
}

// Ask is Submit for callers that wait. The wait is bounded by the queue's and the call's limits.
func (b *Batcher[Q, A]) Ask(key string, query Q) (answer A, err error) {
	answered := make(chan struct{})
	b.Submit(key, query, func(a A, e error) {
		answer, err = a, e
		close(answered)
	})
	<-answered
	return answer, err
}

// Pace says how many requests wait, how much rest calls are asking for after each of them, and how long each takes in all.
func (b *Batcher[Q, A]) Pace(key string) (waiting int, restEach, timeEach time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if q := b.queues[key]; q != nil {
		return len(q.waiting), q.rest / (maxSize * maxCallsInFlight), q.round / (maxSize * maxCallsInFlight)
	}
	return 0, 0, 0
}

func (b *Batcher[Q, A]) enqueue(key string, r request[Q, A]) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	q := b.queues[key]
	if q == nil {
		q = &queue[Q, A]{}
		b.queues[key] = q
	}
	switch {
	case len(q.waiting) >= maxQueued:
		return ErrOverloaded
	case q.lastErr != nil && q.calls > 0 && r.queuedAt.Sub(q.lastCallAt) > probePatience:
		return q.lastErr
	}
	q.waiting = append(q.waiting, r)
	if q.calls < maxCallsInFlight {
		q.calls++
		q.lastCallAt = r.queuedAt
		go b.drain(key, q)
	}
	return nil
}

func (b *Batcher[Q, A]) drain(key string, q *queue[Q, A]) {
	var queries []Q
	for {
		sifting := b.Sieve != nil && b.Sieve.Worthwhile(key)
		batch, now := b.take(key, q, sifting)
		if len(batch) == 0 {
			return
		}
		for len(batch) > 0 && now.Sub(batch[0].queuedAt) > maxQueueWait {
			fail(batch[:1], ErrOverloaded)
			batch = batch[1:]
		}
		var rest time.Duration
		if sifting && len(batch) > 0 {
			batch, rest = b.sift(key, q, batch, now)
			now = time.Now()
		}
		if len(batch) > 0 {
			queries = queries[:0]
			for i := range batch {
				queries = append(queries, batch[i].query)
			}
			rest = b.serve(key, q, batch, queries, now)
		}
		if time.Sleep(rest); len(batch) == maxSize {
			b.mu.Lock()
			q.round += (time.Since(now) - q.round) / 8
			b.mu.Unlock()
		}
	}
}

func (b *Batcher[Q, A]) serve(key string, q *queue[Q, A], batch []request[Q, A], queries []Q, takenAt time.Time) (rest time.Duration) {
	ctx, cancel := context.WithDeadline(context.Background(), takenAt.Add(b.timeout))
	answers, rest, err := b.call(ctx, key, queries)
	cancel()
	if b.noteOutcome(q, batch, rest, err); err != nil {
		return 0
	}
	for i := range batch {
		batch[i].done(answers[i], nil)
	}
	// The queue's array outlives the batch, and must not keep its callers alive.
	clear(batch)
	return rest
}

// take returns the next batch, or all who wait. With none left it gives up the caller's place among the calls.
func (b *Batcher[Q, A]) take(key string, q *queue[Q, A], all bool) ([]request[Q, A], time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	size := len(q.waiting)
	if !all {
		size = min(size, maxSize)
	}
	batch := q.waiting[:size:size]
	q.waiting = q.waiting[size:]
	if size > 0 {
		q.lastCallAt = time.Now()
	} else if q.calls--; q.calls == 0 && q.lastErr == nil {
		delete(b.queues, key)
	}
	return batch, q.lastCallAt
}

// noteOutcome notes how a call ended. An error goes to its batch, and to all who wait, who would only fail later.
func (b *Batcher[Q, A]) noteOutcome(q *queue[Q, A], batch []request[Q, A], rest time.Duration, err error) {
	var stranded []request[Q, A]
	b.mu.Lock()
	if q.lastErr, q.rest = err, max(rest, 0); err != nil {
		stranded, q.waiting = q.waiting, nil
	}
	b.mu.Unlock()
	if err != nil {
		fail(batch, err)
		fail(stranded, err)
	}
}

func fail[Q, A any](requests []request[Q, A], err error) {
	var none A
	for i := range requests {
		requests[i].done(none, err)
	}
}
