package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

var newFixtures = flag.String("new-fixtures", "", "first leave two sales in mid-flight in this new folder of testdata")

// midFlight is what the release that made a fixture had told its users.
type midFlight struct {
	Events   []domain.Event
	Unstored []*domain.Order
}

func writeJSON(t testing.TB, path string, value any) {
	noError(t, os.WriteFile(path, append(must(json.MarshalIndent(value, "", " ")), '\n'), 0o644))
}

func readJSON[T any](t testing.TB, path string) (value T) {
	noError(t, json.Unmarshal(must(os.ReadFile(path)), &value))
	return value
}

func makeFixtures(t *testing.T, dir string) {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s exists, and a released fixture never changes", dir)
	}
	noError(t, os.MkdirAll(filepath.Join(dir, "demo"), 0o755))

	shop := startShop(t, startReceiver(t, http.StatusBadGateway).option)
	told := shop.sellHalf()
	release := shop.holdUpStoring()
	told.Unstored = shop.sellTheRest()
	noError(t, os.WriteFile(filepath.Join(dir, "postgres.sql"), must(postgres.Dump(shop.settings.DatabaseURL)), 0o644))
	writeJSON(t, filepath.Join(dir, "redis.json"), shop.redisAsCommands())
	writeJSON(t, filepath.Join(dir, "told.json"), told)
	release()

	demo := startShop(t, onEmbeddedStores, startReceiver(t, http.StatusBadGateway).option)
	told = demo.sellHalf()
	told.Unstored = demo.sellTheRest()
	demo.awaitOrders("draw", domain.Waiting, 4)
	demo.awaitOrders("shoes", "", 8)
	demo.nodes[0].stop()
	demo.nodes = nil
	for _, name := range []string{"flashgate.db", "secrets.json"} {
		noError(t, os.WriteFile(filepath.Join(dir, "demo", name), must(os.ReadFile(filepath.Join(demo.settings.DataDir, name))), 0o644))
	}
	writeJSON(t, filepath.Join(dir, "demo-told.json"), told)
}

// sellHalf leaves an order in every status that a buyer can bring about. Only one pay_by and draw_at are near.
func (s *shop) sellHalf() midFlight {
	const far = "2199-01-01T00:00:00Z"
	s.openSale("shoes", object{
		"title": "跑鞋", "ends_at": far, "waitlist": true, "per_user_limit": 2, "pay_url": "https://shop.example/pay/{order_id}",
		"variants": []object{{"id": "41", "stock": 3, "metadata": object{"sku": "R-41"}}, {"id": "42", "stock": 3, "price": 10900}},
	})
	size41 := object{"variant_id": "41"}
	paid := s.connect(0, "paid").get(domain.Confirmed, "shoes", "k", size41, object{"quantity": 2})
	s.markPaid(paid.ID, object{"reference": "r1"})
	must(s.http(0, "paid", http.MethodPut, pathOf(paid)+"/shipping", object{"name": "张伟", "phone": "+86 138", "address": "1 Road\nO'Hare"}).order())

	refunded := s.connect(0, "refunded").get(domain.Confirmed, "shoes", "k", size41)
	s.markPaid(refunded.ID, object{"reference": "r2"})
	adminOK[object](s, http.MethodPost, "/orders/"+refunded.ID+"/refund", object{"restock": true})
	leaver := s.connect(0, "cancelled")
	leaver.cancel(leaver.get(domain.Confirmed, "shoes", "k", size41))

	s.edit("shoes", object{"pay_within_ms": 10_000})
	slow := s.connect(0, "unpaid")
	slow.pay(slow.get(domain.Confirmed, "shoes", "k", size41))
	// The orders that follow must not run out of time, however long the fixture lies.
	s.edit("shoes", object{"pay_within_ms": 0})
	s.connect(0, "waiting").get(domain.Waiting, "shoes", "k", size41, waiting)

	s.openSale("draw", object{"stock": 2, "ends_at": far, "draw_at": in(10 * time.Second)})
	s.connect(0, "entrant-1").get(domain.Waiting, "draw", "k")
	s.connect(0, "entrant-2").get(domain.Waiting, "draw", "k")
	return midFlight{Events: s.events("shoes")}
}

func (s *shop) sellTheRest() []*domain.Order {
	return []*domain.Order{
		must(s.connect(0, "late-1").buy("shoes", "k", object{"variant_id": "42", "quantity": 2})),
		must(s.connect(0, "late-2").buy("shoes", "k", object{"variant_id": "42"})),
		must(s.connect(0, "late-3").buy("shoes", "k", object{"variant_id": "42"}, waiting)),
		must(s.connect(0, "entrant-3").buy("draw", "k")),
		must(s.connect(0, "entrant-4").buy("draw", "k")),
	}
}

// redisAsCommands, unlike DUMP, can be read, and loaded into any version of Redis or Valkey.
func (s *shop) redisAsCommands() (commands [][]any) {
	for _, key := range s.redis.Keys(s.ctx, "*").Val() {
		if s.redis.PTTL(s.ctx, key).Val() > 0 {
			continue // A lease.
		}
		switch kind := s.redis.Type(s.ctx, key).Val(); kind {
		case "string":
			commands = append(commands, []any{"SET", key, s.redis.Get(s.ctx, key).Val()})
		case "hash":
			command := []any{"HSET", key}
			for field, value := range s.redis.HGetAll(s.ctx, key).Val() {
				command = append(command, field, value)
			}
			commands = append(commands, command)
		case "zset":
			for _, z := range s.redis.ZRangeWithScores(s.ctx, key, 0, -1).Val() {
				commands = append(commands, []any{"ZADD", key, z.Score, z.Member})
			}
		case "stream":
			// XRange would put the fields in a map, and their order is part of the format.
			for _, entry := range must(s.redis.Do(s.ctx, "XRANGE", key, "-", "+").Slice()) {
				idAndFields := entry.([]any)
				commands = append(commands, append([]any{"XADD", key, idAndFields[0]}, idAndFields[1].([]any)...))
			}
		default:
			s.t.Fatalf("%s is a %s", key, kind)
		}
	}
	return commands
}
