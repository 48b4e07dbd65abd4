//go:build unix

package testenv

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func askRedis(r *Redis, command string) string {
	conn := must(net.Dial("tcp", r.Addr()))
	defer conn.Close()
	fmt.Fprintf(conn, "%s\r\n", command)
	return strings.TrimSpace(must(bufio.NewReader(conn).ReadString('\n')))
}

func TestRedisKeepsDataAcrossACrashOnlyIfAsked(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{":1": nil, ":2": {"--appendonly", "yes", "--appendfsync", "always"}} {
		redis := must(StartRedis(args...))
		defer redis.Close()
		askRedis(redis, "INCR n")

		redis.Kill()
		check(t, redis.Start())

		if got := askRedis(redis, "INCR n"); got != want {
			t.Errorf("%v: got %s, want %s", args, got, want)
		}
		redis.Close()
		if _, err := os.Stat(redis.Dir()); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("the folder is left: %v", err)
		}
	}
}

func TestStartTellsWhenItsPortWasTaken(t *testing.T) {
	t.Parallel()
	redis := must(StartRedis())
	defer redis.Close()
	redis.Kill()
	squatter := must(net.Listen("tcp", redis.Addr()))
	defer squatter.Close()

	if err := redis.Start(); !errors.Is(err, errPortTaken) {
		t.Errorf("got %v", err)
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	if _, err := StartRedis("--no-such-setting", "1"); err == nil || !strings.Contains(err.Error(), "no-such-setting") {
		t.Errorf("got %v", err)
	}
	t.Setenv(redisServerVariable, "no-such-server")
	if _, err := StartRedis(); err == nil || !strings.Contains(err.Error(), redisServerVariable) {
		t.Errorf("got %v", err)
	}
}

func TestPostgresHasSeparateDatabasesThatSurviveACrash(t *testing.T) {
	t.Parallel()
	postgres := must(StartPostgres("work_mem=5MB"))
	defer postgres.Close()
	urls := make([]string, 3)
	var parallel sync.WaitGroup
	for i := range urls {
		parallel.Go(func() {
			urls[i] = must(postgres.NewDatabase())
			conn := must(pgx.Connect(t.Context(), urls[i]))
			defer conn.Close(t.Context())
			must(conn.Exec(t.Context(), fmt.Sprintf("CREATE TABLE t AS SELECT %d AS n", i)))
		})
	}
	parallel.Wait()

	postgres.Kill()
	check(t, postgres.Start())

	conn := must(pgx.Connect(t.Context(), urls[2]))
	defer conn.Close(t.Context())
	var got string
	check(t, conn.QueryRow(t.Context(), `SELECT concat_ws(' ', n, current_setting('work_mem'), current_setting('fsync'),
		current_setting('max_connections'), current_setting('server_encoding')) FROM t`).Scan(&got))
	if got != "2 5MB on 400 UTF8" {
		t.Errorf("got %s", got)
	}
}

func TestServersDieWithTheirParent(t *testing.T) {
	const asParent = "FLASHGATE_TEST_AS_PARENT"
	if os.Getenv(asParent) != "" {
		redis, postgres := must(StartRedis()), must(StartPostgres())
		fmt.Println(redis.Addr(), redis.Dir(), postgres.Addr(), postgres.Dir())
		must(io.ReadAll(os.Stdin))
		return
	}
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells a child that its parent has died")
	}
	t.Parallel()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), asParent+"=1")
	defer must(parent.StdinPipe()).Close()
	output := must(parent.StdoutPipe())
	check(t, parent.Start())
	var redisAddr, redisDir, postgresAddr, postgresDir string
	must(fmt.Fscan(output, &redisAddr, &redisDir, &postgresAddr, &postgresDir))

	check(t, parent.Process.Kill())
	_ = parent.Wait()

	deadline := time.Now().Add(20 * time.Second)
	for _, addr := range []string{redisAddr, postgresAddr} {
		for conn, err := net.Dial("tcp", addr); err == nil; conn, err = net.Dial("tcp", addr) {
			conn.Close()
			if time.Now().After(deadline) {
				t.Fatalf("the server on %s is still there", addr)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
	os.RemoveAll(redisDir)
	os.RemoveAll(postgresDir)
}

func TestEachPromotedStandbyHasAllThatWasCommitted(t *testing.T) {
	t.Parallel()
	primary := must(StartPostgres("fsync=off"))
	defer primary.Close()
	proxy := must(StartProxy(primary.Addr()))
	defer proxy.Close()
	run := func(statement string) (rows int64, err error) {
		conn := must(pgx.Connect(t.Context(), "postgres://postgres@"+proxy.Addr()+"/postgres?sslmode=disable"))
		defer conn.Close(t.Context())
		tag, err := conn.Exec(t.Context(), statement)
		return tag.RowsAffected(), err
	}
	must(run("CREATE TABLE t ()"))
	for failovers := range int64(2) {
		standby := must(primary.StartStandby())
		defer standby.Close()
		must(run("INSERT INTO t DEFAULT VALUES"))
		primary.Kill()
		proxy.Redirect(standby.Addr())
		if _, err := run("INSERT INTO t DEFAULT VALUES"); err == nil {
			t.Fatal("a standby took a write")
		}
		check(t, standby.Promote())
		if rows := must(run("SELECT FROM t")); rows != failovers+1 {
			t.Fatalf("got %d rows after %d failovers", rows, failovers+1)
		}
		primary = standby
	}
}
