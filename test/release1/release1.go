//go:build unix

// Package release1 builds Flashgate's first release from the repository's history, for tests and benchmarks that run
// it beside the present code.
package release1

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Commit is release 1.
const Commit = "2e5b8201eeefa4197c7ffb456e1ca1a753158afc"

// Binary returns the path of release 1's program, which it builds once and keeps in the repository's .build folder.
// It is safe to call from several goroutines and processes.
func Binary(ctx context.Context) (string, error) {
	root, err := findRepository(ctx)
	if err != nil {
		return "", err
	}
	return binaryOf(ctx, root, Commit)
}

// Unpack writes release 1's source into a folder that exists.
func Unpack(ctx context.Context, dir string) error {
	root, err := findRepository(ctx)
	if err != nil {
		return err
	}
	return unpack(ctx, root, Commit, dir)
}

func findRepository(ctx context.Context) (string, error) {
	root, err := run(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}", "github.com/flashgate/flashgate")
	if err != nil {
		return "", fmt.Errorf("find the repository: %w", err)
	}
	return root, nil
}

func binaryOf(ctx context.Context, repository, commit string) (string, error) {
	// A benchmark must not get a program that another compiler built, or the same one with other flags.
	toolchain, err := run(ctx, repository, "go", "env", "GOVERSION", "GOFLAGS", "GOEXPERIMENT", "GOOS", "GOARCH", "CGO_ENABLED")
	if err != nil {
		return "", err
	}
	folder := filepath.Join(repository, ".build", "release1")
	binary := filepath.Join(folder, fmt.Sprintf("flashgate-%.6x", sha256.Sum256([]byte(commit+toolchain))))
	unlock, err := lock(folder)
	if err != nil {
		return "", fmt.Errorf("lock %s: %w", folder, err)
	}
	defer unlock()
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	// A build that is killed leaves nothing under the final name.
	if err := build(ctx, repository, commit, binary+".partial"); err != nil {
		return "", fmt.Errorf("build release 1: %w", err)
	}
	return binary, os.Rename(binary+".partial", binary)
}

// lock makes the folder and waits for its turn there. The system unlocks for a process that dies.
func lock(folder string) (unlock func(), err error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(folder, "lock"))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		_ = file.Close()
		return nil, err
	}
	return func() { _ = file.Close() }, nil
}

func unpack(ctx context.Context, repository, commit, dir string) error {
	if _, err := run(ctx, repository, "git", "cat-file", "-e", commit+"^{commit}"); err != nil {
		return fmt.Errorf("release 1 is built from commit %s, which git does not find in %s; "+
			"in a shallow clone run `git fetch --unshallow`, and in place of an export use a full `git clone`: %w", commit, repository, err)
	}
	if _, err := run(ctx, repository, "git", "archive", "--output", filepath.Join(dir, "source.tar"), commit); err != nil {
		return err
	}
	_, err := run(ctx, dir, "tar", "-xf", "source.tar")
	return err
}

func build(ctx context.Context, repository, commit, binary string) error {
	source, err := os.MkdirTemp("", "flashgate-release1-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(source)
	if err := unpack(ctx, repository, commit, source); err != nil {
		return err
	}
	// With no compiler flag of its own, not even -trimpath, this finds the dependencies in Go's build cache as a build
	// of the present code left them.
	_, err = run(ctx, source, "go", "build", "-buildvcs=false", "-o", binary, ".")
	return err
}

func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, args[0], err, &complaints)
	}
	return strings.TrimSpace(string(output)), nil
}
