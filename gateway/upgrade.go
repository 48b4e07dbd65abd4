package gateway

import (
	"bufio"
	"net"
	"net/http"
	"sync"

	"github.com/gorilla/websocket"

	"github.com/flashgate/flashgate/hub"
	"github.com/flashgate/flashgate/internal/auth"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
)

// Compression stays off: the read limit would count compressed bytes.
var upgrader = websocket.Upgrader{
	ReadBufferSize: 256,
	// With a pool gorilla gives a connection no write buffer of its own.
	WriteBufferPool: &sync.Pool{},
	// The origin has been checked for all routes alike.
	CheckOrigin: func(*http.Request) bool { return true },
	Error: func(w http.ResponseWriter, _ *http.Request, _ int, reason error) {
		// RFC 6455 tells a client of another version which one to use. gorilla leaves that to this function.
		w.Header().Set("Sec-WebSocket-Version", "13")
		httpapi.WriteError(w, domain.Invalid("%v", reason))
	},
}

// hijacker gives gorilla the hub's socket in place of the raw connection.
type hijacker struct {
	http.ResponseWriter
	client *hub.Client
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.client = hub.NewClient(conn)
	return &h.client.Socket, buffered, nil
}

// upgrade returns once the socket is open, so that the HTTP server's goroutine and buffers are freed.
func (g *Gateway) upgrade(w http.ResponseWriter, r *http.Request) (any, error) {
	if err := g.begin(); err != nil {
		return nil, err
	}
	defer g.end()
	var buyer domain.Buyer
	if _, present := auth.Bearer(r); present {
		var err error
		if buyer, err = g.buyerOf(r); err != nil {
			return nil, err
		}
	}
	hijacked := &hijacker{ResponseWriter: w}
	ws, err := upgrader.Upgrade(hijacked, r, nil)
	if err != nil {
		return nil, nil // The upgrader has answered.
	}
	s := newSession(g, hijacked.client, ws)
	evicted, fits := g.sessions.add(s)
	if evicted != nil {
		evicted.close(websocket.CloseTryAgainLater, "made_room", "the node is full, and this connection has not signed in")
		// Its file is needed now, so it gets no time to answer.
		_ = evicted.client.Close()
	}
	if !fits {
		s.close(websocket.CloseTryAgainLater, "node_full", "the node is full")
	} else if err := s.greet(buyer); err != nil {
		s.close(websocket.CloseTryAgainLater, "user_full", domain.AsError(err).Message)
	}
	go s.read()
	return nil, nil
}
