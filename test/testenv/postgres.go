//go:build unix

package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// Debian and Homebrew keep the server's programs off PATH. .ci/tools looks in the same places.
var postgresFolders = []string{
	"/usr/lib/postgresql/[1-9][0-9]/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
}

// Postgres is a private Postgres server. Its superuser, postgres, needs no password.
type Postgres struct {
	server
	binary   string
	settings []string
	// databases is shared with the standbys, which have the same ones.
	databases *atomic.Int64
}

// StartPostgres makes a cluster and starts it with settings such as "fsync=off".
func StartPostgres(settings ...string) (*Postgres, error) {
	binary, err := FindBinary("postgres", postgresFolders...)
	if err != nil {
		return nil, err
	}
	// initdb lies beside the real file.
	if binary, err = filepath.EvalSymlinks(binary); err != nil {
		return nil, err
	}
	p := newPostgres(binary, settings)
	if err := p.startWith("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"); err != nil {
		return nil, err
	}
	return p, nil
}

func newPostgres(binary string, settings []string) *Postgres {
	p := &Postgres{server: server{name: "postgres", stop: syscall.SIGQUIT}, binary: binary, settings: settings, databases: &atomic.Int64{}}
	p.ready = p.acceptsConnections
	p.command = func() (*exec.Cmd, error) {
		args := []string{"-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(p.port), "-k", "", "-N", "400"}
		for _, setting := range settings {
			args = append(args, "-c", setting)
		}
		return exec.Command(binary, args...), nil
	}
	return p
}

func (p *Postgres) program(name string) string { return filepath.Join(filepath.Dir(p.binary), name) }

// startWith runs the program that fills the data folder, and then the server. After an error nothing is left behind.
func (p *Postgres) startWith(program string, args ...string) (err error) {
	if err = p.makeData(p.program(program), args); err == nil {
		err = p.startOnFreePort()
	}
	if err != nil {
		p.Close()
	}
	return err
}

func (p *Postgres) makeData(program string, args []string) error {
	if err := p.makeUnprivilegedDir(); err != nil {
		return fmt.Errorf("make a folder for postgres: %w", err)
	}
	cmd := exec.Command(program, args...)
	p.prepare(cmd)
	output, err := cmd.CombinedOutput()
	if err != nil && p.owner != nil {
		return fmt.Errorf("run %s as the user nobody, who must be able to read it: %w\n%s", program, err, output)
	}
	if err != nil {
		return fmt.Errorf("run %s: %w\n%s", program, err, output)
	}
	return nil
}

// makeUnprivilegedDir also picks the server's user: Postgres and PgBouncer refuse to run as root.
func (s *server) makeUnprivilegedDir() (err error) {
	pattern := "flashgate-" + s.name + "-"
	if os.Geteuid() != 0 {
		s.dir, err = os.MkdirTemp("", pattern)
		return err
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	// Root's own TMPDIR may be closed to other users.
	if s.dir, err = os.MkdirTemp("/tmp", pattern); err != nil {
		return err
	}
	return os.Chown(s.dir, uid, gid)
}

// acceptsConnections reads what pg_ctl reads: the first line of postmaster.pid is the process, the eighth its status.
func (p *Postgres) acceptsConnections(pid int) bool {
	text, _ := os.ReadFile(filepath.Join(p.dir, "data", "postmaster.pid"))
	lines := strings.Split(string(text), "\n")
	return len(lines) >= 8 && lines[0] == strconv.Itoa(pid) && strings.TrimSpace(lines[7]) == "ready"
}

// NewDatabase makes an empty database and returns its URL, whose host is Addr. It is safe for concurrent use.
// The options are those of CREATE DATABASE, such as "ENCODING 'LATIN1'".
func (p *Postgres) NewDatabase(options ...string) (url string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return "", fmt.Errorf("create a database: %w", err)
	}
	defer conn.Close(ctx)
	name := fmt.Sprintf("flashgate_%d", p.databases.Add(1))
	if _, err := conn.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE template0 "+strings.Join(options, " ")); err != nil {
		return "", fmt.Errorf("create a database: %w", err)
	}
	return p.url(name), nil
}

// Dump returns a database as plain SQL, which any driver can run.
func (p *Postgres) Dump(url string) ([]byte, error) {
	dump, err := exec.Command(p.program("pg_dump"), "--column-inserts", "--no-owner", "--no-privileges", url).Output()
	if err != nil {
		return nil, fmt.Errorf("pg_dump: %w", err)
	}
	// These lines are for psql alone.
	return regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`).ReplaceAll(dump, nil), nil
}

func (p *Postgres) url(database string) string {
	return "postgres://postgres@" + p.Addr() + "/" + database + "?sslmode=disable"
}
