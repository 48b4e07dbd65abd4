package ledger

import (
	"hash/maphash"
	"strings"

	"github.com/flashgate/flashgate/internal/domain"
)

// These are what a remembered user or person, and a key, take with the slack of their map and list.
const tallyBytes, keyBytes = 160, 16

var keySeed = maphash.MakeSeed()

// Stamps are stored with a sale, and tell a Memory how much of it still holds. Each is the World's stamp of the last
// transaction that made such a change. They are random, because a restored database would repeat a count.
type Stamps struct {
	// Buyers changes when orders are added or erased. It is 0 until the first order.
	Buyers int64
	// Counts changes with the units that are held, and with all that counts toward a limit. A payment leaves it alone.
	Counts int64
}

// Memory is what earlier ledgers of a sale have learned of its stock and its buyers. It only saves reads: the rules
// decide the same without it. One ledger at a time may use it, and the zero value knows nothing.
type Memory struct {
	stamps Stamps
	// held is nil while it is not known.
	held          domain.Held
	users, people map[string]*tally
	// complete says that nobody else has an order.
	complete bool
	// A tally of another generation must be read again.
	generation int64
	bytes      int
}

// tally is what a user or a person has in the sale. Unpaid stays 0, since no limit looks at it.
type tally struct {
	domain.Counts
	// keys has a hash of each of a user's keys.
	keys       []uint64
	generation int64
}

// Bytes is about how much room it takes.
func (m *Memory) Bytes() int { return m.bytes }

// catchUp forgets what other nodes' commits have outdated.
func (m *Memory) catchUp(stored Stamps) {
	switch {
	case m.users == nil || stored.Buyers != m.stamps.Buyers:
		*m = Memory{users: map[string]*tally{}, people: map[string]*tally{}, complete: stored.Buyers == 0, generation: 1}
	case stored.Counts != m.stamps.Counts:
		m.held = nil
		m.generation++
	}
	m.stamps = stored
}

// recall makes sure that each name has a tally, and returns those for which the caller must add up the stored orders.
func (l *Ledger) recall(tallies map[string]*tally, names []string) (unknown []string) {
	m := l.memory
	for _, name := range names {
		t := tallies[name]
		if name == "" || t != nil && t.generation == m.generation {
			continue
		}
		if t != nil || !m.complete {
			unknown = append(unknown, name)
		}
		if t == nil {
			// The name is part of a whole batch's text.
			t = &tally{}
			tallies[strings.Clone(name)] = t
			m.bytes += tallyBytes + len(name)
		}
		m.bytes -= keyBytes * len(t.keys)
		*t = tally{generation: m.generation}
		l.touched = append(l.touched, t)
	}
	return unknown
}

func (l *Ledger) addTo(t *tally, change domain.Counts) {
	if t != nil {
		change.Unpaid = 0
		t.Counts, l.touched = t.Plus(change), append(l.touched, t)
	}
}

func (l *Ledger) addKey(t *tally, key string) {
	t.keys, l.touched = append(t.keys, maphash.String(keySeed, key)), append(l.touched, t)
	l.memory.bytes += keyBytes
}

// Undo must follow a transaction that has not committed, or may not have. Of two ledgers, undo the later one first.
func (l *Ledger) Undo() {
	for _, t := range l.touched {
		t.generation = 0
	}
	l.memory.held, l.memory.stamps = nil, l.foundStamps
}
