package persistence

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
)

// A file's name starts with the format that it belongs to. Never edit or add to a format that has been released.
//
//go:embed migrations/*.sql
var migrations embed.FS

// Migrate brings the database to this program's format, all or nothing, and returns the installation's id.
// It refuses a database in which this node could sell nothing. One that has the format needs no right to create.
// The error is `unavailable` if something else keeps the tables, and a later attempt may then succeed.
func (d *Database) Migrate(ctx context.Context) (installation string, err error) {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return "", err
	}
	newest := formatOf(files[len(files)-1])
	err = d.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
		if err := d.lockForMigration(ctx, tx); err != nil {
			return fmt.Errorf("wait for other nodes: %w", err)
		}
		var format int
		if installation, format, err = d.readFormat(ctx, tx); err != nil {
			return fmt.Errorf("read the format: %w", err)
		}
		if format > newest {
			return fmt.Errorf("the database has format %d, and this program knows formats up to %d; run a newer flashgate", format, newest)
		}
		if !d.postgres {
			return d.upgrade(ctx, tx, files, format, &installation)
		}
		if format > 0 && format < newest {
			if err := lockOrderTables(ctx, tx); err != nil {
				return fmt.Errorf("lock the tables: %w", err)
			}
		}
		return d.upgradeWithChecks(ctx, tx, format, func() error { return d.upgrade(ctx, tx, files, format, &installation) })
	})
	return installation, explainMigration(err)
}

// lockOrderTables takes both locks before any work is done, in the order in which running nodes use the tables.
// Locks taken one by one, as the files need them, would deadlock with those nodes.
//
// Every sale queues behind this request while it waits, so it must not wait for a backup to finish. It waits just
// over the second after which Postgres cancels an autovacuum for it.
func lockOrderTables(ctx context.Context, tx bun.Tx) error {
	_, err := tx.ExecContext(ctx, "SET LOCAL lock_timeout = '1200ms'; LOCK TABLE flashgate_orders, flashgate_payments")
	return err
}

func explainMigration(err error) error {
	const noSchema, lockTimeout, deadlock = "3F000", "55P03", "40P01"
	refused, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
	case refused.Code == noPrivilege, refused.Code == noSchema:
		return fmt.Errorf("%w; start one node as a role that may create tables and owns Flashgate's, "+
			"and then grant this role SELECT, INSERT, UPDATE and DELETE on all of them", err)
	case refused.Code == lockTimeout, refused.Code == deadlock:
		return domain.Refuse(domain.Unavailable, "a backup, an audit or another long transaction is using the tables: %v", err)
	}
	return err
}

// upgradeWithChecks checks a Postgres database before and after its upgrade.
func (d *Database) upgradeWithChecks(ctx context.Context, tx bun.Tx, format int, upgrade func() error) (err error) {
	if d.encoding, err = readEncoding(ctx, tx, format == 0); err != nil {
		return err
	}
	old, err := listTables(ctx, tx, "true")
	if err != nil {
		return err
	}
	if err := upgrade(); err != nil {
		return err
	}
	if err := hideNewTables(ctx, tx, old); err != nil {
		return err
	}
	d.warnings, err = checkPrivileges(ctx, tx)
	if d.encoding.beyondASCII != nil {
		d.warnings = append(d.warnings, "the database has the encoding "+d.encoding.name+
			", so user ids, addresses and titles with other characters are refused; dump it, and restore it into a UTF8 database")
	}
	return err
}

// upgrade runs the files that come after the format. At format 0 it makes the installation first.
func (d *Database) upgrade(ctx context.Context, tx bun.Tx, files []fs.DirEntry, format int, installation *string) error {
	newest := formatOf(files[len(files)-1])
	if format == newest {
		return nil
	}
	if *installation == "" {
		*installation = strings.ToLower(rand.Text()[:8])
		_, err := tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS flashgate_installation (id text PRIMARY KEY, format bigint NOT NULL);
			INSERT INTO flashgate_installation VALUES (?, 0)`, *installation)
		if err != nil {
			return fmt.Errorf("create the tables: %w", err)
		}
	}
	for _, file := range files {
		if formatOf(file) <= format {
			continue
		}
		ddl, err := migrations.ReadFile("migrations/" + file.Name())
		if err != nil {
			return err
		}
		// This bypasses bun, which would take a question mark for a placeholder.
		if _, err := tx.Tx.ExecContext(ctx, d.adapt(string(ddl))); err != nil {
			return fmt.Errorf("run %s: %w", file.Name(), err)
		}
	}
	_, err := tx.ExecContext(ctx, "UPDATE flashgate_installation SET format = ?", newest)
	return err
}

func formatOf(migration fs.DirEntry) int {
	number, _, _ := strings.Cut(migration.Name(), "_")
	format, _ := strconv.Atoi(number)
	return format
}

// readFormat returns no id and format 0 for an empty database.
func (d *Database) readFormat(ctx context.Context, tx bun.Tx) (installation string, format int, err error) {
	if installed, err := d.isInstalled(ctx, tx); err != nil || !installed {
		return "", 0, err
	}
	err = tx.QueryRowContext(ctx, "SELECT id, format FROM flashgate_installation").Scan(&installation, &format)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return installation, format, err
}
