//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"

	"github.com/flashgate/flashgate/test/testenv"
)

// node is one `flashgate serve` across its restarts. It reaches Postgres, and a single Redis, through proxies of its own.
type node struct {
	name, binary, logFile     string
	env                       []string
	redisProxy, postgresProxy *testenv.Proxy

	process atomic.Pointer[process]
	// addresses is nil while the node is down, so that nobody calls a port that is no longer its own.
	addresses atomic.Pointer[addresses]
}

type process struct {
	cmd    *exec.Cmd
	exited <-chan struct{}
}

type addresses struct {
	Message string `json:"msg"`
	Buyers  string `json:"listen"`
	Admin   string `json:"admin"`
}

func (n *node) start(ctx context.Context) error {
	log, err := os.OpenFile(n.logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	earlier, err := log.Stat()
	if err != nil {
		return err
	}
	cmd := exec.Command(n.binary, "serve")
	cmd.Env, cmd.Stdout, cmd.Stderr = n.env, log, log
	exited, err := testenv.Spawn(cmd)
	if err != nil {
		return err
	}
	n.process.Store(&process{cmd, exited})

	var output []byte
	err = await(ctx, n.name+" to be ready", func() bool {
		gone := isClosed(exited)
		output, _ = os.ReadFile(n.logFile)
		output = output[min(int(earlier.Size()), len(output)):]
		for line := range bytes.Lines(output) {
			if found := new(addresses); json.Unmarshal(line, found) == nil && found.Message == "ready" {
				n.addresses.Store(found)
				return true
			}
		}
		return gone
	})
	if err != nil || n.addresses.Load() == nil {
		return fmt.Errorf("%s did not start:\n%s", n.name, output)
	}
	return nil
}

func (n *node) signal(signal syscall.Signal) error {
	return n.process.Load().cmd.Process.Signal(signal)
}

func (n *node) freeze() error { return testenv.Suspend(n.process.Load().cmd.Process) }

// stop sends the signal and returns how the process ended.
func (n *node) stop(ctx context.Context, signal syscall.Signal) (syscall.WaitStatus, error) {
	if err := n.signal(signal); err != nil {
		return 0, fmt.Errorf("signal %s: %w", n.name, err)
	}
	n.addresses.Store(nil)
	p := n.process.Load()
	if err := await(ctx, n.name+" to exit", func() bool { return isClosed(p.exited) }); err != nil {
		return 0, err
	}
	return p.cmd.ProcessState.Sys().(syscall.WaitStatus), nil
}

func (n *node) kill(ctx context.Context) error {
	status, err := n.stop(ctx, syscall.SIGKILL)
	if err == nil && status.Signal() != syscall.SIGKILL {
		return fmt.Errorf("%s ended by itself", n.name)
	}
	return err
}

func (n *node) close() {
	if p := n.process.Load(); p != nil {
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
	for _, proxy := range []*testenv.Proxy{n.redisProxy, n.postgresProxy} {
		if proxy != nil {
			proxy.Close()
		}
	}
}
