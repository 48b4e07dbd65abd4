package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
)

// metric reads one series from a node, or 0 if it has none.
func (s *shop) metric(nodeIndex int, series string) float64 {
	_, rest, _ := strings.Cut(string(fetch(http.MethodGet, s.node(nodeIndex).Admin+"/metrics", "", nil).body), "\nflashgate_"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

func TestAUsersBucketIsSharedAndAReconnectDoesNotRefillIt(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withSettings(func(s *app.Settings) { s.UserRate, s.UserBurst = 0.001, 3 }))
	shop.openSale("s", nil)
	first := shop.connect(0, "ann")
	order := first.get(domain.Confirmed, "s", "k")
	noError(t, errOf(shop.buyOverHTTP(0, "ann", "s", object{"key": "k"})))
	first.pay(order)
	first.Close()

	second := shop.connect(0, "ann")
	if wait := refused(t, errOf(second.buy("nowhere", "k")), domain.RateLimited).RetryAfterMS; wait < 900_000 || wait > 1_000_001 {
		t.Errorf("retry_after_ms is %d for one token in 1,000 s", wait)
	}
	refused(t, errOf(second.act("cancel", order)), domain.RateLimited)
	refused(t, errOf(second.buy("s", "bad key")), domain.BadRequest)
	shipping := shop.http(0, "ann", http.MethodPut, pathOf(order)+"/shipping", object{"name": "A", "phone": "1", "address": "B"})
	refused(t, shipping.err(), domain.RateLimited)
	equal(t, "Retry-After is set", shipping.header.Get("Retry-After") != "", true)
	shop.connect(0, "bo").get(domain.Confirmed, "s", "k")
	equal(t, "the metric", shop.metric(0, `purchases_total{outcome="rate_limited"}`), 1)
}

func TestTheNodesBucketRefusesWithUnavailable(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withSettings(func(s *app.Settings) { s.NodeRate = 0.001 }))
	shop.openSale("s", nil)
	shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
	refused(t, errOf(shop.connect(0, "bo").call("buy", object{"sale_id": "s", "key": "k"})), domain.Unavailable)
	shop.awaitRemaining("s", 9)
}

func TestAFullNodeClosesAnAnonymousSocketForANewcomerAndNeverABuyer(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withSettings(func(s *app.Settings) { s.MaxConnections = 2 }))
	shop.openSale("s", nil)
	ann, idle := shop.connect(0, "ann"), shop.raw("")
	bo := shop.connect(0, "bo")
	equal(t, "the idle socket's close code", idle.closeCode(), websocket.CloseTryAgainLater)
	bo.get(domain.Confirmed, "s", "k")

	third, _ := shop.dialRaw(websocket.DefaultDialer, shop.nodes[0].Buyers, nil)
	equal(t, "the close code among buyers", third.closeCode(), websocket.CloseTryAgainLater)
	ann.get(domain.Confirmed, "s", "k")
	ann.Close()
	shop.eventually("the node has noticed", func() bool { return shop.metric(0, "connections") == 1 })
	shop.raw("")
}

func TestConnectionsOfAUserAndWatchesOfAConnectionAreBounded(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	for range 64 {
		noError(t, errOf(shop.connect(0, "ann").call("time", nil)))
	}
	extra := shop.connect(0, "")
	refused(t, errOf(extra.call("auth", object{"token": tokenOf("ann")})), domain.RateLimited, "connections")
	equal(t, "close code", closeCodeOf(shop.connect(0, "ann").Cause()), websocket.CloseTryAgainLater)

	for i := range 101 {
		shop.openSale(fmt.Sprint(i), nil)
		if i < 100 {
			extra.watch(fmt.Sprint(i))
		}
	}
	refused(t, errOf(extra.call("watch", object{"sale_id": "100"})), domain.BadRequest, "100 sales")
	extra.watch("0")
	noError(t, errOf(extra.call("unwatch", object{"sale_id": "0"})))
	extra.watch("100")
}

func TestFloodsAndOversizedMessagesCloseTheSocket(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	padded := func(size int) string {
		const frame = `{"type":"time","id":"1","pad":""}`
		return frame[:len(frame)-2] + strings.Repeat("x", size-len(frame)) + `"}`
	}
	socket := shop.raw("")
	for range 499 {
		socket.send(padded(40))
	}
	socket.send(padded(16 << 10))
	for range 500 {
		equal(t, "a reply within the limits", socket.nextReply()["type"], "ok")
	}
	socket.send(padded(16<<10 + 1))
	equal(t, "after a large message", socket.closeCode(), websocket.CloseMessageTooBig)

	for _, kind := range []int{websocket.TextMessage, websocket.PingMessage, websocket.PongMessage} {
		flood := shop.raw("")
		for range 5000 {
			_ = flood.WriteMessage(kind, []byte("{}"))
		}
		equal(t, fmt.Sprint("after a flood of frames of type ", kind), flood.closeCode(), websocket.ClosePolicyViolation)
	}
	refused(t, shop.http(0, "ann", http.MethodPost, "/v1/sales/s/orders", padded(16<<10+1)).err(), domain.BadRequest, "larger")
	equal(t, "large headers", shop.http(0, "", http.MethodGet, "/v1/sales", nil, "X-Pad", strings.Repeat("x", 32<<10)).status,
		http.StatusRequestHeaderFieldsTooLarge)
}

func TestAHandshakeOrAMessageThatNeverEndsIsCutOff(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	handshake := must(net.Dial("tcp", strings.TrimPrefix(shop.nodes[0].Buyers, "http://")))
	defer handshake.Close()
	fmt.Fprint(handshake, "GET /v1/ws HTTP/1.1\r\nHost: x\r\n")
	message := shop.raw("")
	// A masked text frame that announces ten bytes and brings one.
	must(message.NetConn().Write([]byte{0x81, 0x8a, 0, 0, 0, 0, '{'}))

	noError(t, handshake.SetReadDeadline(time.Now().Add(patience)))
	noError(t, errOf(io.ReadAll(handshake)))
	equal(t, "close code", message.closeCode(), websocket.ClosePolicyViolation)
}

// smallWindow makes a client that stops reading fill up soon.
var smallWindow = &websocket.Dialer{NetDial: (&net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
	return raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4096) })
}}).Dial}

func TestClientsThatStopReadingAreClosedAndDelayNobody(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("s", nil)
	shop.openSale("large", object{"description": strings.Repeat("大", 10_000)})
	readers := shop.crowd(900)
	together(len(readers), func(i int) { _, _ = readers[i].insist("watch", object{"sale_id": "s"}) })
	// 12 replies of 30 KB are more than the kernel takes for a client, and less than the node keeps for it.
	stall := func(replies int) rawSocket {
		socket, _ := shop.dialRaw(smallWindow, shop.nodes[0].Buyers, nil)
		socket.send(`{"type":"watch","id":"1","sale_id":"s"}`)
		for range replies {
			socket.send(`{"type":"watch","id":"2","sale_id":"large"}`)
		}
		return socket
	}
	var stalled []rawSocket
	for range 99 {
		stalled = append(stalled, stall(12))
	}
	hopeless := stall(300)

	for _, winner := range readers[:10] {
		winner.get(domain.Confirmed, "s", "k")
	}
	for _, reader := range readers {
		reader.awaitState(domain.PhaseSoldOut, 0)
	}
	shop.eventually("the hopeless client is closed", func() bool { return shop.metric(0, `connections_closed_total{reason="slow"}`) >= 1 })
	equal(t, "close code", hopeless.closeCode(), websocket.CloseTryAgainLater)
	for {
		if state, ok := stalled[0].next()["state"].(object); ok && state["sale_id"] == "s" && state["phase"] == "sold_out" {
			return
		}
	}
}

// The proxy's time-out is cut from nginx's default of 60 s to the 25 s that hello promises.
const nginxConfig = `
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  proxy_read_timeout 25s;
  include site.conf;
}`

func TestAnIdleSocketOutlastsNginxsTimeout(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withNodes(2))
	proxy := shop.startNginx()

	socket, status := shop.dialRaw(websocket.DefaultDialer, proxy, http.Header{"Origin": {proxy}})
	equal(t, "the upgrade from the proxy's own origin", status, http.StatusSwitchingProtocols)
	equal[any](t, "heartbeat_ms", socket.next()["heartbeat_ms"], 25000.0)
	// The second one comes after the time-out would have struck.
	equal(t, "the first message in the silence", socket.next()["type"], "heartbeat")
	equal(t, "the second", socket.next()["type"], "heartbeat")
	socket.send(`{"type":"time","id":"1"}`)
	equal(t, "a reply", socket.nextReply()["type"], "ok")
}
