package gateway

import (
	"container/heap"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A connection younger than this may be about to sign in, so it is the last to be closed for a newcomer.
const signInPatience = 5 * time.Second

// sessions is a node's sockets. When it is full, an anonymous one makes room for a newcomer. So nobody can keep buyers
// out without tokens, and a crowd behind one address still gets in.
type sessions struct {
	limit int
	gauge prometheus.Gauge

	mu   sync.Mutex
	open map[*session]struct{}
	// idle and watching have the anonymous sessions, oldest first.
	idle, watching byAge
}

// place is where a session stands among the sessions, whose lock guards it.
type place struct {
	since              time.Time
	signedIn, watching bool
	// index is its position in idle or watching.
	index int
}

func newSessions(limit int, gauge prometheus.Gauge) *sessions {
	return &sessions{limit: limit, gauge: gauge, open: map[*session]struct{}{}}
}

// add returns the session that the caller must close to make room, if any.
func (all *sessions) add(s *session) (evicted *session, fits bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s.place.since = time.Now()
	if len(all.open) >= all.limit {
		if evicted = all.pickToClose(s.place.since); evicted == nil {
			return nil, false
		}
		all.drop(evicted)
	}
	all.open[s] = struct{}{}
	heap.Push(&all.idle, s)
	all.gauge.Set(float64(len(all.open)))
	return evicted, true
}

func (all *sessions) pickToClose(now time.Time) *session {
	for _, minAge := range []time.Duration{signInPatience, 0} {
		for _, anonymous := range []byAge{all.idle, all.watching} {
			if len(anonymous) > 0 && now.Sub(anonymous[0].place.since) >= minAge {
				return anonymous[0]
			}
		}
	}
	return nil
}

// noteSignedIn returns false for a session that has already been chosen to make room.
func (all *sessions) noteSignedIn(s *session, signedIn bool) bool {
	return all.change(s, func() { s.place.signedIn = signedIn })
}

func (all *sessions) noteWatching(s *session, watching bool) {
	all.change(s, func() { s.place.watching = watching })
}

func (all *sessions) change(s *session, apply func()) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if _, open := all.open[s]; !open {
		return false
	}
	all.unlist(s)
	if apply(); !s.place.signedIn {
		heap.Push(all.listOf(s), s)
	}
	return true
}

func (all *sessions) remove(s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if _, open := all.open[s]; open {
		all.drop(s)
		all.gauge.Set(float64(len(all.open)))
	}
}

func (all *sessions) drop(s *session) {
	all.unlist(s)
	delete(all.open, s)
}

func (all *sessions) unlist(s *session) {
	if !s.place.signedIn {
		heap.Remove(all.listOf(s), s.place.index)
	}
}

func (all *sessions) listOf(s *session) *byAge {
	if s.place.watching {
		return &all.watching
	}
	return &all.idle
}

func (all *sessions) count() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.open)
}

func (all *sessions) all() []*session {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Keys(all.open))
}

// byAge is a heap.Interface.
type byAge []*session

func (h *byAge) Len() int           { return len(*h) }
func (h *byAge) Less(i, j int) bool { return (*h)[i].place.since.Before((*h)[j].place.since) }

func (h *byAge) Swap(i, j int) {
	list := *h
	list[i], list[j] = list[j], list[i]
	list[i].place.index, list[j].place.index = i, j
}

func (h *byAge) Push(s any) {
	s.(*session).place.index = len(*h)
	*h = append(*h, s.(*session))
}

func (h *byAge) Pop() any {
	last := len(*h) - 1
	s := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return s
}
