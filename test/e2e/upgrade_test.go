package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/adminclient"
	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/buyer"
	"github.com/flashgate/flashgate/test/release1"
	"github.com/flashgate/flashgate/test/testenv"
)

const (
	upgradeSale = "s"
	// More visitors are in the shop than units are free, so some always have to wait.
	visitorsAtOnce, spareUnits = 24, 6
	// Each restock lets this many more visitors pay, and let their order expire. The others cancel, so the load goes on
	// for as long as a step takes, without selling out.
	payersPerRestock, idlersPerRestock = 12, 2
	visitInterval                      = 10 * time.Millisecond
)

func TestASaleGoesOnWhileItsNodesAreUpgradedFromRelease1(t *testing.T) {
	t.Parallel()
	binary, err := release1.Binary(t.Context())
	noError(t, err)
	shop := prepareShop(t, unlimited)
	for range 2 {
		shop.nodes = append(shop.nodes, shop.startRelease1(binary))
	}
	shop.openSale(upgradeSale, object{"stock": spareUnits, "waitlist": true, "pay_within_ms": 2000})
	load := shop.startUpgradeLoad()

	load.runStage("old and old")
	load.upgradeNode(0)
	load.runStage("new and old")
	load.upgradeNode(1)
	load.runStage("new and new")
	load.finish()

	load.wantExactlyTheStockHeld()
	load.wantAllThatWasToldStored()
	shop.wantCleanAudit()
}

var readyLine = regexp.MustCompile(`msg=ready listen=(\S+) admin=(\S+) `)

// startRelease1 returns a process of release 1 once it sells. Stopping it sends SIGTERM.
func (s *shop) startRelease1(binary string) *node {
	s.t.Helper()
	cmd := exec.Command(binary, "serve", "--listen", s.settings.Listen, "--admin-listen", s.settings.AdminListen, "--drain-spread", "100ms",
		"--redis-url", s.settings.RedisURL, "--database-url", s.settings.DatabaseURL, "--user-rate", "1000", "--user-burst", "1000")
	// Nothing is inherited, because the caller's settings could name a real shop's webhook receiver.
	cmd.Env = []string{"FLASHGATE_JWT_SECRET=" + jwtSecret, "FLASHGATE_ADMIN_TOKEN=" + adminToken}
	var log logBuffer
	cmd.Stderr = io.MultiWriter(s.log, &log)
	exited, err := testenv.Spawn(cmd)
	noError(s.t, err)
	n := &node{process: cmd.Process, stop: sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		if <-exited; !cmd.ProcessState.Success() {
			s.t.Errorf("release 1 stopped with %v", cmd.ProcessState)
		}
	})}
	s.t.Cleanup(n.stop)
	s.eventually("release 1 sells", func() bool {
		select {
		case <-exited:
			s.t.Fatal("release 1 did not start")
		default:
		}
		ready := readyLine.FindStringSubmatch(log.String())
		if ready != nil {
			n.Addresses = app.Addresses{Buyers: "http://" + ready[1], Admin: "http://" + ready[2]}
		}
		return ready != nil
	})
	return n
}

// upgradeLoad is a stream of visitors to one sale, and all that they and the shop's server were told.
type upgradeLoad struct {
	shop *shop
	ctx  context.Context
	// live is a load balancer's view of the nodes. A place is nil while its node is being replaced.
	live     [2]atomic.Pointer[node]
	closing  atomic.Bool
	visitors sync.WaitGroup

	mu             sync.Mutex
	payers, idlers int
	// done counts what each node has acknowledged in this stage.
	done map[nodeWork]int
	// told has the highest committed version of each order, and payments each acknowledged payment's reference.
	told      map[string]*domain.Order
	payments  map[string]string
	addresses map[string]domain.Shipping
}

type nodeWork struct {
	node int
	what string
}

func (s *shop) startUpgradeLoad() *upgradeLoad {
	ctx, cancel := context.WithTimeout(s.ctx, 3*patience)
	l := &upgradeLoad{
		shop: s, ctx: ctx, done: map[nodeWork]int{},
		told: map[string]*domain.Order{}, payments: map[string]string{}, addresses: map[string]domain.Shipping{},
	}
	s.t.Cleanup(func() {
		cancel()
		l.visitors.Wait()
	})
	for i, n := range s.nodes {
		l.live[i].Store(n)
	}
	var visits atomic.Int64
	turns := time.Tick(visitInterval)
	for range visitorsAtOnce {
		l.visitors.Go(func() {
			for <-turns; !l.closing.Load(); <-turns {
				number := int(visits.Add(1))
				v := &upgradeVisitor{load: l, user: fmt.Sprint("user-", number), node: number % 2, pushed: make(chan struct{}, 1)}
				if err := v.visit(); err != nil {
					if !errors.Is(ctx.Err(), context.Canceled) {
						s.t.Errorf("%s: %v", v.user, err)
					}
					return
				}
			}
		})
	}
	return l
}

// runStage edits the sale through both nodes, and returns when each has done some of every kind of work.
func (l *upgradeLoad) runStage(name string) {
	l.shop.t.Helper()
	l.mu.Lock()
	clear(l.done)
	l.mu.Unlock()
	l.restockThrough(0)
	l.restockThrough(1)
	for what, least := range map[string]int{"buy": 20, "wait": 3, "pay": 3, "address": 3, "paid": 3, "cancel": 3, "expiry": 1} {
		l.shop.eventually(fmt.Sprintf("%s have each done %d of %q", name, least, what), func() bool {
			if l.shop.t.Failed() {
				l.shop.t.FailNow()
			}
			l.mu.Lock()
			first, second, starved := l.done[nodeWork{0, what}], l.done[nodeWork{1, what}], l.payers == 0
			l.mu.Unlock()
			if what == "expiry" {
				// Only the node that has the sale's lease expires orders.
				return first+second >= least
			}
			enough := min(first, second) >= least
			if !enough && starved && slices.Contains([]string{"pay", "address", "paid"}, what) {
				l.restockThrough(0)
			}
			return enough
		})
	}
}

// restockThrough edits the sale through one node, and waits until the other shows the edit.
func (l *upgradeLoad) restockThrough(i int) {
	s := l.shop
	s.t.Helper()
	admin, path := adminclient.Client{URL: s.nodes[i].Admin, Token: adminToken}, adminclient.SalePath(upgradeSale)
	sale := whenAvailable(s, "the sale can be read", func() (sale domain.Sale, err error) {
		err = admin.Call(s.ctx, http.MethodGet, path, nil, &sale)
		return sale, err
	})
	// Without a version, the edit can be repeated.
	sale.Stock, sale.Version = new(*sale.Stock+payersPerRestock), 0
	whenAvailable(s, "the sale can be edited", func() (any, error) { return nil, admin.Call(s.ctx, http.MethodPut, path, sale, nil) })
	l.mu.Lock()
	l.payers, l.idlers = l.payers+payersPerRestock, idlersPerRestock
	l.mu.Unlock()
	s.eventually("the other node shows the edit", func() bool {
		var shown struct{ Sale domain.Sale }
		return s.http(i+1, "", http.MethodGet, "/v1/sales/"+upgradeSale, nil).into(&shown) && shown.Sale.TotalStock() == *sale.Stock
	})
}

func (l *upgradeLoad) upgradeNode(i int) {
	l.shop.t.Helper()
	// This puts payments under way, and leaves orders to expire, as the node stops.
	l.restockThrough(i)
	l.shop.nodes[i].stop()
	l.live[i].Store(nil)
	l.shop.nodes[i] = l.shop.launchNode()()
	l.live[i].Store(l.shop.nodes[i])
}

// finish lets the visitors who are in the shop come to their end.
func (l *upgradeLoad) finish() {
	l.closing.Store(true)
	l.visitors.Wait()
	if l.shop.t.Failed() {
		l.shop.t.FailNow()
	}
}

// wantExactlyTheStockHeld sends in one buyer more than there should be units left.
func (l *upgradeLoad) wantExactlyTheStockHeld() {
	s := l.shop
	s.t.Helper()
	stock := s.edit(upgradeSale, object{"pay_within_ms": time.Hour.Milliseconds()}).TotalStock()
	left := int(stock) - len(s.orders(upgradeSale, domain.Paid))
	s.awaitRemaining(upgradeSale, int64(left))
	for i := range left + 1 {
		noError(s.t, errOf(s.connect(i, fmt.Sprint("latecomer-", i)).buy(upgradeSale, "k", waiting)))
	}
	s.awaitOrders(upgradeSale, domain.Waiting, 1)
	s.awaitOrders(upgradeSale, domain.Confirmed, left)
	s.awaitRemaining(upgradeSale, 0)
}

func (l *upgradeLoad) wantAllThatWasToldStored() {
	t := l.shop.t
	t.Helper()
	stored, users := map[string]*domain.Order{}, map[string]bool{}
	for _, order := range l.shop.orders(upgradeSale, "") {
		stored[order.ID], users[order.UserID] = order, true
	}
	equal(t, "orders, of which each user's key makes one", len(stored), len(users))
	for id, told := range l.told {
		order := stored[id]
		if order == nil || order.Version < told.Version || order.Version == told.Version && order.Status != told.Status {
			t.Fatalf("a buyer was told %+v, but stored is %+v", told, order)
		}
		var received, acknowledged []string
		for _, payment := range order.Payments {
			if payment.Status == domain.PaymentPaid || payment.Status == domain.PaymentRefundDue {
				received = append(received, payment.Reference)
			}
		}
		if reference, paid := l.payments[id]; paid {
			acknowledged = append(acknowledged, reference)
		}
		equal(t, "the payments of "+order.UserID, fmt.Sprint(received), fmt.Sprint(acknowledged))
		if address, given := l.addresses[id]; given {
			equal(t, "the address of "+order.UserID, fmt.Sprint(order.Shipping), fmt.Sprint(&address))
		}
	}
	t.Logf("%d orders, %d payments", len(l.told), len(l.payments))
}

func (l *upgradeLoad) note(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *upgradeLoad) hear(order *domain.Order) {
	if order == nil || order.Version < 2 {
		return
	}
	l.note(func() {
		if known := l.told[order.ID]; known == nil || known.Version < order.Version {
			l.told[order.ID] = order
		}
	})
}

// errNoAnswer marks a request that a stopping node did not answer.
var errNoAnswer = errors.New("no answer")

// insist repeats a request whose outcome is unknown, and changes the node when one is gone. It gives up on `internal`,
// which nobody may hear. It counts the answer as that node's work.
func (l *upgradeLoad) insist(what string, at *int, request func(*node) error) error {
	for {
		err, pause := errNoAnswer, visitInterval
		if n := l.live[*at].Load(); n != nil {
			err = request(n)
		}
		switch {
		case err == nil:
			l.note(func() { l.done[nodeWork{*at, what}]++ })
			return nil
		case errors.Is(err, errNoAnswer):
			*at = 1 - *at
		case domain.IsCode(err, domain.Unavailable):
			pause = time.Duration(domain.AsError(err).RetryAfterMS) * time.Millisecond
		default:
			return fmt.Errorf("%s got %s: %w", what, domain.AsError(err).Code, err)
		}
		select {
		case <-l.ctx.Done():
			return fmt.Errorf("%s: %w", what, errors.Join(l.ctx.Err(), err))
		case <-time.After(pause):
		}
	}
}

// send makes an HTTP request whose answer is an order.
func (l *upgradeLoad) send(method, url, token string, body any) error {
	answer := fetch(method, url, token, body)
	if answer.header == nil {
		return fmt.Errorf("%w: %s", errNoAnswer, answer.body)
	}
	order, err := answer.order()
	if err == nil {
		l.hear(order)
	}
	return err
}

// upgradeVisitor is one user, who buys once.
type upgradeVisitor struct {
	load   *upgradeLoad
	user   string
	node   int
	socket *buyer.Client
	pushed chan struct{}
}

func (v *upgradeVisitor) visit() error {
	defer v.hangUp()
	l := v.load
	order, err := v.buyUntil("buy", func(o *domain.Order) bool { return o.Version > 1 })
	if err == nil && order.Status == domain.Waiting {
		order, err = v.buyUntil("wait", func(o *domain.Order) bool { return o.Status != domain.Waiting })
	}
	if err != nil {
		return err
	}
	act, ending := v.cancel, domain.Cancelled
	l.note(func() {
		if l.idlers > 0 {
			l.idlers, act, ending = l.idlers-1, v.idle, domain.Expired
		} else if l.payers > 0 {
			l.payers, act, ending = l.payers-1, v.pay, domain.Paid
		}
	})
	// On a busy machine, any visitor may be too slow for pay_by.
	if err := act(order); err != nil && (!domain.IsCode(err, domain.WrongStatus) || domain.Now() < order.PayBy) {
		return err
	}
	if order, err = v.buyUntil("look", func(o *domain.Order) bool { return o.Status != domain.Confirmed }); err != nil {
		return err
	}
	if order.Status != ending && (order.Status != domain.Expired || domain.Now() < order.PayBy) {
		return fmt.Errorf("the order is %+v, want it %s", order, ending)
	}
	if order.Status != ending && ending == domain.Paid {
		l.note(func() { l.payers++ })
	}
	return nil
}

// buyUntil repeats the purchase with its key after each push, lost connection or second of silence.
func (v *upgradeVisitor) buyUntil(what string, reached func(*domain.Order) bool) (*domain.Order, error) {
	for {
		reply, err := v.call("repeat", "buy", buyer.Fields{"sale_id": upgradeSale, "key": "k", "wait": true})
		if err != nil {
			return nil, err
		}
		if reached(reply.Order) {
			v.load.note(func() { v.load.done[nodeWork{v.node, what}]++ })
			return reply.Order, nil
		}
		select {
		case <-v.pushed:
		case <-v.socket.Closed():
		case <-time.After(time.Second):
		}
	}
}

func (v *upgradeVisitor) idle(*domain.Order) error {
	return errOf(v.buyUntil("expiry", func(o *domain.Order) bool { return o.Status == domain.Expired }))
}

func (v *upgradeVisitor) cancel(order *domain.Order) error {
	return errOf(v.call("cancel", "cancel", buyer.Fields{"sale_id": upgradeSale, "order_id": order.ID}))
}

func (v *upgradeVisitor) pay(order *domain.Order) error {
	l := v.load
	if _, err := v.call("pay", "pay", buyer.Fields{"sale_id": upgradeSale, "order_id": order.ID}); err != nil {
		return err
	}
	// The other node takes the next steps, so that each release goes on from what the other has stored.
	other, address := 1-v.node, domain.Shipping{Name: v.user, Phone: "138", Address: "1 Road"}
	if err := l.insist("address", &other, func(n *node) error {
		return l.send(http.MethodPut, n.Buyers+pathOf(order)+"/shipping", tokenOf(v.user), address)
	}); err != nil {
		return err
	}
	l.note(func() { l.addresses[order.ID] = address })
	// The shop reports twice, once to each node, as it would after losing an answer.
	reference := "receipt-" + v.user
	for _, at := range []int{other, 1 - other} {
		if err := l.insist("paid", &at, func(n *node) error {
			return l.send(http.MethodPost, n.Admin+"/v1/admin/orders/"+order.ID+"/paid", adminToken, object{"reference": reference})
		}); err != nil {
			return err
		}
		l.note(func() { l.payments[order.ID] = reference })
	}
	return nil
}

func (v *upgradeVisitor) call(what, requestType string, fields buyer.Fields) (reply *buyer.Message, err error) {
	err = v.load.insist(what, &v.node, func(n *node) (err error) {
		if v.socket == nil {
			v.socket, err = buyer.Dial(v.load.ctx, n.Buyers, tokenOf(v.user), v.onPush)
		}
		if err == nil {
			reply, err = v.socket.Call(v.load.ctx, requestType, fields)
		}
		if _, answered := errors.AsType[*domain.Error](err); err != nil && !answered {
			v.hangUp()
			return errors.Join(errNoAnswer, err)
		}
		return err
	})
	if err == nil {
		v.load.hear(reply.Order)
	}
	return reply, err
}

func (v *upgradeVisitor) onPush(m *buyer.Message) {
	if m.Type == "error" {
		v.load.shop.t.Errorf("%s heard %s: %s", v.user, m.Code, m.Message)
	}
	if v.load.hear(m.Order); m.Order != nil && len(v.pushed) == 0 {
		v.pushed <- struct{}{}
	}
}

func (v *upgradeVisitor) hangUp() {
	if v.socket != nil {
		v.socket.Close()
		v.socket = nil
	}
}
