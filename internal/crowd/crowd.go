// Package crowd is a load client for the WebSocket protocol. It often shares its cores with the node that it
// measures, so it appends bytes and scans for fields where a client would encode and decode JSON.
package crowd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/errgroup"
)

const (
	// dialsAtOnce stays below the listen queue of a system with its default settings.
	dialsAtOnce     = 128
	joinTimeout     = 30 * time.Second
	readBufferBytes = 512
	maxMessageBytes = 1 << 20
)

// Config describes a crowd. Buyers are numbered from 0.
type Config struct {
	// URLs are WebSocket addresses, and Sources local addresses. Buyers take turns at both.
	URLs    []string
	Sources []netip.Addr
	Size    int
	// Greeting is what a buyer sends on connecting. The buyer has joined once each frame has had its reply.
	Greeting func(buyer int) ([][]byte, error)
	// Replies counts the replies in a message. Leave it nil for Flashgate's protocol.
	Replies func(message []byte) (int, error)
	// OnPush sees each later message that answers no purchase, on its buyer's goroutine. It must not keep the message.
	OnPush func(buyer int, message []byte)
}

// Crowd is a set of connections. It plays one thing at a time.
type Crowd struct {
	config  Config
	buyers  []buyer
	joined  atomic.Int64
	closed  atomic.Bool
	readers sync.WaitGroup
	clock   clock

	mu sync.Mutex
	// purchases numbers them across plays, so that no key comes twice.
	purchases int64
	play      *play
	dropped   int
	firstDrop error
}

type buyer struct {
	writing  sync.Mutex
	ws       *websocket.Conn
	frame    []byte
	received atomic.Int64

	// The crowd's lock guards these.
	pending []purchase
	gone    bool
}

// New makes a crowd that has not connected yet.
func New(config Config) *Crowd {
	if config.Replies == nil {
		config.Replies = countReply
	}
	return &Crowd{config: config, buyers: make([]buyer, config.Size)}
}

// Connect returns once every buyer has joined. Call Close after an error too.
func (c *Crowd) Connect(ctx context.Context) error {
	if err := CheckFiles(len(c.buyers)); err != nil {
		return err
	}
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range dialsAtOnce {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < len(c.buyers); i = int(next.Add(1)) - 1 {
				if err := c.Join(ctx, i); err != nil {
					return fmt.Errorf("%d of %d buyers had connected: %w", c.Joined(), len(c.buyers), explain(err))
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Joined counts the buyers who have connected so far.
func (c *Crowd) Joined() int { return int(c.joined.Load()) }

// Dropped counts the connections that were lost after joining, and says why the first was.
func (c *Crowd) Dropped() (count int, first error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dropped, c.firstDrop
}

// Received counts the bytes of the WebSocket frames that buyers have had since they joined.
func (c *Crowd) Received() (total int64) {
	for i := range c.buyers {
		total += c.buyers[i].received.Load()
	}
	return total
}

var writeBuffers sync.Pool

// Join connects one buyer, for a crowd whose buyers arrive in their own time. Each buyer joins at most once.
func (c *Crowd) Join(ctx context.Context, i int) error {
	var greeting [][]byte
	var err error
	if c.config.Greeting != nil {
		if greeting, err = c.config.Greeting(i); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	ws, err := c.dial(ctx, i)
	if err != nil {
		return err
	}
	c.buyers[i].ws = ws
	defer context.AfterFunc(ctx, func() { _ = ws.Close() })()
	ws.SetReadLimit(maxMessageBytes)
	if err := c.greet(ws, greeting); err != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	c.joined.Add(1)
	c.readers.Go(func() { c.listen(i) })
	return nil
}

func (c *Crowd) dial(ctx context.Context, i int) (*websocket.Conn, error) {
	url := c.config.URLs[i%len(c.config.URLs)]
	tcp := net.Dialer{KeepAlive: -1}
	if sources := c.config.Sources; len(sources) > 0 {
		source := sources[i/len(c.config.URLs)%len(sources)]
		tcp.LocalAddr, tcp.Control = net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0)), choosePortLate
	}
	dialer := websocket.Dialer{
		ReadBufferSize: readBufferBytes, WriteBufferPool: &writeBuffers,
		NetDialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := tcp.DialContext(ctx, network, address)
			if socket, ok := conn.(*net.TCPConn); ok {
				// Closing with a reset leaves no port in TIME_WAIT for the next crowd to miss.
				_ = socket.SetLinger(0)
			}
			return conn, err
		},
	}
	ws, response, err := dialer.DialContext(ctx, url, nil)
	if response != nil {
		_ = response.Body.Close()
		if err != nil {
			return nil, fmt.Errorf("%s answered %s and not with a WebSocket; is it the buyers' listener?", url, response.Status)
		}
	}
	return ws, err
}

func (c *Crowd) greet(ws *websocket.Conn, frames [][]byte) error {
	var writeErr error
	for _, frame := range frames {
		// A node that closes at once has said why, and reading finds its words.
		writeErr = errors.Join(writeErr, ws.WriteMessage(websocket.TextMessage, frame))
	}
	var message bytes.Buffer
	for awaited := len(frames); awaited > 0; {
		if err := read(ws, &message); err != nil {
			return err
		}
		c.clock.hear(message.Bytes())
		replies, err := c.config.Replies(message.Bytes())
		if err != nil {
			return err
		}
		awaited -= replies
	}
	return writeErr
}

func read(ws *websocket.Conn, message *bytes.Buffer) error {
	_, reader, err := ws.NextReader()
	if err == nil {
		message.Reset()
		_, err = message.ReadFrom(reader)
	}
	return err
}

func (c *Crowd) listen(i int) {
	b := &c.buyers[i]
	var message bytes.Buffer
	for {
		if err := read(b.ws, &message); err != nil {
			c.drop(b, err)
			return
		}
		b.received.Add(frameBytes(message.Len()))
		if c.hear(b, message.Bytes()) {
			continue
		}
		c.clock.hear(message.Bytes())
		if c.config.OnPush != nil {
			c.config.OnPush(i, message.Bytes())
		}
	}
}

// Send writes a frame for a buyer who has joined. No tally counts it, and OnPush gets its reply.
func (c *Crowd) Send(i int, frame []byte) error {
	b := &c.buyers[i]
	b.writing.Lock()
	defer b.writing.Unlock()
	return b.ws.WriteMessage(websocket.TextMessage, frame)
}

// Leave ends the connection of a buyer who has joined. It counts as dropped.
func (c *Crowd) Leave(i int) { _ = c.buyers[i].ws.Close() }

// Close ends every connection, and returns when OnPush will not be called again. It must not overlap Connect or Join.
func (c *Crowd) Close() {
	c.closed.Store(true)
	for i := range c.buyers {
		if ws := c.buyers[i].ws; ws != nil {
			_ = ws.Close()
		}
	}
	c.readers.Wait()
}
