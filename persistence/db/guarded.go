package db

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"

	"github.com/flashgate/flashgate/internal/domain"
)

// maxPrepared bounds the statements that one connection keeps. Any further one is planned each time.
const maxPrepared = 32

// Guarded is a whole transaction in one statement, for Postgres: an UPDATE of one row, and writes that are made only if
// that finds its row. It takes one round trip, and no node can hang in the middle of it.
type Guarded struct {
	gen schema.QueryGen
	// table is the one that the guard updates. text has ?0, ?1 and so on in place of values, and so it seldom varies.
	table, text string
	// quoted has the values with commas between them, and ends says where each one ends.
	quoted []byte
	ends   []int
	writes int
}

// NewGuarded starts one whose values take about that many bytes. Call Guard first, and Then for each further write.
func (d *Database) NewGuarded(bytes int) *Guarded {
	return &Guarded{gen: d.QueryGen(), quoted: make([]byte, 0, bytes)}
}

// Param stands for a value in the text of a write. The value is quoted now, which is most of the statement's cost.
func (g *Guarded) Param(value any, sqlType bun.Safe) string {
	if len(g.ends) > 0 {
		g.quoted = append(g.quoted, ',')
	}
	g.quoted = g.gen.AppendQuery(g.quoted, "?", value)
	g.ends = append(g.ends, len(g.quoted))
	return "CAST(?" + strconv.Itoa(len(g.ends)-1) + " AS " + string(sqlType) + ")"
}

// Number is Param for a bigint, as Text is for text.
func (g *Guarded) Number(value int64) string { return g.Param(value, "bigint") }

// Text is Param for text.
func (g *Guarded) Text(value string) string { return g.Param(value, "text") }

// Guard updates the row for which the condition holds.
func (g *Guarded) Guard(table, set, condition string) {
	g.table, g.text = table, "WITH guard AS (UPDATE "+table+" SET "+set+" WHERE "+condition+" RETURNING "+postgresClock+" AS now)"
}

// Then adds a write, which must read FROM guard. That has one row or none.
func (g *Guarded) Then(write string) {
	g.writes++
	g.text += ", write" + strconv.Itoa(g.writes) + " AS (" + write + ")"
}

// Commit returns the database's clock, or 0 if the guard did not hold. After an error it may have committed.
func (p *Pool) Commit(ctx context.Context, g *Guarded) (now domain.Time, err error) {
	err = p.Bounded(ctx, func(ctx context.Context) error {
		conn, err := p.DB.DB.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		return conn.Raw(func(session any) (err error) {
			now, err = session.(*sessionConn).commit(ctx, g)
			return err
		})
	})
	return now, err
}

func (c *sessionConn) commit(ctx context.Context, g *Guarded) (domain.Time, error) {
	conn := c.Conn.Conn().PgConn()
	if conn.IsClosed() {
		return 0, driver.ErrBadConn
	}
	text := g.text + " " + durableCommit + ", now FROM guard"
	name, err := c.prepare(ctx, conn, g, text)
	if err != nil {
		return 0, err
	}
	// With the table's lock first, the guard sees what a conversion that it has waited for did to other tables.
	query := c.setLocal + "; LOCK TABLE " + g.table + " IN ROW EXCLUSIVE MODE; "
	if name != "" {
		query += "EXECUTE " + name + "(" + string(g.quoted) + ")"
	} else {
		values, start := make([]any, len(g.ends)), 0
		for i, end := range g.ends {
			values[i], start = bun.Safe(g.quoted[start:end]), end+1
		}
		query += g.gen.FormatQuery(text, values...)
	}
	results, err := conn.Exec(ctx, query).ReadAll()
	if err != nil {
		return 0, err
	}
	rows := results[len(results)-1].Rows
	if len(rows) == 0 {
		return 0, nil
	}
	now, err := strconv.ParseInt(string(rows[0][1]), 10, 64)
	return domain.Time(now), err
}

// prepare gives no name behind a pooler, where the next transaction may get another session.
//
// It uses SQL's PREPARE, and neither the protocol's nor COPY. Those take several messages, and between two of them no
// time-out would take a sale's lock from a node that hangs.
func (c *sessionConn) prepare(ctx context.Context, conn *pgconn.PgConn, g *Guarded, text string) (name string, err error) {
	if name = c.prepared[text]; name != "" || c.setLocal != "" || len(c.prepared) == maxPrepared {
		return name, nil
	}
	numbers := make([]any, len(g.ends))
	for i := range numbers {
		numbers[i] = bun.Safe("$" + strconv.Itoa(i+1))
	}
	name = "flashgate_" + strconv.Itoa(len(c.prepared))
	if err := conn.Exec(ctx, "PREPARE "+name+" AS "+g.gen.FormatQuery(text, numbers...)).Close(); err != nil {
		// It is not known whether the name is taken.
		_ = conn.Close(ctx)
		return "", fmt.Errorf("prepare: %w", err)
	}
	c.prepared[text] = name
	return name, nil
}
