package sale

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/wait"
)

const (
	maxWakeups = 4096
	// A small sale is refilled within this time, and its buyers notice nothing.
	refillPatience = 1500 * time.Millisecond
	relayMoment    = 150 * time.Millisecond
)

var (
	errNotReady = domain.TryAgain("the sale is being restored; repeat the request", nil)
	// errRunAgain asks for the call to be repeated at once.
	errRunAgain = domain.TryAgain("the sale is changing; repeat the request", nil)
)

// Tracker follows how far Redis is in each sale. It calls for a worker when orders wait, or Redis has gone back.
type Tracker struct {
	clock   *Clock
	wakeups chan string

	mu     sync.Mutex
	tracks map[string]*track
}

// track is how far this node has followed a sale. Epoch 0 means not at all.
type track struct {
	epoch, applied     int64
	backlog, remaining int64
	published          wait.Signal
	// reserving counts this node's calls that may bring an entry. While there are any, the worker's wake-up is owed.
	reserving  int
	owesWakeup bool
	// handed is the entry that follows the cursor handedAfter.
	handed      *Stream
	handedAfter Cursor
}

func (t *track) moveTo(s *Snapshot) {
	t.epoch, t.applied, t.backlog, t.remaining = s.epoch, s.applied, s.Backlog, s.State.Remaining
}

func newTracker(clock *Clock) *Tracker {
	return &Tracker{clock: clock, wakeups: make(chan string, maxWakeups), tracks: map[string]*track{}}
}

// Wakeups names sales that need a worker: orders wait in the stream, or Redis may have lost something.
func (t *Tracker) Wakeups() <-chan string { return t.wakeups }

// wake never blocks. A dropped call is made up for by the next state, request or review.
func (t *Tracker) wake(saleID string) {
	select {
	case t.wakeups <- saleID:
	default:
	}
}

// trackOf needs the lock.
func (t *Tracker) trackOf(saleID string) *track {
	found := t.tracks[saleID]
	if found == nil {
		found = &track{}
		t.tracks[saleID] = found
	}
	return found
}

func (t *Tracker) forget(saleID string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Whoever waits for a refill learns that there will be none.
	t.trackOf(saleID).published.Notify()
	delete(t.tracks, saleID)
}

// startOver is for a new subscription, before which anything may have happened.
func (t *Tracker) startOver() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, track := range t.tracks {
		track.epoch = 0
		track.published.Notify()
	}
}

// snapshotIn reads the start of a script's reply.
func (t *Tracker) snapshotIn(saleID string, reply []string) (*Snapshot, error) {
	if reply[0] == "not_ready" {
		t.wake(saleID)
		return nil, errNotReady
	}
	s, err := parseSnapshot(reply[1])
	if err != nil {
		return nil, err
	}
	t.clock.observe(time.UnixMicro(s.StampMicros), time.Now())
	t.mu.Lock()
	defer t.mu.Unlock()
	switch track := t.trackOf(saleID); {
	case track.epoch == 0:
		track.moveTo(s)
		t.wake(saleID)
	case s.epoch < track.epoch || s.epoch == track.epoch && s.applied < track.applied:
		t.wake(saleID)
	}
	return s, nil
}

// advance moves a track to a published snapshot, and reports whether messages were missed before it.
func (t *Tracker) advance(s *Snapshot, appliedBefore int64) (gap bool) {
	t.clock.observe(time.UnixMicro(s.StampMicros), time.Now())
	t.mu.Lock()
	defer t.mu.Unlock()
	track := t.trackOf(s.State.SaleID)
	first := track.epoch == 0
	gap = !first && (track.epoch != s.epoch || track.applied != appliedBefore)
	if track.moveTo(s); track.handed != nil && s.applied > track.handed.Applied {
		// Most likely another node has stored it.
		track.handed = nil
	}
	track.published.Notify()
	switch {
	case first || gap || s.Backlog > 0 && track.reserving == 0:
		t.wake(s.State.SaleID)
	case s.Backlog > 0:
		track.owesWakeup = true
	}
	return gap
}

// whileReserving keeps the news of a backlog from the worker until done is called, since the entry may come with the reply.
func (t *Tracker) whileReserving(saleID string) (done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	track := t.trackOf(saleID)
	track.reserving++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if track.reserving--; track.owesWakeup {
			track.owesWakeup = false
			t.wake(saleID)
		}
	}
}

// admitted notes that a call has added an entry. handed is the end of its reply, which may have that entry.
func (t *Tracker) admitted(s *Snapshot, handed []string) {
	var stream *Stream
	if len(handed) > 0 {
		entry := parseEntry(s.State.SaleID, Cursor{ID: handed[2], Nonce: handed[3]}, "orders", handed[4])
		entry.SaleVersion = s.State.SaleVersion
		stream = &Stream{Epoch: s.epoch, Applied: s.applied, Intact: len(entry.Damaged) == 0, Entries: []Entry{entry}}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	track := t.trackOf(s.State.SaleID)
	if track.owesWakeup = true; stream != nil {
		track.handed, track.handedAfter = stream, Cursor{ID: handed[0], Nonce: handed[1]}
	}
}

// TakeHanded gives what a poll from that cursor would have given a moment ago, if this node's own purchase has brought it.
func (t *Tracker) TakeHanded(saleID string, epoch int64, cursor Cursor) (stream *Stream) {
	t.mu.Lock()
	defer t.mu.Unlock()
	track := t.tracks[saleID]
	if track == nil || track.handed == nil {
		return nil
	}
	if stream, track.handed = track.handed, nil; stream.Epoch != epoch || track.handedAfter != cursor {
		return nil
	}
	return stream
}

// nextPublished is closed when the sale is next published, or that may have been missed.
func (t *Tracker) nextPublished(saleID string) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.trackOf(saleID).published.Next()
}

// Applied is the number of the sale's last event that this node has seen published.
func (t *Tracker) Applied(saleID string) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if track := t.tracks[saleID]; track != nil {
		return track.applied
	}
	return 0
}

// AwaitApplied gives the node that has committed those events a moment to relay them, and reports whether it has.
func (t *Tracker) AwaitApplied(ctx context.Context, saleID string, lastEvent int64) bool {
	ctx, cancel := context.WithTimeout(ctx, relayMoment)
	defer cancel()
	t.mu.Lock()
	track := t.trackOf(saleID)
	t.mu.Unlock()
	return track.published.Until(ctx, func() bool { return t.Applied(saleID) >= lastEvent }) == nil
}

func (t *Tracker) lastHeard(saleID string) (backlog, remaining int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	track := t.trackOf(saleID)
	return track.backlog, track.remaining
}

// Backlog counts the orders at version 1 in all sales, as last published.
func (t *Tracker) Backlog() (orders int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, track := range t.tracks {
		orders += track.backlog
	}
	return orders
}

func (t *Tracker) salesWithBacklog() (saleIDs []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for saleID, track := range t.tracks {
		if track.backlog > 0 {
			saleIDs = append(saleIDs, saleID)
		}
	}
	return saleIDs
}

// outlastRefill repeats a call that found the sale changing or being refilled. A refill ends by publishing the sale.
func outlastRefill[Q, A any](t *Tracker, call wait.Call[Q, A]) wait.Call[Q, A] {
	return func(ctx context.Context, saleID string, queries []Q) ([]A, time.Duration, error) {
		deadline, _ := ctx.Deadline()
		giveUpAt := deadline.Add(refillPatience - callTimeout)
		for {
			published := t.nextPublished(saleID)
			answers, rest, err := call(ctx, saleID, queries)
			switch {
			case err == nil, time.Now().After(giveUpAt):
				return answers, rest, err
			case errors.Is(err, errNotReady):
				select {
				case <-published:
				case <-time.After(time.Until(giveUpAt)):
				}
			case !errors.Is(err, errRunAgain):
				return nil, 0, err
			}
		}
	}
}
