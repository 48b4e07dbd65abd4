package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

// pendingCall is a request that has been sent on a connection of its own, and not yet answered.
type pendingCall struct{ net.Conn }

func (s *shop) startPaid(orderID string) pendingCall {
	conn := must(new(net.Dialer).DialContext(s.ctx, "tcp", strings.TrimPrefix(s.nodes[0].Admin, "http://")))
	s.t.Cleanup(func() { _ = conn.Close() })
	noError(s.t, conn.SetDeadline(time.Now().Add(patience)))
	body := fmt.Sprintf(`{"reference":%q}`, orderID)
	must(fmt.Fprintf(conn, "POST /v1/admin/orders/%s/paid HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		orderID, adminToken, len(body), body))
	return pendingCall{conn}
}

func (c pendingCall) answer() response {
	answer := must(http.ReadResponse(bufio.NewReader(c), nil))
	defer answer.Body.Close()
	return response{answer.StatusCode, answer.Header, must(io.ReadAll(answer.Body))}
}

// These two tests are not parallel: they need thousands of files, and all of a door's patience.
func TestThreeThousandPaidCallsAtOnceAreAllTaken(t *testing.T) {
	const winners = 3000
	shop := startShop(t, unlimited)
	shop.openSale("s", object{"stock": winners, "per_user_limit": 100})
	crowd := shop.crowd(winners / 100)
	together(winners, func(i int) { _, _ = crowd[i%len(crowd)].buy("s", fmt.Sprint(i)) })

	var calls []pendingCall
	for _, order := range shop.awaitOrders("s", domain.Confirmed, winners) {
		calls = append(calls, shop.startPaid(order.ID))
	}

	equal(t, "/metrics beside 3,000 connections", fetch(http.MethodGet, shop.nodes[0].Admin+"/metrics", adminToken, nil).status, http.StatusOK)
	for _, call := range calls {
		equal(t, "status", must(call.answer().order()).Status, domain.Paid)
	}
}

func TestPastItsLimitTheAdminListenerAnswers503AndStillShowsMetrics(t *testing.T) {
	const limit = 4096
	shop := startShop(t)
	address := strings.TrimPrefix(shop.nodes[0].Admin, "http://")
	// A request whose body has not come keeps its connection busy.
	for range limit {
		conn := must(new(net.Dialer).DialContext(shop.ctx, "tcp", address))
		defer conn.Close()
		must(fmt.Fprintf(conn, "POST /v1/admin/orders/o/paid HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: 9\r\n\r\n", adminToken))
	}

	refused(t, shop.startPaid("o").answer().err(), domain.Unavailable, "no room")
	equal(t, "/metrics", fetch(http.MethodGet, shop.nodes[0].Admin+"/metrics", adminToken, nil).status, http.StatusOK)
}
