//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/crowd"
)

const (
	// frameInterval keeps a connection within the protocol's 100 frames a second.
	frameInterval = 10 * ms
	mostWatches   = 100
	// smallNodeFiles is a limit on open files that a client can fill with as many connections.
	smallNodeFiles = 256
)

func small(start starter) starter {
	return func(t *trial) *server {
		t.nodeFiles = smallNodeFiles
		return start(t)
	}
}

func (t *trial) addManySales(s *server, count int) (ids []string) {
	var creating errgroup.Group
	creating.SetLimit(4)
	for range count {
		id := t.newSaleID()
		ids = append(ids, id)
		creating.Go(func() error {
			return t.admin(s).Call(t.ctx, http.MethodPut, adminclient.SalePath(id), saleOf(10, 1, nil), nil)
		})
	}
	check(creating.Wait())
	return ids
}

func isReply(message []byte) bool {
	return isError(message) || string(crowd.Text(message, `"type":"`)) == "ok"
}

// repeatFrame sends the frame again after each reply, as often as the protocol allows, until the connection ends.
func repeatFrame(p *payer, frame []byte, wanted string, served func()) error {
	for turns := time.Tick(frameInterval); ; <-turns {
		reply, err := p.ask(frame, isReply)
		if err != nil {
			return err
		}
		if bytes.Contains(reply, []byte(wanted)) {
			served()
		}
	}
}

// badTokens sends a token of nearly 16 KiB, full of small claims, with the signature of another.
func badTokens(t *trial, s *server) (int, costlySession) {
	claims := []byte(`{"sub":"nobody"`)
	for n := 0; len(claims) < 12_000; n++ {
		claims = fmt.Appendf(claims, `,"%x":1`, n)
	}
	parts := strings.Split(t.sign("nobody"), ".")
	parts[1] = base64.RawURLEncoding.EncodeToString(append(claims, '}'))
	frame := crowd.Auth(strings.Join(parts, "."))
	return t.costlyConnections, func(ctx context.Context, _ int, served func()) error {
		p := &payer{}
		if err := p.dialFor(ctx, s); err != nil {
			return err
		}
		return repeatFrame(p, frame, `"code":"unauthorized"`, served)
	}
}

func repeatedAuth(t *trial, s *server) (int, costlySession) {
	sales := t.addManySales(s, min(mostWatches, t.listedSales))
	tokens := t.firstTokens(t.probes + t.costlyConnections)[t.probes:]
	return len(tokens), func(ctx context.Context, n int, served func()) error {
		p := &payer{}
		if err := p.dialFor(ctx, s); err != nil {
			return err
		}
		for _, saleID := range sales {
			if reply, err := p.ask(crowd.Watch(saleID), isReply); err != nil {
				return err
			} else if isError(reply) {
				return fmt.Errorf("a watch was answered %s", reply)
			}
		}
		return repeatFrame(p, crowd.Auth(tokens[n]), `"user_id"`, served)
	}
}

func longLists(t *trial, s *server) (int, costlySession) {
	t.addManySales(s, t.listedSales)
	return t.costlyConnections, func(ctx context.Context, _ int, served func()) error {
		return overHTTP(ctx, s, "/v1/sales?limit=1000", true, served)
	}
}

func silentSockets(_ *trial, s *server) (int, costlySession) {
	return smallNodeFiles, func(ctx context.Context, _ int, served func()) error {
		p := &payer{}
		if err := p.dialFor(ctx, s); err != nil {
			return err
		}
		served()
		_, err := p.readUntil(func([]byte) bool { return false })
		return err
	}
}

func idleHTTP(_ *trial, s *server) (int, costlySession) {
	return smallNodeFiles, func(ctx context.Context, _ int, served func()) error {
		return overHTTP(ctx, s, "/healthz", false, served)
	}
}

// overHTTP asks for the path once or again and again, and keeps the connection until ctx or the node ends it.
func overHTTP(ctx context.Context, s *server, path string, again bool, served func()) error {
	conn, err := dialLean(ctx, "tcp", s.address)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	answers := bufio.NewReader(conn)
	for first := true; first || again; first = false {
		if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: bench\r\n\r\n", path); err != nil {
			return err
		}
		response, err := http.ReadResponse(answers, nil)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		if _ = response.Body.Close(); err != nil {
			return err
		}
		if response.StatusCode == http.StatusOK {
			served()
		}
	}
	_, err = answers.ReadByte()
	return err
}
