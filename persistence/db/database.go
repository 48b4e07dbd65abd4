// Package db is the connections to Postgres, or to the demo's SQLite: their sessions, health and privileges.
// It knows nothing of sales.
package db

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect"
	"github.com/uptrace/bun/dialect/pgdialect"
	"github.com/uptrace/bun/dialect/sqlitedialect"

	"github.com/flashgate/flashgate/internal/domain"
)

// Database is a pool of connections.
type Database struct {
	*bun.DB
	IsPostgres bool
	// Reach keeps these two.
	wasAway       bool
	readOnlySince time.Time
	// Migrate finds these two.
	encoding encoding
	warnings []string
	// sqliteWriter queues writers fairly. SQLite's own waiting is by sleeps, in which one can starve.
	sqliteWriter sync.Mutex
}

// connectionLife moves a node along when its address has come to lead to another server.
const connectionLife = 5 * time.Minute

// The codes of Postgres's errors that get a treatment of their own.
const (
	protocolViolation   = "08P01"
	untranslatable      = "22P05"
	readOnlyTransaction = "25006"
	noPrivilege         = "42501"
	diskFull            = "53100"
)

var readOnlyPattern = regexp.MustCompile(`(?i)default.transaction.read.only=(on|true|yes|1)`)

// OpenPostgres prepares a pool and touches no network. The driver is pgx, because bun's own ignores cancellation.
func OpenPostgres(url string) (*Database, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's message may repeat the password.
		return nil, errors.New("not a URL such as postgres://user:password@host:5432/name; percent-encode special characters")
	}
	if readOnlyPattern.MatchString("default_transaction_read_only=" + config.RuntimeParams["default_transaction_read_only"] + " " + config.RuntimeParams["options"]) {
		return nil, errors.New("default_transaction_read_only keeps every order from being stored; take it out of the URL")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 3 * time.Second
	}
	pool := sql.OpenDB(newConnector(config))
	pool.SetMaxOpenConns(maxConnections)
	pool.SetMaxIdleConns(maxConnections)
	pool.SetConnMaxIdleTime(time.Minute)
	pool.SetConnMaxLifetime(connectionLife)
	return &Database{DB: bun.NewDB(pool, pgdialect.New()), IsPostgres: true}, nil
}

// OpenSQLite wraps the demo's database. Its transactions must take the write lock as they begin.
func OpenSQLite(pool *sql.DB) *Database {
	return &Database{DB: bun.NewDB(pool, sqlitedialect.New())}
}

// dropIdleConnections follows a time-out or a refusal to write. If one connection is swallowed by the network or leads
// to a standby, each of the others would cost another failure.
func (d *Database) dropIdleConnections() {
	if d.IsPostgres {
		d.SetMaxIdleConns(0)
		d.SetMaxIdleConns(maxConnections)
	}
}

// isTransient is false only for what Postgres refused for good.
func isTransient(err error) bool {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	// Connection, transaction state (a standby), rollback, resources, lock, shutdown or time-out, and I/O.
	return !ok || slices.Contains([]string{"08", "25", "40", "53", "55", "57", "58"}, refused.Code[:2])
}

const postgresClock = "CAST(floor(extract(epoch FROM clock_timestamp()) * 1000) AS bigint)"

// Now is the database's clock in milliseconds. All nodes expire orders by this one clock.
func (d *Database) Now() bun.Safe { return Clock(d) }

// Clock is Now for whoever has only a connection.
func Clock(conn bun.IDB) bun.Safe {
	if conn.Dialect().Name() == dialect.PG {
		return postgresClock
	}
	return "CAST(unixepoch('subsec') * 1000 AS integer)"
}

// ReadClock asks for that time.
func ReadClock(ctx context.Context, conn bun.IDB) (now domain.Time, err error) {
	err = conn.NewRaw("SELECT ?", Clock(conn)).Scan(ctx, &now)
	return now, err
}

// Locking adds a row lock. A SQLite transaction already has the whole database to itself.
func Locking(query *bun.SelectQuery, clause string) *bun.SelectQuery {
	if query.Dialect().Name() == dialect.PG {
		return query.For(clause)
	}
	return query
}

// Write runs a transaction that changes rows.
func (d *Database) Write(ctx context.Context, change func(context.Context, bun.Tx) error) error {
	if !d.IsPostgres {
		d.sqliteWriter.Lock()
		defer d.sqliteWriter.Unlock()
	}
	return d.RunInTx(ctx, nil, change)
}

// withWrite goes before a SELECT. A server that is read-only refuses it even if it changes no row.
func (d *Database) withWrite(changesRow bool) bun.Safe {
	if !d.IsPostgres {
		return ""
	}
	return bun.Safe("WITH written AS (UPDATE flashgate_installation SET polled_at = " + string(d.Now()) + " WHERE " + strconv.FormatBool(changesRow) + ") ")
}

// BeginSnapshot starts a read that sees one instant, for as long as it needs.
func (d *Database) BeginSnapshot(ctx context.Context) (bun.Tx, error) {
	if !d.IsPostgres {
		return d.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	}
	return d.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
}

// lockForMigration makes nodes that start together take turns. The lock ends with the transaction, crash or not.
func (d *Database) lockForMigration(ctx context.Context, tx bun.Tx) error {
	if !d.IsPostgres {
		return nil
	}
	_, err := tx.ExecContext(ctx,
		"SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock(hashtext('flashgate')); SET LOCAL lock_timeout = '2s'; "+
			"SET LOCAL idle_in_transaction_session_timeout = '1min'")
	return err
}

// isInstalled asks the catalogue, because CREATE TABLE IF NOT EXISTS needs the right to create even if it does nothing.
func (d *Database) isInstalled(ctx context.Context, tx bun.Tx) (installed bool, err error) {
	// A role that may create gets an installation of its own, whatever the later schemas of its search_path hold.
	query := `SELECT to_regclass(CASE WHEN has_schema_privilege(current_schema(), 'CREATE')
		THEN quote_ident(current_schema()) || '.' ELSE '' END || 'flashgate_installation') IS NOT NULL`
	if !d.IsPostgres {
		query = "SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'flashgate_installation'"
	}
	err = tx.QueryRowContext(ctx, query).Scan(&installed)
	return installed, err
}

// Adapt fits a query to the dialect. SQLite compares bytes without being told.
func (d *Database) Adapt(ddl string) string {
	if d.IsPostgres {
		return ddl
	}
	return strings.ReplaceAll(ddl, ` COLLATE "C"`, "")
}
