package ledger

import (
	"hash/maphash"
	"maps"
	"slices"

	"github.com/flashgate/flashgate/internal/domain"
)

// reasonBlocked is why a blocked user's waiting order is cancelled.
const reasonBlocked = "blocked"

// ErrBlocked does not say why, so that a bot learns as little as possible.
var ErrBlocked = domain.Refuse(domain.NotEligible, "this account cannot buy here; ask the shop")

// loadBuyers reads what the ledger does not know yet of those users and people, all at once.
func (l *Ledger) loadBuyers(users, people []string) {
	m := l.memory
	if unknown := l.recall(m.users, users); len(unknown) > 0 {
		for _, o := range l.read().Buyers(unknown) {
			l.addTo(m.users[o.UserID], o.counts())
			l.addKey(m.users[o.UserID], o.Key)
		}
	}
	if unknown := l.recall(m.people, people); len(unknown) > 0 {
		for _, o := range l.read().People(unknown) {
			l.addTo(m.people[o.Person], o.counts())
		}
	}
	if l.blockedSince != nil {
		l.loadBlocks(users)
	}
}

// loadBlocks asks in every transaction, since a block does not pass through the sale.
func (l *Ledger) loadBlocks(users []string) {
	var unknown []string
	for _, user := range users {
		if _, known := l.blockedSince[user]; !known {
			l.blockedSince[user], unknown = 0, append(unknown, user)
		}
	}
	if len(unknown) > 0 {
		maps.Copy(l.blockedSince, l.read().Blocks(unknown))
	}
}

func (l *Ledger) loadBuyersOf(orders []*Order) {
	users, people := make([]string, len(orders)), make([]string, len(orders))
	for i, o := range orders {
		users[i], people[i] = o.UserID, o.Person
	}
	l.loadBuyers(users, people)
}

// hasOf is what the order's buyer has in the sale. After it, blockedSince knows of the buyer too.
func (l *Ledger) hasOf(o *Order) domain.Has {
	l.loadBuyers([]string{o.UserID}, []string{o.Person})
	has := domain.Has{User: l.memory.users[o.UserID].Counts}
	if o.Person != "" {
		has.Person = l.memory.people[o.Person].Counts
	}
	return has
}

type userKey struct{ userID, key string }

// mayHaveKey is for a user who is loaded. Two keys can have one hash, so the stored orders have the last word.
func (l *Ledger) mayHaveKey(o *domain.Order) bool {
	return slices.Contains(l.memory.users[o.UserID].keys, maphash.String(keySeed, o.Key))
}

// storedKeys reads the keys of those who may be repeating one, all at once: a rebuild repeats a whole stream.
func (l *Ledger) storedKeys(orders ...*domain.Order) map[userKey]bool {
	var users []string
	for _, o := range orders {
		if l.mayHaveKey(o) {
			users = append(users, o.UserID)
		}
	}
	if len(users) == 0 {
		return nil
	}
	slices.Sort(users)
	stored := map[userKey]bool{}
	for _, o := range l.read().Buyers(slices.Compact(users)) {
		stored[userKey{o.UserID, o.Key}] = true
	}
	return stored
}

// takeKey reports whether the key is new to a user who is loaded.
func (l *Ledger) takeKey(o *domain.Order, knownStored map[userKey]bool) bool {
	if own := (userKey{o.UserID, o.Key}); knownStored[own] || l.storedKeys(o)[own] {
		return false
	}
	l.addKey(l.memory.users[o.UserID], o.Key)
	l.Stamps.Buyers = l.stamp
	return true
}

// count keeps what is remembered of the order's buyer current.
func (l *Ledger) count(o *Order, change domain.Counts) {
	if change != (domain.Counts{Unpaid: change.Unpaid}) {
		l.Stamps.Counts = l.stamp
		l.addTo(l.memory.users[o.UserID], change)
		l.addTo(l.memory.people[o.Person], change)
	}
}

// CancelBlocked takes a blocked user's order out of the line. One that has got its units meanwhile stands.
func (l *Ledger) CancelBlocked(o *Order) error {
	if o.Status == domain.Waiting {
		l.move(o, domain.Cancelled, reasonBlocked)
	}
	return nil
}
