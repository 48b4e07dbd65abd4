package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/gorilla/websocket"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/auth"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/buyer"
)

func TestBadFramesAreRefusedByNameAndTheSocketStaysOpen(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("s", nil)
	socket := shop.raw("ann")
	buy := func(fields string) string { return `{"type":"buy","id":"7","sale_id":"s","key":"k",` + fields + `}` }
	for _, bad := range []struct {
		frame, names string
		id           any
	}{
		{`{"type":"buy","id":"7"`, "JSON", nil},
		{``, "JSON", nil},
		{`[1]`, "object", nil},
		{`null`, "object", nil},
		{`{"type":"time"}`, "id", nil},
		{`{"type":"time","id":7}`, "id", nil},
		{`{"type":"time","id":"7"} x`, "JSON", nil},
		{strings.Repeat("[", 16000), "JSON", nil},
		{`{"type":"dance","id":"7"}`, "type", "7"},
		{`{"type":5,"id":"7"}`, "type", "7"},
		{`{"type":"watch","id":"7"}`, "sale_id", "7"},
		{`{"type":"cancel","id":"7","sale_id":"s"}`, "order_id", "7"},
		{buy(`"quantity":0`), "quantity", "7"},
		{buy(`"quantity":-1`), "quantity", "7"},
		{buy(`"quantity":1.5`), "quantity", "7"},
		{buy(`"quantity":1e18`), "quantity", "7"},
		{buy(`"quantity":18446744073709551617`), "quantity", "7"},
		{buy(`"quantity":1000001`), "quantity", "7"},
		{buy(`"quantity":"1"`), "quantity", "7"},
		{buy(`"max_amount":-1`), "max_amount", "7"},
		{buy(`"wait":"yes"`), "wait", "7"},
		{buy(`"variant_id":"a b\n"`), "variant_id", "7"},
		{buy(`"key":"a\u0000b"`), "key", "7"},
		{buy("\"key\":\"a\xffb\""), "key", "7"},
		{buy(`"key":"` + strings.Repeat("k", 65) + `"`), "key", "7"},
	} {
		socket.send(bad.frame)
		reply := socket.nextReply()
		if reply["code"] != "bad_request" || reply["id"] != bad.id || !strings.Contains(reply["message"].(string), bad.names) {
			t.Errorf("%.80q got %v, want a bad_request with id %v that names %s", bad.frame, reply, bad.id, bad.names)
		}
	}
	noError(t, socket.WriteMessage(websocket.BinaryMessage, []byte(`{}`)))
	equal(t, "a binary frame", socket.nextReply()["code"], "bad_request")

	socket.send(buy(`"a field from the future":[{}],"quantity":null`))
	equal(t, "a purchase after all that", socket.nextReply()["type"], "ok")
	noError(t, errOf(shop.buyOverHTTP(0, "bo", "s", object{"key": "k", "id": 7, "type": 1})))
	shop.awaitOrders("s", domain.Confirmed, 2)
}

// tokenWithRawSub can hold bytes that no JSON encoder would write.
func tokenWithRawSub(sub string) string {
	encode := base64.RawURLEncoding.EncodeToString
	text := encode([]byte(`{"alg":"HS256"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"%s","exp":%d}`, sub, time.Now().Add(time.Hour).Unix()))
	return text + "." + encode(must(jwt.SigningMethodHS256.Sign(text, []byte(jwtSecret))))
}

func TestAnyUserIDIsEitherRefusedOrKeptExactly(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"stock": 100, "title": `'); DROP TABLE flashgate_orders; -- ? $1 \ <b>`})
		for _, sub := range []string{`a\u0000b`, "a\xffb", `a\nb`, `\ud800`, "", strings.Repeat("u", 256)} {
			response := fetch(http.MethodPost, shop.nodes[0].Buyers+"/v1/sales/s/orders", tokenWithRawSub(sub), object{"key": "k"})
			refused(t, response.err(), domain.Unauthorized)
		}
		users := []string{`o'brien`, `a"b`, `back\slash\`, `{a,b}`, `NULL`, `? ?0 $1 %s`, ` padded `, `张伟`, `😀`, "line\u2028break", `ann`, `Ann`, `-`, `<b>&`}
		for _, user := range users {
			tab := shop.connect(0, user)
			order := tab.get(domain.Confirmed, "s", "k")
			equal(t, "the pushed user", order.UserID, user)
			equal(t, "the stored user", shop.order(order.ID).UserID, user)
			equal(t, "the cancelled order's user", tab.cancel(order).UserID, user)
		}
		// Many orders in one transaction are written in another way than one alone.
		release := func() {}
		if !shop.embedded {
			release = shop.holdUpStoring()
		}
		var orders []*domain.Order
		for _, user := range users {
			orders = append(orders, must(shop.connect(0, user).buy("s", "again")))
		}
		release()
		shop.awaitOrders("s", domain.Confirmed, len(users))
		for i, order := range orders {
			equal(t, "the user stored in a batch", shop.order(order.ID).UserID, users[i])
		}
	})
}

func TestBadSalesAreRefusedByName(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	put := func(id string, body any) error {
		return fetch(http.MethodPut, shop.nodes[0].Admin+"/v1/admin/sales/"+id, adminToken, body).err()
	}
	for name, fields := range map[string]object{
		"title": {"title": "a\x00b"}, "price": {"price": 19.99}, "stock": {"stock": nil}, "stok": {"stok": 1},
		"starts_at": {"starts_at": "2027-01-05T20:00:00"}, "currency": {"currency": "YUAN"}, "pay_within_ms": {"pay_within_ms": 999},
		"alipay": {"payment_provider": "alipay"}, "demo": {"payment_provider": "demo"}, "cash": {"payment_provider": "cash"},
		"larger": {"description": strings.Repeat("x", 300_000)},
	} {
		refused(t, put("s", saleWith(fields)), domain.BadRequest, name)
	}
	refused(t, put("s", "{\"title\":\"a\xffb\"}"), domain.BadRequest, "title")
	refused(t, put("Upper", saleWith(nil)), domain.BadRequest, "id")
	refused(t, errOf(adminCall[object](shop, http.MethodGet, "/sales/s", nil)), domain.NotFound)
}

func TestAuthAppliesToLaterRequestsAndBringsTheUsersOrders(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("s", nil)
	socket := shop.raw("")
	socket.send(`{"type":"auth","id":"1","token":"nonsense"}`)
	socket.send(`{"type":"auth","id":"2","token":"` + tokenOf("ann") + `"}`)
	socket.send(`{"type":"auth","id":"3","token":"` + tokenOf("bo") + `"}`)
	socket.send(`{"type":"buy","id":"4","sale_id":"s","key":"k"}`)
	equal(t, "a bad token", socket.nextReply()["code"], "unauthorized")
	equal(t, "a good one", socket.nextReply()["user_id"], "ann")
	equal(t, "another user's", socket.nextReply()["code"], "unauthorized")
	order := socket.nextReply()["order"].(object)
	equal(t, "the buyer", order["user_id"], "ann")
	shop.awaitOrders("s", domain.Confirmed, 1)

	late := shop.connect(0, "")
	equal(t, "an anonymous watcher's orders", len(late.watch("s").Orders), 0)
	noError(t, errOf(late.call("auth", object{"token": tokenOf("ann")})))
	late.awaitOrder(order["id"].(string), domain.Confirmed)

	_, status := shop.dialRaw(websocket.DefaultDialer, shop.nodes[0].Buyers, http.Header{"Authorization": {"Bearer nonsense"}})
	equal(t, "a bad token on the upgrade", status, http.StatusUnauthorized)
	if log := shop.log.String(); strings.Contains(log, "eyJ") || strings.Contains(log, adminToken) || strings.Contains(log, jwtSecret) {
		t.Errorf("the log has a secret:\n%s", log)
	}
}

func TestAnExpiredTokenLeavesTheConnectionAnonymous(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("s", nil)
	ann := shop.connectWith(0, must(auth.Sign(auth.Config{Secret: jwtSecret}, "ann", 3*time.Second)))
	ann.watch("s")
	ann.awaitPush("the token expired", "token_expired", func(*buyer.Message) bool { return true })
	refused(t, errOf(ann.buy("s", "k")), domain.Unauthorized)

	order := shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
	ann.awaitState(domain.PhaseOpen, 9)
	equal(t, "orders pushed after the expiry", len(ann.pushed("order")), 0)
	noError(t, errOf(ann.call("auth", object{"token": tokenOf("ann")})))
	ann.awaitOrder(order.ID, domain.Confirmed)
}

func TestNoStateFollowsUnwatch(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("s", nil)
	socket, witness := shop.raw(""), shop.connect(0, "ann")
	socket.send(`{"type":"watch","id":"1","sale_id":"s"}`)
	socket.send(`{"type":"unwatch","id":"2","sale_id":"s"}`)
	equal(t, "an empty list of orders", fmt.Sprint(socket.nextReply()["orders"]), "[]")
	equal(t, "the second reply", socket.nextReply()["id"], "2")

	witness.watch("s")
	witness.get(domain.Confirmed, "s", "k")
	witness.awaitState(domain.PhaseOpen, 9)
	socket.send(`{"type":"time","id":"3"}`)
	equal(t, "the next message", socket.next()["id"], "3")
}

func TestOnlyAllowedOriginsPass(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withSettings(func(s *app.Settings) { s.AllowedOrigins = []string{" https://Shop.example:443/"} }))
	own := shop.nodes[0].Buyers
	for origin, allowed := range map[string]bool{
		"": true, own: true, "https://shop.example": true, "http://shop.example": false, "https://shop.example.other.example": false, "null": false,
	} {
		header := http.Header{}
		if origin != "" {
			header.Set("Origin", origin)
		}
		_, status := shop.dialRaw(websocket.DefaultDialer, own, header)
		equal(t, "the upgrade from "+origin+" is forbidden", status == http.StatusForbidden, !allowed)
		equal(t, "a request from "+origin+" is forbidden", shop.http(0, "", http.MethodGet, "/v1/sales", nil, "Origin", origin).status == http.StatusForbidden, !allowed)
	}
	preflight := shop.http(0, "", http.MethodOptions, "/v1/sales/s/orders", nil, "Origin", "https://shop.example",
		"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type,idempotency-key")
	equal(t, "the preflight", preflight.header.Get("Access-Control-Allow-Origin"), "https://shop.example")
}

func TestTheAdminAPINeedsItsTokenAndTheDemosDoorsAreShut(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	at := shop.nodes[0]
	for _, token := range []string{"", "wrong", tokenOf("ann")} {
		refused(t, fetch(http.MethodGet, at.Admin+"/v1/admin/sales", token, nil).err(), domain.Unauthorized)
		refused(t, fetch(http.MethodGet, at.Admin+"/debug/pprof/heap", token, nil).err(), domain.Unauthorized)
	}
	equal(t, "a profile", fetch(http.MethodGet, at.Admin+"/debug/pprof/heap", adminToken, nil).status, http.StatusOK)
	refused(t, fetch(http.MethodGet, at.Buyers+"/v1/admin/sales", adminToken, nil).err(), domain.NotFound)
	refused(t, fetch(http.MethodPost, at.Buyers+"/v1/demo/guest", "", nil).err(), domain.NotFound)
	refused(t, fetch(http.MethodPost, at.Buyers+"/v1/payments/demo/notify", "", object{}).err(), domain.NotFound)
	refused(t, fetch(http.MethodPost, at.Buyers+"/v1/payments/shop/notify", "", object{}).err(), domain.BadRequest)
	refused(t, fetch(http.MethodPost, at.Admin+"/v1/admin/demo/crowd", adminToken, nil).err(), domain.NotFound)
}

// walk follows a paged list two items at a time.
func walk(t *testing.T, url, token, name string, idOf func(object) any) (ids []any) {
	t.Helper()
	for after := ""; ; {
		var page object
		response := fetch(http.MethodGet, url+"?limit=2&after="+after, token, nil)
		noError(t, response.err())
		response.into(&page)
		items := page[name].([]any)
		for _, item := range items {
			ids = append(ids, idOf(item.(object)))
		}
		if page["next"] == nil {
			return ids
		}
		equal(t, "the size of a page that has a next", len(items), 2)
		after = page["next"].(string)
	}
}

func TestListsArePagedOldestFirst(t *testing.T) {
	t.Parallel()
	shop := startShop(t, unlimited)
	at, id := shop.nodes[0], func(item object) any { return item["id"] }
	for _, saleID := range []string{"e", "d", "over", "c", "b"} {
		shop.openSale(saleID, object{"per_user_limit": 5})
	}
	shop.command("over", "end")
	shop.openSale("hidden", object{"rehearsal": true})
	equal(t, "public sales", fmt.Sprint(walk(t, at.Buyers+"/v1/sales", "", "items", func(item object) any { return item["sale"].(object)["id"] })), "[e d c b]")
	equal(t, "all sales", fmt.Sprint(walk(t, at.Admin+"/v1/admin/sales", adminToken, "sales", id)), "[e d over c b hidden]")

	ann := shop.connect(0, "ann")
	var inE []any
	for i := range 4 {
		inE = append(inE, ann.get(domain.Confirmed, "e", fmt.Sprint(i)).ID)
		shop.edit("e", object{"title": fmt.Sprint("an edit between orders ", i)})
	}
	elsewhere := ann.get(domain.Confirmed, "d", "k")
	shop.connect(0, "bo").get(domain.Confirmed, "d", "k")
	equal(t, "ann's in a sale", fmt.Sprint(walk(t, at.Buyers+"/v1/sales/e/orders", tokenOf("ann"), "orders", id)), fmt.Sprint(inE))
	equal(t, "all of ann's", fmt.Sprint(walk(t, at.Buyers+"/v1/orders", tokenOf("ann"), "orders", id)), fmt.Sprint(append(inE[:4:4], elsewhere.ID)))
	equal(t, "a sale's", fmt.Sprint(walk(t, at.Admin+"/v1/admin/sales/e/orders", adminToken, "orders", id)), fmt.Sprint(inE))
	equal(t, "the feed", fmt.Sprint(walk(t, at.Admin+"/v1/admin/sales/e/events", adminToken, "events",
		func(event object) any { return event["data"].(object)["order"].(object)["id"] })), fmt.Sprint(inE))
	equal(t, "filtered by user", len((*adminOK[map[string][]object](shop, http.MethodGet, "/sales/d/orders?user_id=bo", nil))["orders"]), 1)
	equal(t, "an empty list", string(shop.http(0, "cy", http.MethodGet, "/v1/orders", nil).body), "{\"orders\":[]}\n")

	refused(t, shop.http(0, "bo", http.MethodGet, pathOf(elsewhere), nil).err(), domain.NotFound)
	refused(t, shop.http(0, "bo", http.MethodPost, pathOf(elsewhere)+"/cancel", nil).err(), domain.NotFound)
	refused(t, shop.http(0, "ann", http.MethodGet, "/v1/sales/e/orders/"+elsewhere.ID, nil).err(), domain.NotFound)
	refused(t, shop.http(0, "ann", http.MethodGet, "/v1/sales/%00/orders", nil).err(), domain.NotFound)
	refused(t, shop.http(0, "", http.MethodGet, "/v1/sales?limit=1001", nil).err(), domain.BadRequest, "limit")
	refused(t, shop.http(0, "ann", http.MethodGet, "/v1/orders?after=%00", nil).err(), domain.BadRequest, "after")
	refused(t, errOf(adminCall[object](shop, http.MethodGet, "/sales/e/orders?status=lost", nil)), domain.BadRequest, "status")
}
