//go:build unix

package testenv

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"
)

func startProxiedRedis(t *testing.T) (*Proxy, *Redis) {
	t.Parallel()
	redis := must(StartRedis())
	t.Cleanup(redis.Close)
	proxy := must(StartProxy(redis.Addr()))
	t.Cleanup(proxy.Close)
	return proxy, redis
}

type client struct {
	net.Conn
	t *testing.T
}

func connect(t *testing.T, proxy *Proxy) client {
	conn := must(net.Dial("tcp", proxy.Addr()))
	t.Cleanup(func() { conn.Close() })
	return client{conn, t}
}

// want takes the first line of the reply, "closed" or "silence".
func (c client) want(command, want string) {
	c.t.Helper()
	patience := 20 * time.Second
	if want == "silence" {
		patience = 300 * time.Millisecond
	}
	check(c.t, c.SetDeadline(time.Now().Add(patience)))
	fmt.Fprintf(c, "%s\r\n", command)
	got, err := bufio.NewReader(c).ReadString('\n')
	if errors.Is(err, os.ErrDeadlineExceeded) {
		got = "silence"
	} else if err != nil {
		got = "closed"
	}
	if strings.TrimSpace(got) != want {
		c.t.Errorf("%s: got %q, want %q", command, got, want)
	}
}

func TestCutAndRefuse(t *testing.T) {
	proxy, _ := startProxiedRedis(t)
	first := connect(t, proxy)
	first.want("PING", "+PONG")
	proxy.Cut()
	first.want("PING", "closed")

	second := connect(t, proxy)
	second.want("PING", "+PONG")
	proxy.Refuse(true)
	second.want("PING", "closed")
	connect(t, proxy).want("PING", "closed")

	proxy.Refuse(false)
	connect(t, proxy).want("PING", "+PONG")
}

func TestConnectionThatLostBytesStaysSilent(t *testing.T) {
	proxy, _ := startProxiedRedis(t)
	busy, idle := connect(t, proxy), connect(t, proxy)
	proxy.Swallow(true)
	busy.want("INCR n", "silence")
	for !hasSilentLink(proxy) {
		time.Sleep(time.Millisecond)
	}
	proxy.Swallow(false)

	busy.want("INCR n", "silence")
	idle.want("INCR n", ":1")
	connect(t, proxy).want("INCR n", ":2")
}

func hasSilentLink(p *Proxy) (found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		found = found || l.silent
	}
	return found
}

func TestSwallowMatchingSparesTheOthers(t *testing.T) {
	proxy, _ := startProxiedRedis(t)
	subscriber, other := connect(t, proxy), connect(t, proxy)
	subscriber.want("SUBSCRIBE news", "*3")
	other.want("PING", "+PONG")

	proxy.SwallowMatching("subscribe")

	other.want("PUBLISH news x", ":1")
	subscriber.want("PING", "silence")
	connect(t, proxy).want("SUBSCRIBE news", "*3")
}

func TestDroppedReplyStillTookEffect(t *testing.T) {
	proxy, _ := startProxiedRedis(t)
	dropped := proxy.DropReplyTo("incr")
	first := connect(t, proxy)
	// The answer to PING shows that the needle's first half has passed in a chunk of its own.
	fmt.Fprint(first, "PING\r\nIN")
	must(bufio.NewReader(first).ReadString('\n'))

	first.want("CR n", "closed")

	<-dropped
	connect(t, proxy).want("INCR n", ":2")
}

func TestClientSeesTheServerDie(t *testing.T) {
	proxy, redis := startProxiedRedis(t)
	conn := connect(t, proxy)
	conn.want("PING", "+PONG")
	redis.Kill()
	conn.want("PING", "closed")
}
