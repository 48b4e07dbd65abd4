//go:build unix

package rehearse_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/app/openfiles"
	"github.com/flashgate/flashgate/internal/auth"
	"github.com/flashgate/flashgate/internal/cli"
	"github.com/flashgate/flashgate/internal/cli/rehearse"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/testenv"
)

const secret = "a secret of thirty-two bytes or more"

var (
	redis    *testenv.Redis
	postgres *testenv.Postgres
)

func TestMain(m *testing.M) {
	var err error
	if redis, err = testenv.StartRedis(); err != nil {
		log.Fatal(err)
	}
	if postgres, err = testenv.StartPostgres("fsync=off"); err != nil {
		redis.Close()
		log.Fatal(err)
	}
	defer redis.Close()
	defer postgres.Close()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type node struct {
	app.Addresses
	database string
}

func startNode(t *testing.T, database string, maxConnections int) node {
	t.Helper()
	settings := app.Settings{
		Listen: "127.0.0.1:0", AdminListen: "127.0.0.1:0", RedisURL: redis.URL(), DatabaseURL: database,
		JWTSecret: secret, AdminToken: secret, UserRate: 5, UserBurst: 10, MaxConnections: maxConnections,
	}
	ready, stopped := make(chan app.Addresses), make(chan error, 1)
	options := app.Options{Log: slog.New(slog.DiscardHandler), OnReady: func(at app.Addresses) { ready <- at }}
	go func() { stopped <- app.Serve(t.Context(), settings, options) }()
	select {
	case at := <-ready:
		t.Cleanup(func() {
			if err := <-stopped; err != nil {
				t.Error(err)
			}
		})
		return node{at, database}
	case err := <-stopped:
		t.Fatal(err)
		return node{}
	}
}

func newNode(t *testing.T) node { return startNode(t, must(postgres.NewDatabase()), 0) }

func (n node) admin() adminclient.Client { return adminclient.Client{URL: n.Admin, Token: secret} }

func (n node) rehearse(args ...string) (code int, stdout, stderr string) {
	var out, errs bytes.Buffer
	code = cli.Main(append([]string{"rehearse", "--url", n.Buyers, "--admin-url", n.Admin, "--admin-token", secret, "--jwt-secret", secret}, args...),
		nil, &out, &errs)
	return code, out.String(), errs.String()
}

func (n node) report(t *testing.T, wantCode int, args ...string) (report rehearse.Report) {
	t.Helper()
	code, stdout, stderr := n.rehearse(append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || code != wantCode {
		t.Fatalf("exit %d, want %d; %v\n%s%s", code, wantCode, err, stdout, stderr)
	}
	return report
}

func (n node) wantSalesEnded(t *testing.T, count int) {
	t.Helper()
	sales := must(adminclient.All[domain.Sale](t.Context(), n.admin(), "/sales", "sales"))
	for _, sale := range sales {
		if !sale.Rehearsal || sale.PayWithinMS != 0 || sale.EndedAt == 0 {
			t.Errorf("want an ended rehearsal with no payment step, got %+v", sale)
		}
	}
	if len(sales) != count {
		t.Errorf("%d sales, want %d", len(sales), count)
	}
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("want %q in:\n%s", word, text)
		}
	}
}

func TestRushOnTwoNodesSellsExactlyTheStock(t *testing.T) {
	t.Parallel()
	// Neither node has room for the whole crowd.
	first := startNode(t, must(postgres.NewDatabase()), 60)
	second := startNode(t, first.database, 60)
	page := filepath.Join(t.TempDir(), "report.html")

	r := first.report(t, 0, "--url", second.Buyers, "--source", "127.0.0.1", "--buyers", "120", "--html", page)

	if !r.OK || r.Outcomes["reserved"] != 12 || r.Outcomes["sold_out"] != 108 || r.Answer.Count != 120 || r.Confirmed.Count != 12 ||
		r.Audit.Counts["held"] != 12 || r.Answer.P50 <= 0 || r.Answer.Max < r.Answer.P50 {
		t.Errorf("report: %+v", r)
	}
	html := string(must(os.ReadFile(page)))
	wantWords(t, html, "A rush of 120 buyers for 12 units", "Passed", "<polyline", "108 (90.0%)")
	for _, bad := range []string{"src=", "href=", "<script", "NaN", "ZgotmplZ", `points=""`} {
		if strings.Contains(html, bad) {
			t.Errorf("the page has %s", bad)
		}
	}
	first.wantSalesEnded(t, 1)
}

func TestSteadyRateConfirmsEveryPurchase(t *testing.T) {
	t.Parallel()
	code, stdout, stderr := newNode(t).rehearse("--buyers", "20", "--rate", "100", "--duration", "500ms")
	if code != 0 {
		t.Errorf("exit %d", code)
	}
	wantWords(t, stdout, "100 purchases a second", "p99", "50 reserved", "ok; 50 orders stored, 50 of 50 units held")
	wantWords(t, stderr, "connected 20 buyers", "ended rehearsal-")
}

// damageBeforeAudit runs the statement when the rehearsal asks for its audit.
func (n node) damageBeforeAudit(t *testing.T, statement string) node {
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(n.Admin)))
	admin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/audit") {
			db := must(pgx.Connect(r.Context(), n.database))
			defer db.Close(r.Context())
			must(db.Exec(r.Context(), statement))
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(admin.Close)
	n.Admin = admin.URL
	return n
}

func TestALostParcelFailsTheRehearsal(t *testing.T) {
	t.Parallel()
	n := newNode(t).damageBeforeAudit(t, "UPDATE flashgate_orders SET fulfilled_at = 0 WHERE id = (SELECT min(id) FROM flashgate_orders)")

	r := n.report(t, 1, "--buyers", "10", "--stock", "3", "--fulfil")

	wantWords(t, strings.Join(r.Problems, "\n"), "heard of 3 fulfilled orders, and the database has 2")
}

func TestLostOrderFailsTheRehearsal(t *testing.T) {
	t.Parallel()
	n := newNode(t).damageBeforeAudit(t, "DELETE FROM flashgate_orders WHERE id = (SELECT min(id) FROM flashgate_orders)")

	r := n.report(t, 1, "--buyers", "10", "--stock", "3")

	wantWords(t, strings.Join(r.Problems, "\n"), "promise 3", "heard of 3 confirmed orders, and the database has 2", "only 2 of 3 units")
}

type writerFunc func(line string)

func (f writerFunc) Write(line []byte) (int, error) {
	f(string(line))
	return len(line), nil
}

func TestHiddenSaleEndsOnInterrupt(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var listed []byte
	_, err := rehearse.Rehearsal{
		Options: rehearse.Options{URLs: []string{n.Buyers}, Buyers: 10, Rate: 10, Duration: time.Minute, Timeout: time.Minute},
		Admin:   n.admin(), Tokens: auth.Config{Secret: secret},
		Progress: writerFunc(func(line string) {
			if strings.HasPrefix(line, "sent ") {
				response := must(http.Get(n.Buyers + "/v1/sales"))
				defer response.Body.Close()
				listed = must(io.ReadAll(response.Body))
				interrupt()
			}
		}),
	}.Run(ctx)

	if err == nil || err.Error() != "interrupted" {
		t.Errorf("got %v", err)
	}
	wantWords(t, string(listed), `"items":[]`)
	n.wantSalesEnded(t, 1)
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	n := startNode(t, must(postgres.NewDatabase()), 20)
	gone := httptest.NewServer(nil)
	gone.Close()
	tooMany, cause := openfiles.Limit(), "ulimit -n"
	if tooMany > 5_000_000 {
		cause = "--buyers must be"
	}
	for _, c := range [][]string{
		{"FLASHGATE_JWT_SECRET", "--jwt-secret", strings.ToUpper(secret)},
		{"no node listens there", "--url", gone.URL},
		{"is it the buyers' listener", "--url", n.Admin},
		{"FLASHGATE_MAX_CONNECTIONS", "--buyers", "30"},
		// These are refused before a sale is made.
		{cause, "--buyers", strconv.Itoa(tooMany)},
		{"FLASHGATE_ADMIN_TOKEN", "--admin-token", "wrong"},
		{"--url must look like", "--url", "127.0.0.1:1"},
		{"--buyers must be", "--buyers", "0"},
		{"--duration needs --rate", "--duration", "1s"},
		{"needs --buyers 10 or more", "--rate", "1000"},
		{"each buyer enters once", "--rate", "1", "--draw"},
		{"--rate must be", "--rate", "NaN"},
		{"--html", "--html", filepath.Join(t.TempDir(), "missing", "report.html")},
	} {
		code, _, stderr := n.rehearse(append([]string{"--buyers", "2"}, c[1:]...)...)
		if wantWords(t, stderr, c[0]); code != 1 {
			t.Errorf("%v: exit %d", c[1:], code)
		}
	}
	n.wantSalesEnded(t, 4)
}
