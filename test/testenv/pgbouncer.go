//go:build unix

package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// PgBouncer is a private pooler in front of one Postgres.
type PgBouncer struct{ server }

// StartPgBouncer pools all the server's databases in transaction mode, for the user postgres. The settings are further
// lines of pgbouncer.ini, such as "ignore_startup_parameters = options".
func StartPgBouncer(postgres *Postgres, settings ...string) (*PgBouncer, error) {
	binary, err := FindBinary("pgbouncer", "/usr/sbin")
	if err != nil {
		return nil, err
	}
	b := &PgBouncer{server{name: "pgbouncer", stop: syscall.SIGKILL}}
	b.ready = func(int) bool { return strings.Contains(b.log(), "process up") }
	b.command = func() (*exec.Cmd, error) {
		config := fmt.Sprintf("[databases]\n* = host=127.0.0.1 port=%d\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n"+
			"unix_socket_dir =\nauth_type = trust\nauth_file = users.txt\npool_mode = transaction\nmax_client_conn = 400\n%s\n",
			postgres.port, b.port, strings.Join(settings, "\n"))
		return exec.Command(binary, "pgbouncer.ini"), errors.Join(
			os.WriteFile(filepath.Join(b.dir, "pgbouncer.ini"), []byte(config), 0o644),
			os.WriteFile(filepath.Join(b.dir, "users.txt"), []byte(`"postgres" ""`+"\n"), 0o644))
	}
	if err = b.makeUnprivilegedDir(); err == nil {
		err = b.startOnFreePort()
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}
