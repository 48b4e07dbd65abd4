package sale

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/flashgate/flashgate/internal/domain"
)

// Mirror is what the raw keys of a sale say, for the audit. Its counters are from one instant,
// at which Redis had applied change number Applied.
type Mirror struct {
	Epoch, Applied int64
	// Held is by variant, and like Waiting and InLine counts only stored orders.
	Held            map[string]int64
	Waiting, InLine int64
	Backlog         int64
	// InStream has the ids of the orders in the stream, read after every record.
	InStream map[string]bool
	// Faults says where the keys contradict each other.
	Faults []string

	fields map[string]string
}

// Differences lists the terms by which Redis would sell otherwise than the sale says.
func (m *Mirror) Differences(sale *domain.Sale) (differences []string) {
	for line := range strings.SplitSeq(termsOf(sale), "\n") {
		if name, value, _ := strings.Cut(line, "="); m.fields[name] != value {
			differences = append(differences, fmt.Sprintf("%s is %.40q in Redis and %q in the database", name, m.fields[name], value))
		}
	}
	return differences
}

func (m *Mirror) number(field string) int64 {
	n, _ := strconv.ParseInt(m.fields[field], 10, 64)
	return n
}

// inspector reads the raw keys for the audit.
type inspector struct {
	server  *server
	streams *streams
}

// Inspect reads a sale's raw keys, without the scripts, and calls each for every order. Selling goes on meanwhile.
func (i *inspector) Inspect(ctx context.Context, saleID string, each func(*domain.Order)) (*Mirror, error) {
	var fields *redis.MapStringStringCmd
	var inLine *redis.IntCmd
	_, err := i.server.client.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		fields, inLine = pipe.HGetAll(ctx, i.server.key(saleID, "sale")), pipe.ZCard(ctx, i.server.key(saleID, "line"))
		return nil
	})
	if err := i.server.checked(err); err != nil {
		return nil, err
	}
	m := &Mirror{fields: fields.Val(), InLine: inLine.Val(), Held: map[string]int64{}, InStream: map[string]bool{}}
	m.Epoch, m.Applied, m.Backlog, m.Waiting = m.number("epoch"), m.number("applied"), m.number("backlog"), m.number("waiting")
	for variant := range strings.FieldsSeq(m.fields["variants"]) {
		m.Held[variantOf(variant)] = m.number("held:"+variant) - m.number("reserved:"+variant)
		m.Waiting -= m.number("unstored:" + variant)
	}
	if m.Epoch == 0 || m.fields["fenced"] != "" || m.Applied < m.number("resume_at") {
		return nil, errNotReady
	}

	sums := recount{counters: map[string]int64{}, users: map[string]*userSummary{}, summaries: map[string]string{}}
	if err := i.scanBuyers(ctx, saleID, m, &sums, each); err != nil {
		return nil, err
	}
	if err := i.scanStream(ctx, saleID, m); err != nil {
		return nil, err
	}
	after, err := i.server.client.HGetAll(ctx, i.server.key(saleID, "sale")).Result()
	if err := i.server.checked(err); err != nil {
		return nil, err
	}
	if after["token"] != m.fields["token"] {
		return nil, errNotReady
	}
	// Every write moves one of these two, so if both stood still, the scan saw one instant too.
	if after["applied"] == m.fields["applied"] && after["backlog"] == m.fields["backlog"] {
		sums.compare(m)
	}
	return m, nil
}

func (i *inspector) scanBuyers(ctx context.Context, saleID string, m *Mirror, sums *recount, each func(*domain.Order)) error {
	seen := map[string]bool{}
	for cursor := uint64(0); ; {
		flat, next, err := i.server.client.HScan(ctx, i.server.key(saleID, "buyers"), cursor, "", 1000).Result()
		if err := i.server.checked(err); err != nil {
			return err
		}
		for pair := range slices.Chunk(flat, 2) {
			field, value := pair[0], pair[1]
			switch userID, key, isOrder := strings.Cut(field, "\n"); {
			case seen[field]:
				// A scan may return a field twice.
			case !isOrder:
				sums.summaries[userID] = value
			default:
				if order := m.readRecord(saleID, userID, key, value); order != nil {
					sums.add(order, value[0])
					each(order)
				}
			}
			seen[field] = true
		}
		if cursor = next; next == 0 {
			return nil
		}
	}
}

// readRecord notes a record that is damaged, or whose head contradicts its order.
func (m *Mirror) readRecord(saleID, userID, key, record string) *domain.Order {
	order, err := parseRecord(saleID, userID, key, record)
	if err != nil {
		m.Faults = append(m.Faults, err.Error())
		return nil
	}
	if head := appendRecordHead(nil, order, ""); order.Version > 1 && !strings.HasPrefix(record, strings.TrimRight(string(head), " ")) {
		m.Faults = append(m.Faults, fmt.Sprintf("order %s is %s, and its record is counted as something else", order.ID, order.Status))
	}
	return order
}

func (i *inspector) scanStream(ctx context.Context, saleID string, m *Mirror) error {
	for after := (Cursor{}); ; {
		stream, err := i.streams.Drain(ctx, saleID, after)
		if err != nil || len(stream.Entries) == 0 {
			return err
		}
		for _, entry := range stream.Entries {
			for _, order := range entry.Orders {
				m.InStream[order.ID] = true
			}
			after = entry.Cursor
		}
	}
}

// recount sums the records into what the counters and the users' summaries should be.
type recount struct {
	counters  map[string]int64
	users     map[string]*userSummary
	summaries map[string]string
}

type userSummary struct {
	counts domain.Counts
	keys   []string
}

func (c *recount) add(order *domain.Order, class byte) {
	// An order at version 1 has no pay_by yet, so only its class says whether it awaits payment.
	asCounted := *order
	asCounted.PayBy = classes[class].PayBy
	variant, counts := variantWord(order.VariantID), asCounted.Counts()
	user := c.users[order.UserID]
	if user == nil {
		user = &userSummary{}
		c.users[order.UserID] = user
	}
	user.counts, user.keys = user.counts.Plus(counts), append(user.keys, order.Key)
	waiters := min(counts.Waiting, 1)
	c.counters["held:"+variant] += counts.Held
	c.counters["unpaid"] += counts.Unpaid
	c.counters["sold"] += counts.Held - counts.Unpaid
	c.counters["waiting"] += waiters
	if order.Version == 1 {
		c.counters["backlog"]++
		c.counters["reserved:"+variant] += counts.Held
		c.counters["unstored:"+variant] += waiters
	}
}

func (c *recount) compare(m *Mirror) {
	names := []string{"unpaid", "sold", "waiting", "backlog"}
	for variant := range strings.FieldsSeq(m.fields["variants"]) {
		names = append(names, "held:"+variant, "reserved:"+variant, "unstored:"+variant)
	}
	for _, name := range names {
		if m.number(name) != c.counters[name] {
			m.Faults = append(m.Faults, fmt.Sprintf("the counter %s is %d, and the orders add up to %d", name, m.number(name), c.counters[name]))
		}
	}
	for userID := range c.summaries {
		if c.users[userID] == nil {
			c.users[userID] = &userSummary{}
		}
	}
	for _, userID := range slices.Sorted(maps.Keys(c.users)) {
		user, w := c.users[userID], words{rest: c.summaries[userID]}
		units, orders, keys := w.number(), w.number(), strings.Fields(w.rest)
		slices.Sort(keys)
		slices.Sort(user.keys)
		if units != user.counts.Units() || orders != user.counts.Orders || !slices.Equal(keys, user.keys) {
			m.Faults = append(m.Faults, fmt.Sprintf("user %q is counted with %d units in %d orders, and has %d in %d",
				userID, units, orders, user.counts.Units(), user.counts.Orders))
		}
	}
}
