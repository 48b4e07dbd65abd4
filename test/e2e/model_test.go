package e2e

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/flashgate/flashgate/internal/domain"
)

// Flags on the command line override these. -rapid.seed=0 explores at random.
func init() {
	_ = flag.Set("rapid.seed", "20270105")
	_ = flag.Set("rapid.checks", "4")
	_ = flag.Set("rapid.steps", "40")
	_ = flag.Set("rapid.nofailfile", "true")
}

// model is the protocol's rules for one sale, in the plainest code that can hold them.
type model struct {
	stock                   map[string]int64
	price, limit            int64
	paused, ended, entering bool
	hasLine                 bool
	// early says that only members have been let in so far. The variant heldBack is for guests.
	early               bool
	heldBack, withdrawn string
	orders, line        []*modelOrder
}

const modelMaxOrders = 2

var modelMembers, modelGuests = []string{"user-0", "user-1", "user-2", "user-3", "user-4"}, []string{"user-0", "user-3", "user-6"}

type modelOrder struct {
	id, user, key, variant string
	quantity, amount       int64
	status                 domain.Status
	restocked, uncounted   bool
	owed                   int
}

func (o *modelOrder) holds() bool {
	return o.status == domain.Confirmed || o.status == domain.Paid || o.status == domain.Refunded && !o.restocked
}

func (m *model) units(counts func(*modelOrder) bool) (units int64) {
	for _, o := range m.orders {
		if counts(o) {
			units += o.quantity
		}
	}
	return units
}

func (m *model) free(variant string) int64 {
	if variant == m.withdrawn {
		return 0
	}
	return m.unheld(variant)
}

func (m *model) unheld(variant string) int64 {
	return m.stock[variant] - m.units(func(o *modelOrder) bool { return o.variant == variant && o.holds() })
}

func (m *model) serve() {
	for _, variant := range []string{"a", "b"} {
		for _, o := range m.line {
			switch held := m.units(func(other *modelOrder) bool { return other.user == o.user && other.holds() }); {
			case o.status == domain.Waiting && o.variant == m.withdrawn:
				o.status, o.uncounted = domain.Cancelled, true
			case m.entering || o.status != domain.Waiting || o.variant != variant || o.quantity > m.free(variant):
			case held+o.quantity > m.limit:
				o.status, o.uncounted = domain.Cancelled, true
			default:
				o.status = domain.Confirmed
			}
		}
	}
}

// These stand for limit_reached with each of its reasons.
const tooManyUnits, tooManyOrders domain.Code = "limit_reached units", "limit_reached orders"

func (m *model) buy(o *modelOrder, wait bool) (*modelOrder, domain.Code) {
	own := slices.DeleteFunc(slices.Clone(m.orders), func(other *modelOrder) bool { return other.user != o.user })
	if i := slices.IndexFunc(own, func(other *modelOrder) bool { return other.key == o.key }); i >= 0 {
		if own[i].variant != o.variant || own[i].quantity != o.quantity {
			return nil, domain.KeyReused
		}
		return own[i], ""
	}
	units := m.units(func(other *modelOrder) bool {
		return other.user == o.user && (other.holds() || other.status == domain.Waiting)
	})
	counted := len(slices.DeleteFunc(own, func(other *modelOrder) bool { return other.uncounted }))
	switch free := m.free(o.variant); {
	case o.variant == m.heldBack && !slices.Contains(modelGuests, o.user):
		return nil, domain.NotEligible
	case m.ended:
		return nil, domain.Ended
	case m.paused:
		return nil, domain.Paused
	case m.early && !slices.Contains(modelMembers, o.user):
		return nil, domain.NotStarted
	case units+o.quantity > m.limit && (!m.entering || units == 0 || o.quantity > m.limit):
		return nil, tooManyUnits
	case counted >= modelMaxOrders, m.entering && units > 0:
		return nil, tooManyOrders
	case o.variant == m.withdrawn:
		return nil, domain.SoldOut
	case m.entering, o.quantity > free && wait && m.hasLine:
		o.status, m.line = domain.Waiting, append(m.line, o)
	case free == 0:
		return nil, domain.SoldOut
	case o.quantity > free:
		return nil, domain.InsufficientStock
	default:
		o.status = domain.Confirmed
	}
	o.amount, m.orders = m.price*o.quantity, append(m.orders, o)
	return o, ""
}

// run drives the model and a real sale with the same steps.
type run struct {
	model
	shop   *shop
	saleID string
	drawAt domain.Time
	serial int
}

func (r *run) variants() (variants []object) {
	for _, id := range []string{"a", "b"} {
		variant := object{"id": id, "stock": r.stock[id], "withdrawn": id == r.withdrawn}
		if variants = append(variants, variant); id == r.heldBack {
			variant["requires_claim"] = "app.guest"
		}
	}
	return variants
}

func sameOutcome(t *rapid.T, err error, want domain.Code) {
	got := ""
	if err != nil {
		got = strings.TrimSpace(string(domain.AsError(err).Code) + " " + domain.AsError(err).Reason)
	}
	if got != string(want) {
		t.Fatalf("got %v, and the model says %q", err, want)
	}
}

func codeUnless(allowed bool, code domain.Code) domain.Code {
	if allowed {
		return ""
	}
	return code
}

func (r *run) pick(t *rapid.T) *modelOrder {
	if len(r.orders) == 0 {
		t.Skip("no orders yet")
	}
	return r.orders[rapid.IntRange(0, len(r.orders)-1).Draw(t, "order")]
}

func (r *run) send(t *rapid.T, wanted *modelOrder, wait bool) {
	expected, code := r.buy(wanted, wait)
	roles := []string{"buyer"}
	if slices.Contains(modelMembers, wanted.user) {
		roles = append(roles, "member")
	}
	token := tokenWith(wanted.user, object{"roles": roles, "app": object{"guest": slices.Contains(modelGuests, wanted.user)}})
	order, err := r.shop.buyWithToken(len(r.orders), token, r.saleID, object{"key": wanted.key, "variant_id": wanted.variant, "quantity": wanted.quantity, "wait": wait})
	sameOutcome(t, err, code)
	if expected == wanted {
		wanted.id = order.ID
	} else if expected != nil && (order.ID != expected.id || order.Status != expected.status) {
		t.Fatalf("a repeat gave %+v, and the model says %+v", order, expected)
	}
}

func (r *run) admin(path string, body any) error {
	return errOf(adminCall[object](r.shop, http.MethodPost, path, body))
}

func (r *run) steps() map[string]func(*rapid.T) {
	buy := func(t *rapid.T) {
		r.send(t, &modelOrder{
			user: fmt.Sprint("user-", rapid.IntRange(0, 7).Draw(t, "user")), key: fmt.Sprint("k", rapid.IntRange(0, 5).Draw(t, "key")),
			variant: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "variant"), quantity: rapid.Int64Range(1, 3).Draw(t, "quantity"),
		}, rapid.IntRange(0, 3).Draw(t, "wait") < 3)
	}
	return map[string]func(*rapid.T){
		"": r.compare, "buy": buy, "buy too": buy, "buy as well": buy, "buy still": buy,
		"repeat": func(t *rapid.T) { r.send(t, new(*r.pick(t)), false) },
		"pay":    r.pay, "cancel": r.cancel, "expire": r.expire, "refund": r.refund, "edit": r.edit, "draw": r.draw, "switch": r.toggle,
		"change the rules": r.changeRules, "remove": r.remove,
		"lose Redis": func(*rapid.T) { r.shop.flushRedis() },
	}
}

func (r *run) pay(t *rapid.T) {
	o := r.pick(t)
	amount := o.amount - rapid.SampledFrom([]int64{0, 0, 0, 1}).Draw(t, "short")
	r.serial++
	sameOutcome(t, r.admin("/orders/"+o.id+"/paid", object{"reference": fmt.Sprint(r.serial), "amount": amount}), "")
	if o.status == domain.Confirmed && amount == o.amount {
		o.status = domain.Paid
	} else {
		o.owed++
	}
}

func (r *run) cancel(t *rapid.T) {
	o := r.pick(t)
	allowed := o.status == domain.Confirmed || o.status == domain.Waiting || o.status == domain.Cancelled
	byShop := rapid.Bool().Draw(t, "by the shop")
	if byShop {
		sameOutcome(t, r.admin("/orders/"+o.id+"/cancel", nil), codeUnless(allowed, domain.WrongStatus))
	} else {
		sameOutcome(t, r.shop.http(1, o.user, http.MethodPost, "/v1/sales/"+r.saleID+"/orders/"+o.id+"/cancel", nil).err(), codeUnless(allowed, domain.WrongStatus))
	}
	if allowed && o.status != domain.Cancelled {
		o.status, o.uncounted = domain.Cancelled, byShop || o.status == domain.Waiting
	}
}

func (r *run) expire(t *rapid.T) {
	o := r.pick(t)
	if o.status != domain.Confirmed {
		t.Skip("nothing to expire")
	}
	r.shop.sql("UPDATE flashgate_orders SET expires_at = 1 WHERE id = $1", o.id)
	r.shop.wakeWhile("SELECT 1 FROM flashgate_orders WHERE id = $1 AND expires_at > 0", o.id)
	o.status = domain.Expired
}

func (r *run) refund(t *rapid.T) {
	o, restock := r.pick(t), rapid.Bool().Draw(t, "restock")
	sameOutcome(t, r.admin("/orders/"+o.id+"/refund", object{"restock": restock}), codeUnless(o.status == domain.Paid || o.status == domain.Refunded, domain.WrongStatus))
	if o.status == domain.Paid {
		o.status, o.restocked = domain.Refunded, restock
		o.owed++
	}
}

func (r *run) edit(t *rapid.T) {
	before := r.model
	r.stock = maps.Clone(r.stock)
	r.stock[rapid.SampledFrom([]string{"a", "b"}).Draw(t, "variant")] = rapid.Int64Range(0, 8).Draw(t, "stock")
	r.price, r.limit = rapid.Int64Range(1, 3).Draw(t, "price")*100, rapid.Int64Range(2, 4).Draw(t, "limit")
	_, err := r.shop.tryEdit(r.saleID, object{"variants": r.variants(), "price": r.price, "per_user_limit": r.limit})
	sameOutcome(t, err, codeUnless(r.unheld("a") >= 0 && r.unheld("b") >= 0, domain.StockBelowHeld))
	if err != nil {
		r.model = before
	}
}

func (r *run) changeRules(t *rapid.T) {
	sometimes := rapid.SampledFrom([]string{"", "", "a", "b"})
	wasHeldBack := r.heldBack
	r.heldBack, r.withdrawn = sometimes.Draw(t, "held back"), sometimes.Draw(t, "withdrawn")
	changes := object{"variants": r.variants()}
	dangerous := false
	if r.drawAt == 0 && !r.ended {
		changes["starts_at"], changes["early_access"] = in(-time.Minute), nil
		r.early = rapid.Bool().Draw(t, "early")
		if r.early {
			changes["starts_at"], changes["early_access"] = in(30*time.Minute), earlyAccess("roles=member", -time.Minute)
			dangerous = true
		}
	}
	for _, o := range r.line {
		if o.status == domain.Waiting && o.variant == r.heldBack && r.heldBack != wasHeldBack {
			o.status, o.uncounted, dangerous = domain.Cancelled, true, true
		}
	}
	sameOutcome(t, errOf(r.shop.tryEdit(r.saleID, changes)), codeUnless(!dangerous, domain.NeedsForce))
	if dangerous {
		sameOutcome(t, errOf(r.shop.tryEdit(r.saleID, changes, "?force=true")), "")
	}
}

// remove takes a variant away, and puts it back.
func (r *run) remove(t *rapid.T) {
	ordered := slices.ContainsFunc(r.orders, func(o *modelOrder) bool { return o.variant == "b" })
	sameOutcome(t, errOf(r.shop.tryEdit(r.saleID, object{"variants": r.variants()[:1]})), codeUnless(!ordered, domain.BadRequest))
	sameOutcome(t, errOf(r.shop.tryEdit(r.saleID, object{"variants": r.variants()})), "")
}

func (r *run) draw(t *rapid.T) {
	if !r.entering || r.ended || len(r.line) < 3 {
		t.Skip("no draw is due")
	}
	// This is the marker that Redis would append at draw_at.
	r.shop.redis.Do(r.shop.ctx, "XADD", r.shop.redisKey(r.saleID, "stream"), "*", "nonce", "n", "kind", "draw", "count", 1, "body", int64(r.drawAt))
	r.shop.wakeWhile("SELECT 1 FROM flashgate_sales WHERE id = $1 AND strpos(definition, draw_seed) = 0", r.saleID)
	seed := adminOK[domain.Sale](r.shop, http.MethodGet, "/sales/"+r.saleID, nil).DrawSeed
	r.entering = false
	slices.SortStableFunc(r.line, func(a, b *modelOrder) int { return strings.Compare(sha(seed+":"+a.id), sha(seed+":"+b.id)) })
}

func (r *run) toggle(t *rapid.T) {
	action := rapid.SampledFrom([]string{"resume", "resume", "resume", "resume", "pause", "end"}).Draw(t, "action")
	sameOutcome(t, r.admin("/sales/"+r.saleID+"/"+action, nil), codeUnless(!r.ended || action == "end", domain.Ended))
	r.paused, r.ended = action == "pause", r.ended || action == "end"
	for _, o := range r.line {
		if r.ended && o.status == domain.Waiting {
			o.status, o.uncounted = domain.Missed, true
		}
	}
}

// compare waits for both stores to reach the model's state, which they must do without a further step.
func (r *run) compare(t *rapid.T) {
	r.serve()
	want := map[string]string{}
	var inLine int64
	for _, o := range r.orders {
		if want[o.id] = fmt.Sprint(o.status, " ", o.amount, " ", o.owed, o.uncounted); o.status == domain.Waiting {
			inLine++
		}
	}
	want["state"] = fmt.Sprint(r.free("a"), r.free("b"), r.units(func(o *modelOrder) bool { return o.status == domain.Confirmed }), inLine)
	got := map[string]string{}
	for deadline := time.Now().Add(patience / 4); !maps.Equal(got, want); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the stores say\n%v\nand the model\n%v", got, want)
		}
		for _, order := range r.shop.orders(r.saleID, "") {
			got[order.ID] = fmt.Sprint(order.Status, " ", order.Amount, " ", strings.Count(paymentStatuses(order), "refund_due"), order.Uncounted)
		}
		state := r.shop.state(r.saleID)
		got["state"] = fmt.Sprint(state.RemainingByVariant["a"], state.RemainingByVariant["b"], state.Unpaid, state.Waiting)
	}
	if report := r.shop.audit(r.saleID); !report.OK {
		t.Fatalf("the audit found %+v", report.Violations)
	}
}

func TestRandomHistoriesFollowTheModel(t *testing.T) {
	long(t)
	t.Parallel()
	for _, kind := range []string{"plain", "waitlist", "draw"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			shop, runs := startShop(t, withNodes(2), unlimited), 0
			rapid.Check(t, func(t *rapid.T) {
				runs++
				r := &run{shop: shop, saleID: fmt.Sprint("s", runs), model: model{
					stock: map[string]int64{"a": 3, "b": 2}, price: 100, limit: 3, hasLine: kind != "plain", entering: kind == "draw",
				}}
				sale := object{"variants": r.variants(), "price": r.price, "per_user_limit": r.limit, "max_orders_per_user": modelMaxOrders, "waitlist": kind == "waitlist"}
				if r.entering {
					r.drawAt = in(50 * time.Minute)
					sale["draw_at"] = r.drawAt
				}
				shop.openSale(r.saleID, sale)
				t.Repeat(r.steps())
			})
		})
	}
}
