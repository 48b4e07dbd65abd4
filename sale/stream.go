package sale

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/flashgate/flashgate/internal/domain"
)

// With the whole of its last entry, a poll has at most the 1,000 orders that fit in one row of events.
const ordersPerPoll = 745

const sentinelID = "0-1"

// Cursor names a stream entry. After Redis loses data an id can come again; the nonce cannot.
type Cursor struct {
	ID    string
	Nonce string
}

// NewSentinel makes the first entry of an epoch.
func NewSentinel() Cursor { return Cursor{ID: sentinelID, Nonce: newNonce()} }

// IsSentinel reports whether nothing has been stored in the cursor's epoch.
func (c Cursor) IsSentinel() bool { return c.ID == sentinelID }

// Entry is a batch of version-1 orders, or a marker.
type Entry struct {
	Cursor Cursor
	domain.Batch
	// Damaged has what could not be read. Its stream is not intact.
	Damaged []error
}

// Stream is what Redis had of a sale at one instant.
type Stream struct {
	Epoch   int64
	Applied int64
	// Intact says that Redis is in the epoch asked for, still has the cursor's entry, and gave nothing damaged.
	Intact  bool
	Entries []Entry
	// Full says that Entries is a whole batch, so more may be waiting.
	Full bool

	backlog int64
	// token changes whenever the sale is started anew. Fence and Start act only on what was seen.
	token string
}

// HasLostOrders reports whether Redis counts unstored orders that are not in the stream, and so never will be stored.
// lastEvent is the sale's last event when the cursor was read.
func (s *Stream) HasLostOrders(lastEvent int64) bool {
	return s.Intact && len(s.Entries) == 0 && s.Applied == lastEvent && s.backlog != 0
}

// Streams gives the consumer each sale's new orders, and starts a sale anew after a loss.
type Streams struct{ server *server }

// Poll reads what follows the cursor, and drops what was stored over a second ago. It also appends the markers that are due.
func (s *Streams) Poll(ctx context.Context, saleID string, epoch int64, cursor Cursor) (*Stream, error) {
	return s.poll(ctx, saleID, s.server.args(saleID, 0, epoch, cursor.ID, cursor.Nonce, newNonce(), ordersPerPoll, "poll"))
}

// ReadAhead reads what follows a cursor that is not stored yet, and so drops nothing.
func (s *Streams) ReadAhead(ctx context.Context, saleID string, epoch int64, cursor Cursor) (*Stream, error) {
	return s.poll(ctx, saleID, s.server.args(saleID, 0, epoch, cursor.ID, cursor.Nonce, "", ordersPerPoll, "ahead"))
}

// Unstored reads all that follows the cursor. Redis takes no more orders once its backlog is full, so this ends.
func (s *Streams) Unstored(ctx context.Context, saleID string, epoch int64, cursor Cursor) ([]Entry, error) {
	for entries := []Entry{}; ; cursor = entries[len(entries)-1].Cursor {
		stream, err := s.ReadAhead(ctx, saleID, epoch, cursor)
		if err != nil {
			return nil, err
		}
		entries = append(entries, stream.Entries...)
		if !stream.Full {
			return entries, nil
		}
	}
}

// Drain reads what is left in a stream that is not intact. Begin with the zero cursor.
func (s *Streams) Drain(ctx context.Context, saleID string, after Cursor) (*Stream, error) {
	if after.ID == "" {
		after.ID = sentinelID
	}
	return s.poll(ctx, saleID, s.server.args(saleID, 0, 0, after.ID, "", "", ordersPerPoll, "drain"))
}

func (s *Streams) poll(ctx context.Context, saleID string, args []any) (*Stream, error) {
	reply, err := s.server.run(ctx, pollScript, saleID, args)
	if err != nil {
		return nil, err
	}
	// A number that cannot be read stays 0, which makes the sale look lost and gets it rebuilt.
	stream := &Stream{token: reply[1], Intact: reply[3] == "1"}
	stream.Epoch, _ = strconv.ParseInt(reply[0], 10, 64)
	stream.Applied, _ = strconv.ParseInt(reply[2], 10, 64)
	stream.backlog, _ = strconv.ParseInt(reply[4], 10, 64)
	orders := 0
	for rest := reply[5:]; len(rest) >= 5; rest = rest[5:] {
		entry := parseEntry(saleID, Cursor{ID: rest[0], Nonce: rest[1]}, rest[2], rest[3])
		entry.SaleVersion, _ = strconv.ParseInt(rest[4], 10, 64)
		stream.Entries, orders = append(stream.Entries, entry), orders+len(entry.Orders)
		stream.Intact = stream.Intact && len(entry.Damaged) == 0
	}
	stream.Full = orders >= ordersPerPoll
	return stream, nil
}

func parseEntry(saleID string, cursor Cursor, kind, body string) Entry {
	entry := Entry{Cursor: cursor}
	marker := words{rest: body}
	switch kind {
	case "draw":
		entry.DrawAt = domain.Time(marker.number())
	case "end":
		entry.EndsAt = domain.Time(marker.number())
	default:
		for body != "" {
			var userID, key, record string
			userID, body, _ = strings.Cut(body, "\n")
			key, body, _ = strings.Cut(body, "\n")
			record, body, _ = strings.Cut(body, "\n")
			order, err := parseRecord(saleID, userID, key, record)
			if err == nil {
				err = checkStorable(order)
			}
			if err != nil {
				entry.Damaged = append(entry.Damaged, err)
			} else {
				entry.Orders = append(entry.Orders, order)
			}
		}
	}
	if marker.err != nil {
		entry.Damaged = append(entry.Damaged, fmt.Errorf("the marker of the %s is damaged: %w", kind, marker.err))
	}
	return entry
}

// checkStorable repeats the gateway's checks, because one order that Postgres refuses would stop the whole sale.
func checkStorable(order *domain.Order) error {
	if order.Version != 1 || order.Quantity < 1 || order.Quantity > domain.MaxQuantity || order.Amount < 0 ||
		!domain.ValidKey(order.ID) || !domain.ValidKey(order.Key) || !domain.ValidKey(order.Currency) ||
		order.VariantID != "" && !domain.ValidID(order.VariantID) || domain.CheckAlternatives(order.VariantID, order.Alternatives) != nil ||
		order.Person != "" && !domain.ValidKey(order.Person) ||
		order.Items != nil && (domain.CheckUnits(domain.UnitsOf(order.Items)) != nil || domain.TotalUnits(domain.UnitsOf(order.Items)) != order.Quantity) {
		return fmt.Errorf("order %.70q in the stream is damaged", order.ID)
	}
	return domain.CheckUserID("user_id", order.UserID)
}

// Fence stops selling until the next epoch starts.
func (s *Streams) Fence(ctx context.Context, saleID string, seen *Stream) error {
	_, err := s.server.run(ctx, fenceScript, saleID, s.server.args(saleID, 0, seen.token))
	return err
}

// Start empties the sale in Redis and begins the epoch. Selling resumes once change number resumeAt is applied.
func (s *Streams) Start(ctx context.Context, saleID string, seen *Stream, epoch, resumeAt int64, sentinel Cursor) error {
	_, err := s.server.run(ctx, startScript, saleID, s.server.args(saleID, 0, seen.token, newNonce(), epoch, resumeAt, sentinel.ID, sentinel.Nonce))
	return err
}
