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
	// A connection that has only just been answered is probably about to be used again.
	minIdleToClose = time.Second
)

// connection is one HTTP connection. The room's lock guards idleSince and inIdle.
type connection struct {
	net.Conn
	// isSpare says that it came when there was no room.
	isSpare   bool
	idleSince time.Time
	inIdle    *list.Element
}

// room keeps a listener's HTTP connections within a limit: running out of files would also cut the node off from its
// stores. A newcomer takes the place of the connection that has been idle longest. A WebSocket leaves the room.
type room struct {
	net.Listener
	limit func() int
	// left is notified when a connection goes.
	left   wait.Signal
	closed context.Context
	close  context.CancelFunc

	mu     sync.Mutex
	open   map[net.Conn]*connection
	spares int
	idle   list.List
}

func newRoom(socket net.Listener, limit func() int) *room {
	r := &room{Listener: socket, limit: limit, open: map[net.Conn]*connection{}}
	r.closed, r.close = context.WithCancel(context.Background())
	return r
}

// Accept waits while even the spare places are taken. Those are soon free again: each is good for one answer.
func (r *room) Accept() (net.Conn, error) {
	err := r.left.Until(r.closed, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.spares < spareConnections
	})
	if err != nil {
		return nil, net.ErrClosed
	}
	return r.Listener.Accept()
}

func (r *room) Close() error {
	r.close()
	return r.Listener.Close()
}

// size counts the open connections.
func (r *room) size() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.open)
}

type spareKey struct{}

// isSpare reports whether the request came on a connection for which there is no room.
func isSpare(request *http.Request) bool { return request.Context().Value(spareKey{}) != nil }

// enter is the server's ConnContext.
func (r *room) enter(ctx context.Context, conn net.Conn) context.Context {
	limit := r.limit()
	r.mu.Lock()
	defer r.mu.Unlock()
	c := &connection{Conn: conn, isSpare: len(r.open)-r.spares >= limit && !r.closeLongestIdle()}
	r.open[conn] = c
	if !c.isSpare {
		return ctx
	}
	r.spares++
	// A spare that sends nothing must not keep its place for the whole time-out of a header.
	time.AfterFunc(minIdleToClose, func() { r.closeIfSilent(c) })
	return context.WithValue(ctx, spareKey{}, true)
}

func (r *room) closeIfSilent(c *connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.inIdle != nil {
		r.remove(c)
		_ = c.Close()
	}
}

// closeLongestIdle needs the lock.
func (r *room) closeLongestIdle() bool {
	oldest := r.idle.Front()
	if oldest == nil {
		return false
	}
	c := oldest.Value.(*connection)
	if c.isSpare || time.Since(c.idleSince) < minIdleToClose {
		return false
	}
	r.remove(c)
	_ = c.Close()
	return true
}

// follow is the server's ConnState.
func (r *room) follow(conn net.Conn, state http.ConnState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.open[conn]
	if c == nil {
		return
	}
	switch state {
	case http.StateNew, http.StateIdle:
		c.idleSince, c.inIdle = time.Now(), r.idle.PushBack(c)
	case http.StateActive:
		r.wake(c)
	case http.StateHijacked, http.StateClosed:
		r.remove(c)
	}
}

// wake needs the lock.
func (r *room) wake(c *connection) {
	if c.inIdle != nil {
		r.idle.Remove(c.inIdle)
		c.inIdle = nil
	}
}

// remove needs the lock.
func (r *room) remove(c *connection) {
	r.wake(c)
	delete(r.open, c.Conn)
	if c.isSpare {
		r.spares--
		r.left.Notify()
	}
}
