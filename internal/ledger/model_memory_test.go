package ledger

import (
	"slices"

	"github.com/flashgate/flashgate/internal/domain"
)

// chooseNode mostly stays with one node, as a lease does. Now and then that node first has a transaction fail.
func (m *model) chooseNode() {
	if m.memory == nil || m.turns.IntN(6) == 0 {
		m.memory = m.nodes[m.turns.IntN(len(m.nodes))]
	}
	if m.memory == nil || m.sale.Waiters > 0 || m.consumed == len(m.stream) || m.turns.IntN(3) > 0 {
		return
	}
	batch := m.stream[m.consumed]
	batch.DrawAt, batch.Orders = 0, slices.Clone(batch.Orders)
	for i, order := range batch.Orders {
		batch.Orders[i] = new(*order)
	}
	l := m.begin()
	l.source = unsaving{l.source}
	l.Admit([]domain.Batch{batch})
	l.Finish()
	l.Undo()
	m.happened["an undone batch"]++
}

type unsaving struct{ Source }

func (unsaving) Save(Unsaved) {}

// checkMemory holds all that the node which has just committed claims to know against the rows.
func (m *model) checkMemory() {
	memory := m.memory
	if memory == nil {
		return
	}
	for variantID, units := range m.held {
		if memory.held != nil && memory.held[variantID] != units {
			m.t.Fatalf("%v is remembered as held, and the rows have %v", memory.held, m.held)
		}
	}
	check := func(tallies map[string]*tally, nameOf func(*Order) string) {
		stored := map[string]domain.Counts{}
		for i := range m.orders {
			if name := nameOf(&m.orders[i]); name != "" {
				stored[name] = stored[name].Plus(m.orders[i].counts())
				if memory.complete && tallies[name] == nil {
					m.t.Fatalf("%s has an order, and a complete memory does not know it", name)
				}
			}
		}
		for name, t := range tallies {
			want := stored[name]
			if want.Unpaid = 0; t.generation == memory.generation && t.Counts != want {
				m.t.Fatalf("%s is remembered with %+v, and the rows have %+v", name, t.Counts, want)
			}
		}
	}
	check(memory.users, func(o *Order) string { return o.UserID })
	check(memory.people, func(o *Order) string { return o.Person })
}

func (m *model) events() (changes []domain.Change) {
	for _, entry := range m.diary {
		changes = append(changes, entry.changes...)
	}
	return changes
}
