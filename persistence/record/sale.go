// Package record has the rows that several rooms read: sales, orders, payments, events, blocks and the log.
// The migrations explain their columns.
package record

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/segmentio/encoding/json"
	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/sale"
)

// Sale is a sale's row.
type Sale struct {
	bun.BaseModel `bun:"table:flashgate_sales,alias:s"`

	ID          string `bun:",pk"`
	Incarnation int64
	CreatedAt   domain.Time
	Definition  string
	DrawSeed    string
	PersonKey   string
	DrawStock   string
	Waiters     int64
	LastEvent   int64
	Epoch       int64
	ResumeAt    int64
	CursorID    string
	CursorNonce string
	ClosedAt    domain.Time
	Retired     bool
	DueAt       domain.Time
	Marks       string
	Stamp       int64
	BuyersStamp int64
	CountsStamp int64

	// Now is the database's clock when the row was read.
	Now domain.Time `bun:",scanonly"`
	// These come with the lock, which saves every transaction a query.
	AnyoneBlocked bool `bun:",scanonly"`
	Format        int  `bun:",scanonly"`
}

// Cursor names the last entry of the stream that is stored.
func (r *Sale) Cursor() sale.Cursor { return sale.Cursor{ID: r.CursorID, Nonce: r.CursorNonce} }

// SetCursor changes the row in memory.
func (r *Sale) SetCursor(c sale.Cursor) { r.CursorID, r.CursorNonce = c.ID, c.Nonce }

// SamePosition reports whether no worker has moved the sale on between two reads.
func (r *Sale) SamePosition(other *Sale) bool {
	return r.Epoch == other.Epoch && r.Cursor() == other.Cursor()
}

// Identity is what its terms lack.
func (r *Sale) Identity() domain.Identity {
	return domain.Identity{Incarnation: r.Incarnation, PersonKey: r.PersonKey}
}

// Terms decodes the definition.
func (r *Sale) Terms() (*domain.Sale, error) {
	terms := &domain.Sale{Identity: r.Identity()}
	if err := json.Unmarshal([]byte(r.Definition), terms); err != nil {
		return nil, domain.Bug(fmt.Errorf("decode sale %s: %w", r.ID, err))
	}
	return terms, nil
}

// ForLedger decodes all that the rules need.
func (r *Sale) ForLedger() (ledger.Sale, error) {
	terms, err := r.Terms()
	s := ledger.Sale{
		Terms: terms, CreatedAt: r.CreatedAt, ClosedAt: r.ClosedAt, Retired: r.Retired, Seed: r.DrawSeed, Waiters: r.Waiters, LastEvent: r.LastEvent,
		Stamps: ledger.Stamps{Buyers: r.BuyersStamp, Counts: r.CountsStamp},
	}
	if err == nil && json.Unmarshal([]byte(r.Marks), &s.Marks) != nil {
		err = domain.Bug(fmt.Errorf("the marks of sale %s are damaged", r.ID))
	}
	if err == nil && r.DrawStock != "" && json.Unmarshal([]byte(r.DrawStock), &s.DrawStock) != nil {
		err = domain.Bug(fmt.Errorf("the draw of sale %s is damaged", r.ID))
	}
	return s, err
}

// LoadSale reads a sale's row. more may add to the query.
func LoadSale(ctx context.Context, conn bun.IDB, saleID string, more ...func(*bun.SelectQuery) *bun.SelectQuery) (*Sale, error) {
	if !domain.ValidID(saleID) {
		return nil, domain.Refuse(domain.NotFound, "there is no such sale")
	}
	row := &Sale{}
	err := conn.NewSelect().Model(row).ColumnExpr("s.*, ? AS now", db.Clock(conn)).Where("id = ?", saleID).Apply(more...).Scan(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, domain.Refuse(domain.NotFound, "there is no sale %s", saleID)
	}
	return row, err
}

// LoadTerms is LoadSale for a caller who needs the terms too.
func LoadTerms(ctx context.Context, conn bun.IDB, saleID string) (*Sale, *domain.Sale, error) {
	row, err := LoadSale(ctx, conn, saleID)
	if err != nil {
		return nil, nil, err
	}
	terms, err := row.Terms()
	return row, terms, err
}

// ReadSale is LoadSale outside a transaction.
func ReadSale(ctx context.Context, pool *db.Pool, saleID string) (row *Sale, err error) {
	err = pool.Bounded(ctx, func(ctx context.Context) error {
		row, err = LoadSale(ctx, pool, saleID)
		return err
	})
	return row, err
}

// Stock is a variant's row. A variant that has only a pool has that pool's size as its stock.
type Stock struct {
	VariantID   string
	Stock, Held int64
}

// LoadStock reads each variant's row.
func LoadStock(ctx context.Context, conn bun.IDB, saleID string) (stock []Stock, err error) {
	err = conn.NewRaw("SELECT variant_id, stock, held FROM flashgate_stock WHERE sale_id = ?", saleID).Scan(ctx, &stock)
	return stock, err
}

// LoadHeld reads how many units of each variant the orders hold.
func LoadHeld(ctx context.Context, conn bun.IDB, saleID string) (domain.Held, error) {
	stock, err := LoadStock(ctx, conn, saleID)
	held := make(domain.Held, len(stock))
	for _, row := range stock {
		held[row.VariantID] = row.Held
	}
	return held, err
}

// LoadVersion reads the terms as they were at one version. They are nil if there is no such version.
func LoadVersion(ctx context.Context, conn bun.IDB, saleID string, version int64) (*domain.Sale, error) {
	row := &Sale{ID: saleID}
	err := SelectEditions(conn, saleID).Column("definition").Where("version = ?", version).Scan(ctx, &row.Definition)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read version %d of the sale: %w", version, err)
	}
	return row.Terms()
}

// SelectEditions selects a sale's versions.
func SelectEditions(conn bun.IDB, saleID string) *bun.SelectQuery {
	return conn.NewSelect().Table("flashgate_sale_versions").Where("sale_id = ?", saleID)
}
