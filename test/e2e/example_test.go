package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/buyer"
	"github.com/flashgate/flashgate/test/testenv"
)

// exampleShop is the program in docs/example-shop, as the backend of an installation of its own.
type exampleShop struct {
	*shop
	binary, folder, address, adminURL string
	output                            logBuffer
	backend                           *exec.Cmd
}

// prepareExampleShop builds the example in the given source tree, and starts nodes of the present code.
func prepareExampleShop(t *testing.T, source string, nodes int) *exampleShop {
	x := &exampleShop{folder: t.TempDir(), address: fmt.Sprint("127.0.0.1:", must(testenv.FreePort()))}
	x.binary = filepath.Join(x.folder, "shop")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-C", source, "-buildvcs=false", "-ldflags=-s -w", "-o", x.binary, "./docs/example-shop").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	x.shop = startShop(t, withNodes(nodes), withSettings(func(s *app.Settings) {
		s.WebhookURL, s.WebhookSecret, s.ShopPage = x.url("/webhook"), webhookSecret, true
	}))
	x.adminURL = x.nodes[nodes-1].Admin
	t.Cleanup(x.crashBackend)
	return x
}

func (x *exampleShop) url(path string) string { return "http://" + x.address + path }

func (x *exampleShop) startBackend() {
	x.backend = exec.CommandContext(x.t.Context(), x.binary)
	x.backend.Dir, x.backend.Stdout, x.backend.Stderr, x.backend.Env = x.folder, &x.output, x.log, []string{
		"SHOP_LISTEN=" + x.address, "FLASHGATE_PUBLIC_URL=" + x.nodes[0].Buyers, "FLASHGATE_ADMIN_URL=" + x.adminURL,
		"FLASHGATE_JWT_SECRET=" + jwtSecret, "FLASHGATE_ADMIN_TOKEN=" + adminToken, "FLASHGATE_WEBHOOK_SECRET=" + webhookSecret,
	}
	noError(x.t, x.backend.Start())
	x.eventually("it refuses an unsigned webhook", func() bool {
		return fetch(http.MethodPost, x.url("/webhook"), "", object{}).status == http.StatusBadRequest
	})
}

func (x *exampleShop) crashBackend() {
	if x.backend != nil && x.backend.Process != nil {
		_ = x.backend.Process.Kill()
		_ = x.backend.Wait()
	}
	x.backend = nil
}

func (x *exampleShop) signIn(nodeIndex int, user string) *tab {
	login := must(web.Get(x.url("/login?user=" + user)))
	noError(x.t, login.Body.Close())
	return x.connectWith(nodeIndex, strings.TrimPrefix(login.Request.URL.Fragment, "token="))
}

func TestTheExampleShopsPageHasTheButtonAndGivesItAToken(t *testing.T) {
	t.Parallel()
	x := prepareExampleShop(t, "../..", 1)
	x.startBackend()
	x.openSale("s", object{"requires_claim": "member"})
	read := func(url string) string {
		answer := fetch(http.MethodGet, url, "", nil)
		equal(t, "the status of "+url, answer.status, http.StatusOK)
		return string(answer.body)
	}
	page := regexp.MustCompile(`src="(.+)"></script>\s*<flashgate-buy sale="s" token-url="(.+)">`).FindStringSubmatch(read(x.url("/product/s?user=ann")))
	equal(t, "the script defines the element", strings.Contains(read(page[1]), `define("flashgate-buy"`), true)
	equal(t, "the buyer", x.connectWith(0, read(x.url(page[2]))).get(domain.Confirmed, "s", "k").UserID, "ann")
	equal(t, "the answer to nobody", fetch(http.MethodGet, x.url("/token"), "", nil).status, http.StatusUnauthorized)
}

func (x *exampleShop) payOnItsPage(payer *tab, order *domain.Order) {
	x.t.Helper()
	noError(x.t, fetch(http.MethodPost, payer.pay(order).URL, "", nil).err())
}

func (x *exampleShop) awaitShipped(orders ...*domain.Order) {
	x.t.Helper()
	for _, order := range orders {
		x.eventually("it ships to "+order.UserID, func() bool { return strings.Contains(x.output.String(), "ship order "+order.ID) })
	}
}

func (x *exampleShop) awaitRefunded(order *domain.Order) domain.Payment {
	x.t.Helper()
	x.eventually("it refunds "+order.UserID, func() bool { return paymentStatuses(x.order(order.ID)) == "refunded" })
	return x.order(order.ID).Payments[0]
}

// hearAgain sends the sale's events once more, newest first, and returns when the shop has dealt with all of them.
func (x *exampleShop) hearAgain(saleID string) {
	x.t.Helper()
	signer := must(standardwebhooks.NewWebhook(webhookSecret))
	for _, event := range slices.Backward(x.events(saleID)) {
		body, now := must(json.Marshal(event)), time.Now()
		noError(x.t, fetch(http.MethodPost, x.url("/webhook"), "", body, "webhook-id", event.ID,
			"webhook-timestamp", strconv.FormatInt(now.Unix(), 10), "webhook-signature", must(signer.Sign(event.ID, now, body))).err())
	}
}

// wantParcels checks that these orders, and no others, have one parcel each, under the reference that Flashgate has.
func (x *exampleShop) wantParcels(orders ...*domain.Order) {
	x.t.Helper()
	x.awaitShipped(orders...)
	var wanted, saleIDs []string
	for _, order := range orders {
		now := x.order(order.ID)
		parcel := fmt.Sprintf("%s %s %s ", order.ID, now.FulfilReference, order.UserID)
		for _, item := range now.Items {
			parcel += fmt.Sprintf("%d of %q\n", item.Quantity-item.Refunded, item.VariantID)
		}
		wanted = append(wanted, parcel)
		saleIDs = append(saleIDs, order.SaleID)
	}
	slices.Sort(wanted)
	for _, saleID := range slices.Compact(saleIDs) {
		x.hearAgain(saleID)
	}
	db := must(sql.Open("sqlite", filepath.Join(x.folder, "shop.db")+"?_pragma=busy_timeout(60000)"))
	defer db.Close()
	var parcels string
	noError(x.t, db.QueryRowContext(x.ctx, `SELECT group_concat(concat_ws(' ', order_id, reference, user_id, contents), ', ' ORDER BY order_id)
		FROM parcels WHERE contents <> ''`).Scan(&parcels))
	equal(x.t, "the parcels", parcels, strings.Join(wanted, ", "))
	x.crashBackend() // Only then has all of its output been read.
	equal(x.t, "the times that it shipped", strings.Count(x.output.String(), "ship order "), len(orders))
}

// playExampleShop takes the example in the given source tree through what every release's has done.
func playExampleShop(t *testing.T, source string) {
	x := prepareExampleShop(t, source, 1)
	x.startBackend()
	x.openSale("s", object{"requires_claim": "member", "pay_url": x.url("/pay?order={order_id}")})

	ann := x.signIn(0, "ann")
	late := ann.get(domain.Confirmed, "s", "late")
	latePage := ann.pay(late).URL
	ann.cancel(late)
	order := ann.get(domain.Confirmed, "s", "k")
	x.payOnItsPage(ann, order)
	noError(t, fetch(http.MethodPost, latePage, "", nil).err())

	x.awaitShipped(order)
	x.awaitRefunded(late)
}

func TestTheExampleShopShipsOnceAUnitThatWasRefundedAndSoldAgainWhileItWasDown(t *testing.T) {
	t.Parallel()
	x := prepareExampleShop(t, "../..", 1)
	x.openSale("s", object{"stock": 1})
	ann := x.connect(0, "ann").get(domain.Confirmed, "s", "k")
	x.markPaid(ann.ID, object{"reference": "ann's"})
	adminOK[domain.Order](x.shop, http.MethodPost, "/orders/"+ann.ID+"/refund", object{"restock": true})
	x.awaitRemaining("s", 1)
	bo := x.connect(0, "bo").get(domain.Confirmed, "s", "k")
	x.markPaid(bo.ID, object{"reference": "bo's"})

	x.startBackend()

	refund := x.awaitRefunded(ann)
	equal(t, "the refund's reference", refund.RefundReference, "refund-"+refund.ID)
	x.wantParcels(bo)
}

func TestTheExampleShopSendsBackAPartAndShipsTheRest(t *testing.T) {
	t.Parallel()
	x := prepareExampleShop(t, "../..", 1)
	x.openSale("s", hallOf(4, nil))
	order := x.connect(0, "ann").get(domain.Confirmed, "s", "k", wanting("adult:2,child:2"))
	x.markPaid(order.ID, object{"reference": "bank"})
	x.refund(order.ID, object{"key": "k", "items": items("child:1"), "restock": true})

	x.startBackend()

	x.awaitRefunds(order.ID, "2000 sent")
	x.wantParcels(order)
}

func TestTheExampleShopShipsFreeOrdersOnceThoughItCrashesBeforeItHearsTheAnswer(t *testing.T) {
	t.Parallel()
	x := prepareExampleShop(t, "../..", 1)
	fulfilled, crashed := make(chan struct{}), make(chan struct{})
	announce, letGo := sync.OnceFunc(func() { close(fulfilled) }), sync.OnceFunc(func() { close(crashed) })
	holdAnswers := httputil.NewSingleHostReverseProxy(must(url.Parse(x.adminURL)))
	holdAnswers.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	holdAnswers.ModifyResponse = func(answer *http.Response) error {
		if strings.HasSuffix(answer.Request.URL.Path, "/fulfil") && answer.StatusCode == http.StatusOK {
			announce()
			<-crashed
		}
		return nil
	}
	proxy := httptest.NewServer(holdAnswers)
	defer proxy.Close()
	defer letGo()
	x.adminURL = proxy.URL
	x.startBackend()
	x.openSale("no-payment", object{"pay_within_ms": 0, "per_user_limit": 2})
	x.openSale("free", object{"price": 0})
	x.openSale("free-with-page", object{"price": 0, "pay_url": x.url("/pay?order={order_id}")})
	ann := x.signIn(0, "ann")

	first := ann.get(domain.Confirmed, "no-payment", "k", object{"quantity": 2})
	select {
	case <-fulfilled:
	case <-time.After(patience):
		t.Fatal("the shop did not call fulfil")
	}
	x.crashBackend()
	letGo()
	equal(t, "what it shipped without an answer", x.output.String(), "")
	x.startBackend()

	free, withPage := ann.get(domain.Confirmed, "free", "k"), ann.get(domain.Confirmed, "free-with-page", "k")
	x.payOnItsPage(ann, withPage)
	x.awaitShipped(first, free, withPage)
	x.crashBackend()
	x.startBackend()
	x.wantParcels(first, free, withPage)
}

func TestAWholeSaleRunsThroughTheExampleShopFromTheCountdownToTheLastParcel(t *testing.T) {
	t.Parallel()
	const stock, crowd = 6, 20
	x := prepareExampleShop(t, "../..", 2)
	x.startBackend()
	x.openSale("s", object{"stock": stock, "starts_at": in(30 * time.Minute), "requires_claim": "member", "pay_url": x.url("/pay?order={order_id}")})
	tabs := map[string]*tab{}
	users := make([]string, crowd)
	for i := range users {
		users[i] = fmt.Sprint("user-", i)
		tabs[users[i]] = x.signIn(i, users[i])
		equal(t, "the phase before the start", tabs[users[i]].watch("s").State.Phase, domain.PhaseUpcoming)
	}
	refused(t, errOf(tabs[users[0]].buy("s", "early")), domain.NotStarted)

	x.edit("s", object{"starts_at": in(time.Second)})
	for _, watcher := range tabs {
		watcher.awaitState(domain.PhaseOpen, stock)
	}
	answers := make([]error, crowd)
	together(crowd, func(i int) { _, answers[i] = tabs[users[i]].buy("s", "k") })
	won := x.awaitOrders("s", domain.Confirmed, stock)
	loser := users[slices.IndexFunc(answers, func(err error) bool { return domain.IsCode(err, domain.SoldOut) })]
	early, refunded, meanwhile, late := won[:2], won[2], won[3], won[4:]
	for _, order := range early {
		x.payOnItsPage(tabs[order.UserID], order)
	}
	x.awaitShipped(early...)

	// While the shop is down, support takes two payments by hand and refunds one of them.
	x.crashBackend()
	x.markPaid(refunded.ID, object{"reference": "bank-1"})
	x.markPaid(meanwhile.ID, object{"reference": "bank-2"})
	adminOK[domain.Order](x.shop, http.MethodPost, "/orders/"+refunded.ID+"/refund", object{"restock": true})
	tabs[loser].awaitState(domain.PhaseOpen, 1)
	second := tabs[loser].get(domain.Confirmed, "s", "again")
	x.eventually("a webhook has failed", func() bool {
		var failed int
		noError(t, x.db.QueryRowContext(x.ctx, "SELECT count(*) FROM flashgate_webhooks WHERE last_error <> ''").Scan(&failed))
		return failed > 0
	})

	x.startBackend()
	late = slices.Concat(late, []*domain.Order{second})
	for _, order := range late {
		x.payOnItsPage(tabs[order.UserID], order)
	}
	x.command("s", "end")

	x.awaitRefunded(refunded)
	sold := slices.Concat(early, late, []*domain.Order{meanwhile})
	x.wantParcels(sold...)
	equal(t, "parcels", len(sold), stock)
	for _, order := range sold {
		tabs[order.UserID].awaitPush("the order is fulfilled", "order", func(m *buyer.Message) bool { return m.Order.FulfilledAt != 0 })
	}
	equal(t, "payments still owed", len(x.audit("s").Owed), 0)
}
