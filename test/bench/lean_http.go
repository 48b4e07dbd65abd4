//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/flashgate/flashgate/internal/crowd"
)

// dialLean opens a connection that ends with the trial's time, and leaves no port in TIME_WAIT.
func dialLean(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return conn, errors.Join(conn.(*net.TCPConn).SetLinger(0), conn.SetDeadline(time.Now().Add(trialTimeout)))
}

// httpRequest is ready to be written to a socket.
func httpRequest(method, path, token, body string) []byte {
	return fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		method, path, token, len(body), body)
}

// httpConn is a kept-alive connection that costs one write and one read a request. net/http's client would take as
// much of the shared cores as the node's server does.
type httpConn struct {
	address string
	conn    net.Conn
	buffer  [2048]byte
}

// dialHTTP makes a first request, because a node closes a connection that stays silent or that it has no room for.
func dialHTTP(ctx context.Context, address string) (*httpConn, error) {
	conn, err := dialLean(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &httpConn{address: address, conn: conn}
	answer, err := c.exchange([]byte("GET /healthz HTTP/1.1\r\nHost: bench\r\n\r\n"))
	if err == nil && !bytes.HasPrefix(answer, []byte("HTTP/1.1 200")) {
		err = fmt.Errorf("a new connection was answered %s", answer)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *httpConn) close() { _ = c.conn.Close() }

// do returns the whole response, which lasts until the next request. It connects again once, because a slow trial
// outlasts the time for which a node keeps an idle connection.
func (c *httpConn) do(ctx context.Context, request []byte) ([]byte, error) {
	answer, err := c.exchange(request)
	if err == nil {
		return answer, nil
	}
	c.close()
	conn, dialErr := dialLean(ctx, "tcp", c.address)
	if dialErr != nil {
		return nil, errors.Join(err, dialErr)
	}
	c.conn = conn
	return c.exchange(request)
}

func (c *httpConn) exchange(request []byte) ([]byte, error) {
	if _, err := c.conn.Write(request); err != nil {
		return nil, err
	}
	for filled := 0; filled < len(c.buffer); {
		n, err := c.conn.Read(c.buffer[filled:])
		if err != nil {
			return nil, err
		}
		filled += n
		head, body, whole := bytes.Cut(c.buffer[:filled], []byte("\r\n\r\n"))
		length, stated := crowd.Number(head, "Content-Length: ")
		if whole && !stated {
			return nil, fmt.Errorf("a response has no Content-Length: %s", head)
		}
		if whole && len(body) >= int(length) {
			return c.buffer[:filled], nil
		}
	}
	return nil, fmt.Errorf("a response is longer than %d bytes", len(c.buffer))
}
