package sale

import (
	"context"
	"fmt"
	"hash/maphash"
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

// Inspector reads the raw keys for the audit.
type Inspector struct {
	server  *server
	streams *Streams
}

// Inspect reads a sale's raw keys, without the scripts, and calls each for every order. Selling goes on meanwhile.
func (i *Inspector) Inspect(ctx context.Context, saleID string, each func(*domain.Order)) (*Mirror, error) {
	var fields *redis.MapStringStringCmd
	var inLine *redis.IntCmd
	_, err := clientIn(i.server.client).TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		fields, inLine = pipe.HGetAll(ctx, i.server.key(saleID, "sale")), pipe.ZCard(ctx, i.server.key(saleID, "line"))
		return nil
	})
	if err := i.server.checked(err); err != nil {
		return nil, err
	}
	m := &Mirror{fields: fields.Val(), InLine: inLine.Val(), Held: map[string]int64{}, InStream: map[string]bool{}}
	m.Epoch, m.Applied, m.Backlog, m.Waiting = m.number("epoch"), m.number("applied"), m.number("backlog"), m.number("waiting")-m.number("unstored")
	for variant := range strings.FieldsSeq(m.fields["variants"]) {
		m.Held[variantOf(variant)] = m.number("held:"+variant) - m.number("reserved:"+variant)
	}
	if m.Epoch == 0 || m.number("format") != format || m.fields["fenced"] != "" || m.Applied < m.number("resume_at") {
		return nil, errNotReady
	}

	sums := recount{counters: map[string]int64{}, unbalanced: map[string]uint64{}}
	if err := i.scanBuyers(ctx, saleID, m, &sums, each); err != nil {
		return nil, err
	}
	if err := i.scan(ctx, i.server.key(saleID, "people"), sums.subtractPerson); err != nil {
		return nil, err
	}
	if err := i.scanStream(ctx, saleID, m); err != nil {
		return nil, err
	}
	var keysLeft *redis.IntCmd
	_, err = clientIn(i.server.client).TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		fields, keysLeft = pipe.HGetAll(ctx, i.server.key(saleID, "sale")), pipe.Exists(ctx, i.server.keys(saleID)[1:]...)
		return nil
	})
	if err := i.server.checked(err); err != nil {
		return nil, err
	}
	after := &Mirror{fields: fields.Val()}
	if after.fields["token"] != m.fields["token"] || keysLeft.Val() < after.number("key_count") {
		return nil, errNotReady
	}
	// Every write moves one of these two, so if both stood still, the scan saw one instant too.
	if after.number("applied") == m.Applied && after.number("backlog") == m.Backlog {
		sums.compare(m)
	}
	return m, nil
}

func (i *Inspector) scanBuyers(ctx context.Context, saleID string, m *Mirror, sums *recount, each func(*domain.Order)) error {
	return i.scan(ctx, i.server.key(saleID, "buyers"), func(field, value string) {
		if userID, key, isOrder := strings.Cut(field, "\n"); !isOrder {
			sums.subtractSummary(userID, value)
		} else if order := m.readRecord(saleID, userID, key, value); order != nil {
			sums.add(order, value[0])
			each(order)
		}
	})
}

// scan passes each field of a hash once, though Redis may return one twice.
func (i *Inspector) scan(ctx context.Context, key string, each func(field, value string)) error {
	seen := map[uint64]bool{}
	for cursor := uint64(0); ; {
		flat, next, err := clientIn(i.server.client).HScan(ctx, key, cursor, "", 1000).Result()
		if err := i.server.checked(err); err != nil {
			return err
		}
		for pair := range slices.Chunk(flat, 2) {
			if fieldHash := maphash.String(hashSeed, pair[0]); !seen[fieldHash] {
				seen[fieldHash] = true
				each(pair[0], pair[1])
			}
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
	if order.Version > 1 && !strings.HasPrefix(record, string(appendCounted(nil, order))) {
		m.Faults = append(m.Faults, fmt.Sprintf("order %s is %s, and its record is counted as something else", order.ID, order.Status))
	}
	return order
}

func (i *Inspector) scanStream(ctx context.Context, saleID string, m *Mirror) error {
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
