package e2e

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

// applyRecipe applies a file of docs/recipes.md, with its times moved so that it is now the given time of its day.
func (s *shop) applyRecipe(t *testing.T, heading, now string) {
	const layout = "2006-01-02 15:04 -07:00"
	_, section, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(cmp.Or(s.manual, "../../docs"), "recipes.md")))), "## "+heading+"\n")
	shift := time.Since(must(time.Parse(layout, "2027-01-05 "+now+" +08:00")))
	file := regexp.MustCompile(`2027-\S+ \S+ \+08:00`).ReplaceAllStringFunc(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(section)[1],
		func(text string) string { return must(time.Parse(layout, text)).Add(shift).Format(layout) })
	s.wantOutput("version", "sale", "apply", writeFile(t, "drop.yaml", file))
}

func TestTheRecipesDoWhatTheySay(t *testing.T) {
	t.Parallel()
	shop := startShop(t, unlimited)
	member := playDropAndHourlySales(t, shop)

	shop.applyRecipe(t, "A concert", "20:30")
	family := member.get(domain.Confirmed, "concert", "k", wanting("adult:2,child:2"))
	refused(t, errOf(member.buy("concert", "more", wanting("adult:3"))), domain.LimitReached)
	equal(t, "the total", must(shop.moveTo(family, "AT")).Amount, 13995)
	shop.markPaid(family.ID, object{"reference": "r", "amount": 13995})
	request := regexp.MustCompile("```json\n(.*)").FindSubmatch(must(os.ReadFile("../../docs/recipes.md")))[1]
	noError(t, shop.as(0, adminToken, http.MethodPost, "/orders/"+family.ID+"/refund", request).err())
	shop.awaitRefunds(family.ID, "2000 due")
	shop.awaitRemaining("concert", 1997)
}

// playDropAndHourlySales follows the two recipes that release 2 had as well.
func playDropAndHourlySales(t *testing.T, shop *shop) (member *tab) {
	shop.applyRecipe(t, "A members-first drop", "19:30")
	member = shop.connectWith(0, strings.TrimSpace(shop.wantOutput("eyJ", "token", "ann", "--claim", "tier=gold")))
	guest := shop.connectWith(0, tokenWith("bob", object{"guest": true, "tier": "basic"}))
	refused(t, errOf(member.buy("runner", "k", ofVariant("eu42-guests"))), domain.NotEligible)
	member.get(domain.Confirmed, "runner", "k", ofVariant("eu43"))
	refused(t, errOf(guest.buy("runner", "k", ofVariant("eu42-guests"))), domain.NotStarted)
	shop.applyRecipe(t, "A members-first drop", "20:30")
	guest.get(domain.Confirmed, "runner", "k", ofVariant("eu42-guests"))
	equal(t, "the first order's SKU", shop.export("runner")[0]["metadata_sku"], "RUN-43")

	shop.applyRecipe(t, "A day of hourly sales", "11:30")
	equal(t, "the timetable", shop.listed("tag=super-day&sort=starts_at"), "day-11 day-12")
	equal(t, "the open slot's price", member.get(domain.Confirmed, "day-11", "k").Amount, 1900)
	refused(t, errOf(member.buy("day-12", "k")), domain.NotStarted)
	return member
}

func TestTheRecipesWithADrawDoWhatTheySay(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withRelays(t, 1).settings, unlimited)
	const raffle, concert = "A sneaker raffle", "A concert with a presale and a draw"

	shop.applyRecipe(t, raffle, "19:30")
	ranked := object{"variant_id": "eu42", "alternatives": []string{"eu43", "eu41"}}
	entry := shop.withPhone(0, "ann", "+15550100").get(domain.Waiting, "raffle", "k", ranked)
	refused(t, errOf(shop.withPhone(0, "ann-2", "+15550100").buy("raffle", "k", ranked)), domain.LimitReached)
	refused(t, errOf(shop.connect(0, "no-phone").buy("raffle", "k", ranked)), domain.NotEligible)
	noted := shop.seal("raffle").DrawEntriesHash

	shop.applyRecipe(t, concert, "18:30")
	member := shop.connectWith(0, tokenWith("bob", object{"phone": "1", "fan_club": true}))
	member.get(domain.Confirmed, "front-rows", "k", object{"quantity": 2})
	fan := shop.withPhone(0, "cy", "2")
	refused(t, errOf(fan.buy("front-rows", "k")), domain.NotStarted)
	shop.startNow("front-rows")
	refused(t, errOf(member.buy("front-rows", "more")), domain.LimitReached)
	fan.cancel(fan.get(domain.Waiting, "front-rows", "first"))
	second := fan.get(domain.Waiting, "front-rows", "second", object{"quantity": 2})
	shop.seal("front-rows")
	fan.cancel(fan.awaitOrder(second.ID, domain.Confirmed))
	equal(t, "a winner who comes back", refused(t, errOf(fan.buy("front-rows", "third")), domain.LimitReached).Reason, "orders")
	equal(t, "the units drawn for", shop.record("front-rows").Units[""], 498)

	shop.awaitOrders("raffle", domain.Confirmed, 1)
	shop.wantOutput("won eu42", "draw", "verify", "raffle", "--url", shop.nodes[0].Buyers, "--order", entry.ID, "--entries-hash", noted)
}
