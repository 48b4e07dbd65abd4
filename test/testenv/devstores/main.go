//go:build unix

// Devstores runs a command with FLASHGATE_REDIS_URL and FLASHGATE_DATABASE_URL set to private servers, which last as
// long as the command does. It exits with the command's status.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/flashgate/flashgate/test/testenv"
)

func main() {
	status, err := withStores(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "devstores:", err)
	}
	os.Exit(status)
}

func withStores(args []string) (status int, err error) {
	if len(args) == 0 {
		return 2, errors.New("usage: devstores COMMAND [ARGUMENT...]")
	}
	// Caught from the start, so that an early Ctrl-C still cleans up.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)

	redis, err := testenv.StartRedis()
	if err != nil {
		return 1, err
	}
	defer redis.Close()
	postgres, err := testenv.StartPostgres()
	if err != nil {
		return 1, err
	}
	defer postgres.Close()
	databaseURL, err := postgres.NewDatabase()
	if err != nil {
		return 1, err
	}

	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = os.Environ()
	for _, setting := range []string{"FLASHGATE_REDIS_URL=" + redis.URL(), "FLASHGATE_DATABASE_URL=" + databaseURL} {
		fmt.Fprintf(os.Stderr, "export '%s'\n", setting)
		cmd.Env = append(cmd.Env, setting)
	}
	return run(cmd, signals)
}

func run(cmd *exec.Cmd, signals <-chan os.Signal) (status int, err error) {
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	// In a group of its own the command hears Ctrl-C once, from us. It cannot read the terminal, so it gets no input.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return 127, err
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case received := <-signals:
			_ = syscall.Kill(-cmd.Process.Pid, received.(syscall.Signal))
		case err := <-exited:
			if cmd.ProcessState == nil {
				return 1, err
			}
			if ending := cmd.ProcessState.Sys().(syscall.WaitStatus); ending.Signaled() {
				return 128 + int(ending.Signal()), nil
			}
			return cmd.ProcessState.ExitCode(), nil
		}
	}
}
