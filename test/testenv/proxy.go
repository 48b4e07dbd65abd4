package testenv

import (
	"bytes"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

const rememberedBytes = 8 << 10

// Proxy passes TCP connections on to one server, and breaks them on request. It is safe for concurrent use.
// Needles match in any letter case.
type Proxy struct {
	listener net.Listener
	workers  sync.WaitGroup

	mu         sync.Mutex
	target     string
	links      map[*link]struct{}
	drops      []*drop
	intercepts []*intercept
	refusing   bool
	swallowing bool
}

// link is one client's connection. Proxy.mu guards all but client.
type link struct {
	client, server net.Conn
	// opening is the start of what the client has sent, and recent its end while a drop is waiting; in lower case.
	opening, recent []byte
	silent          bool
	drop            *drop
}

type drop struct {
	needle []byte
	done   chan struct{}
}

// StartProxy listens on a free loopback port.
func StartProxy(targetAddr string) (*Proxy, error) {
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: targetAddr, links: map[*link]struct{}{}}
	p.workers.Go(p.accept)
	return p, nil
}

// Addr is the host:port for clients.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Redirect leads new connections to another server, as an address does after a failover. Current ones stay until Cut.
func (p *Proxy) Redirect(targetAddr string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = targetAddr
}

// Cut closes all current connections.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// Refuse cuts all connections and, until it is turned off, closes new ones at once.
func (p *Proxy) Refuse(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusing = on; on {
		p.cut()
	}
}

// Swallow keeps connections open and discards what is sent either way. A connection that has lost anything stays
// silent for good: neither end even learns that the other has closed, until Cut.
func (p *Proxy) Swallow(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.swallowing = on
}

// SwallowMatching silences for good the current connections whose client has sent needle in its first 8 KiB.
func (p *Proxy) SwallowMatching(needle string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.silent = l.silent || bytes.Contains(l.opening, lower(nil, []byte(needle)))
	}
}

// DropReplyTo lets the next request that contains needle reach the server, throws away the next thing that the
// server says on that connection, and closes the connection and then the channel.
func (p *Proxy) DropReplyTo(needle string) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	d := &drop{needle: lower(nil, []byte(needle)), done: make(chan struct{})}
	p.drops = append(p.drops, d)
	return d.done
}

// Close stops listening, closes all connections and waits for the proxy's goroutines.
func (p *Proxy) Close() {
	p.listener.Close()
	p.Refuse(true)
	p.workers.Wait()
}

func (p *Proxy) cut() {
	for l := range p.links {
		l.close()
		delete(p.links, l)
	}
}

func (l *link) close() {
	l.client.Close()
	if l.server != nil {
		l.server.Close()
	}
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // Out of files, probably.
			continue
		}
		p.mu.Lock()
		if p.refusing {
			client.Close()
		} else {
			l := &link{client: client}
			p.links[l] = struct{}{}
			target := p.target
			p.workers.Go(func() { p.serve(l, target) })
		}
		p.mu.Unlock()
	}
}

func (p *Proxy) serve(l *link, target string) {
	defer p.finish(l)
	server, err := net.DialTimeout("tcp", target, 5*time.Second)
	if err != nil {
		return
	}
	p.mu.Lock()
	l.server = server
	_, uncut := p.links[l]
	p.mu.Unlock()
	if uncut {
		var requests sync.WaitGroup
		requests.Go(func() { p.pump(l, l.client, server) })
		p.pump(l, server, l.client)
		requests.Wait()
	}
}

func (p *Proxy) finish(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.close()
	delete(p.links, l)
	if l.drop != nil {
		close(l.drop.done)
	}
}

func (p *Proxy) pump(l *link, from, to net.Conn) {
	buffer := make([]byte, 32<<10)
	var earlier []byte
	for {
		n, err := from.Read(buffer)
		if !p.passes(l, from, buffer[:n]) {
			if err != nil {
				return
			}
			continue
		}
		if from == l.client {
			earlier = p.runIntercepts(earlier, buffer[:n])
		}
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
		if errors.Is(err, io.EOF) && to.(*net.TCPConn).CloseWrite() == nil {
			return
		}
		if err != nil {
			l.close()
			return
		}
	}
}

// passes decides the fate of a chunk. An empty one stands for the end of the stream.
func (p *Proxy) passes(l *link, from net.Conn, chunk []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.silent = l.silent || p.swallowing
	switch {
	case l.silent:
		return false
	case from == l.client:
		l.opening = lower(l.opening, chunk[:min(len(chunk), rememberedBytes-len(l.opening))])
		p.matchDrop(l, chunk)
	case l.drop != nil:
		l.close()
		return false
	}
	return true
}

func (p *Proxy) matchDrop(l *link, chunk []byte) {
	if len(p.drops) == 0 || l.drop != nil {
		l.recent = nil
		return
	}
	text := lower(l.recent, chunk)
	for i, d := range p.drops {
		// A needle may begin in an earlier chunk, but has to end in this one.
		if bytes.Contains(text[max(0, len(l.recent)-max(0, len(d.needle)-1)):], d.needle) {
			l.drop, p.drops = d, slices.Delete(p.drops, i, i+1)
			break
		}
	}
	l.recent = text[max(0, len(text)-rememberedBytes):]
}

// lower appends data in lower case. Unlike bytes.ToLower, it keeps binary data and its length.
func lower(to, data []byte) []byte {
	for _, c := range data {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		to = append(to, c)
	}
	return to
}
