package hub

import (
	"math/rand/v2"
	"time"
)

const (
	// A quiet watcher gets a state that says nothing new once in this range. Each has its own time, to spread the writes.
	minQuietMicros, maxQuietMicros = 14_000_000, 18_000_000
	// A state that looks older than the last by more than this comes from a clock that was set back.
	maxDisorderMicros = 2_000_000
)

// watch is one client's place in a room. Its socket's lock guards what it has seen.
type watch struct {
	socket *Socket
	room   *room
	// quietMicros is how long an unchanged state is kept from it. It is 0 for a watcher that wants the countdown.
	quietMicros int64

	stampMicros, saleVersion int64
	content                  uint64
	removed                  bool
	// index is guarded by the room's lock.
	index int
}

func newWatch(socket *Socket, r *room, seen Snapshot) *watch {
	w := &watch{socket: socket, room: r, stampMicros: seen.StampMicros, saleVersion: seen.SaleVersion, content: seen.Content}
	if seen.Quiet {
		w.quietMicros = minQuietMicros + rand.Int64N(maxQuietMicros-minQuietMicros)
	}
	return w
}

// wants needs the socket's lock.
func (w *watch) wants(f *frames) bool {
	newer := f.stampMicros - w.stampMicros
	return newer <= -maxDisorderMicros || newer > w.quietMicros || newer > 0 && f.content != w.content
}

// offer sends what the watcher has not seen. A client that is behind keeps only the newest state.
func (w *watch) offer(f *frames) {
	s := w.socket
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.removed || s.closing {
		return
	}
	if f.saleVersion > w.saleVersion {
		w.saleVersion = f.saleVersion
		s.write(f.sale)
	}
	if !w.wants(f) {
		return
	}
	w.stampMicros, w.content, s.spokeAt = f.stampMicros, f.content, time.Since(started)
	if !s.draining {
		s.write(f.state)
		return
	}
	if s.heldStates == nil {
		s.heldStates = map[*watch][]byte{}
	}
	s.heldStates[w] = f.state
}

// withNews appends a changed state to a frame that is about to be written, which saves the round a write.
// It needs the socket's lock.
func (w *watch) withNews(frame []byte) []byte {
	f := w.room.latest.Load()
	if f == nil || f.content == w.content || w.removed || w.socket.draining || f.saleVersion > w.saleVersion {
		return frame
	}
	// Only a new phase comes sooner than a round would bring it.
	newer := f.stampMicros - w.stampMicros
	if newer <= 0 || newer < minRoundGap.Microseconds() && f.phaseSince <= w.stampMicros {
		return frame
	}
	w.stampMicros, w.content = f.stampMicros, f.content
	return append(frame, f.state...)
}
