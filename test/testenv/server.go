//go:build unix

package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	startTimeout = time.Minute
	stopTimeout  = 15 * time.Second
	portAttempts = 10
)

var errPortTaken = errors.New("the port is taken")

// server is a program that keeps its port and folder across restarts. Its methods are safe for concurrent use.
type server struct {
	name    string
	dir     string
	port    int
	owner   *syscall.Credential
	stop    syscall.Signal
	command func() (*exec.Cmd, error)
	// ready goes by the server's own files: an answer on the port could come from whoever won a race for it.
	ready func(pid int) bool

	mu      sync.Mutex
	process *os.Process
	exited  chan struct{}
}

// Addr is the server's host:port.
func (s *server) Addr() string { return loopback(s.port) }

// Dir is the server's folder. Its output is in server.log there.
func (s *server) Dir() string { return s.dir }

// Start runs the server again on the same port and folder, and returns once it is ready.
func (s *server) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running() {
		return fmt.Errorf("%s is already running", s.name)
	}
	err := s.launch()
	for attempt := 1; attempt < portAttempts && errors.Is(err, errPortTaken); attempt++ {
		time.Sleep(100 * time.Millisecond)
		err = s.launch()
	}
	return err
}

// Kill crashes the server (Redis: kill -9; Postgres: an immediate stop) and waits until it is gone. Its files stay.
func (s *server) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kill()
}

// Close kills the server and removes its folder.
func (s *server) Close() {
	s.Kill()
	_ = os.RemoveAll(s.dir)
}

func (s *server) startOnFreePort() (err error) {
	for range portAttempts {
		if s.port, err = FreePort(); err != nil {
			return err
		}
		if err = s.launch(); !errors.Is(err, errPortTaken) {
			break
		}
	}
	return err
}

func (s *server) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.process != nil
	}
}

func (s *server) kill() {
	if !s.running() {
		return
	}
	_ = s.process.Signal(s.stop)
	select {
	case <-s.exited:
	case <-time.After(stopTimeout):
		_ = s.process.Kill()
		<-s.exited
	}
}

func (s *server) launch() error {
	if err := s.spawn(); err != nil {
		return fmt.Errorf("start %s: %w", s.name, err)
	}
	timeout := time.After(startTimeout)
	for !s.ready(s.process.Pid) {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-timeout:
			s.kill()
			return fmt.Errorf("%s was not ready after %v:\n%s", s.name, startTimeout, s.log())
		case <-s.exited:
			if strings.Contains(s.log(), "already in use") {
				return fmt.Errorf("start %s on %s: %w", s.name, s.Addr(), errPortTaken)
			}
			return fmt.Errorf("%s stopped while starting:\n%s", s.name, s.log())
		}
	}
	return nil
}

func (s *server) spawn() error {
	cmd, err := s.command()
	if err != nil {
		return err
	}
	output, err := os.Create(filepath.Join(s.dir, "server.log"))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	s.prepare(cmd)

	exited, err := startTied(cmd)
	if err != nil {
		return err
	}
	s.process, s.exited = cmd.Process, exited
	return nil
}

// Spawn starts a program that, on Linux, cannot outlive this one. Once exited is closed, cmd.ProcessState is set.
func Spawn(cmd *exec.Cmd) (exited <-chan struct{}, err error) {
	cmd.SysProcAttr = childAttributes(nil, syscall.SIGKILL)
	return startTied(cmd)
}

func startTied(cmd *exec.Cmd) (chan struct{}, error) {
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// Linux signals the child when the thread that started it ends, so that thread has to outlive it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	return exited, <-started
}

func (s *server) prepare(cmd *exec.Cmd) {
	cmd.Dir = s.dir
	// Messages are read in English, and Postgres on macOS refuses to start without a locale.
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	cmd.SysProcAttr = childAttributes(s.owner, s.stop)
}

func (s *server) log() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "server.log"))
	return string(text)
}
