package app

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/wait"
)

const (
	// spareConnections are accepted past the limit, to be told so. Any more wait in the kernel's queue.
	spareConnections = 64
	spareSilence     = time.Second
	// A connection that has only just been answered is probably about to be used again, so it gets a grace before it is
	// closed for a newcomer. On the buyers' listener that is short, or anyone could keep it full by reconnecting.
	operatorsGrace, buyersGrace = time.Second, 20 * time.Millisecond
)

// connection is one HTTP connection. The listener's lock guards idleSince and inIdle.
type connection struct {
	net.Conn
	// isSpare says that it came when there was no room.
	isSpare   bool
	idleSince time.Time
	inIdle    *list.Element
}

// limitedListener keeps its HTTP connections within a limit: running out of files would also cut the node off from its
// stores. A newcomer takes the place of the connection that has been idle longest. A WebSocket is not counted.
type limitedListener struct {
	net.Listener
	limit func() int
	grace time.Duration
	// left is notified when a connection goes.
	left   wait.Signal
	closed context.Context
	close  context.CancelFunc

	mu     sync.Mutex
	open   map[net.Conn]*connection
	spares int
	idle   list.List
}

func newLimitedListener(socket net.Listener, limit func() int, grace time.Duration) *limitedListener {
	l := &limitedListener{Listener: socket, limit: limit, grace: grace, open: map[net.Conn]*connection{}}
	l.closed, l.close = context.WithCancel(context.Background())
	return l
}

// Accept waits while even the spare places are taken. Those are soon free again: each is good for one answer.
func (l *limitedListener) Accept() (net.Conn, error) {
	err := l.left.Until(l.closed, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.spares < spareConnections
	})
	if err != nil {
		return nil, net.ErrClosed
	}
	return l.Listener.Accept()
}

func (l *limitedListener) Close() error {
	l.close()
	return l.Listener.Close()
}

// size counts the open connections.
func (l *limitedListener) size() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open)
}

type spareKey struct{}

// isSpare reports whether the request came on a connection for which there is no room.
func isSpare(request *http.Request) bool { return request.Context().Value(spareKey{}) != nil }

// onAccept is the server's ConnContext.
func (l *limitedListener) onAccept(ctx context.Context, conn net.Conn) context.Context {
	limit := l.limit()
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &connection{Conn: conn, isSpare: len(l.open)-l.spares >= limit && !l.closeLongestIdle()}
	l.open[conn] = c
	if !c.isSpare {
		return ctx
	}
	l.spares++
	// A spare that sends nothing must not keep its place for the whole time-out of a header.
	time.AfterFunc(spareSilence, func() { l.closeIfSilent(c) })
	return context.WithValue(ctx, spareKey{}, true)
}

func (l *limitedListener) closeIfSilent(c *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.inIdle != nil {
		l.remove(c)
		_ = c.Close()
	}
}

// closeLongestIdle needs the lock.
func (l *limitedListener) closeLongestIdle() bool {
	oldest := l.idle.Front()
	if oldest == nil {
		return false
	}
	c := oldest.Value.(*connection)
	if c.isSpare || time.Since(c.idleSince) < l.grace {
		return false
	}
	l.remove(c)
	_ = c.Close()
	return true
}

// onStateChange is the server's ConnState.
func (l *limitedListener) onStateChange(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.open[conn]
	if c == nil {
		return
	}
	switch state {
	case http.StateNew, http.StateIdle:
		c.idleSince, c.inIdle = time.Now(), l.idle.PushBack(c)
	case http.StateActive:
		l.markActive(c)
	case http.StateHijacked, http.StateClosed:
		l.remove(c)
	}
}

// markActive needs the lock.
func (l *limitedListener) markActive(c *connection) {
	if c.inIdle != nil {
		l.idle.Remove(c.inIdle)
		c.inIdle = nil
	}
}

// remove needs the lock.
func (l *limitedListener) remove(c *connection) {
	l.markActive(c)
	delete(l.open, c.Conn)
	if c.isSpare {
		l.spares--
		l.left.Notify()
	}
}
