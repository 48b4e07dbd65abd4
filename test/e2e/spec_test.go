package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/flashgate/flashgate/internal/auth"
	"github.com/flashgate/flashgate/internal/domain"
)

// spec is the two published documents, made strict: a field or a value that they do not name fails.
type spec struct {
	t        *testing.T
	compiler *jsonschema.Compiler
	paths    object
	// untried has the operations that no request has been held against yet.
	untried map[string]bool
}

func tighten(node any) {
	switch node := node.(type) {
	case object:
		for _, child := range node {
			tighten(child)
		}
		if node["type"] == "object" && node["properties"] != nil {
			node["additionalProperties"] = false
		}
		if node["examples"] != nil {
			node["enum"] = node["examples"]
		}
	case []any:
		for _, child := range node {
			tighten(child)
		}
	}
}

func loadSpec(t *testing.T) *spec {
	s := &spec{t: t, compiler: jsonschema.NewCompiler(), untried: map[string]bool{}}
	s.compiler.AssertFormat()
	for _, name := range []string{"websocket.schema.json", "openapi.yaml"} {
		var document object
		noError(t, yaml.Unmarshal(must(os.ReadFile("../../docs/"+name)), &document))
		tighten(document)
		noError(t, s.compiler.AddResource("file:///"+name, must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(document)))))))
		s.paths, _ = document["paths"].(object)
	}
	for path, item := range s.paths {
		for method := range item.(object) {
			s.untried[strings.ToUpper(method)+" "+path] = true
		}
		delete(s.untried, "SERVERS "+path)
	}
	return s
}

func (s *spec) hold(data []byte, document string, pointer ...string) {
	s.t.Helper()
	for i, part := range pointer {
		pointer[i] = url.PathEscape(strings.ReplaceAll(part, "/", "~1"))
	}
	schema, err := s.compiler.Compile("file:///" + document + "#/" + strings.Join(pointer, "/"))
	if err == nil {
		err = schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(data))))
	}
	if err != nil {
		s.t.Fatalf("%s: %v", data, err)
	}
}

func TestTheOpenAPIDocumentDescribesRealTraffic(t *testing.T) {
	t.Parallel()
	spec, receiver := loadSpec(t), startReceiver(t, http.StatusBadGateway)
	shop := startShop(t, onEmbeddedStores, unlimited, receiver.option)
	ids := map[string]string{"sale_id": "s", "provider": "demo"}
	call := func(operation string, body any) (answer object) {
		t.Helper()
		operation, query, _ := strings.Cut(operation, "?")
		method, path, _ := strings.Cut(operation, " ")
		address := regexp.MustCompile(`{\w+}`).ReplaceAllStringFunc(path, func(name string) string { return ids[strings.Trim(name, "{}")] })
		base, token := shop.nodes[0].Buyers, tokenOf("ann")
		if spec.paths[path].(object)["servers"] != nil {
			base, token = shop.nodes[0].Admin, adminToken
		}
		described := spec.paths[path].(object)[strings.ToLower(method)].(object)
		if described["requestBody"] != nil && body != nil {
			spec.hold(must(json.Marshal(body)), "openapi.yaml", "paths", path, strings.ToLower(method), "requestBody", "content", "application/json", "schema")
		}
		response := fetch(method, base+address+"?"+query, token, body)
		// The demo's stores share this process with the other tests' crowds, and may be starved for seconds.
		for tries := 1; response.status == http.StatusServiceUnavailable && tries < 5; tries++ {
			response = fetch(method, base+address+"?"+query, token, body)
		}
		status := fmt.Sprint(response.status)
		mediaType, _, _ := strings.Cut(response.header.Get("Content-Type"), ";")
		documented, _ := described["responses"].(object)[status].(object)
		if content, _ := documented["content"].(object); documented == nil || content[mediaType] == nil && response.status != http.StatusNoContent {
			t.Fatalf("%s answered %s with %s: %s", operation, status, mediaType, response.body)
		}
		if mediaType == "application/json" {
			spec.hold(response.body, "openapi.yaml", "paths", path, strings.ToLower(method), "responses", status, "content", mediaType, "schema")
		}
		delete(spec.untried, operation)
		response.into(&answer)
		return answer
	}
	const sale, order, own = "/v1/admin/sales/{sale_id}", "/v1/admin/orders/{order_id}", "/v1/sales/{sale_id}/orders/{order_id}"
	call("PUT "+sale, saleWith(object{
		"payment_provider": "demo", "draw_at": in(50 * time.Minute), "description": "d", "image_url": "/i.png", "list_price": 1, "waitlist": true,
		"accept_late_payment": true, "tags": []string{"day"},
		"max_orders_per_user": 5, "pay_url": "https://shop.example/", "metadata": object{"sku": 1},
		"pools": object{"hall": 9}, "max_items": 2,
		"variants": []object{{"id": "a", "title": "A", "pool": "hall", "stock": 1, "price": 5, "metadata": object{"size": "a"}}},
	}))
	call("POST "+sale+"/check", saleWith(nil))
	ids["tag"] = "day"
	for _, id := range []string{"s", "new"} {
		sheet := base64.StdEncoding.EncodeToString([]byte(sheetOf(id + ";day;5")))
		call("POST /v1/admin/sheets/check", object{"name": "day.csv", "content": sheet, "tz": "UTC", "defaults": dayDefaults, "prune": "day"})
	}
	ids["order_id"] = call("POST /v1/sales/{sale_id}/orders", object{"key": "k", "variant_id": "a", "quantity": 1, "max_amount": 5, "currency": "CNY", "wait": true})["id"].(string)
	shop.awaitOrders("s", domain.Waiting, 1)
	shop.drawSoon("s")
	shop.awaitOrders("s", domain.Confirmed, 1)
	ids["payment_id"] = call("POST "+own+"/pay", object{"method": "qr"})["id"].(string)
	call("POST "+order+"/extend", object{"pay_by": in(time.Hour)})
	call("POST "+sale+"/pause", object{"freeze": true})
	call("POST "+sale+"/resume", nil)
	call("GET "+own+"/qr", nil)
	call("POST /v1/payments/{provider}/notify", object{"payment_id": ids["payment_id"], "amount": 5, "currency": "CNY"})
	call("PUT "+own+"/shipping", object{"name": "A", "phone": "1", "address": "B"})
	call("PUT "+order+"/shipping", object{"name": "A", "phone": "1", "address": "B", "city": "C", "region": "D", "postcode": "E", "country": "DE"})
	call("POST "+order+"/refund", object{"key": "goodwill", "amount": 1, "restock": false})
	call("POST "+order+"/fulfil", object{"reference": "parcel"})
	call("POST "+sale+"/fulfil", object{"reference": "batch", "with_address": true})
	call("POST "+order+"/paid", object{"reference": "second", "amount": 5, "fees": []object{{"kind": "postage", "amount": 0}}})
	call("POST "+order+"/refund", object{"restock": true})
	call("POST /v1/admin/payments/{payment_id}/refunded", object{"reference": "back", "amount": 4, "sent_by_hand": true})
	call("GET /v1/admin/orders?user_id=ann&limit=1", nil)
	ids["name"] = call("POST /v1/admin/operators", object{"name": "bo", "role": "viewer"})["name"].(string)
	ids["user_id"] = "bot"
	call("PUT /v1/admin/blocks/{user_id}", nil)
	receiver.await(shop, "a webhook has been tried", func() bool { return receiver.attempts > 0 })
	for _, operation := range slices.Sorted(maps.Keys(spec.untried)) {
		if strings.HasPrefix(operation, "GET ") && operation != "GET /v1/ws" {
			if described := spec.paths[strings.TrimPrefix(operation, "GET ")].(object)["get"]; strings.Contains(fmt.Sprint(described), "parameters/limit") {
				operation += "?limit=2"
			}
			call(operation, nil)
		}
	}
	ids["order_id"] = shop.connect(0, "ann").get(domain.Confirmed, "s", "again", object{"variant_id": "a"}).ID
	for _, path := range []string{own + "/cancel", order + "/cancel", sale + "/pause", sale + "/resume", sale + "/rebuild", sale + "/end", sale + "/erase", "/v1/admin/webhooks/retry", "/v1/demo/guest"} {
		call("POST "+path, nil)
	}
	ids["sale_id"] = "none"
	for _, operation := range []string{"DELETE " + sale, "DELETE /v1/admin/operators/{name}", "DELETE /v1/admin/blocks/{user_id}", "POST /v1/admin/users/{user_id}/erase"} {
		call(operation, nil)
	}
	call("POST /v1/admin/demo/crowd", object{"sale_id": "sneakers", "buyers": 1})
	spec.hold(shop.http(0, "", http.MethodGet, "/v1/orders", nil).body, "openapi.yaml", "components", "schemas", "Error")
	equal(t, "operations that were not tried", fmt.Sprint(spec.untried), "map[GET /v1/ws:true]")
}

func TestTheWebSocketSchemaDescribesRealTraffic(t *testing.T) {
	t.Parallel()
	spec, shop := loadSpec(t), startShop(t)
	shop.openSale("s", object{"per_user_limit": 9, "variants": []object{{"id": "a", "stock": 2}}})
	socket, _ := shop.dialRaw(websocket.DefaultDialer, shop.nodes[0].Buyers, nil)
	seen := map[any]bool{}
	until := func(types ...any) object {
		for {
			message := socket.next()
			spec.hold(must(json.Marshal(message)), "websocket.schema.json", "$defs", "ServerMessage")
			if seen[message["type"]] = true; slices.Contains(types, message["type"]) {
				return message
			}
		}
	}
	request := func(requestType string, fields object) object {
		fields["type"], fields["id"] = requestType, "1"
		spec.hold(must(json.Marshal(fields)), "websocket.schema.json", "$defs", "ClientMessage")
		noError(t, socket.WriteJSON(fields))
		return until("ok", "error")
	}
	request("auth", object{"token": tokenOf("ann")})
	request("time", object{})
	order := request("buy", object{"sale_id": "s", "key": "k", "items": []object{{"variant_id": "a", "quantity": 1}}})["order"].(object)
	shop.awaitOrders("s", domain.Confirmed, 1)
	request("watch", object{"sale_id": "s"})
	request("buy", object{"sale_id": "s", "key": "2", "variant_id": "a", "quantity": 2, "max_amount": 99999, "wait": false})
	equal(t, "the answer to want", request("want", object{"sale_id": "s", "variant_id": "a"})["type"], "ok")
	request("pay", object{"sale_id": "s", "order_id": order["id"]})
	request("cancel", object{"sale_id": "s", "order_id": order["id"]})
	shop.command("s", "pause")
	until("sale")
	until("state")
	request("unwatch", object{"sale_id": "s"})
	request("auth", object{"token": must(auth.Sign(auth.Config{Secret: jwtSecret}, "ann", 3*time.Second))})
	until("token_expired")
	until("heartbeat")
	equal(t, "kinds of message", len(seen), 8)
}

func TestTheDocsNameOnlyMetricsAndTestsThatExist(t *testing.T) {
	t.Parallel()
	receiver := startReceiver(t, http.StatusOK)
	shop := startTill(t, "stripe", receiver.option).shop
	shop.openSale("s", nil)
	shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
	receiver.awaitTheFeed(shop, "s")
	existing := string(fetch(http.MethodGet, shop.nodes[0].Admin+"/metrics", "", nil).body) + string(fetch(http.MethodGet, shop.nodes[1].Admin+"/metrics", "", nil).body)
	for _, file := range slices.Concat(must(filepath.Glob("../../*/*_test.go")), must(filepath.Glob("../../*/*/*_test.go"))) {
		existing += string(must(os.ReadFile(file)))
	}
	for file, pattern := range map[string]string{"deploy/alerts.yml": `flashgate_\w+`, "docs/guarantees.md": `Test[A-Z]\w+`} {
		names := regexp.MustCompile(pattern).FindAllString(string(must(os.ReadFile("../../"+file))), -1)
		for _, name := range names {
			if !regexp.MustCompile(`(?m)^(func )?` + name + `[ {(]`).MatchString(existing) {
				t.Errorf("%s names %s", file, name)
			}
		}
		equal(t, file+" names some", len(names) > 5, true)
	}
}
