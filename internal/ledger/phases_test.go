package ledger

import (
	"maps"
	"slices"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

// soldOut is a sale at 200 s in which ada holds both units and must pay by 400 s. Bob waits for two, and cy for one.
func soldOut(t *testing.T, options ...option) *shop {
	return newShop(t, options...).admit(reserved("ada", 2), waiting("bob", 2), waiting("cy", 1)).at(200 * second)
}

// entries are for two units, two units and one. By ticket, bob comes before ada.
func entries() []*domain.Order {
	return []*domain.Order{waiting("ada", 2), waiting("bob", 2), waiting("cy", 1)}
}

// beforeEntries is a sale at 200 s with a draw at 500 s. No entry is stored yet, so draw_at can still be edited.
func beforeEntries(t *testing.T, options ...option) *shop {
	return newShop(t, append([]option{drawsAt(500 * second)}, options...)...).at(200 * second)
}

func entered(t *testing.T, options ...option) *shop {
	return beforeEntries(t, options...).at(100 * second).admit(entries()...).at(200 * second)
}

// phases has each state that a sale can be in or be edited into, at 200 s. Its orders are ada's, bob's and cy's.
var phases = map[string]func(t *testing.T) *shop{
	"upcoming": func(t *testing.T) *shop { return newShop(t, startsAt(300*second)).at(200 * second) },
	"open": func(t *testing.T) *shop {
		return newShop(t, stockOf(3)).admit(reserved("ada", 2), waiting("bob", 2)).at(200 * second)
	},
	"sold out":       func(t *testing.T) *shop { return soldOut(t) },
	"paused":         func(t *testing.T) *shop { return soldOut(t).pause() },
	"ended by clock": func(t *testing.T) *shop { return soldOut(t, endsAt(200*second)) },
	"ended by hand":  func(t *testing.T) *shop { return soldOut(t).endByHand() },
	"closed":         func(t *testing.T) *shop { return soldOut(t, endsAt(200*second)).markEnd(200 * second) },
	// Redis's clock decides the end, and it may be ahead of the database's.
	"closed early": func(t *testing.T) *shop { return soldOut(t, endsAt(201*second)).markEnd(201 * second) },

	"start later":       func(t *testing.T) *shop { return soldOut(t).edit(startsAt(450 * second)) },
	"start earlier":     func(t *testing.T) *shop { return soldOut(t).edit(startsAt(450 * second)).edit(startsAt(50 * second)) },
	"end later":         func(t *testing.T) *shop { return soldOut(t).edit(endsAt(2000 * second)) },
	"end earlier":       func(t *testing.T) *shop { return soldOut(t).edit(endsAt(350 * second)) },
	"end into the past": func(t *testing.T) *shop { return soldOut(t).edit(endsAt(150 * second)) },
	"limit lowered":     func(t *testing.T) *shop { return soldOut(t).edit(limitOf(1)) },
	"stock raised":      func(t *testing.T) *shop { return soldOut(t).edit(stockOf(3)) },
	"waitlist off":      func(t *testing.T) *shop { return soldOut(t).edit(noWaitlist) },
	"line held":         func(t *testing.T) *shop { return soldOut(t).edit(startsAt(300*second), stockOf(3)) },

	"entry":                func(t *testing.T) *shop { return entered(t) },
	"entry, paused":        func(t *testing.T) *shop { return entered(t).pause() },
	"entry, ended by hand": func(t *testing.T) *shop { return entered(t).endByHand() },
	"entry, closed":        func(t *testing.T) *shop { return entered(t).endByHand().markEnd(1000 * second) },
	"entry, start later":   func(t *testing.T) *shop { return entered(t).edit(startsAt(450 * second)) },
	"entry, end earlier":   func(t *testing.T) *shop { return entered(t).edit(endsAt(600 * second)) },
	"entry, limit lowered": func(t *testing.T) *shop { return entered(t).edit(limitOf(1)) },
	"entry, stock raised":  func(t *testing.T) *shop { return entered(t).edit(stockOf(3)) },
	"entry, waitlist off":  func(t *testing.T) *shop { return entered(t).edit(noWaitlist) },

	"draw later":   func(t *testing.T) *shop { return beforeEntries(t).edit(drawsAt(600 * second)).admit(entries()...) },
	"draw earlier": func(t *testing.T) *shop { return beforeEntries(t).edit(drawsAt(300 * second)).admit(entries()...) },
	"draw removed": func(t *testing.T) *shop { return beforeEntries(t).edit(drawsAt(0)).admit(entries()...) },
	"drawn":        func(t *testing.T) *shop { return entered(t, drawsAt(200*second)).markDraw(200 * second) },
	// No node was running at draw_at.
	"draw due, ended by clock": func(t *testing.T) *shop { return entered(t, drawsAt(150*second), endsAt(200*second)) },
	"draw due, ended by hand":  func(t *testing.T) *shop { return entered(t, drawsAt(150*second)).endByHand() },
}

// inEveryPhase holds what a rule gives against a table, which must have a row for each phase.
func inEveryPhase[T comparable](t *testing.T, rule func(*shop) T, table map[string]T) {
	t.Helper()
	equal(t, "rows in the table", len(table), len(phases))
	for _, name := range slices.Sorted(maps.Keys(phases)) {
		t.Run(name, func(t *testing.T) {
			want, listed := table[name]
			if !listed {
				t.Fatal("the table has no row for this phase")
			}
			equal(t, "the outcome", rule(phases[name](t)), want)
		})
	}
}
