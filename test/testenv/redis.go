//go:build unix

package testenv

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

const redisServerVariable = "FLASHGATE_TEST_REDIS_SERVER"

// Redis is a private redis-server or valkey-server.
type Redis struct{ server }

// StartRedis starts a server that keeps nothing on disk. The arguments go on its command line, such as
// "--appendonly", "yes". They must leave logging alone, because the log tells when the server is ready.
func StartRedis(args ...string) (*Redis, error) { return startRedis(Access{}, "", args...) }

func startRedis(access Access, moreSettings string, args ...string) (*Redis, error) {
	binary, err := findRedis()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "flashgate-redis-")
	if err != nil {
		return nil, err
	}
	r := &Redis{server{name: filepath.Base(binary), dir: dir, stop: syscall.SIGKILL}}
	r.command = func() (*exec.Cmd, error) {
		// A file, because --sentinel needs one to write to.
		config := filepath.Join(dir, "redis.conf")
		settings := []byte("bind 127.0.0.1\nsave \"\"\n" + access.settings(r.port) + moreSettings)
		return exec.Command(binary, append([]string{config}, args...)...), os.WriteFile(config, settings, 0o600)
	}
	r.ready = func(int) bool {
		log := r.log()
		return strings.Contains(log, "Ready to accept connections") || strings.Contains(log, "Sentinel ID is")
	}
	if err := r.startOnFreePort(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func findRedis() (string, error) {
	if chosen := os.Getenv(redisServerVariable); chosen != "" {
		path, err := exec.LookPath(chosen)
		if err != nil {
			return "", fmt.Errorf("%s: %w", redisServerVariable, err)
		}
		return filepath.Abs(path)
	}
	redis, err := FindBinary("redis-server")
	valkey, _ := FindBinary("valkey-server")
	if path := cmp.Or(redis, valkey); path != "" {
		return path, nil
	}
	return "", err
}

// URL is the server's redis:// address.
func (r *Redis) URL() string { return "redis://" + r.Addr() }

// Signal sends the server a signal, such as SIGSTOP to freeze it.
func (r *Redis) Signal(signal os.Signal) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.running() {
		return errors.New(r.name + " is not running")
	}
	return r.process.Signal(signal)
}
