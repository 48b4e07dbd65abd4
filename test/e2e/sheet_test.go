package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

// sheetOf has a sale for each of the rows, which give an id, a tag and a stock.
func sheetOf(rows ...string) string {
	return "id;tags;stock;title;price\n" + strings.Join(rows, ";Deal;9,90\n") + ";Deal;9,90\n"
}

const dayDefaults = "currency: EUR\nstarts_at: 2020-01-01 09:00\nends_at: 2099-01-01 09:00\n"

func applySheet(t *testing.T, sheet string, flags ...string) []string {
	return append([]string{"sale", "apply", writeFile(t, "day.csv", sheet), "--tz", "Asia/Shanghai", "--defaults", writeFile(t, "day.yaml", dayDefaults)}, flags...)
}

func TestASheetMakesChangesAndPrunesADaysSales(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.wantOutput("d: version 1", applySheet(t, sheetOf("a;day;5", "b;day;5", "c;day;5", "d;other;5"))...)
		a := adminOK[domain.Sale](shop, http.MethodGet, "/sales/a", nil)
		equal(t, "the price and the start", fmt.Sprint(a.Price, " ", a.StartsAt), "990 2020-01-01T01:00:00.000Z")
		shop.connect(0, "ann").get(domain.Confirmed, "a", "k")
		shop.connect(0, "ann").get(domain.Confirmed, "b", "k")

		shop.wantFailure("row 3, column C (stock)", applySheet(t, sheetOf("e;day;5", "a;day;some"), "--prune", "day")...)
		shop.wantFailure("sale a in row 3", applySheet(t, sheetOf("e;day;5", "a;day;0"), "--prune", "day")...)
		next := sheetOf("e;day;5", "a;day;7")
		shop.wantOutput("c: would be pruned", applySheet(t, next, "--prune", "day", "--dry-run")...)

		plan := adminOK[struct {
			Sales []struct {
				Row     int
				Current *domain.Sale
				Changes []domain.LoggedEdit
			}
			Missing []struct {
				Sale      domain.Sale
				HasOrders bool `json:"has_orders"`
			}
		}](shop, http.MethodPost, "/sheets/check", object{
			"name": "day.csv", "content": base64.StdEncoding.EncodeToString([]byte(next)), "tz": "Asia/Shanghai", "defaults": dayDefaults, "prune": "day",
		})
		made, changed := plan.Sales[0], plan.Sales[1]
		equal(t, "the plan", fmt.Sprint(made.Row, made.Current == nil, changed.Row, len(changed.Changes), changed.Changes[0].Field), "2 true 3 1stock")
		equal(t, "what the sheet lacks", fmt.Sprint(len(plan.Missing), plan.Missing[0].HasOrders, plan.Missing[1].HasOrders), "2 true false")
		equal(t, "the sales after refusals and previews", shop.listed("tag=day"), "a b c")

		shop.wantOutput("b: not pruned, because it has an order\nc: pruned\n", applySheet(t, next, "--prune", "day")...)
		equal(t, "the sales", shop.listed("tag=day")+", "+shop.listed("tag=other"), "a b e, d")
		equal(t, "the units that remain", shop.state("a").Remaining, 6)
	})
}

func TestATagStandsForAllOfItsSales(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	for _, sale := range [][2]string{{"a", "day"}, {"b", "day"}, {"over", "day"}, {"c", "other"}} {
		id, tag := sale[0], sale[1]
		shop.openSale(id, object{"tags": []string{tag}, "metadata": object{"of_" + id: id}})
		shop.markPaid(shop.connect(0, "ann").get(domain.Confirmed, id, "k").ID, object{"reference": id})
	}
	shop.command("over", "end")
	phases := func() (all []domain.Phase) {
		for _, id := range []string{"a", "b", "over", "c"} {
			all = append(all, shop.state(id).Phase)
		}
		return all
	}
	for _, step := range [][2]string{{"pause", "[paused paused ended open]"}, {"resume", "[open open ended open]"}, {"end", "[ended ended ended open]"}} {
		shop.wantOutput("b: version", "sale", step[0], "--tag", "day")
		equal(t, "the phases after "+step[0], fmt.Sprint(phases()), step[1])
	}
	csv := shop.wantOutput("metadata_of_a,metadata_of_b,metadata_of_over", "orders", "export", "--tag", "day", "--fulfil", "van-1")
	equal(t, "the lines", strings.Count(csv, "\n"), 4)
	equal(t, "the fulfilled orders", strings.Count(csv, "van-1"), 3)
	equal(t, "the other tag's order is fulfillable", shop.orders("c", domain.Paid)[0].Fulfillable, true)
	shop.wantFailure(`no sale has the tag "Day"`, "sale", "pause", "--tag", "Day")
	shop.wantFailure("Day", "orders", "export", "--tag", "Day")
	for _, args := range [][]string{{"sale", "end", "c", "--tag", "day"}, {"sale", "end"}} {
		code, _, stderr := shop.run(args...)
		equal(t, fmt.Sprint(args), fmt.Sprint(code, strings.Contains(stderr, "give a sale's id or --tag")), "2 true")
	}

	log := shop.wantOutput("order.paid", "log", "--about", "a")
	equal(t, "the payments in one sale's log", strings.Count(log, "order.paid"), 1)
}
