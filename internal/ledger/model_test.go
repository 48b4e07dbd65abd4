package ledger

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

const defaultSales, stepsPerSale = 1000, 100

var (
	saleCount = flag.Uint64("sales", defaultSales, "how many sales the model plays")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first of them")
)

// mustHappen is what the sales must show between them, besides each kind of step.
const mustHappen = `an undone batch, a refusal, a question, a shared transaction, a lost answer, a stale batch, a thaw in pages, a freeze in a thaw,
	a sweep in pages, a draw, a draw in a sweep, a held line, a winner, a wait for the beacon, losers in pages,
	a presale before a draw, an alternative is served, order.not_drawn, a waiter is served, a late purchase, a dispute,
	a waiter for several items is served, a waiter pays less, paid with fees, refunded in parts,
	payment.part_refund_due, payment.part_refunded, order.expired, order.missed, order.refunded, payment.refund_due, payment.refunded,
	order.rejected sold_out, order.rejected limit_reached, order.rejected ended, order.rejected not_eligible,
	order.cancelled withdrawn, order.cancelled not_eligible, order.cancelled limit_reached, order.cancelled blocked,
	call 0, call 1, call 2, call 3, call 4, call 5, failure 1, failure 2, failure 3, failure 4, failure 5`

// Each sale is played from its creation until it retires, with the audit's checks after every transaction.
func TestWholeSalesKeepThePromises(t *testing.T) {
	happened := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*saleCount && !t.Failed(); seed++ {
		// Two nodes with memories take turns at random. Without any, the same must happen.
		remembered := playSale(t, seed, happened, &Memory{}, &Memory{})
		if seed%4 == 0 && !reflect.DeepEqual(remembered.events(), playSale(t, seed, map[string]int{}, nil).events()) {
			t.Fatalf("sale %d goes another way without memories:\n%s", seed, remembered.story())
		}
	}
	if t.Failed() || *saleCount < defaultSales {
		return
	}
	wanted := strings.Split(mustHappen, ",")
	for _, kind := range kindsOfStep {
		wanted = append(wanted, kind.name)
	}
	for _, what := range wanted {
		if happened[strings.TrimSpace(what)] == 0 {
			t.Errorf("%q never took effect", strings.TrimSpace(what))
		}
	}
	t.Log(happened)
}

// model is a sale with a world around it: Redis, a provider, buyers and the shop, who all act at random.
type model struct {
	*shop
	random   *rand.Rand
	happened map[string]int
	diary    []diaryEntry
	// doing is the kind of step that is under way.
	doing string
	// settling stops all failures and delays.
	settling bool
	// nodes has their memories. turns says whose turn it is, and leaves the other random numbers as they are.
	nodes []*Memory
	turns *rand.Rand

	// stream has every batch that Redis has made, and the first consumed of them are stored.
	stream   []domain.Batch
	consumed int
	// door has the changes of orders that wait for a transaction.
	door  []request
	pages map[string]*page
	// shopsSums has the money that the shop has reported with success.
	shopsSums []sum
	history
}

type diaryEntry struct {
	at      domain.Time
	words   []any
	changes []domain.Change
}

func playSale(t *testing.T, seed uint64, happened map[string]int, nodes ...*Memory) *model {
	m := &model{
		nodes: nodes, turns: rand.New(rand.NewPCG(seed, 1)),
		shop: &shop{tables: newTables(t), now: 100 * second}, random: rand.New(rand.NewPCG(seed, 0)),
		happened: happened, pages: map[string]*page{}, history: history{told: map[string]*toldOrder{}},
	}
	finished := false
	defer func() {
		if t.Failed() || !finished {
			t.Logf("play it again with -sales 1 -first-seed %d:\n%s", seed, m.story())
		}
	}()
	m.create()
	for range stepsPerSale {
		m.takeStep()
	}
	m.comeToRest()
	m.doing = "erase"
	m.erase()
	finished = true
	return m
}

func (m *model) note(words ...any) { m.diary = append(m.diary, diaryEntry{at: m.now, words: words}) }

func (m *model) story() string {
	var text strings.Builder
	for _, entry := range m.diary {
		if entry.words != nil {
			fmt.Fprintf(&text, "%8d %s", entry.at, fmt.Sprintln(entry.words...))
		}
		for _, change := range entry.changes {
			if o := change.Order; o != nil {
				fmt.Fprintf(&text, "\t\t%s %s %s: %v, pay_by %d, %+v %+v\n", change.Type, o.ID, o.Reason, o.Items, o.PayBy, o.Payments, o.Refunds)
			} else {
				fmt.Fprintf(&text, "\t\t%s %s\n", change.Type, domain.Edition{}.Next(change.Sale, 0).Definition)
			}
		}
	}
	return text.String()
}

func (m *model) chance(percent int) bool { return m.random.IntN(100) < percent }

func (m *model) seconds(upTo int64) domain.Time { return domain.Time(m.random.Int64N(upTo+1)) * second }

func oneOf[T any](m *model, choices ...T) T { return choices[m.random.IntN(len(choices))] }

func (m *model) takeStep() {
	kinds := kindsOfStep
	for lot := m.random.IntN(totalWeight); lot >= kinds[0].weight; kinds = kinds[1:] {
		lot -= kinds[0].weight
	}
	m.doing = kinds[0].name
	kinds[0].take(m)
	if m.chance(60) {
		m.openDoor()
	}
}

// commit is a transaction, and the checks after it.
func (m *model) commit(change func(*Ledger)) {
	before := m.sale
	m.chooseNode()
	m.transact(change)
	m.checkMemory()
	m.diary = append(m.diary, diaryEntry{changes: m.changes})
	m.audit(before)
}

// commitRule is a transaction of one change of the sale, which may be refused.
func (m *model) commitRule(rule func(*Ledger) error, words ...any) {
	m.note(append([]any{m.doing}, words...)...)
	m.commit(func(l *Ledger) {
		written := m.written(l)
		m.noteOutcome(m.doing, m.refusable(l, nil, func() error { return rule(l) }), m.written(l) != written)
	})
}

func (m *model) noteOutcome(kind string, refusal error, changed bool) {
	switch {
	case domain.IsCode(refusal, domain.Internal):
		m.t.Fatalf("%s: %v", kind, refusal)
	case refusal != nil:
		m.note("\t", kind, "is refused:", refusal)
		m.happened["a refusal"]++
	case changed:
		m.happened[kind]++
	}
}

// request is a change of one order on its way to the door. It has answers if its rule has asked a Question.
type request struct {
	kind, orderID string
	rule          Rule
	answers       []Answer
}

func (m *model) send(o *Order, rule Rule, words ...any) {
	if o != nil {
		m.note(append([]any{m.doing, o.ID}, words...)...)
		m.door = append(m.door, request{kind: m.doing, orderID: o.ID, rule: rule})
	}
}

// openDoor commits all requests in one transaction, with one copy of each order. Those that ask a Question come back.
func (m *model) openDoor() {
	group := m.door
	m.door = nil
	if len(group) == 0 {
		return
	}
	if len(group) > 1 {
		m.happened["a shared transaction"]++
	}
	var ids []string
	for _, r := range group {
		ids = append(ids, r.orderID)
	}
	m.note("the door takes", ids)
	m.commit(func(l *Ledger) {
		loaded := map[string]*Order{}
		for _, o := range l.Orders(ids...) {
			loaded[o.ID] = o
		}
		for _, r := range group {
			m.serveRequest(l, loaded[r.orderID], r)
		}
	})
}

func (m *model) serveRequest(l *Ledger, o *Order, r request) {
	before, wasFulfilled := m.written(l), o.FulfilledAt != 0
	err := m.apply(l, o, r.rule, r.answers)
	question, asks := errors.AsType[*Question](err)
	switch {
	case asks && r.answers != nil:
		m.t.Fatalf("%s of %s asks again after its answers", r.kind, o.ID)
	case asks:
		m.happened["a question"]++
		r.answers = m.ask(question)
		m.door = append(m.door, r)
	default:
		m.noteOutcome(r.kind, err, m.written(l) != before)
	}
	if !wasFulfilled {
		m.checkAskedBeforeShipping(o, r.answers)
	}
}

// comeToRest leaves the sale to its workers. Time moves only to when a task or a call is due.
func (m *model) comeToRest() {
	m.settling, m.doing = true, "settle"
	m.commitRule(func(l *Ledger) error {
		if l.Terms.FrozenAt == 0 {
			return nil
		}
		return l.Resume()
	})
	for range 1000 {
		m.markTimes(m.sale.Terms)
		m.consumeUpTo(len(m.stream))
		for len(m.door) > 0 {
			m.openDoor()
		}
		task, next := m.nextTask()
		call := m.nextCall(false)
		switch {
		case call != nil && call.CallAt <= m.now:
			m.makeCall(call)
		case m.sale.Retired && call == nil:
			m.checkAtRest()
			return
		case call != nil && (call.CallAt < next || m.sale.Retired):
			m.now = call.CallAt
		case next > m.now:
			m.now = next
		case task == Nothing:
			m.t.Fatal("the worker is woken with nothing to do")
		default:
			m.doTask()
		}
	}
	m.t.Fatal("the sale does not come to rest")
}
