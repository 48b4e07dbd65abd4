package persistence

import (
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/uptrace/bun"
)

// A file's name starts with the format that it belongs to. Never edit or add to a format that has been released.
//
//go:embed migrations/*.sql
var migrations embed.FS

// Migrate brings the database to this program's format, all or nothing, and returns the installation's id.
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
		if installation, format, err = readFormat(ctx, tx); err != nil {
			return fmt.Errorf("read the format: %w", err)
		}
		if format > newest {
			return fmt.Errorf("the database has format %d, and this program knows formats up to %d; run a newer flashgate", format, newest)
		}
		for _, file := range files {
			if formatOf(file) <= format {
				continue
			}
			ddl, err := migrations.ReadFile("migrations/" + file.Name())
			if err != nil {
				return err
			}
			// Past bun, which would take a question mark for a placeholder.
			if _, err := tx.Tx.ExecContext(ctx, d.adapt(string(ddl))); err != nil {
				return fmt.Errorf("run %s: %w", file.Name(), err)
			}
		}
		_, err = tx.ExecContext(ctx, "UPDATE flashgate_installation SET format = ? WHERE format < ?", newest, newest)
		return err
	})
	return installation, err
}

func formatOf(migration fs.DirEntry) int {
	number, _, _ := strings.Cut(migration.Name(), "_")
	format, _ := strconv.Atoi(number)
	return format
}

func readFormat(ctx context.Context, tx bun.Tx) (installation string, format int, err error) {
	_, err = tx.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS flashgate_installation (id text PRIMARY KEY, format bigint NOT NULL)")
	if err != nil {
		return "", 0, err
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO flashgate_installation SELECT ?, 0 WHERE NOT EXISTS (SELECT 1 FROM flashgate_installation)",
		strings.ToLower(rand.Text()[:8]))
	if err != nil {
		return "", 0, err
	}
	err = tx.QueryRowContext(ctx, "SELECT id, format FROM flashgate_installation").Scan(&installation, &format)
	return installation, format, err
}
