// Package buyer is a plain WebSocket client of the public protocol, for tests.
package buyer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/gorilla/websocket"

	"github.com/flashgate/flashgate/internal/domain"
)

// Fields are a request's fields besides its type and id.
type Fields map[string]any

// Message is anything that the server sends.
type Message struct {
	Type        string          `json:"type"`
	ID          string          `json:"id"`
	Now         domain.Time     `json:"now"`
	HeartbeatMS int64           `json:"heartbeat_ms"`
	UserID      string          `json:"user_id"`
	Sale        *domain.Sale    `json:"sale"`
	State       *domain.State   `json:"state"`
	Orders      []*domain.Order `json:"orders"`
	Order       *domain.Order   `json:"order"`
	Payment     *domain.Payment `json:"payment"`
	domain.Error
}

// Client is one connection. It is safe for concurrent use.
type Client struct {
	ws     *websocket.Conn
	closed chan struct{}
	// cause is set before closed is closed.
	cause error

	mu      sync.Mutex
	lastID  int
	waiting map[string]chan *Message
}

var dialer = websocket.Dialer{ReadBufferSize: 1024, WriteBufferPool: &sync.Pool{}}

// Dial connects to a node's http:// or https:// address, signed in if a token is given.
// onPush gets every message that answers no call, on the reading goroutine.
func Dial(ctx context.Context, nodeURL, token string, onPush func(*Message)) (*Client, error) {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	ws, response, err := dialer.DialContext(ctx, "ws"+strings.TrimPrefix(nodeURL, "http")+"/v1/ws", header)
	if response != nil {
		defer response.Body.Close()
		var refusal domain.Error
		if err != nil && json.NewDecoder(response.Body).Decode(&refusal) == nil {
			return nil, &refusal
		}
	}
	if err != nil {
		return nil, fmt.Errorf("connect: %w", err)
	}
	c := &Client{ws: ws, closed: make(chan struct{}), waiting: map[string]chan *Message{}}
	go c.read(onPush)
	return c, nil
}

func (c *Client) read(onPush func(*Message)) {
	defer close(c.closed)
	defer c.ws.Close()
	for {
		var message Message
		if c.cause = c.ws.ReadJSON(&message); c.cause != nil {
			return
		}
		c.mu.Lock()
		reply := c.waiting[message.ID]
		delete(c.waiting, message.ID)
		c.mu.Unlock()
		if reply != nil {
			reply <- &message
		} else if onPush != nil {
			onPush(&message)
		}
	}
}

// Call sends a request and waits for its reply. A refusal comes back as a *domain.Error.
func (c *Client) Call(ctx context.Context, requestType string, fields Fields) (*Message, error) {
	reply := make(chan *Message, 1)
	c.mu.Lock()
	c.lastID++
	id := strconv.Itoa(c.lastID)
	c.waiting[id] = reply
	request := Fields{"type": requestType, "id": id}
	maps.Copy(request, fields)
	err := c.ws.WriteJSON(request)
	c.mu.Unlock()
	if err != nil {
		return nil, fmt.Errorf("send %s: %w", requestType, err)
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.closed:
		if len(reply) == 0 {
			return nil, errors.Join(errors.New("the connection closed"), c.cause)
		}
	case message := <-reply:
		reply <- message
	}
	message := <-reply
	if message.Type == "error" {
		return nil, &message.Error
	}
	return message, nil
}

// Closed is closed once the connection has ended. Cause then says why.
func (c *Client) Closed() <-chan struct{} { return c.closed }

// Cause waits for the connection to end, and returns why it did.
func (c *Client) Cause() error {
	<-c.closed
	return c.cause
}

// Close drops the connection and waits for the reader.
func (c *Client) Close() {
	_ = c.ws.Close()
	<-c.closed
}
