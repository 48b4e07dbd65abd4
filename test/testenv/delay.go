package testenv

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	delayChunkBytes = 64 << 10
	// A connection can have 64 MiB under way, which is more than loopback carries in a few milliseconds.
	delayedChunks = 1024
)

// DelayProxy puts a server further away, and counts the round trips to it. It holds back each request for the whole
// delay and passes replies at once, which costs one timer where half each way would cost two. Connections do not wait
// for each other, and a request does not wait out the delay of the one before it. It is safe for concurrent use.
type DelayProxy struct {
	listener   net.Listener
	target     string
	delay      time.Duration
	stop       context.CancelFunc
	workers    sync.WaitGroup
	roundTrips atomic.Int64
}

// StartDelayProxy listens on a free loopback port. With a delay of 0 it only counts.
func StartDelayProxy(targetAddr string, delay time.Duration) (*DelayProxy, error) {
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &DelayProxy{listener: listener, target: targetAddr, delay: delay, stop: stop}
	p.workers.Go(func() { p.accept(ctx) })
	return p, nil
}

// Addr is the host:port for clients.
func (p *DelayProxy) Addr() string { return p.listener.Addr().String() }

// RoundTrips counts the times that a client has spoken first, or next after the server. Requests that are sent
// together count once.
func (p *DelayProxy) RoundTrips() int64 { return p.roundTrips.Load() }

// Close stops listening, closes all connections and waits for the proxy's goroutines.
func (p *DelayProxy) Close() {
	p.listener.Close()
	p.stop()
	p.workers.Wait()
}

func (p *DelayProxy) accept(ctx context.Context) {
	for {
		client, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // Out of files, probably.
			continue
		}
		p.workers.Go(func() { p.serve(ctx, client) })
	}
}

type delayedChunk struct {
	data []byte
	due  time.Time
}

func (p *DelayProxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	timer, err := newPreciseTimer()
	if err != nil {
		return
	}
	defer timer.close()

	var awaitingReply atomic.Bool
	var pumps sync.WaitGroup
	requests := make(chan delayedChunk, delayedChunks)
	pumps.Go(func() {
		defer close(requests)
		readChunks(client, func(data []byte) error {
			if !awaitingReply.Swap(true) {
				p.roundTrips.Add(1)
			}
			requests <- delayedChunk{bytes.Clone(data), time.Now().Add(p.delay)}
			return nil
		})
	})
	pumps.Go(func() {
		// After a failure this goes on taking chunks, so that the reader is never stuck.
		var err error
		for chunk := range requests {
			if err == nil {
				err = timer.sleepUntil(chunk.due)
			}
			if err == nil {
				_, err = server.Write(chunk.data)
			}
		}
		_ = server.(*net.TCPConn).CloseWrite()
	})
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	readChunks(server, func(data []byte) error {
		awaitingReply.Store(false)
		_, err := client.Write(data)
		return err
	})
	client.Close()
	server.Close()
	pumps.Wait()
}

// readChunks returns when the connection ends or pass fails. pass must not keep the data.
func readChunks(from net.Conn, pass func(data []byte) error) {
	buffer := make([]byte, delayChunkBytes)
	for {
		n, err := from.Read(buffer)
		if err != nil || pass(buffer[:n]) != nil {
			return
		}
	}
}
