package sale

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

// crowd has so many strangers buy at once, and counts their outcomes.
func (l *lab) crowd(size int, edit func(*domain.Purchase)) string {
	var answered sync.WaitGroup
	var mu sync.Mutex
	outcomes := map[string]int{}
	answered.Add(size)
	for _, user := range domain.NewIDs(size) {
		purchase := domain.Purchase{Buyer: domain.Buyer{UserID: user}, SaleID: "s", Key: "k", Quantity: 1}
		if edit != nil {
			edit(&purchase)
		}
		l.Reserver.Reserve(purchase, func(order *domain.Order, err error) {
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				outcomes[string(domain.AsError(err).Code)]++
			} else {
				outcomes[string(order.Status)]++
			}
			answered.Done()
		})
	}
	answered.Wait()
	return fmt.Sprint(outcomes)
}

// lookups counts the times that a script has looked users up in Redis.
func (l *lab) lookups() string {
	_, stats, _ := strings.Cut(clientIn(l.Streams.server.client).Info(l.t.Context(), "commandstats").Val(), "cmdstat_hmget:")
	calls, _, _ := strings.Cut(stats, ",")
	return calls
}

// wantSifted sends a crowd for the node to learn from, and then one that Redis must not hear of.
func (l *lab) wantSifted(code domain.Code, edit func(*domain.Purchase)) {
	l.t.Helper()
	l.crowd(5000, edit)
	before := l.lookups()
	l.want(l.crowd(5000, edit), fmt.Sprintf("map[%s:5000]", code))
	l.want(l.lookups(), before)
}

func (l *lab) want(got, want string) {
	l.t.Helper()
	if got != want {
		l.t.Fatalf("got %s, want %s", got, want)
	}
}

// otherNode shares the lab's Redis, and nothing else.
func (l *lab) otherNode() *lab {
	other := *l
	other.Redis = l.newNode()
	return &other
}

func (l *lab) giveBack(user string) {
	l.apply(domain.Change{Order: &domain.Order{ID: user, UserID: user, Key: "k", Quantity: 1, Status: domain.Cancelled, Version: 3, CreatedAt: 1}}, false)
}

func earlyFrom(in time.Duration) func(*domain.Sale) {
	return func(s *domain.Sale) {
		s.StartsAt, s.EarlyAccess = domain.Now().Add(30*time.Minute), &domain.EarlyAccess{Claim: "member", StartsAt: domain.Now().Add(in)}
	}
}

func asMember(p *domain.Purchase) { p.Buyer.Claims = `{"member":true}` }

func TestMembersGetThroughACrowdThatIsBeingRefused(t *testing.T) {
	l := startLab(t)
	l.edit(func(s *domain.Sale) { earlyFrom(-time.Minute)(s); s.Stock = new(int64(30)) })
	l.wantSifted(domain.NotStarted, nil)
	count := 0
	l.want(l.crowd(5000, func(p *domain.Purchase) {
		if count++; count%100 == 0 {
			asMember(p)
		}
	}), "map[not_started:4950 reserved:30 sold_out:20]")
}

func TestStrangersAreRefusedOnTheNodeAsRedisWouldRefuseThem(t *testing.T) {
	variants := func(s *domain.Sale) {
		s.Stock, s.Variants = nil, []domain.Variant{{ID: "gone"}, {ID: "left", Stock: new(int64(1))}}
	}
	oneVariant := func(v domain.Variant) func(*domain.Sale) {
		v.ID, v.Stock = "it", new(int64(1))
		return func(s *domain.Sale) { s.Stock, s.Waitlist, s.Variants = nil, true, []domain.Variant{v} }
	}
	waitForIt := func(p *domain.Purchase) { p.VariantID, p.Wait = "it", true }
	for name, c := range map[string]struct {
		terms    func(*domain.Sale)
		purchase func(*domain.Purchase)
		want     domain.Code
	}{
		"sold out":               {func(s *domain.Sale) { s.Stock = new(int64) }, nil, domain.SoldOut},
		"not started":            {func(s *domain.Sale) { s.StartsAt = domain.Now().Add(time.Minute) }, nil, domain.NotStarted},
		"paused":                 {func(s *domain.Sale) { s.Paused = true }, nil, domain.Paused},
		"ended":                  {func(s *domain.Sale) { s.EndedAt = 2 }, nil, domain.Ended},
		"no claim, and pause":    {func(s *domain.Sale) { s.RequiresClaim, s.Paused = "vip", true }, nil, domain.NotEligible},
		"too many, and gone":     {func(s *domain.Sale) { s.Stock = new(int64) }, func(p *domain.Purchase) { p.Quantity = 2 }, domain.LimitReached},
		"one variant":            {variants, func(p *domain.Purchase) { p.VariantID = "gone" }, domain.SoldOut},
		"not asking to wait":     {func(s *domain.Sale) { s.Stock, s.Waitlist = new(int64), true }, nil, domain.SoldOut},
		"early, and no member":   {earlyFrom(-time.Minute), nil, domain.NotStarted},
		"a member too early":     {earlyFrom(time.Minute), asMember, domain.NotStarted},
		"a member in a pause":    {func(s *domain.Sale) { earlyFrom(-time.Minute)(s); s.Paused = true }, asMember, domain.Paused},
		"a member, and gone":     {func(s *domain.Sale) { earlyFrom(-time.Minute)(s); s.Stock = new(int64) }, asMember, domain.SoldOut},
		"held back":              {oneVariant(domain.Variant{RequiresClaim: "guest"}), waitForIt, domain.NotEligible},
		"withdrawn, with a line": {oneVariant(domain.Variant{Withdrawn: true}), waitForIt, domain.SoldOut},
		"no line to wait in":     {func(s *domain.Sale) { s.Stock = new(int64) }, func(p *domain.Purchase) { p.Wait = true }, domain.SoldOut},
	} {
		t.Run(name, func(t *testing.T) {
			l := startLab(t)
			l.edit(c.terms)
			l.wantSifted(c.want, c.purchase)
		})
	}
}

func TestAStrangerWhoAsksToWaitPassesTheSieve(t *testing.T) {
	l := startLab(t)
	l.edit(func(s *domain.Sale) { s.Stock, s.Waitlist = new(int64), true })
	l.wantSifted(domain.SoldOut, nil)
	l.want(l.crowd(600, func(p *domain.Purchase) { p.Wait = true }), "map[waiting:600]")
}

func TestAUnitThatReturnsIsSoldThoughNoMessageToldTheNode(t *testing.T) {
	l := startLab(t)
	l.check(l.buy("ann"))
	l.wantSifted(domain.SoldOut, nil)
	l.giveBack("ann")
	l.want(l.crowd(5000, nil), "map[reserved:1 sold_out:4999]")
}

func TestTheSaleOpensForACrowdThatWasBeingRefused(t *testing.T) {
	l := startLab(t)
	l.edit(func(s *domain.Sale) { s.Stock, s.Paused = new(int64(1000)), true })
	l.wantSifted(domain.Paused, nil)
	l.otherNode().edit(func(s *domain.Sale) { s.Paused = false })
	l.want(l.crowd(5000, nil), "map[reserved:1000 sold_out:4000]")
}

func TestWhoeverWonOnAnotherNodeGetsTheirOrderAndTheRollIsNotReadAgain(t *testing.T) {
	l := startLab(t)
	l.check(l.buy("ann"))
	l.wantSifted(domain.SoldOut, nil)
	l.giveBack("ann")
	l.check(l.otherNode().buy("bo"))

	before := l.lookups()
	l.want(l.crowd(5000, nil), "map[sold_out:5000]")
	l.want(l.lookups(), before)
	l.check(l.buy("bo"))
	view, err := l.Reader.View(t.Context(), "s", "bo")
	l.check(err)
	l.want(fmt.Sprint(len(view.Orders)), "1")
}

func TestARollIsNotTrustedAfterRedisHasGoneBackAndCountedUpAgain(t *testing.T) {
	l, ctx := startLab(t), t.Context()
	keys, client := l.Streams.server.keys("s"), clientIn(l.Streams.server.client)
	dumps := map[string]string{}
	for _, key := range keys {
		dumps[key] = client.Dump(ctx, key).Val()
	}
	l.check(l.buy("lost"))
	l.wantSifted(domain.SoldOut, nil)
	for key, dump := range dumps {
		if client.Del(ctx, key); dump != "" {
			l.check(client.Restore(ctx, key, 0, dump).Err())
		}
	}
	l.check(l.otherNode().buy("bo"))
	l.check(l.buy("bo"))
}

func TestARollIsNotTrustedAfterAnOrderHasComeByTheRelayAlone(t *testing.T) {
	l := startLab(t)
	l.check(l.buy("ann"))
	l.wantSifted(domain.SoldOut, nil)
	l.giveBack("unheard-of")
	l.check(l.buy("unheard-of"))
}

func TestAStrangersViewNeedsNoLookup(t *testing.T) {
	l := startLab(t)
	views := func() {
		var read sync.WaitGroup
		read.Add(2000)
		for _, user := range domain.NewIDs(2000) {
			l.Reader.ViewLater("s", user, func(view View, err error) {
				if err != nil || view.State.Remaining != 1 || view.Orders == nil {
					t.Errorf("got %+v, %v", view, err)
				}
				read.Done()
			})
		}
		read.Wait()
	}
	views()
	views()
	before := l.lookups()
	views()
	l.want(l.lookups(), before)
}

func TestBehindWithStoringANodeShedsPurchasesAndAsksForALongerWait(t *testing.T) {
	l := startLab(t)
	l.edit(func(s *domain.Sale) { s.Stock = new(int64(1e6)) })
	l.check(clientIn(l.Streams.server.client).HSet(t.Context(), l.Streams.server.key("s", "sale"), "backlog", 30_000).Err())
	var shed *domain.Error
	for i := 0; shed == nil && i < 200_000; i++ {
		// Only a purchase that is shed is answered before Reserve returns.
		answer := make(chan error, 1)
		l.Reserver.Reserve(domain.Purchase{Buyer: domain.Buyer{UserID: fmt.Sprint(i)}, SaleID: "s", Key: "k", Quantity: 1}, func(_ *domain.Order, err error) { answer <- err })
		if len(answer) > 0 {
			if err := <-answer; err != nil {
				shed = domain.AsError(err)
			}
		}
	}
	if shed == nil || shed.Code != domain.Unavailable || shed.RetryAfterMS < 3500 {
		t.Fatalf("got %+v", shed)
	}
}

func TestMembersHearNoFalseRefusalWhileALargeThawIsRelayed(t *testing.T) {
	l := startLab(t)
	l.edit(func(s *domain.Sale) { earlyFrom(-time.Minute)(s); s.Paused = true })
	l.wantSifted(domain.Paused, asMember)
	l.sale.Paused, l.sale.Version = false, l.sale.Version+1
	l.apply(domain.Change{Sale: &l.sale}, true)
	l.want(l.crowd(1000, asMember), "map[unavailable:1000]")
	l.giveBack("the last order of the thaw")
	l.want(l.crowd(1000, asMember), "map[reserved:1 sold_out:999]")
}
