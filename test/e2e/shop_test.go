// Package e2e tests whole nodes through their public interfaces, on real Redis, Postgres and sockets.
package e2e

import (
	"bytes"
	"context"
	"database/sql"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/admin/audit"
	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/test/testenv"
)

const (
	jwtSecret  = "a secret that is long enough for HS256"
	adminToken = "the-admin-token-of-the-end-to-end-tests"
	// patience only bounds a test that has already failed.
	patience = 60 * time.Second
)

var postgres *testenv.Postgres

// SQLite is several times slower under the race detector, so make test plays the stories on it in a run of their own.
var onlyEmbedded = flag.Bool("only-embedded", false, "run only the stories that are played on the demo's stores as well")

func TestMain(m *testing.M) {
	// Most tests spend their time waiting for a deadline to pass.
	_ = flag.Set("test.parallel", "8")
	var err error
	if postgres, err = testenv.StartPostgres("fsync=off", "full_page_writes=off", "autovacuum=off"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	postgres.Close()
	web.CloseIdleConnections()
	http.DefaultClient.CloseIdleConnections()
	if err := goleak.Find(goleak.IgnoreAnyFunction("github.com/flashgate/flashgate/test/testenv.spawn.func1")); err != nil && code == 0 {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

type object = map[string]any

// shop is an installation of its own: a Redis, a database and nodes.
type shop struct {
	t        testing.TB
	ctx      context.Context
	settings app.Settings
	embedded bool
	nodes    []*node
	log      *logBuffer

	redisServer *testenv.Redis
	redis       *redis.Client
	db          *sql.DB
	// The nodes reach the stores through these, in a shop started with proxied.
	redisProxy, dbProxy *testenv.Proxy

	// commandBinary runs the managing commands in place of the present code.
	commandBinary string
	// manual is a folder that stands in for docs.
	manual string

	nodeCount  int
	useProxies bool
	redisArgs  []string
	// corrupted leaves out the audit with which every other test ends.
	corrupted bool
	// deadlinesMoved says that the test itself took time to pay away, which that audit rightly reports.
	deadlinesMoved bool
}

type node struct {
	app.Addresses
	stop func()
}

type option func(*shop)

func withNodes(count int) option                   { return func(s *shop) { s.nodeCount = count } }
func withSettings(edit func(*app.Settings)) option { return func(s *shop) { edit(&s.settings) } }
func proxied(s *shop)                              { s.useProxies = true }
func unlimited(s *shop)                            { s.settings.UserRate, s.settings.UserBurst = 1e6, 1e6 }

func onEmbeddedStores(s *shop) {
	s.embedded, s.nodeCount, s.settings.DataDir = true, 1, s.t.TempDir()
	s.db = must(sql.Open("sqlite", filepath.Join(s.settings.DataDir, "flashgate.db")+"?_pragma=busy_timeout(60000)"))
	s.t.Cleanup(func() { _ = s.db.Close() })
}

// emptyDemoDatabase is migrated once, because SQLite takes a second for that under the race detector.
var emptyDemoDatabase = sync.OnceValue(func() []byte {
	dir := must(os.MkdirTemp("", "flashgate-empty-"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "flashgate.db")
	database := db.OpenSQLite(must(sql.Open("sqlite", path)))
	defer database.Close()
	must(database.Migrate(context.Background(), slog.New(slog.DiscardHandler)))
	return must(os.ReadFile(path))
})

func onReadyEmbeddedStores(s *shop) {
	onEmbeddedStores(s)
	noError(s.t, os.WriteFile(filepath.Join(s.settings.DataDir, "flashgate.db"), emptyDemoDatabase(), 0o600))
}

// onBothStores runs a story on Redis and Postgres, and again on the demo's stores.
func onBothStores(t *testing.T, story func(*testing.T, *shop), options ...option) {
	t.Parallel()
	for name, stores := range map[string]option{"real": withNodes(2), "embedded": onReadyEmbeddedStores} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t, startShop(t, append([]option{stores}, options...)...))
		})
	}
}

// long leaves a story to make test-long.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("make test-long plays it")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startShop(t testing.TB, options ...option) *shop {
	t.Helper()
	s := prepareShop(t, options...)
	// Nodes start together, so every test with several also migrates concurrently.
	var ready []func() *node
	for range s.nodeCount {
		ready = append(ready, s.launchNode())
	}
	for _, await := range ready {
		s.nodes = append(s.nodes, await())
	}
	return s
}

func prepareShop(t testing.TB, options ...option) *shop {
	s := &shop{t: t, ctx: context.Background(), nodeCount: 1, log: &logBuffer{}, settings: app.Settings{
		Listen: "127.0.0.1:0", AdminListen: "127.0.0.1:0", JWTSecret: jwtSecret, AdminToken: adminToken, UserRate: 5, UserBurst: 10,
	}}
	for _, apply := range options {
		apply(s)
	}
	if *onlyEmbedded && !strings.HasSuffix(t.Name(), "/embedded") {
		t.Skip("it is not a story on the demo's stores")
	}
	if !s.embedded {
		s.startStores()
	}
	t.Cleanup(func() {
		defer func() {
			for _, n := range s.nodes {
				n.stop()
			}
			if t.Failed() {
				t.Logf("the nodes' log:\n%s", s.log)
			}
		}()
		if !t.Failed() && !s.corrupted && len(s.nodes) > 0 {
			s.wantCleanAudit()
		}
	})
	return s
}

func (s *shop) startStores() {
	s.redisServer = must(testenv.StartRedis(s.redisArgs...))
	s.t.Cleanup(s.redisServer.Close)
	s.settings.RedisURL, s.settings.DatabaseURL = s.redisServer.URL(), must(postgres.NewDatabase())
	s.redis = redis.NewClient(&redis.Options{Addr: s.redisServer.Addr()})
	s.db = must(sql.Open("pgx", s.settings.DatabaseURL))
	s.t.Cleanup(func() {
		_ = s.redis.Close()
		_ = s.db.Close()
	})
	if s.useProxies {
		s.redisProxy, s.dbProxy = must(testenv.StartProxy(s.redisServer.Addr())), must(testenv.StartProxy(postgres.Addr()))
		s.t.Cleanup(s.redisProxy.Close)
		s.t.Cleanup(s.dbProxy.Close)
		s.settings.RedisURL = "redis://" + s.redisProxy.Addr()
		s.settings.DatabaseURL = strings.Replace(s.settings.DatabaseURL, postgres.Addr(), s.dbProxy.Addr(), 1)
	}
}

func (s *shop) logger() *slog.Logger { return slog.New(slog.NewTextHandler(s.log, nil)) }

// launchNode returns a function that waits until the node sells.
func (s *shop) launchNode() func() *node {
	ctx, cancel := context.WithCancel(s.ctx)
	ready, exited := make(chan app.Addresses, 1), make(chan error, 1)
	run, settings := app.Serve, s.settings
	if s.embedded {
		run = app.Demo
	}
	go func() {
		exited <- run(ctx, settings, app.Options{Log: s.logger(), OnReady: func(at app.Addresses) { ready <- at }})
	}()
	return func() *node {
		select {
		case at := <-ready:
			return &node{Addresses: at, stop: sync.OnceFunc(func() {
				cancel()
				if err := <-exited; err != nil {
					s.t.Errorf("the node stopped with %v", err)
				}
			})}
		case err := <-exited:
			cancel()
			s.t.Fatalf("the node did not start: %v", err)
			return nil
		}
	}
}

func (s *shop) restartNode(i int) {
	s.nodes[i].stop()
	s.nodes[i] = s.launchNode()()
}

// node spreads callers over the nodes.
func (s *shop) node(i int) *node { return s.nodes[i%len(s.nodes)] }

func (s *shop) admin() adminclient.Client {
	return adminclient.Client{URL: s.nodes[0].Admin, Token: adminToken}
}

func adminCall[T any](s *shop, method, path string, body any) (*T, error) {
	var result T
	return &result, s.admin().Call(s.ctx, method, path, body, &result)
}

func adminOK[T any](s *shop, method, path string, body any) *T {
	s.t.Helper()
	result, err := adminCall[T](s, method, path, body)
	if err != nil {
		s.t.Fatalf("%s %s: %v", method, path, err)
	}
	return result
}

func in(d time.Duration) domain.Time { return domain.Now().Add(d) }

// saleWith is an open sale, with these fields changed. A nil removes one.
func saleWith(fields object) object {
	sale := object{"title": "Beijing to Chengdu", "price": 9900, "currency": "CNY", "stock": 10, "starts_at": in(-time.Minute), "ends_at": in(time.Hour)}
	if fields["variants"] != nil {
		delete(sale, "stock")
	}
	maps.Copy(sale, fields)
	maps.DeleteFunc(sale, func(_ string, value any) bool { return value == nil })
	return sale
}

func (s *shop) openSale(id string, fields object) *domain.Sale {
	s.t.Helper()
	return adminOK[domain.Sale](s, http.MethodPut, "/sales/"+id, saleWith(fields))
}

// tryEdit changes some fields of the sale. The query may force the edit.
func (s *shop) tryEdit(id string, fields object, query ...string) (*domain.Sale, error) {
	s.t.Helper()
	sale := *adminOK[object](s, http.MethodGet, "/sales/"+id, nil)
	maps.Copy(sale, fields)
	return adminCall[domain.Sale](s, http.MethodPut, "/sales/"+id+strings.Join(query, ""), sale)
}

// edit is for an edit that the test means, so it forces one that needs it.
func (s *shop) edit(id string, fields object) *domain.Sale {
	s.t.Helper()
	sale, err := s.tryEdit(id, fields)
	if domain.IsCode(err, domain.NeedsForce) {
		sale, err = s.tryEdit(id, fields, "?force=true")
	}
	noError(s.t, err)
	return sale
}

func (s *shop) command(id, action string) *domain.Sale {
	s.t.Helper()
	return adminOK[domain.Sale](s, http.MethodPost, "/sales/"+id+"/"+action, nil)
}

func (s *shop) orders(saleID string, status domain.Status) []*domain.Order {
	s.t.Helper()
	return whenAvailable(s, "the orders can be listed", func() ([]*domain.Order, error) {
		return adminclient.All[*domain.Order](s.ctx, s.admin(), "/sales/"+saleID+"/orders?status="+string(status), "orders")
	})
}

// whenAvailable repeats a call that is answered unavailable, as the protocol asks.
func whenAvailable[T any](s *shop, what string, call func() (T, error)) (result T) {
	s.t.Helper()
	var err error
	s.eventually(what, func() bool {
		result, err = call()
		return !domain.IsCode(err, domain.Unavailable)
	})
	noError(s.t, err)
	return result
}

func (s *shop) order(id string) *domain.Order {
	s.t.Helper()
	return adminOK[domain.Order](s, http.MethodGet, "/orders/"+id, nil)
}

func (s *shop) events(saleID string) []domain.Event {
	s.t.Helper()
	events, err := adminclient.All[domain.Event](s.ctx, s.admin(), "/sales/"+saleID+"/events", "events")
	noError(s.t, err)
	return events
}

func (s *shop) markPaid(orderID string, body object) *domain.Order {
	s.t.Helper()
	return adminOK[domain.Order](s, http.MethodPost, "/orders/"+orderID+"/paid", body)
}

func (s *shop) state(saleID string) domain.State {
	s.t.Helper()
	var item struct{ State domain.State }
	s.eventually("the sale can be read", func() bool {
		response := s.http(len(s.nodes)-1, "", http.MethodGet, "/v1/sales/"+saleID, nil)
		return response.status == http.StatusOK && response.into(&item)
	})
	return item.State
}

func (s *shop) awaitRemaining(saleID string, units int64) {
	s.t.Helper()
	s.eventually(fmt.Sprintf("%d units remain", units), func() bool { return s.state(saleID).Remaining == units })
}

func (s *shop) awaitOrders(saleID string, status domain.Status, count int) (orders []*domain.Order) {
	s.t.Helper()
	s.eventually(fmt.Sprintf("%d orders are %s", count, status), func() bool {
		orders = s.orders(saleID, status)
		return len(orders) >= count
	})
	equal(s.t, "orders that are "+string(status), len(orders), count)
	return orders
}

func (s *shop) audit(saleID string) *audit.Report {
	s.t.Helper()
	return whenAvailable(s, "the audit can run", func() (*audit.Report, error) {
		return adminCall[audit.Report](s, http.MethodGet, "/sales/"+saleID+"/audit", nil)
	})
}

func (s *shop) wantCleanAudit() {
	s.t.Helper()
	var sales []*domain.Sale
	s.eventually("the sales can be listed", func() bool {
		var err error
		sales, err = adminclient.All[*domain.Sale](s.ctx, s.admin(), "/sales", "sales")
		return err == nil
	})
	for _, sale := range sales {
		violations := slices.DeleteFunc(s.audit(sale.ID).Violations, func(v audit.Violation) bool {
			return s.deadlinesMoved && strings.Contains(v.Message, "moved back")
		})
		if len(violations) > 0 {
			s.t.Errorf("the audit of %s found %+v", sale.ID, violations)
		}
	}
}

func (s *shop) redisKey(saleID, name string) string {
	var installation string
	noError(s.t, s.db.QueryRowContext(s.ctx, "SELECT id FROM flashgate_installation").Scan(&installation))
	return "flashgate:" + installation + ":{" + saleID + "}:" + name
}

func (s *shop) sql(statement string, args ...any) {
	s.t.Helper()
	_, err := s.db.ExecContext(s.ctx, statement, args...)
	noError(s.t, err)
}

// holdUpStoring keeps new orders at version 1, with a lock that the consumer waits for.
func (s *shop) holdUpStoring() (release func()) {
	lock := must(s.db.Begin())
	release = func() { _ = lock.Rollback() }
	s.t.Cleanup(release)
	must(lock.Exec("SELECT FROM flashgate_sales FOR UPDATE"))
	return release
}

func (s *shop) eventually(what string, holds func() bool) {
	s.t.Helper()
	// A long wait asks more rarely, which leaves the cores to the other tests.
	for start := time.Now(); !holds(); time.Sleep(min(20*time.Millisecond+time.Since(start)/8, 300*time.Millisecond)) {
		if time.Since(start) > patience {
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// refused checks an error's code, and that its message has each of the words.
func refused(t testing.TB, err error, code domain.Code, words ...string) domain.Error {
	t.Helper()
	if !domain.IsCode(err, code) {
		t.Fatalf("got %v, want the error %s", err, code)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("the message %q does not name %q", err, word)
		}
	}
	return *domain.AsError(err)
}

func errOf[T any](_ T, err error) error { return err }

// together runs count goroutines that start at the same moment.
func together(count int, each func(i int)) {
	var done sync.WaitGroup
	start := make(chan struct{})
	for i := range count {
		done.Go(func() {
			<-start
			each(i)
		})
	}
	close(start)
	done.Wait()
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
