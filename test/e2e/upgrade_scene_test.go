package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/paymenttest"
	"github.com/flashgate/flashgate/test/releases"
)

// An old release's tables never change, so these tests may read and write them. They judge the present code by its answers.

const (
	timeToPay = 10 * time.Minute
	rushStock = 10_000
	// The rush ends by itself at this many purchases.
	rushLength = rushStock / 2
)

// oldShop is an installation in the middle of its sales, on two nodes of an earlier release.
type oldShop struct {
	*shop
	format int
	binary string
	old    []*program
	// callsOfOld counts what each old node has sent to the providers and to the receiver.
	callsOfOld [2]atomic.Int64

	receiver *receiver
	standIns map[string]standIn

	// unpaid has an order with an open payment for each provider, in the sale of that name.
	unpaid        map[string]*domain.Order
	holder, sold  *domain.Order
	oldEvents     []domain.Event
	stopRush      func()
	mu            sync.Mutex
	answered      []*domain.Order
	launchedNewAt domain.Time
}

func fromEachRelease(t *testing.T, story func(*testing.T, *oldShop)) {
	t.Parallel()
	for i, commit := range []string{releases.First, releases.Second} {
		t.Run(fmt.Sprint("release-", i+1), func(t *testing.T) {
			if commit != releases.Latest {
				long(t)
			}
			t.Parallel()
			story(t, startOldShop(t, i+1, commit))
		})
	}
}

func startOldShop(t *testing.T, format int, commit string) *oldShop {
	binary, err := releases.Binary(t.Context(), commit)
	noError(t, err)
	alipay, stripe := paymenttest.NewAlipay(), paymenttest.NewStripe()
	t.Cleanup(alipay.Close)
	t.Cleanup(stripe.Close)
	s := &oldShop{
		format: format, binary: binary, receiver: startReceiver(t, http.StatusBadGateway),
		standIns: map[string]standIn{"alipay": alipay, "stripe": stripe}, unpaid: map[string]*domain.Order{},
	}
	s.shop = prepareShop(t, unlimited, s.receiver.option, withSettings(func(s *app.Settings) {
		a, b := alipay.Config(), stripe.Config()
		s.AlipayURL, s.AlipayAppID, s.AlipaySellerID, s.AlipayPrivateKey, s.AlipayPublicKey = a.URL, a.AppID, a.SellerID, a.PrivateKey, a.PublicKey
		s.StripeURL, s.StripeSecretKey, s.StripeWebhookSecret, s.StripeReturnURL = b.URL, b.SecretKey, b.WebhookSecret, b.ReturnURL
	}))
	s.old = []*program{s.launchOld(&s.callsOfOld[0]), s.launchOld(&s.callsOfOld[1])}
	s.nodes = []*node{s.old[0].awaitReady(), s.old[1].awaitReady()}
	return s
}

// launchOld starts an old node with a proxy before all that it may call.
func (s *oldShop) launchOld(calls *atomic.Int64) *program {
	direct := s.settings
	defer func() { s.settings = direct }()
	for _, address := range []*string{&s.settings.WebhookURL, &s.settings.AlipayURL, &s.settings.StripeURL} {
		target := must(url.Parse(*address))
		proxy := httptest.NewServer(&httputil.ReverseProxy{ErrorLog: log.New(s.log, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
			calls.Add(1)
			r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
			if s.format == 1 && r.In.Method == http.MethodPost && r.In.URL.Path == "/v1/checkout/sessions" {
				// Release 1 needs a Stripe account without Managed Payments, and the stand-in's has them.
				const optOut = "managed_payments[enabled]=false&"
				r.Out.Body = io.NopCloser(io.MultiReader(strings.NewReader(optOut), r.Out.Body))
				r.Out.ContentLength += int64(len(optOut))
			}
		}})
		s.t.Cleanup(proxy.Close)
		*address = strings.Replace(*address, target.Host, proxy.Listener.Addr().String(), 1)
	}
	return s.launchProgram(s.binary)
}

// adminPatiently repeats a call while it is answered unavailable, as it can be on a starved machine.
func adminPatiently[T any](s *shop, method, path string, body any) *T {
	s.t.Helper()
	return whenAvailable(s, method+" "+path+" is answered", func() (*T, error) { return adminCall[T](s, method, path, body) })
}

func (s *oldShop) order(id string) *domain.Order {
	s.t.Helper()
	return adminPatiently[domain.Order](s.shop, http.MethodGet, "/orders/"+id, nil)
}

func (s *oldShop) markPaid(orderID string, body object) *domain.Order {
	s.t.Helper()
	return adminPatiently[domain.Order](s.shop, http.MethodPost, "/orders/"+orderID+"/paid", body)
}

// win buys on the first node, and returns the order once it is stored.
func (s *oldShop) win(user, saleID string, status domain.Status, more ...object) *domain.Order {
	s.t.Helper()
	tab := s.connect(0, user)
	defer tab.Close()
	return tab.get(status, saleID, "k", more...)
}

// openPage asks to pay until the payment has its page.
func (s *oldShop) openPage(order *domain.Order) (payment *domain.Payment) {
	s.t.Helper()
	tab := s.connect(1, order.UserID)
	defer tab.Close()
	s.eventually("the payment has a page", func() bool {
		payment = tab.pay(order)
		return payment.URL != ""
	})
	return payment
}

// beginSales leaves open payments, a parcel to ship, a line, a draw and webhooks that the receiver has refused.
func (s *oldShop) beginSales() {
	for _, provider := range []string{"shop", "alipay", "stripe"} {
		terms := object{"payment_provider": provider, "pay_within_ms": timeToPay.Milliseconds()}
		if provider == "shop" {
			terms["pay_url"] = "https://shop.example/pay/{order_id}"
		}
		s.openSale(provider, terms)
		order := s.win("ann", provider, domain.Confirmed)
		s.openPage(order)
		s.unpaid[provider] = s.order(order.ID)
	}
	s.sold = s.markPaid(s.win("bo", "shop", domain.Confirmed).ID, object{"reference": "before"})

	s.openSale("line", object{"stock": 1, "waitlist": true})
	s.holder = s.win("holder", "line", domain.Confirmed)
	s.win("first", "line", domain.Waiting, waiting)

	s.openSale("draw", object{"stock": 2, "draw_at": in(50 * time.Minute)})
	s.win("entrant-1", "draw", domain.Waiting)
	s.win("entrant-2", "draw", domain.Waiting)

	s.openSale("rush", object{"stock": rushStock})
	s.receiver.await(s.shop, "a webhook has failed", func() bool { return s.receiver.attempts > 0 })
	for _, saleID := range []string{"shop", "alipay", "stripe", "line", "draw"} {
		s.oldEvents = append(s.oldEvents, s.events(saleID)...)
	}
}

func (s *oldShop) note(order *domain.Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answered = append(s.answered, order)
}

func (s *oldShop) answeredCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.answered)
}

// startRush has new buyers buy on both old nodes until stopRush, and notes each order that they are told of.
func (s *oldShop) startRush() {
	ctx, cancel := context.WithCancel(s.ctx)
	var buyers sync.WaitGroup
	s.stopRush = func() {
		cancel()
		buyers.Wait()
	}
	s.t.Cleanup(s.stopRush)
	const atOnce = 4
	for first := range atOnce {
		at := s.old[first%2]
		buyers.Go(func() {
			turns := time.Tick(40 * time.Millisecond)
			for user := first; user < rushLength && ctx.Err() == nil && !at.hasExited(); user += atOnce {
				order, err := fetch(http.MethodPost, at.Buyers+"/v1/sales/rush/orders", tokenOf(fmt.Sprint("rusher-", user)), object{"key": "k"}).order()
				if err == nil {
					s.note(order)
				}
				<-turns
			}
		})
	}
	s.awaitMoreAnswers()
}

func (s *oldShop) awaitMoreAnswers() {
	s.t.Helper()
	before := s.answeredCount()
	s.eventually("the rush goes on", func() bool { return s.answeredCount() >= before+12 })
}

// joinLate adds a second waiter to the line, and a third entrant to the draw.
func (s *oldShop) joinLate() {
	s.note(must(s.buyOverHTTP(0, "second", "line", object{"key": "k", "wait": true})))
	s.note(must(s.buyOverHTTP(1, "entrant-3", "draw", object{"key": "k"})))
}

// stopInMidFlight ends both nodes with orders in the streams, and with events that are not yet webhooks. One node is
// stopped, and the other is killed. The stop lasts longer than the time to pay.
func (s *oldShop) stopInMidFlight() {
	s.startRush()
	queueing := must(s.db.Begin())
	defer func() { _ = queueing.Rollback() }()
	must(queueing.Exec("SET LOCAL lock_timeout = 0; LOCK TABLE flashgate_webhooks"))
	s.win("cy", "shop", domain.Confirmed)
	s.oldEvents = append(s.oldEvents, s.events("shop")...)

	release := s.holdUpStoring()
	s.joinLate()
	s.awaitMoreAnswers()
	s.old[0].kill()
	s.old[1].stop()
	s.nodes = nil
	s.stopRush()
	release()
	noError(s.t, queueing.Rollback())
	equal(s.t, "orders are left in the stream", s.count("flashgate_orders WHERE sale_id = 'rush'") < s.answeredCount()-2, true)
	equal(s.t, "events are left unsent", s.count("flashgate_events WHERE unsent AND sale_id = 'shop'") > 0, true)
	s.letPass(timeToPay + time.Minute)
}

// letPass moves the stored deadlines back, as a stop of that length would.
func (s *oldShop) letPass(stop time.Duration) {
	moveBack := func(table, condition string, columns ...string) {
		for _, column := range columns {
			s.sql(fmt.Sprintf("UPDATE %s SET %[2]s = %[2]s - $1 WHERE %[2]s > 0 AND %s", table, column, condition), stop.Milliseconds())
		}
	}
	moveBack("flashgate_sales", "true", "due_at")
	moveBack("flashgate_webhooks", "true", "send_at")
	moveBack("flashgate_orders", "status = 'confirmed'", "pay_by", "expires_at")
	moveBack("flashgate_payments", "status = 'open'", "created_at", "pay_by", "check_at")
	if s.format > 1 {
		moveBack("flashgate_payments", "status = 'open'", "_close_at")
	}
}

// startNewNodes starts two at once, so that they compete for the conversion.
func (s *oldShop) startNewNodes() {
	s.launchedNewAt = domain.Now()
	first, second := s.launchNode(), s.launchNode()
	s.nodes = []*node{first(), second()}
}

func (s *oldShop) wantEveryAnswerStored() {
	s.t.Helper()
	s.eventually("every order that was answered is stored", func() bool {
		stored := map[string]bool{}
		for _, order := range slices.Concat(s.orders("rush", domain.Confirmed), s.orders("line", domain.Waiting), s.orders("draw", domain.Waiting)) {
			stored[order.ID] = true
		}
		return !slices.ContainsFunc(s.answered, func(told *domain.Order) bool { return !stored[told.ID] })
	})
}

func (s *oldShop) wantEverythingToGoOn() {
	s.t.Helper()
	s.receiver.with(func() { s.receiver.status = http.StatusOK })
	s.wantEveryAnswerStored()
	s.wantTheRushToGoOn()
	s.wantTheLineToKeepItsOrder()
	s.wantOpenPaymentsToBePaid()
	s.wantOnlyNewOrdersToBeDueToShip()

	s.drawSoon("draw")
	s.awaitOrders("draw", domain.Confirmed, 2)
	s.wantOutput("draw: ok; 3 entries, 2 winners", "draw", "verify", "draw")
	record := adminOK[domain.Draw](s.shop, http.MethodGet, "/sales/draw/draw", nil)
	equal(s.t, "a ticket, by the rule under which people entered", record.Tickets[0].Ticket, sha(record.Seed+":"+record.Tickets[0].UserID))

	s.wantTheOldWebhooks()
	s.wantCleanAudit()
}

func (s *oldShop) wantTheRushToGoOn() {
	told := s.answered[slices.IndexFunc(s.answered, func(o *domain.Order) bool { return o.SaleID == "rush" })]
	equal(s.t, "the order of a repeated key", must(s.buyOverHTTP(0, told.UserID, "rush", object{"key": "k"})).ID, told.ID)
	refused(s.t, errOf(s.buyOverHTTP(1, told.UserID, "rush", object{"key": "more"})), domain.LimitReached)
	s.win("newcomer", "rush", domain.Confirmed)
	s.awaitRemaining("rush", int64(rushStock-len(s.orders("rush", domain.Confirmed))))
}

func (s *oldShop) wantTheLineToKeepItsOrder() {
	s.win("third", "line", domain.Waiting, waiting)
	holder := s.holder
	for _, next := range []string{"first", "second", "third"} {
		adminPatiently[object](s.shop, http.MethodPost, "/orders/"+holder.ID+"/cancel", nil)
		holder = s.awaitOrders("line", domain.Confirmed, 1)[0]
		equal(s.t, "who is served", holder.UserID, next)
	}
}

func (s *oldShop) wantOpenPaymentsToBePaid() {
	for provider, before := range s.unpaid {
		order, page := s.order(before.ID), before.Payments[0]
		equal(s.t, "the unpaid order at "+provider, order.Status, domain.Confirmed)
		if least := s.launchedNewAt.Add(timeToPay); order.PayBy < least {
			s.t.Fatalf("the order at %s must be paid by %s, want %s or later", provider, order.PayBy, least)
		}
		// Only an Alipay code lapses with the pay_by for which it was made.
		if again := s.openPage(order); provider == "alipay" {
			page = *again
		} else {
			equal(s.t, "the page at "+provider, again.ID, page.ID)
		}
		if provider == "shop" {
			s.markPaid(order.ID, object{"reference": "after"})
		} else {
			at := till{shop: s.shop, standIn: s.standIns[provider], name: provider}
			noError(s.t, at.Pay(page.ID))
			noError(s.t, at.deliver(0, at.Notice, page.ID).err())
		}
		s.eventually("the order at "+provider+" is paid", func() bool { return s.order(order.ID).Status == domain.Paid })
	}
}

// wantOnlyNewOrdersToBeDueToShip has one order that was paid before the upgrade, and so may have been shipped.
func (s *oldShop) wantOnlyNewOrdersToBeDueToShip() {
	paidSince := s.unpaid["shop"]
	equal(s.t, "the order that was paid before is fulfillable", s.order(s.sold.ID).Fulfillable, false)
	equal(s.t, "the order that was paid since is fulfillable", s.order(paidSince.ID).Fulfillable, true)
	taken := *adminPatiently[map[string]int](s.shop, http.MethodPost, "/sales/shop/fulfil", object{"reference": "all"})
	equal(s.t, "orders that the sale's route takes", taken["order_count"], 1)
	equal(s.t, "the reference of the order that was paid since", s.order(paidSince.ID).FulfilReference, "all")
	single := adminPatiently[domain.Order](s.shop, http.MethodPost, "/orders/"+s.sold.ID+"/fulfil", object{"reference": "one"})
	equal(s.t, "the reference of the order that was paid before", single.FulfilReference, "one")
}

func (s *oldShop) wantTheOldWebhooks() {
	// This spares the wait for the next attempt.
	adminPatiently[object](s.shop, http.MethodPost, "/webhooks/retry", nil)
	var accepted map[string]domain.Event
	s.receiver.await(s.shop, "the old events have arrived with their old ids", func() bool {
		accepted = maps.Clone(s.receiver.accepted)
		return !slices.ContainsFunc(s.oldEvents, func(event domain.Event) bool { return accepted[event.ID].ID == "" })
	})
	for _, event := range s.oldEvents {
		equal(s.t, "the webhook of "+event.ID, gistOf(accepted[event.ID]), gistOf(event))
	}
}

// gistOf is what an event says in every release. A later one may add fields.
func gistOf(event domain.Event) string {
	order := event.Data.Order
	return string(must(json.Marshal([]any{
		event.ID, event.Type, event.Timestamp, event.Data.Metadata, order.ID, order.UserID, order.VariantID, order.Quantity, order.Amount,
		order.Status, order.Version, order.PayBy, order.Payments, order.Shipping,
	})))
}
