package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/flashgate/flashgate/internal/domain"
)

func (s *shop) awaitBugInLog(saleID string) {
	s.t.Helper()
	s.eventually("the log names the bug", func() bool {
		for line := range strings.Lines(s.log.String()) {
			if strings.Contains(line, "level=ERROR") && strings.Contains(line, "bug") && strings.Contains(line, "sale "+saleID) {
				return true
			}
		}
		return false
	})
	equal(s.t, "the log blames an outage", strings.Contains(s.log.String(), "level=WARN"), false)
}

func TestASaleThatCannotBeDecodedIsABugAndHarmsNoOther(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.corrupted = true
	shop.openSale("broken", nil)
	shop.openSale("sound", nil)
	ann := shop.connect(0, "ann")
	order := ann.get(domain.Confirmed, "broken", "k")

	shop.sql("UPDATE flashgate_sales SET definition = '{' WHERE id = 'broken'")

	refused(t, errOf(ann.call("pay", object{"sale_id": "broken", "order_id": order.ID})), domain.Internal)
	refused(t, errOf(adminCall[object](shop, http.MethodGet, "/sales/broken", nil)), domain.Internal)
	shop.awaitBugInLog("broken")
	shop.restartNode(0)
	shop.markPaid(shop.connect(0, "ann").get(domain.Confirmed, "sound", "k").ID, object{"reference": "r"})
	equal(t, "sales on the admin's list", len(adminOK[struct{ Sales []object }](shop, http.MethodGet, "/sales", nil).Sales), 2)
}

func TestAScriptsErrorIsABugAndHarmsNoOtherSale(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*shop) error{
		"a field is missing": func(s *shop) error { return s.redis.HDel(s.ctx, s.redisKey("broken", "sale"), "variants").Err() },
		"a key is no hash":   func(s *shop) error { return s.redis.Set(s.ctx, s.redisKey("broken", "buyers"), "text", 0).Err() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := startShop(t)
			shop.openSale("broken", nil)
			shop.openSale("sound", nil)
			ann := shop.connect(0, "ann")

			noError(t, damage(shop))

			refused(t, errOf(ann.call("buy", object{"sale_id": "broken", "key": "k"})), domain.Internal)
			shop.awaitBugInLog("broken")
			ann.get(domain.Confirmed, "sound", "k")
			adminOK[object](shop, http.MethodPost, "/sales/broken/rebuild", nil)
			ann.get(domain.Confirmed, "broken", "k")
		})
	}
}

func TestASaleHealsItselfAfterAStreamEntryIsDamaged(t *testing.T) {
	t.Parallel()
	for name, damaged := range map[string]struct {
		body     string
		counters []string
	}{
		"a waiter":         {"bo\nk\nw nonsense", []string{"backlog", "waiting", "unstored:-"}},
		"a winner":         {"bo\nk\nR nonsense", []string{"backlog", "unpaid", "held:-", "reserved:-"}},
		"a user with NUL":  {"a\x00b\nk\nR 1 - - ID 1 CNY 1", []string{"backlog", "unpaid", "held:-", "reserved:-"}},
		"nothing to parse": {"", []string{"backlog", "waiting", "unstored:-"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := startShop(t)
			shop.openSale("s", object{"stock": 1, "waitlist": true})

			noError(t, errOf(shop.redis.TxPipelined(shop.ctx, func(pipe redis.Pipeliner) error {
				pipe.XAdd(shop.ctx, &redis.XAddArgs{Stream: shop.redisKey("s", "stream"), Values: []string{"nonce", "n", "kind", "orders", "count", "1", "body", damaged.body}})
				for _, counter := range damaged.counters {
					pipe.HIncrBy(shop.ctx, shop.redisKey("s", "sale"), counter, 1)
				}
				return nil
			})))

			ann := shop.connect(0, "ann")
			ann.watch("s")
			shop.eventually("the unit is free, and nobody waits", func() bool { state := shop.state("s"); return state.Remaining == 1 && state.Waiting == 0 })
			ann.get(domain.Confirmed, "s", "k")
		})
	}
}
