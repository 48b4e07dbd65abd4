package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/cli"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/testenv"
)

const asProgram = "FLASHGATE_TEST_AS_PROGRAM"

// The test binary doubles as the program, which saves linking one.
func init() {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
}

// nodeProcess is a node that signals can reach.
type nodeProcess struct {
	*node
	cmd    *exec.Cmd
	exited <-chan struct{}
	// logReader is the end of the pipe that a terminal's pager would hold.
	logReader *os.File
}

// startNodeProcess adds a node to the shop once it sells. launcher may name a program that starts it, such as nohup.
func (s *shop) startNodeProcess(launcher ...string) *nodeProcess {
	s.t.Helper()
	args := append(launcher, must(os.Executable()), "serve", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0",
		"--redis-url", s.settings.RedisURL, "--database-url", s.settings.DatabaseURL)
	p := &nodeProcess{cmd: exec.Command(args[0], args[1:]...)}
	p.cmd.Env = []string{asProgram + "=1", "FLASHGATE_JWT_SECRET=" + jwtSecret, "FLASHGATE_ADMIN_TOKEN=" + adminToken}
	reader, writer, err := os.Pipe()
	noError(s.t, err)
	p.cmd.Stderr, p.logReader = writer, reader
	p.exited = must(testenv.Spawn(p.cmd))
	noError(s.t, writer.Close())
	p.node = &node{stop: sync.OnceFunc(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
		_ = reader.Close()
	})}
	s.nodes = append(s.nodes, p.node)
	ready := make(chan []string, 1)
	go func() {
		defer close(ready)
		for lines := bufio.NewScanner(reader); lines.Scan(); {
			fmt.Fprintln(s.log, lines.Text())
			if found := readyLine.FindStringSubmatch(lines.Text()); found != nil {
				ready <- found
			}
		}
	}()
	found := <-ready
	if found == nil {
		s.t.Fatal("the node did not start")
	}
	p.Addresses = app.Addresses{Buyers: "http://" + found[1], Admin: "http://" + found[2]}
	return p
}

func TestANodeWhoseTerminalIsClosedDrains(t *testing.T) {
	t.Parallel()
	// A child inherits an ignored signal, as when the tests run under nohup, but not a caught one.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	shop := startShop(t)
	process := shop.startNodeProcess()
	var sockets []rawSocket
	for range 30 {
		socket, _ := shop.dialRaw(websocket.DefaultDialer, process.Buyers, nil)
		socket.next()
		sockets = append(sockets, socket)
	}

	noError(t, process.logReader.Close())
	noError(t, process.cmd.Process.Signal(syscall.SIGHUP))
	shop.eventually("it drains", func() bool {
		return fetch(http.MethodGet, process.Admin+"/readyz", "", nil).status != http.StatusOK
	})
	noError(t, process.cmd.Process.Signal(syscall.SIGHUP))
	for _, socket := range sockets {
		equal(t, "the close code", socket.closeCode(), websocket.CloseServiceRestart)
	}
	<-process.exited
	equal(t, "the exit", process.cmd.ProcessState.String(), "exit status 0")
}

func TestANodeUnderNohupOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	shop := prepareShop(t)
	process := shop.startNodeProcess("nohup")
	noError(t, process.cmd.Process.Signal(syscall.SIGHUP))
	shop.openSale("s", nil)
	shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
}
