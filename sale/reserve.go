package sale

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/telemetry"
	"github.com/flashgate/flashgate/internal/wait"
)

const (
	// maxBacklog bounds a sale's orders that Postgres has not stored. Past it, winners hear unavailable.
	maxBacklog = 100_000
	// Past easyBacklog, admission rests between batches, and so leaves the consumer time to keep up.
	easyBacklog  = 2000
	restPerOrder = 10 * time.Microsecond
	maxRest      = 100 * time.Millisecond
	// A purchase that would wait longer than this for those rests is turned away at once, before it costs anything.
	maxAdmissionDelay = 2 * time.Second
	// So is one that would wait this long in all. It would most likely time out in the queue, and cost a write of its own.
	maxQueueDelay = 3500 * time.Millisecond
	// retryPerOrder is about what storing one order takes on a busy node.
	retryPerOrder  = 100 * time.Microsecond
	requestBytes   = 64
	intentBuy      = "buy"
	intentWait     = "wait"
	intentLookOnly = "look"
)

// refusals maps the script's words to what a buyer is told.
var refusals = map[string]*domain.Error{
	"ended":           ledger.ErrEnded,
	"paused":          ledger.ErrPaused,
	"not_started":     ledger.ErrNotStarted,
	"too_many_units":  ledger.ErrTooManyUnits,
	"too_many_orders": ledger.ErrTooManyOrders,
	"second_entry":    ledger.ErrSecondEntry,
	"serving":         {Code: domain.Unavailable, Message: "the line is being served; repeat the request", RetryAfterMS: 100},
	"backlog":         domain.TryAgain("too many orders are waiting to be stored; repeat the request", nil),
}

// Reserver has Redis decide purchases, in batches.
type Reserver struct {
	server    *server
	catalog   *Catalog
	tracker   *Tracker
	clock     *Clock
	strangers *strangers
	metrics   *telemetry.Metrics
	purchases *wait.Batcher[domain.Purchase, decision]
}

func newReserver(server *server, catalog *Catalog, tracker *Tracker, clock *Clock, strangers *strangers, m *telemetry.Metrics) *Reserver {
	r := &Reserver{server: server, catalog: catalog, tracker: tracker, clock: clock, strangers: strangers, metrics: m}
	r.purchases = wait.NewBatcher(callTimeout, outlastRefill(tracker, r.reserveBatch))
	r.purchases.Sieve, r.purchases.SieveRest = purchaseSieve{strangers, catalog}, sieveRest
	return r
}

// decision is an order or a refusal.
type decision struct {
	order   *domain.Order
	refusal *domain.Error
}

// Reserve takes units, or a place in line, for one buyer, and calls done exactly once. done must not block.
// After unavailable the order may exist: repeat with the same key.
func (r *Reserver) Reserve(purchase domain.Purchase, done func(*domain.Order, error)) {
	if r.isBehind(purchase.SaleID) {
		done(nil, r.errBehind(purchase.SaleID))
		return
	}
	r.purchases.Submit(purchase.SaleID, purchase, func(d decision, err error) {
		if d.refusal != nil {
			err = d.refusal
		}
		done(d.order, err)
	})
}

// isBehind reports whether a new purchase would wait too long while those before it are admitted slowly.
func (r *Reserver) isBehind(saleID string) bool {
	waiting, restEach, timeEach := r.purchases.Pace(saleID)
	outlasts := func(purchases int64) bool {
		return time.Duration(purchases)*restEach > maxAdmissionDelay || time.Duration(purchases)*timeEach > maxQueueDelay
	}
	if !outlasts(int64(waiting)) {
		return false
	}
	// Once the stock is gone, the rest are refused at full speed.
	terms := r.catalog.KnownSale(saleID)
	_, remaining := r.tracker.lastHeard(saleID)
	return terms != nil && terms.HasLine() || outlasts(remaining)
}

// errBehind asks for a longer wait, the more orders are waiting to be stored.
func (r *Reserver) errBehind(saleID string) *domain.Error {
	refusal := *refusals["backlog"]
	backlog, _ := r.tracker.lastHeard(saleID)
	refusal.RetryAfterMS += (time.Duration(backlog) * retryPerOrder).Milliseconds()
	return &refusal
}

// offer is a purchase as priced by one version of the sale.
type offer struct {
	orderID string
	amount  int64
	// refusal is set if the sale's terms alone refuse it. It still goes to Redis, because it may repeat a known key.
	refusal *domain.Error
}

func appendRequest(b []byte, p *domain.Purchase, o offer, terms *domain.Sale) []byte {
	intent := intentBuy
	if o.refusal != nil {
		intent = intentLookOnly
	} else if p.Wait {
		intent = intentWait
	}
	b = appendWords(b, p.Key, intent)
	b = appendUnits(b, p.Wanted())
	for _, variantID := range p.Alternatives {
		b = appendWords(append(b[:len(b)-1], '|'), variantID)
	}
	b = appendWords(appendPlace(b, none, terms.PersonOf(p.Buyer.Claims)), o.orderID)
	if p.Items == nil {
		b = append(strconv.AppendInt(b, o.amount, 10), ' ')
	}
	for _, item := range pricedItems(p, terms) {
		b = append(strconv.AppendInt(b, item.UnitPrice, 10), ',')
	}
	b[len(b)-1] = ' '
	return append(append(b, terms.Currency...), '\n')
}

// pricedItems is nil for a purchase of one item, whose price follows from its amount.
func pricedItems(p *domain.Purchase, terms *domain.Sale) (items []domain.Item) {
	for _, units := range p.Items {
		variant, _ := terms.Variant(units.VariantID)
		items = append(items, domain.Item{VariantID: units.VariantID, Quantity: units.Quantity, UnitPrice: terms.UnitPrice(&variant)})
	}
	return items
}

func (r *Reserver) reserveBatch(ctx context.Context, saleID string, purchases []domain.Purchase) ([]decision, time.Duration, error) {
	terms, err := r.catalog.Sale(ctx, saleID)
	if err != nil {
		return nil, 0, err
	}
	defer r.tracker.whileReserving(saleID)()
	offers, reply, err := r.runScript(ctx, terms, purchases)
	if err == nil && reply[0] == "other_version" {
		err = r.reconcile(terms, reply[1])
	}
	if err != nil {
		return nil, 0, err
	}
	snapshot, err := r.tracker.snapshotIn(saleID, reply)
	if err != nil {
		return nil, 0, err
	}
	if reply[0] == "late" {
		return nil, 0, errRunAgain
	}
	r.metrics.ReserveBatch.Observe(float64(len(purchases)))

	decisions := make([]decision, len(purchases))
	answers, turnedAway := reply[2], 0
	for i := range purchases {
		var answer string
		answer, answers, _ = strings.Cut(answers, "\n")
		decisions[i] = readAnswer(answer, &purchases[i], offers[i], terms, snapshot.State.Now)
		if decisions[i].refusal == refusals["backlog"] {
			decisions[i].refusal = r.errBehind(saleID)
		} else if couldBeSifted(decisions[i].refusal, offers[i]) {
			turnedAway++
		}
	}
	if crowd := r.strangers.answeredByRedis(saleID, turnedAway); crowd != nil {
		// The sieve stays on while most purchases are refused. A small batch turns it off only if it took units.
		crowd.refusing.Store(2*turnedAway >= len(purchases) || len(purchases) < minStrangersForRoll && crowd.refusing.Load() && reply[0] != "admitted")
	}
	if reply[0] != "admitted" {
		return decisions, 0, nil
	}
	r.tracker.admitted(snapshot, reply[3:])
	return decisions, min(time.Duration(snapshot.Backlog-easyBacklog)*restPerOrder, maxRest), nil
}

// reconcile learns newer terms. It never takes up older ones: a Redis that has lost an edit would sell
// at the old price, or through a pause, until the relay has caught up.
func (r *Reserver) reconcile(known *domain.Sale, definition string) error {
	inRedis, err := r.catalog.learn(known.ID, definition)
	if err == nil && inRedis.Version > known.Version {
		return errRunAgain
	}
	r.tracker.wake(known.ID)
	return errNotReady
}

func (r *Reserver) runScript(ctx context.Context, terms *domain.Sale, purchases []domain.Purchase) ([]offer, []string, error) {
	offers, ids := make([]offer, len(purchases)), domain.NewIDs(len(purchases))
	requests := make([]byte, 0, requestBytes*len(purchases))
	for i := range purchases {
		offers[i].orderID = ids[i]
		offers[i].amount, offers[i].refusal = ledger.Quote(terms, &purchases[i])
		requests = appendRequest(requests, &purchases[i], offers[i], terms)
	}
	deadline, _ := ctx.Deadline()
	args := r.server.args(terms.ID, len(purchases), terms.Version, int64(r.clock.at(deadline)), newNonce(), maxBacklog, requests,
		int64(terms.FirstOpening()), earlyBuyers(terms, purchases))
	for i := range purchases {
		args = append(args, &purchases[i].Buyer.UserID)
	}
	reply, err := r.server.run(ctx, reserveScript, terms.ID, args)
	return offers, reply, err
}

// earlyBuyers tells the script which purchases have early access. Its clock decides whether that has begun.
func earlyBuyers(terms *domain.Sale, purchases []domain.Purchase) (marks []byte) {
	for i := range purchases {
		if terms.LetsInEarly(purchases[i].Buyer.Claims) {
			if marks == nil {
				marks = bytes.Repeat([]byte{'0'}, len(purchases))
			}
			marks[i] = '1'
		}
	}
	return marks
}

// readAnswer combines the script's answer with the node's own refusal, if it has one.
func readAnswer(answer string, p *domain.Purchase, o offer, terms *domain.Sale, now domain.Time) decision {
	if status := domain.Status(answer); status == domain.Reserved || status == domain.Waiting {
		order := &domain.Order{
			ID: o.orderID, SaleID: p.SaleID, UserID: p.Buyer.UserID, Key: p.Key, VariantID: p.VariantID, Items: pricedItems(p, terms),
			Quantity: p.Quantity, Amount: o.amount, Currency: terms.Currency, Status: status, Version: 1, CreatedAt: now, Alternatives: p.Alternatives,
		}
		terms.Name(order)
		return decision{order: order}
	}
	if record, known := strings.CutPrefix(answer, "="); known {
		return repeated(record, p, o, terms)
	}
	refusal := o.refusal
	for word := range strings.FieldsSeq(answer) {
		refusal = domain.FirstRefusal(refusal, refusalOf(word, p, terms))
	}
	if refusal == nil {
		refusal = refusalOf(answer, p, terms)
	}
	return decision{refusal: refusal}
}

func refusalOf(word string, p *domain.Purchase, terms *domain.Sale) *domain.Error {
	if limit, isShared := strings.CutPrefix(word, "person_"); isShared {
		return ledger.OfPerson(refusalOf(limit, p, terms), terms)
	}
	if word == "sold_out" {
		return ledger.SoldOut(p.Wanted()[0].VariantID)
	}
	if refusal, ok := refusals[word]; ok {
		return refusal
	}
	shortage := words{rest: strings.ReplaceAll(word, ":", " ")}
	kind, item, left := shortage.text(), shortage.number(), shortage.number()
	if shortage.err != nil {
		return domain.Bug(fmt.Errorf("the reserve script answered %q", word))
	}
	variantID, someLeft := p.Wanted()[item-1].VariantID, kind == "only"
	if !someLeft {
		return ledger.SoldOut(variantID)
	}
	message := fmt.Sprintf("only %d left", left)
	if item > 1 {
		message = fmt.Sprintf("only %d of variant %s left beside the items before it", left, variantID)
	}
	return &domain.Error{Code: domain.InsufficientStock, Message: message, Remaining: left, VariantID: variantID}
}

// repeated gives a repeat its order, whatever the terms are now.
func repeated(record string, p *domain.Purchase, o offer, terms *domain.Sale) decision {
	order, err := parseRecordWithAhead(terms, p.Buyer.UserID, p.Key, record)
	if err != nil {
		return decision{refusal: domain.Bug(err)}
	}
	asked := domain.UnitsOf(order.Items)
	if order.FirstChoice != "" {
		asked = []domain.Units{{VariantID: order.FirstChoice, Quantity: order.Quantity}}
	}
	if !domain.SameUnits(asked, p.Wanted()) || !slices.Equal(order.Alternatives, p.Alternatives) {
		reused := domain.Refuse(domain.KeyReused, "key %s belongs to an order with another variant or quantity, or other alternatives", p.Key)
		return decision{refusal: domain.FirstRefusal(o.refusal, reused)}
	}
	// After a lost reply the driver runs the script again, which then finds the order of this very call.
	order.Repeated = order.ID != o.orderID
	return decision{order: order}
}
