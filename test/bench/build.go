//go:build linux

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/flashgate/flashgate/test/release1"
)

func runIn(ctx context.Context, dir, program string, args ...string) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	want(err == nil, "%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
}

func repository(ctx context.Context) string {
	return strings.TrimSpace(string(must(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/flashgate/flashgate").Output())))
}

// build uses the product's own go.mod, whose versions the rivals' needs have not raised.
func (l *lab) build(ctx context.Context) {
	runIn(ctx, repository(ctx), "go", "build", "-o", l.binary, ".")
}

// reserverFor builds the reserver command, once, from the same release as the node.
func (t *trial) reserverFor(s *server) (program string) {
	program = filepath.Join(t.dir, "reserver-"+filepath.Base(s.binary))
	if _, err := os.Stat(program); err == nil {
		return program
	}
	root := repository(t.ctx)
	source := filepath.Join(root, "test", "bench", "reserver")
	if s.binary != t.binary {
		source = filepath.Join(exportRelease1(t.ctx, root), "reserver")
		check(os.MkdirAll(source, 0o755))
		runIn(t.ctx, root, "cp", "test/bench/reserver/main.go", source)
	}
	runIn(t.ctx, source, "go", "build", "-buildvcs=false", "-o", program, ".")
	return program
}

// exportRelease1 always uses one folder, because Go's build cache goes by a package's path.
func exportRelease1(ctx context.Context, root string) (tree string) {
	tree = filepath.Join(root, ".build", "release1", "source")
	check(os.MkdirAll(tree, 0o755))
	runIn(ctx, root, "git", "archive", "--output", tree+".tar", release1.Commit)
	runIn(ctx, tree, "tar", "-xf", tree+".tar")
	return tree
}
