package db

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// sessionDefaults yield to the URL's own parameters. The time-outs keep a node that hangs from holding a sale's row.
var sessionDefaults = map[string]string{
	"idle_in_transaction_session_timeout": "5s",
	"lock_timeout":                        "5s",
	"statement_timeout":                   "30s",
	"jit":                                 "off",
	// The default is for spinning disks, and makes a scan of all orders look cheaper than a batch of index probes.
	"random_page_cost": "1.1",
	// Otherwise a prepared statement that takes arrays is planned for each call.
	"plan_cache_mode": "force_generic_plan",
}

// preferLZ4 stores a run of events five times faster than the default compression. Not every server is built with it.
const preferLZ4 = "SELECT FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)"

var errReadOnly = errors.New("the server is a standby or is set to read-only; the URL must lead to a primary")

// connector opens connections that can write, and on which the session's settings hold, also behind a pooler.
// It sends none of them as start-up parameters, which a pooler either refuses or drops in silence.
type connector struct {
	driver.Connector
	settings map[string]string
}

func newConnector(config *pgx.ConnConfig) *connector {
	// bun puts the values into the statement itself, so there is nothing to prepare.
	config.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	config.ValidateConnect = requireWritable
	settings := takeSettings(config.RuntimeParams)
	return &connector{Connector: stdlib.GetConnector(*config), settings: settings}
}

// requireWritable rejects a standby, even for reads: its old rows would make a sale in Redis look damaged.
func requireWritable(ctx context.Context, conn *pgconn.PgConn) error {
	err := pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn)
	if errors.Is(err, pgconn.ErrReadOnlyConnection) {
		return errReadOnly
	}
	return err
}

// optionPattern finds "-c name=value" and "--name=value" in the parameter options, where a backslash escapes a space.
var (
	optionPattern = regexp.MustCompile(`(?:^|\s)(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)`)
	escapePattern = regexp.MustCompile(`\\(.)`)
)

// takeSettings leaves in params what is sent at start-up, and returns the session's settings. As in Postgres, a
// parameter of its own comes before one in options.
func takeSettings(params map[string]string) map[string]string {
	settings := maps.Clone(sessionDefaults)
	settings["application_name"] = "flashgate"
	take := func(name, value string) (taken bool) {
		name = strings.ToLower(strings.ReplaceAll(name, "-", "_"))
		if _, taken = settings[name]; taken {
			settings[name] = value
		}
		return taken
	}
	params["options"] = strings.TrimSpace(optionPattern.ReplaceAllStringFunc(params["options"], func(option string) string {
		if parts := optionPattern.FindStringSubmatch(option); take(parts[1], escapePattern.ReplaceAllString(parts[2], "$1")) {
			return ""
		}
		return option
	}))
	maps.DeleteFunc(params, func(name, value string) bool { return take(name, value) || name == "options" && value == "" })
	// Poolers know these three, and keep them for each client.
	params["application_name"], params["standard_conforming_strings"], params["client_encoding"] = settings["application_name"], "on", "UTF8"
	delete(settings, "application_name")
	return settings
}

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := c.configure(ctx, opened.(*stdlib.Conn))
	if err != nil {
		_ = opened.Close()
		return nil, fmt.Errorf("set up the session: %w", err)
	}
	return conn, nil
}

func (c *connector) configure(ctx context.Context, conn *stdlib.Conn) (driver.Conn, error) {
	var backend uint32
	var hasLZ4 bool
	if err := conn.Conn().QueryRow(ctx, "SELECT pg_backend_pid(), EXISTS ("+preferLZ4+")").Scan(&backend, &hasLZ4); err != nil {
		return nil, err
	}
	// A pooler makes up the process id that it gives at start-up.
	if backend == conn.Conn().PgConn().PID() {
		_, err := conn.Conn().Exec(ctx, c.statements("SET", hasLZ4))
		return &sessionConn{Conn: conn, prepared: map[string]string{}}, err
	}
	pooled := &sessionConn{Conn: conn, setLocal: c.statements("SET LOCAL", hasLZ4)}
	// This finds a bad value now, and a pooler that allows no transactions.
	tx, err := pooled.BeginTx(ctx, driver.TxOptions{})
	if err != nil {
		return nil, err
	}
	return pooled, tx.Rollback()
}

func (c *connector) statements(set string, hasLZ4 bool) string {
	var statements []string
	for _, name := range slices.Sorted(maps.Keys(c.settings)) {
		statements = append(statements, fmt.Sprintf("%s %s = '%s'", set, name, strings.ReplaceAll(c.settings[name], "'", "''")))
	}
	if hasLZ4 {
		statements = append(statements, set+" default_toast_compression = lz4")
	}
	return strings.Join(statements, "; ")
}

// durableCommit makes the transaction in which it runs wait for the disk, so that what was answered survives a crash
// of Postgres. Every value but off does that already, and is kept. It is set even then, because a reload of the
// server could turn it off before the commit.
const durableCommit = "SELECT set_config('SYNCHRONOUS_COMMIT', coalesce(nullif(current_setting('SYNCHRONOUS_COMMIT'), 'off'), 'on'), true)"

// sessionConn sends what each transaction needs in the same round trip as its BEGIN, or as its only statement.
type sessionConn struct {
	*stdlib.Conn
	// setLocal has the settings behind a pooler, which may give each transaction another session, and shares it with
	// other programs.
	setLocal string
	// prepared has the names of statements by their text.
	prepared map[string]string
}

func (c *sessionConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	conn := c.Conn.Conn()
	if conn.IsClosed() {
		return nil, driver.ErrBadConn
	}
	begin := "BEGIN"
	if level := sql.IsolationLevel(options.Isolation); level != sql.LevelDefault {
		begin += " ISOLATION LEVEL " + level.String()
	}
	if options.ReadOnly {
		begin += " READ ONLY"
	} else {
		begin += "; " + durableCommit
	}
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin + "; " + c.setLocal})
	return sessionTx{ctx, tx}, err
}

// ExecContext puts the statement last, because the driver reports the last one's count of rows. Statements that are
// sent together are one transaction, so VACUUM and its like cannot be run here.
func (c *sessionConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if c.outsideTransaction() {
		query = durableCommit + "; " + query
	}
	return c.Conn.ExecContext(ctx, query, args)
}

// QueryContext puts the query first, because the driver returns the first one's rows. They end only after the commit.
func (c *sessionConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	// Flashgate calls no function that writes, so a SELECT has nothing to commit.
	if c.outsideTransaction() && !strings.HasPrefix(query, "SELECT ") {
		// The new line ends a comment.
		query += "\n; " + durableCommit
	}
	return c.Conn.QueryContext(ctx, query, args)
}

func (c *sessionConn) outsideTransaction() bool { return c.Conn.Conn().PgConn().TxStatus() == 'I' }

type sessionTx struct {
	ctx context.Context
	tx  pgx.Tx
}

func (t sessionTx) Commit() error   { return t.tx.Commit(t.ctx) }
func (t sessionTx) Rollback() error { return t.tx.Rollback(t.ctx) }
