//go:build unix

package testenv

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"sync"
	"testing"
	"time"
)

// startDelayedEcho puts a proxy before a server that sends back what it gets.
func startDelayedEcho(t *testing.T, delay time.Duration) *DelayProxy {
	t.Parallel()
	echo := must(net.Listen("tcp", loopback(0)))
	t.Cleanup(func() { echo.Close() })
	go func() {
		for conn, err := echo.Accept(); err == nil; conn, err = echo.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	proxy := must(StartDelayProxy(echo.Addr().String(), delay))
	t.Cleanup(proxy.Close)
	return proxy
}

func dialDelayed(t *testing.T, proxy *DelayProxy) *net.TCPConn {
	conn := must(net.Dial("tcp", proxy.Addr()))
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn.(*net.TCPConn)
}

func TestEachRoundTripIsDelayedAndCounted(t *testing.T) {
	const delay, trips = 2 * time.Millisecond, 20
	proxy := startDelayedEcho(t, delay)
	conn := dialDelayed(t, proxy)
	for range trips {
		start := time.Now()
		must(conn.Write([]byte{1}))
		must(conn.Read(make([]byte, 1)))
		if took := time.Since(start); took < delay {
			t.Errorf("a round trip took %v", took)
		}
	}
	if got := proxy.RoundTrips(); got != trips {
		t.Errorf("%d round trips were counted, want %d", got, trips)
	}
}

func TestALongRequestIsOneRoundTrip(t *testing.T) {
	proxy := startDelayedEcho(t, 2*time.Second)
	conn, request := dialDelayed(t, proxy), make([]byte, 4*delayChunkBytes)
	must(conn.Write(request))
	must(io.ReadFull(conn, request))
	if got := proxy.RoundTrips(); got != 1 {
		t.Errorf("%d round trips were counted", got)
	}
}

func TestDelaysDoNotAddUpOverChunksOrConnections(t *testing.T) {
	// Taking either the connections or the chunks one after another would last 32 delays.
	const delay, count = time.Second, 32
	proxy := startDelayedEcho(t, delay)
	sent := make([]byte, count*delayChunkBytes)
	must(rand.Read(sent))
	start := time.Now()
	var clients sync.WaitGroup
	for range count {
		conn := dialDelayed(t, proxy)
		clients.Go(func() {
			_, _ = conn.Write(sent)
			_ = conn.CloseWrite()
		})
		clients.Go(func() {
			if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, sent) {
				t.Errorf("%d of %d bytes came back, or came back changed: %v", len(got), len(sent), err)
			}
		})
	}
	clients.Wait()
	if took := time.Since(start); took > count/2*delay {
		t.Errorf("it took %v", took)
	}
}
