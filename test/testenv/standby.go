//go:build unix

package testenv

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// StartStandby copies the server and starts the copy as its streaming standby, with the same settings and databases.
// The standby is synchronous: once this returns, the primary commits nothing that the standby does not have, and its
// commits hang while the standby is away. A promoted standby can be given a standby of its own.
func (p *Postgres) StartStandby() (*Postgres, error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	standby := newPostgres(p.binary, p.settings)
	standby.databases = p.databases
	err := standby.startWith("pg_basebackup", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(p.port), "-U", "postgres",
		"--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
	if err != nil {
		return nil, err
	}
	if err = p.exec(ctx, "ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()"); err == nil {
		err = p.awaitTrue(ctx, "the standby to catch up", "SELECT count(*) > 0 FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'")
	}
	if err != nil {
		standby.Close()
		return nil, err
	}
	return standby, nil
}

// Promote makes a standby a primary, and returns once it takes writes. Kill the old primary first.
func (p *Postgres) Promote() error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	if err := p.exec(ctx, "ALTER SYSTEM RESET synchronous_standby_names", "SELECT pg_reload_conf()", "SELECT pg_promote(false)"); err != nil {
		return err
	}
	return p.awaitTrue(ctx, "the promotion", "SELECT NOT pg_is_in_recovery()")
}

func (p *Postgres) exec(ctx context.Context, statements ...string) error {
	conn, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

func (p *Postgres) awaitTrue(ctx context.Context, what, query string) error {
	conn, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return await(ctx, what, func() (holds bool) { return conn.QueryRow(ctx, query).Scan(&holds) == nil && holds })
}
