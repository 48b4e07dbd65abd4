//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/test/drill/checker"
)

// mutant is the product without one of its safeguards.
type mutant struct {
	without string
	patches []patch
	// fault calls for the safeguard, and breaks has the rules that the checker must then find broken.
	fault  string
	breaks []checker.Rule
}

var mutants = []mutant{
	{
		without: "the Postgres check of stock and limit", fault: "redis-old-snapshot", breaks: []checker.Rule{checker.NoOversell},
		patches: []patch{
			{old: "case refusal != nil:\n\t\tl.move(o, domain.Rejected", new: "case false:\n\t\tl.move(o, domain.Rejected"},
			{old: "CHECK (held >= 0 AND held <= stock)", new: "CHECK (true)"},
		},
	},
	{
		without: "the key lookup", fault: "kill-node", breaks: []checker.Rule{checker.NoDoubleOrder},
		patches: []patch{{old: "if known then", new: "if false then"}},
	},
	{
		// Either check finds the loss by itself, so both must go.
		without: "the checks for a stream that has gone back", fault: "redis-old-snapshot", breaks: []checker.Rule{checker.NoStrandedStock},
		patches: []patch{
			{old: "intact = entry ~= nil and entry[2][2] == cursor_nonce", new: "intact = true"},
			{old: "s.backlog != 0", new: "false"},
		},
	},
	{
		// The flag refuses a winner who repeats the key, and a stranger who comes after a unit has returned.
		without: "asking Redis after a sell-out", fault: "kill-node", breaks: []checker.Rule{checker.NoDoubleOrder, checker.TrueRefusal},
		patches: []patch{{
			old: "g.config.Reserver.Reserve(purchase, decided)", new: "reserveUnlessFlagged(g.config.Reserver.Reserve, purchase, decided)", helper: soldOutFlag,
		}},
	},
	{
		without: "waiting for the call that closes a page", fault: "provider-rate-limit", breaks: []checker.Rule{checker.HeldWhilePayable},
		patches: []patch{{old: "awaited.Attempts < closingAttempts", new: "awaited.Attempts < 0"}},
	},
	{
		without: "holding the unit of a buyer who waits for a page", fault: "provider-outage", breaks: []checker.Rule{checker.FullTime},
		patches: []patch{{old: "o.PayBy + o.waitLeft()", new: "o.PayBy"}},
	},
	{
		without: "stopping expiry in a freeze", fault: "sale-freeze", breaks: []checker.Rule{checker.FullTime},
		patches: []patch{
			{old: "!= Never && s.Terms.FrozenAt == 0", new: "!= Never"},
			{old: "|| l.Terms.FrozenAt != 0 || o.ExpiresAt", new: "|| o.ExpiresAt"},
		},
	},
	{
		without: "refusing a second reference", fault: "warehouse-backlog", breaks: []checker.Rule{checker.NoDoubleParcel},
		patches: []patch{{old: "o.FulfilReference != reference", new: "false"}},
	},
	{
		without: "refusing to fulfil a refunded order", fault: "warehouse-backlog", breaks: []checker.Rule{checker.NoUnpaidParcel, checker.NoDoubleParcel},
		patches: []patch{{old: "case !o.isFinal():", new: "case false:"}},
	},
	{
		without: "asking the provider before an order is fulfilled", fault: "provider-refund", breaks: []checker.Rule{checker.NoUnpaidParcel},
		patches: []patch{{old: "question != nil && !heard {\n\t\treturn question\n\t}\n\tif err := o.objectionToFulfilling", new: "false && !heard {\n\t\treturn question\n\t}\n\tif err := o.objectionToFulfilling"}},
	},
	{
		without: "asking the provider again before a repeat", fault: "provider-refund", breaks: []checker.Rule{checker.NoUnpaidParcel},
		patches: []patch{{old: "if paid == nil || !traitsOf(paid", new: "if o.FulfilledAt != 0 || paid == nil || !traitsOf(paid"}},
	},
	{
		without: "asking the provider before a sale is fulfilled", fault: "provider-refund", breaks: []checker.Rule{checker.NoUnpaidParcel},
		patches: []patch{{old: "heard[i] = c.ask(ctx, question)", new: "heard[i] = []ledger.Answer{}"}},
	},
	{
		without: "telling other nodes of money that has arrived", fault: "last-moment-no-postgres", breaks: []checker.Rule{checker.PaidInTime},
		patches: []patch{{old: "a.write(ctx, due)", new: ""}},
	},
	{
		without: "the durable commit", fault: "postgres-crash-async", breaks: []checker.Rule{checker.NoLostOrder},
		patches: []patch{{old: "'off'), 'on'), true)", new: "'off'), 'off'), true)"}},
	},
	{
		without: "owing a failed refund again", fault: "provider-refund-fails", breaks: []checker.Rule{checker.NoKeptMoney},
		patches: []patch{{old: "&& !isLeaving", new: "&& false"}},
	},
	{
		without: "following disputes", fault: "provider-dispute", breaks: []checker.Rule{checker.MoneyFollowed, checker.NoUnpaidParcel},
		patches: []patch{{old: "if p.Dispute == dispute {", new: "if true {"}},
	},
	{
		without: "the Postgres check of a pool", fault: "hall", breaks: []checker.Rule{checker.NoOversell},
		patches: []patch{{old: "if variant.Pool == \"\" {\n\t\t\tcontinue", new: "if true {\n\t\t\tcontinue"}},
	},
	{
		without: "the key of a partial refund", fault: "hall", breaks: []checker.Rule{checker.RefundedOnce},
		patches: []patch{{old: `i >= 0 && asked.Key != ""`, new: "false"}},
	},
	{
		without: "keeping entries out after the seal", fault: "raffle", breaks: []checker.Rule{checker.FairDraw},
		patches: []patch{
			{old: "switch isEntry := l.Terms.TakesEntries(); {", new: "switch isEntry := l.Terms.AwaitsDraw(); {"},
			{old: "l.allot(next, record[:count], record[count:])", new: "entries, _ := l.collectEntries()\nl.allot(next, entries, record[count:])"},
		},
	},
	{
		without: "forgetting counts that another node has changed", fault: "outdate-memory", breaks: []checker.Rule{checker.JustCause},
		patches: []patch{{old: "case stored.Counts != m.stamps.Counts:", new: "case false:"}},
	},
	{
		without: "forgetting the buyers once another node has stored some", fault: "outdate-memory", breaks: []checker.Rule{checker.NoOversell},
		patches: []patch{{old: "m.users == nil || stored.Buyers != m.stamps.Buyers", new: "m.users == nil"}},
	},
	{
		without: "a draft's guard against another node's commit", fault: "outdate-memory", breaks: []checker.Rule{checker.NoLostOrder},
		patches: []patch{{old: "due_at = 0, stamp = ? WHERE", new: "due_at = 0 * ? WHERE"}, noKeyOnEvents},
	},
	{
		without: "a draft's guard against an edit", fault: "outdate-memory", breaks: []checker.Rule{checker.FullTime},
		patches: []patch{keepingTheStampIf("row.Definition != found.Definition"), noKeyOnEvents},
	},
	{
		without: "a draft's guard against a block", fault: "outdate-memory", breaks: []checker.Rule{checker.OpenSale},
		patches: []patch{{old: "(SELECT size FROM flashgate_block_list) = 0", new: "true"}},
	},
	{
		without: "a draft's guard on the clock", fault: "outdate-memory", breaks: []checker.Rule{checker.FullTime},
		patches: []patch{{old: "maxClockLag = 250 * time.Millisecond", new: "maxClockLag = time.Hour"}},
	},
	{
		// A refill may well outlast the guard on the clock.
		without: "a draft's guard against a new epoch", fault: "outdate-memory", breaks: []checker.Rule{checker.NoOversell},
		patches: []patch{keepingTheStampIf("row.Epoch != found.Epoch"), {old: "maxClockLag = 250 * time.Millisecond", new: "maxClockLag = 1400 * time.Millisecond"}},
	},
}

// noKeyOnEvents goes with a draft's guard, because this key would stop some outdated drafts by itself.
var noKeyOnEvents = patch{old: "PRIMARY KEY (sale_id, last_event)", new: "CHECK (true)"}

func keepingTheStampIf(condition string) patch {
	const stamping = "row.DueAt, row.Stamp = 0, t.stamp"
	return patch{old: stamping, new: stamping + "\nif " + condition + " {\nrow.Stamp = found.Stamp\n}"}
}

// soldOutFlag has a node that was told sold_out repeat that from memory for a second.
const soldOutFlag = `
import (
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

var soldOutAt sync.Map

func reserveUnlessFlagged(reserve func(domain.Purchase, func(*domain.Order, error)), p domain.Purchase, done func(*domain.Order, error)) {
	variant := [2]string{p.SaleID, p.VariantID}
	if at, flagged := soldOutAt.Load(variant); flagged && !p.Wait && time.Since(at.(time.Time)) < time.Second {
		done(nil, domain.Refuse(domain.SoldOut, "sold out"))
		return
	}
	reserve(p, func(order *domain.Order, err error) {
		if domain.IsCode(err, domain.SoldOut) {
			soldOutAt.Store(variant, time.Now())
		}
		done(order, err)
	})
}
`

// A mutant uses up every wait, so the waits are short. The whole product has to pass under the same terms, and a
// payment that a killed node had claimed lies still for 15 s.
const mutantPatience = 25 * time.Second

// huntMutants takes the mutants whose fault is in the deck.
func huntMutants(ctx context.Context, o options, seed uint64, deck []fault, parallel int) error {
	o.patience = cmp.Or(o.patience, mutantPatience)
	var hunted []mutant
	var needed []string
	for _, m := range mutants {
		if !slices.ContainsFunc(deck, func(f fault) bool { return f.name == m.fault }) {
			continue
		}
		hunted = append(hunted, m)
		if !slices.Contains(needed, m.fault) {
			needed = append(needed, m.fault)
		}
	}
	if len(hunted) == 0 {
		return errors.New("no mutant is caught by those faults; mutants.go lists them")
	}
	control, err := playPatched(ctx, o, plan{seed: seed}, nil, needed...)
	if err = errors.Join(err, control.failure()); err != nil {
		return fmt.Errorf("the whole product must pass first: %w", err)
	}
	o.logf("the whole product passes")
	survivors := make([]error, len(hunted))
	var hunts errgroup.Group
	hunts.SetLimit(parallel)
	for i, m := range hunted {
		hunts.Go(func() error {
			survivors[i] = m.hunt(ctx, o, plan{number: i + 1, seed: seed})
			return nil
		})
	}
	_ = hunts.Wait()
	if err := errors.Join(survivors...); err != nil {
		return err
	}
	return os.RemoveAll(o.logDir)
}

func (m mutant) hunt(ctx context.Context, o options, p plan) error {
	result, err := playPatched(ctx, o, p, m.patches, m.fault)
	if err != nil {
		return fmt.Errorf("without %s: %w", m.without, err)
	}
	// Only the checker's word counts: not a wait that ran out, and not the product's audit.
	for _, rule := range m.breaks {
		i := slices.IndexFunc(result.Violations, func(v checker.Violation) bool { return v.Rule == rule })
		if i < 0 {
			return errors.Join(fmt.Errorf("without %s, the checker did not find %q broken in round %d", m.without, rule, p.number), result.failure())
		}
		o.logf("CAUGHT without %s: %v", m.without, result.Violations[i])
	}
	return nil
}

func playPatched(ctx context.Context, o options, p plan, patches []patch, faultNames ...string) (outcome, error) {
	chosen, err := faultsNamed(faultNames...)
	if err != nil {
		return outcome{}, err
	}
	dir, err := os.MkdirTemp(o.logDir, "build-")
	if err != nil {
		return outcome{}, err
	}
	defer os.RemoveAll(dir)
	if o.binary, err = build(ctx, dir, patches); err != nil {
		return outcome{}, err
	}
	p.setup, p.faults = single, chosen
	return p.play(ctx, o), nil
}
