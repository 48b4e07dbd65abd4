//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/internal/crowd"
)

// payer is a buyer who goes on after winning. Its requests are made ready beforehand, and answers are only scanned,
// because it shares its cores with the node. One goroutine at a time may use it.
type payer struct {
	*retrier
	token, adminToken string
	socket            *websocket.Conn
	message           bytes.Buffer
	// web is nil for a payer who gives no address.
	web *httpConn

	orderID                              string
	payFrame, addressRequest, paidReport []byte
}

// retrier repeats requests that are answered unavailable, and counts those answers.
type retrier struct{ unavailable atomic.Int64 }

// until fails on any other answer that lacks the wanted text.
func (r *retrier) until(ctx context.Context, wanted string, ask func() (answer []byte, err error)) error {
	for ctx.Err() == nil {
		answer, err := ask()
		if err != nil || bytes.Contains(answer, []byte(wanted)) {
			return err
		}
		if string(crowd.Text(answer, `"code":"`)) != "unavailable" {
			return fmt.Errorf("want %s, got %s", wanted, answer)
		}
		r.unavailable.Add(1)
		pause, _ := crowd.Number(answer, `"retry_after_ms":`)
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(pause) * ms):
		}
	}
	return ctx.Err()
}

// forEach runs work for all payers, at most limit at once, or all at once if limit is negative.
func forEach(ctx context.Context, payers []*payer, limit int, work func(context.Context, *payer) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, p := range payers {
		group.Go(func() error { return work(ctx, p) })
	}
	return group.Wait()
}

// dialsAtOnce stays below a listener's queue.
const dialsAtOnce = 64

// connectPayers signs in one payer for each token. They share one count of unavailable answers.
func (t *trial) connectPayers(s *server, tokens []string) []*payer {
	payers, retries := make([]*payer, len(tokens)), &retrier{}
	for i, token := range tokens {
		payers[i] = &payer{retrier: retries, token: token, adminToken: t.secret}
	}
	t.cleanup(func() {
		for _, p := range payers {
			p.hangUp()
		}
	})
	check(forEach(t.ctx, payers, dialsAtOnce, func(ctx context.Context, p *payer) error { return p.dial(ctx, s) }))
	return payers
}

var payersDialer = websocket.Dialer{NetDialContext: dialLean, ReadBufferSize: 1024, WriteBufferPool: &sync.Pool{}}

// dial signs in with the upgrade, if the payer has a token.
func (p *payer) dial(ctx context.Context, s *server) error {
	header := http.Header{}
	if p.token != "" {
		header.Set("Authorization", "Bearer "+p.token)
	}
	socket, response, err := payersDialer.DialContext(ctx, "ws://"+s.address+"/v1/ws", header)
	if err != nil {
		return err
	}
	p.socket = socket
	_ = response.Body.Close()
	// The handshake has cleared the connection's deadline.
	return socket.SetReadDeadline(time.Now().Add(trialTimeout))
}

// dialFor makes a connection that lasts until ctx ends.
func (p *payer) dialFor(ctx context.Context, s *server) error {
	err := p.dial(ctx, s)
	context.AfterFunc(ctx, p.hangUp)
	return err
}

func (p *payer) hangUp() {
	if p.socket != nil {
		_ = p.socket.Close()
	}
	if p.web != nil {
		p.web.close()
	}
}

// readUntil returns the first message that is wanted. It lasts until the next read.
func (p *payer) readUntil(wanted func(message []byte) bool) ([]byte, error) {
	for {
		_, reader, err := p.socket.NextReader()
		if err != nil {
			return nil, err
		}
		p.message.Reset()
		if _, err := p.message.ReadFrom(reader); err != nil || wanted(p.message.Bytes()) {
			return p.message.Bytes(), err
		}
	}
}

func (p *payer) ask(frame []byte, answers func(message []byte) bool) ([]byte, error) {
	if err := p.socket.WriteMessage(websocket.TextMessage, frame); err != nil {
		return nil, err
	}
	return p.readUntil(answers)
}

func isError(message []byte) bool { return string(crowd.Text(message, `"type":"`)) == "error" }

// win buys a unit, waits until the order is confirmed, and makes the requests for that order ready.
func (p *payer) win(ctx context.Context, saleID string) error {
	const confirmed = `"status":"confirmed"`
	frame := []byte(`{"type":"buy","id":"buy","sale_id":"` + saleID + `","key":"key"}`)
	err := p.until(ctx, confirmed, func() ([]byte, error) {
		return p.ask(frame, func(message []byte) bool {
			// Pushes about an order in an earlier sale may still be unread.
			return isError(message) || bytes.Contains(message, []byte(confirmed)) && string(crowd.Text(message, `"sale_id":"`)) == saleID
		})
	})
	if err != nil {
		return err
	}
	_, order, _ := bytes.Cut(p.message.Bytes(), []byte(`"order":`))
	p.orderID = string(crowd.Text(order, `"id":"`))
	p.payFrame = []byte(`{"type":"pay","id":"pay","sale_id":"` + saleID + `","order_id":"` + p.orderID + `"}`)
	p.addressRequest = httpRequest(http.MethodPut, "/v1/sales/"+saleID+"/orders/"+p.orderID+"/shipping", p.token,
		`{"name":"Ada Lovelace","phone":"+44 20 7946 0000","address":"12 St James's Square, London"}`)
	p.paidReport = paidReport(p.orderID, p.adminToken)
	return nil
}

func paidReport(orderID, adminToken string) []byte {
	return httpRequest(http.MethodPost, "/v1/admin/orders/"+orderID+"/paid", adminToken, `{"reference":"receipt-`+orderID+`"}`)
}

func (p *payer) pay(ctx context.Context) error {
	return p.until(ctx, `"status":"open"`, func() ([]byte, error) {
		return p.ask(p.payFrame, func(message []byte) bool { return bytes.Contains(message, []byte(`"id":"pay"`)) })
	})
}

func (p *payer) giveAddress(ctx context.Context) error {
	return p.until(ctx, `"shipping":{`, func() ([]byte, error) { return p.web.do(ctx, p.addressRequest) })
}

// shopServer is the shop's connections to the admin listener. A request takes one that is free.
type shopServer chan *httpConn

func (t *trial) connectShop(s *server, connections int) shopServer {
	shop := make(shopServer, connections)
	t.cleanup(func() {
		for range len(shop) {
			(<-shop).close()
		}
	})
	for range connections {
		shop <- must(dialHTTP(t.ctx, s.adminAddress))
	}
	return shop
}

// reportPaid holds no connection while it waits to repeat. Money for an expired order is accepted too.
func (shop shopServer) reportPaid(ctx context.Context, p *payer) error {
	return p.until(ctx, `"reference":"receipt-`, func() ([]byte, error) {
		conn := <-shop
		defer func() { shop <- conn }()
		answer, err := conn.do(ctx, p.paidReport)
		// The connection's buffer goes to the next request.
		p.message.Reset()
		p.message.Write(answer)
		return p.message.Bytes(), err
	})
}
