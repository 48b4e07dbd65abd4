package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/testenv"
)

const alertsFile = "../../deploy/alerts.yml"

type alertRule struct {
	Alert, Expr string
	Annotations struct{ Summary string }
}

func alertRules(t *testing.T) []alertRule {
	var file struct{ Groups []struct{ Rules []alertRule } }
	noError(t, yaml.Unmarshal(must(os.ReadFile(alertsFile)), &file))
	return file.Groups[0].Rules
}

// alertStories has series, a value a minute, with which each alert fires after so many minutes, and not a minute sooner.
var alertStories = map[string]struct {
	minute int
	series map[string]string
}{
	"StoreDown":          {2, map[string]string{`flashgate_store_up{store="redis"}`: "1 0 0"}},
	"RelayBehind":        {2, map[string]string{"flashgate_relay_backlog": "1000 1001 1001"}},
	"ProviderDown":       {2, map[string]string{`flashgate_provider_up{node="a"}`: "1 1 1", `flashgate_provider_up{node="b"}`: "1 0 0"}},
	"ProviderRefusing":   {1, map[string]string{"flashgate_provider_refusing": "0 1"}},
	"BuyersWaitForPages": {1, map[string]string{"flashgate_provider_longest_wait_seconds": "600 601"}},
	"RedisLostData":      {3, map[string]string{"flashgate_refills_total": "0 0 0 1"}},
	"WebhooksGivenUp":    {1, map[string]string{"flashgate_webhooks_given_up": "0 1"}},
	"BeaconLate":         {3, map[string]string{"flashgate_late_draws": "1 0 1 1"}},
	"ClockSkew":          {2, map[string]string{`flashgate_clock_skew_seconds{node="a"}`: "0 0 0", `flashgate_clock_skew_seconds{node="b"}`: "0 -2 -2"}},
	"DisputeOpen":        {1, map[string]string{"flashgate_open_disputes": "0 1"}},
	"UnknownMoney":       {1, map[string]string{"flashgate_unknown_payments": "0 1"}},
	"MoneyOwed":          {61, map[string]string{"flashgate_owed_payments": "0 1+0x60"}},
	"OrdersNotConfirmed": {5, map[string]string{"flashgate_consumer_backlog": "9+0x5", "flashgate_store_batch_size_count": "0 1 2 3 3 3"}},
	"RunningOutOfFiles":  {2, map[string]string{"process_open_fds": "85 86 86", "process_max_fds": "100+0x2", "flashgate_connections": "0+0x2"}},
	"PurchasesFailing": {4, map[string]string{
		`flashgate_purchases_total{outcome="sold_out"}`: "0+100x4", `flashgate_purchases_total{outcome="unavailable"}`: "0 5 10 50 90",
	}},
	"WebhooksWaiting": {12, map[string]string{
		"flashgate_webhook_backlog": "9+0x12", `flashgate_webhook_attempts_total{outcome="delivered"}`: "0 1 2+0x10",
	}},
}

// everyHalfMinute puts a value between each two, since newer versions of Prometheus find no rate in a single sample.
func everyHalfMinute(values string) string {
	var doubled []string
	for _, value := range strings.Fields(values) {
		start, step, count := 0, 0, 0
		_, _ = fmt.Sscanf(value, "%d+%dx%d", &start, &step, &count)
		for i := range count + 1 {
			doubled = append(doubled, fmt.Sprint(start+i*step), fmt.Sprint(start+i*step))
		}
	}
	return strings.Join(doubled, " ")
}

func TestEachAlertFiresWhenItShouldAndNoSooner(t *testing.T) {
	t.Parallel()
	var tests []object
	for _, rule := range alertRules(t) {
		story, told := alertStories[strings.TrimPrefix(rule.Alert, "Flashgate")]
		equal(t, rule.Alert+" has a story", told, true)
		var series []object
		for name, values := range story.series {
			series = append(series, object{"series": name, "values": everyHalfMinute(values)})
		}
		firing := fmt.Sprintf(`count(ALERTS{alertname=%q, alertstate="firing"})`, rule.Alert)
		tests = append(tests, object{"interval": "30s", "input_series": series, "promql_expr_test": []object{
			{"expr": firing, "eval_time": fmt.Sprint(story.minute-1, "m")},
			{"expr": firing, "eval_time": fmt.Sprint(story.minute, "m"), "exp_samples": []object{{"labels": "{}", "value": 1}}},
		}})
	}
	file := writeFile(t, "alerts.test.yml", string(must(yaml.Marshal(object{"rule_files": []string{must(filepath.Abs(alertsFile))}, "tests": tests}))))
	if output, err := exec.CommandContext(t.Context(), must(testenv.FindBinary("promtool")), "test", "rules", file).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestEveryQueryOfTheDashboardAndTheAlertsFindsItsSeries(t *testing.T) {
	t.Parallel()
	shop := startTill(t, "stripe", startReceiver(t, http.StatusOK).option)
	prometheus := must(testenv.StartPrometheus(shop.nodes[0].Admin, shop.nodes[1].Admin))
	t.Cleanup(prometheus.Close)
	ask := func(query string) (series []map[string]string) {
		var answer struct {
			Data struct {
				Result []struct{ Metric map[string]string }
			}
		}
		response := fetch(http.MethodGet, "http://"+prometheus.Addr()+"/api/v1/query?query="+url.QueryEscape(query), "", nil)
		if response.status != http.StatusOK || !response.into(&answer) {
			t.Fatalf("%s: %s", query, response.body)
		}
		for _, result := range answer.Data.Result {
			series = append(series, result.Metric)
		}
		return series
	}
	wantSeries := func(query, text string) {
		var series []map[string]string
		shop.eventually(query+" has a result", func() bool {
			series = ask(query)
			return len(series) > 0
		})
		for _, label := range regexp.MustCompile(`\{\{(?: \$labels\.)?(\w+) ?\}\}`).FindAllStringSubmatch(text, -1) {
			equal(t, query+" has the label "+label[1], series[0][label[1]] != "", true)
		}
	}
	shop.eventually("both nodes are scraped", func() bool { return len(ask("flashgate_connections")) == 2 })

	// The whole sale is over within a few scrapes, so its rates show only if their series began at 0.
	shop.openSale("s", object{"stock": 2, "waitlist": true, "per_user_limit": 2})
	held := shop.connect(0, "ann").get(domain.Confirmed, "s", "k", object{"quantity": 2})
	shop.connect(1, "bo").get(domain.Waiting, "s", "k", waiting)
	shop.markPaid(held.ID, object{"reference": "short", "amount": 1})

	for _, figure := range []string{"sale_stock_units == 2", "sale_remaining_units == 0", "sale_unpaid_units == 2", "sale_waiting_orders == 1"} {
		wantSeries("flashgate_"+figure, "{{sale}}")
	}
	wantSeries(`rate(flashgate_purchases_total{outcome="waiting"}[5m]) > 0`, "")
	dashboard := readJSON[struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}](t, "../../deploy/dashboard.json")
	equal(t, "it has panels", len(dashboard.Panels) > 0, true)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			wantSeries(strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"), target.LegendFormat)
		}
	}
	for _, rule := range alertRules(t) {
		ask(rule.Expr)
		for _, selector := range regexp.MustCompile(`\b(flashgate|process)_\w+(\{.*?\})?`).FindAllString(rule.Expr, -1) {
			wantSeries(selector, rule.Annotations.Summary)
		}
	}
}

func TestOnlyFiftySalesHaveSeriesOfTheirOwn(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.corrupted = true
	together(52, func(i int) { shop.openSale(fmt.Sprint("s", i), nil) })
	sales := map[string]bool{}
	for _, label := range regexp.MustCompile(`sale="\w+"`).FindAll(fetch(http.MethodGet, shop.nodes[0].Admin+"/metrics", "", nil).body, -1) {
		sales[string(label)] = true
	}
	equal(t, "sales with series, and live sales", fmt.Sprint(len(sales), shop.metric(0, "live_sales")), "50 52")
}
