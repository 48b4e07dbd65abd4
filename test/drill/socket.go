//go:build unix

package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/gorilla/websocket"

	"github.com/flashgate/flashgate/test/drill/checker"
)

// frame is any message from the server.
type frame struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	refusal
	Order  *checker.Order  `json:"order"`
	Orders []checker.Order `json:"orders"`
	State  *checker.State  `json:"state"`
	Sale   *checker.Sale   `json:"sale"`
}

// socket is one WebSocket connection. One goroutine at a time may make requests.
type socket struct {
	node     *node
	conn     *websocket.Conn
	requests int
	replies  chan frame
	closed   chan struct{}
	// closeCode may be read once closed is. It is 1006 or 0 if the server sent none.
	closeCode int
}

var errNoReply = errors.New("no reply")

// dial passes every frame, replies too, to see in the order of arrival.
func dial(ctx context.Context, n *node, see func(frame)) (*socket, error) {
	to := n.addresses.Load()
	if to == nil {
		return nil, errNodeDown
	}
	dialer := websocket.Dialer{HandshakeTimeout: requestTimeout}
	conn, response, err := dialer.DialContext(ctx, "ws://"+to.Buyers+"/v1/ws", nil)
	if err != nil {
		return nil, err
	}
	response.Body.Close()
	s := &socket{node: n, conn: conn, replies: make(chan frame, 64), closed: make(chan struct{})}
	go s.read(see)
	return s, nil
}

func (s *socket) read(see func(frame)) {
	defer close(s.closed)
	defer s.conn.Close()
	for {
		var f frame
		if err := s.conn.ReadJSON(&f); err != nil {
			if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
				s.closeCode = closed.Code
			}
			return
		}
		see(f)
		if f.ID != "" {
			select {
			case s.replies <- f:
			default: // Only replies that nobody waits for any more can pile up.
			}
		}
	}
}

func (s *socket) request(kind string, fields map[string]any) error {
	_, err := s.exchange(kind, fields)
	return err
}

func (s *socket) buy(saleID string, fields map[string]any) (checker.Order, error) {
	fields["sale_id"] = saleID
	reply, err := s.exchange("buy", fields)
	if reply.Order == nil {
		return checker.Order{}, err
	}
	return *reply.Order, err
}

func (s *socket) exchange(kind string, fields map[string]any) (frame, error) {
	s.requests++
	id := strconv.Itoa(s.requests)
	fields["type"], fields["id"] = kind, id
	if err := s.conn.WriteJSON(fields); err != nil {
		return frame{}, err
	}
	for timeout := time.After(requestTimeout); ; {
		select {
		case <-timeout:
			return frame{}, errNoReply
		case <-s.closed:
			return frame{}, errNoReply
		case reply := <-s.replies:
			if reply.ID == id && reply.Type == "error" {
				return frame{}, &reply.refusal
			} else if reply.ID == id {
				return reply, nil
			}
		}
	}
}

func (s *socket) close() {
	s.conn.Close()
	<-s.closed
}
