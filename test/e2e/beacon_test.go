package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/beacon"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/beacontest"
	"github.com/flashgate/flashgate/test/buyer"
)

var standInChain = beacontest.NewChain("e2e")

type relays []*beacontest.Relay

func withRelays(t *testing.T, count int) (started relays) {
	for range count {
		started = append(started, standInChain.Serve())
		t.Cleanup(started[len(started)-1].Close)
	}
	return started
}

func (r relays) settings(s *shop) {
	s.settings.DrandChain, s.settings.DrandURL = standInChain.Hash, nil
	for _, relay := range r {
		s.settings.DrandURL = append(s.settings.DrandURL, relay.URL)
	}
}

func raffleOf(fields object) object {
	fields["draw_at"], fields["draw_beacon"] = in(50*time.Minute), "drand"
	return fields
}

// record reads the public record.
func (s *shop) record(saleID string) (draw *domain.Draw) {
	s.t.Helper()
	response := s.http(0, "", http.MethodGet, "/v1/sales/"+saleID+"/draw?limit=1000", nil)
	noError(s.t, response.err())
	response.into(&draw)
	return draw
}

func (s *shop) awaitSeal(saleID string) (sale *domain.Sale) {
	s.t.Helper()
	s.eventually("the draw is sealed", func() bool {
		sale = adminOK[domain.Sale](s, http.MethodGet, "/sales/"+saleID, nil)
		return sale.DrawEntriesHash != ""
	})
	return sale
}

func (s *shop) seal(saleID string) *domain.Sale {
	s.drawSoon(saleID)
	return s.awaitSeal(saleID)
}

func TestASealedDrawHasOneResultWhateverTheShopAndTheRelaysDo(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		relays := withRelays(t, 4)
		relays.settings(shop)
		for i := range shop.nodes {
			shop.restartNode(i)
		}
		shop.openSale("plain", object{"draw_at": in(50 * time.Minute)})
		equal(t, "calls for a sale without the beacon", relays[0].Calls(), 0)
		shop.openSale("s", raffleOf(object{"variants": sizes(1, 2, 1)}))
		for i, mood := range []beacontest.Mood{beacontest.Down, beacontest.Slow, beacontest.Lying, beacontest.OnAnotherChain} {
			relays[i].Be(mood)
		}
		var entries []*domain.Order
		tabs := map[string]*tab{}
		for i := range 9 {
			tab := shop.connect(i, fmt.Sprintf("fan-%d@mail.example", i))
			entries = append(entries, tab.get(domain.Waiting, "s", "k", ranking("a", "b", "c")))
			tabs[entries[i].ID] = tab
		}
		adminOK[object](shop, http.MethodPost, "/orders/"+entries[8].ID+"/cancel", nil)
		removed, entries := entries[8], entries[:8]
		equal(t, "entries shown before the seal", len(shop.record("s").Tickets), 0)

		sealed := shop.seal("s")
		equal(t, "the round is 15 s away", beacontest.TimeOf(sealed.DrawRound).Sub(sealed.DrawAt.Std()) >= 15*time.Second, true)
		equal(t, "the phase", shop.state("s").Phase, domain.PhaseEntry)
		shown := shop.record("s")
		equal(t, "the sealed record", fmt.Sprint(len(shown.Tickets), shown.Removed, shown.Tickets[0].Ticket), fmt.Sprint(8, []string{removed.ID}, ""))
		shop.wantFailure(sealed.DrawEntriesHash, "draw", "verify", "s")

		random := standInChain.Randomness(sealed.DrawRound)
		slices.SortFunc(entries, func(a, b *domain.Order) int { return strings.Compare(sha(random+":"+a.ID), sha(random+":"+b.ID)) })
		refused(t, errOf(shop.tryEdit("s", object{"draw_at": in(time.Minute)}, "?force=true")), domain.BadRequest, "sealed")
		refused(t, errOf(shop.tryEdit("s", object{"variants": sizes(1, 1, 1)}, "?force=true")), domain.WrongStatus, "sealed")
		late := shop.connect(0, "late").get(domain.Waiting, "s", "k", ranking("a", "b"))
		adminOK[object](shop, http.MethodPost, "/orders/"+entries[0].ID+"/cancel", nil)
		shop.command("s", "pause")
		shop.eventually("the beacon is called late", func() bool {
			code, _, stderr := shop.run("status")
			return code != 0 && strings.Contains(stderr, "the beacon is late")
		})
		spec := loadSpec(t)
		spec.hold(fetch(http.MethodGet, shop.nodes[0].Admin+"/v1/admin/status", adminToken, nil).body, "openapi.yaml", "components", "schemas", "Status")
		equal(t, "winners without a true round", len(shop.orders("s", domain.Confirmed)), 0)
		relays[2].Be(beacontest.Honest)

		for i, want := range []string{"b", "b", "c", "a"} {
			equal(t, "a winner's size", tabs[entries[i+1].ID].awaitOrder(entries[i+1].ID, domain.Confirmed).VariantID, want)
		}
		tabs[entries[5].ID].awaitPush("the news of losing", "order", func(m *buyer.Message) bool { return m.Order.NotDrawn && m.Order.Status == domain.Waiting })
		equal(t, "one who came after the seal", shop.order(late.ID).Status, domain.Waiting)
		equal(t, "losers' events", len(slices.DeleteFunc(shop.events("s"), func(e domain.Event) bool { return e.Type != "order.not_drawn" })), 4)
		equal(t, "the random value", adminOK[domain.Sale](shop, http.MethodGet, "/sales/s", nil).DrawRandomness, random)
		verify := []string{"draw", "verify", "s", "--url", shop.nodes[0].Buyers}
		wantWords(t, shop.wantOutput("8 entries, 4 winners", append(verify, "--entries-hash", sealed.DrawEntriesHash, "--order", entries[0].ID)...),
			"has rank 1 and won a", "removed before the seal: 1", "1 of winners", "the shop may control it", "accounts of its own", "the one that you noted")
		shop.wantOutput("No earlier hash was given", verify...)
		shop.wantFailure("removed order", append(verify, "--order", removed.ID)...)
		public := string(shop.http(0, "", http.MethodGet, "/v1/sales/s/draw", nil).body)
		spec.hold([]byte(public), "openapi.yaml", "components", "schemas", "Draw")
		spec.hold(must(json.Marshal(shop.order(entries[1].ID))), "openapi.yaml", "components", "schemas", "Order")
		spec.hold(fetch(http.MethodGet, shop.nodes[0].Admin+"/v1/admin/sales/s", adminToken, nil).body, "openapi.yaml", "components", "schemas", "Sale")
		equal(t, "the record leads to a user", strings.Contains(public, "mail.example") || strings.Contains(public, sha(random+":"+entries[1].UserID)), false)
	}, unlimited)
}

func TestASaleWithTheBeaconIsRefusedUnlessARelayHasItsChain(t *testing.T) {
	t.Parallel()
	relays := withRelays(t, 1)
	shop := startShop(t, relays.settings)
	for _, mood := range []beacontest.Mood{beacontest.Down, beacontest.OnAnotherChain} {
		relays[0].Be(mood)
		refused(t, errOf(adminCall[domain.Sale](shop, http.MethodPut, "/sales/s", saleWith(raffleOf(object{})))), domain.BadRequest, "FLASHGATE_DRAND_URL")
	}
}

// The insider reads both stores. It tries thousands of user ids and keys against each secret that it finds, and then
// enters and leaves until its order's id looks good too. It has a fifth of the entries, and a fifth of them win.
func TestAnInsiderWinsNoMoreOftenThanChanceWithTheBeacon(t *testing.T) {
	long(t)
	t.Parallel()
	const draws, entrants = 24, 5
	shop := startShop(t, withRelays(t, 1).settings, unlimited)
	honest := shop.crowd(entrants - 1)
	for draw := range draws {
		saleID := fmt.Sprint("raffle-", draw)
		shop.openSale(saleID, raffleOf(object{"stock": 1}))
		var seed string
		noError(t, shop.db.QueryRow("SELECT draw_seed FROM flashgate_sales WHERE id = $1", saleID).Scan(&seed))
		toBeat, best := "g", "0"
		for _, tab := range honest {
			toBeat = min(toBeat, sha(seed+":"+tab.get(domain.Waiting, saleID, "k").ID))
		}
		for i := range 2000 {
			if sha(seed+":"+fmt.Sprint(i)) < sha(seed+":"+best) {
				best = fmt.Sprint(i)
			}
		}
		for try := range 12 {
			tab := shop.connect(0, best+strings.Repeat(" again", try))
			entry := tab.get(domain.Waiting, saleID, best)
			if sha(seed+":"+entry.ID) < toBeat || try == 11 {
				break
			}
			tab.cancel(entry)
		}
		shop.drawSoon(saleID)
	}
	var won int
	for draw := range draws {
		saleID := fmt.Sprint("raffle-", draw)
		if !strings.HasPrefix(shop.awaitOrders(saleID, domain.Confirmed, 1)[0].UserID, "user-") {
			won++
		}
		record := shop.record(saleID)
		equal(t, "the random value", record.Seed, standInChain.Randomness(record.Round))
	}
	// Chance gives 4.8 wins, and more than 15 once in five million runs. With the seed it would win three draws in four.
	if won > 15 {
		t.Errorf("the insider won %d of %d draws", won, draws)
	}
}

func TestEveryTamperingWithADrawIsFoundAndNamed(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withRelays(t, 1).settings, unlimited)
	shop.openSale("s", raffleOf(object{"variants": sizes(1, 1)}))
	for _, tab := range shop.crowd(5) {
		tab.get(domain.Waiting, "s", "k", ranking("a", "b"))
	}
	sealed := shop.seal("s")
	shop.awaitOrders("s", domain.Confirmed, 2)
	drawn, other := shop.record("s"), beacontest.NewChain("the shop's own")
	relay := other.Serve()
	defer relay.Close()
	otherChain := must(must(beacon.New([]string{relay.URL}, other.Hash, shop.logger())).Chain(shop.ctx))
	signedBy := func(d *domain.Draw, chain *beacontest.Chain) {
		d.Signature, d.Randomness, d.Seed = chain.Signature(d.Round), chain.Randomness(d.Round), chain.Randomness(d.Round)
	}
	// A careful forger makes the rest of the record agree, the seal included.
	forge := func(change func(*domain.Draw, []domain.Entry) []domain.Entry) (*domain.Draw, string) {
		d := *drawn
		var entries []domain.Entry
		for _, ticket := range d.Tickets {
			entries = append(entries, domain.Entry{OrderID: ticket.OrderID, Choices: "a:1 b:1"})
		}
		entries = change(&d, entries)
		for i := range entries {
			entries[i].Ticket = domain.Ticket(d.Seed, entries[i].OrderID)
		}
		hash := d.HashWith(entries)
		domain.Allot(entries, d.Offer())
		d.Tickets, d.Entries = nil, int64(len(entries))
		for i, entry := range entries {
			d.Tickets = append(d.Tickets, entry.Public(int64(i+1)))
		}
		return &d, hash
	}
	wantFound := func(cause string, d *domain.Draw) {
		t.Helper()
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(d) }))
		defer server.Close()
		shop.wantFailure(cause, "draw", "verify", "s", "--url", server.URL, "--entries-hash", sealed.DrawEntriesHash)
	}
	type entries = []domain.Entry
	for _, change := range []func(*domain.Draw, entries) entries{
		func(_ *domain.Draw, e entries) entries {
			return append(e, domain.Entry{OrderID: "friend", Choices: "a:1"})
		},
		func(_ *domain.Draw, e entries) entries { return e[1:] },
		func(_ *domain.Draw, e entries) entries { e[0].Choices = "b:1 a:1"; return e },
		func(d *domain.Draw, e entries) entries { d.Units = map[string]int64{"a": 1}; return e },
		func(d *domain.Draw, e entries) entries { d.Round++; signedBy(d, standInChain); return e },
		func(d *domain.Draw, e entries) entries { d.Chain = otherChain; signedBy(d, other); return e },
		func(d *domain.Draw, e entries) entries {
			d.Chain, d.Seed, d.SeedHash = nil, "mine", sha("mine")
			return e
		},
	} {
		forged, hash := forge(change)
		wantFound("not those that were sealed", forged)
		forged.EntriesHash = hash
		wantFound("have changed since you noted the seal", forged)
	}
	for cause, change := range map[string]func(*domain.Draw){
		"the signature is not that of round": func(d *domain.Draw) { signedBy(d, other) },
		"not the hash of the round's":        func(d *domain.Draw) { d.Seed, d.Randomness = sha("mine"), sha("mine") },
		"not those of the chain":             func(d *domain.Draw) { d.Chain = new(*otherChain); d.Chain.Hash = beacon.Quicknet; signedBy(d, other) },
		"too soon after the entries closed":  func(d *domain.Draw) { d.Round -= 10; signedBy(d, standInChain) },
	} {
		forged, _ := forge(func(d *domain.Draw, e entries) entries { change(d); return e })
		wantFound(cause, forged)
	}

	shop.corrupted = true
	shop.sql("UPDATE flashgate_draw_pages SET entries = replace(entries, $1, 'friend')", drawn.Tickets[0].OrderID)
	shop.wantFailure("not those that were sealed", "draw", "verify", "s", "--entries-hash", sealed.DrawEntriesHash)
	equal(t, "the audit passes", shop.audit("s").OK, false)
}

func TestTheRecordStaysPublicWhenItsSaleHasLeftRedis(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("s", object{"stock": 1, "pay_within_ms": 0, "draw_at": in(50 * time.Minute)})
	entry := shop.connect(0, "ann").get(domain.Waiting, "s", "k")
	shop.seal("s")
	shop.command("s", "end")
	shop.retire("s")
	shop.wantOutput("has rank 1 and won", "draw", "verify", "s", "--url", shop.nodes[0].Buyers, "--order", entry.ID)
}
