//go:build unix

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// patch replaces text that occurs exactly once in a file of the repository.
type patch struct{ file, old, new string }

// build compiles the product into dir. Patches go through an overlay, and leave the source as it is.
func build(ctx context.Context, dir string, patches []patch) (binary string, err error) {
	root, err := moduleRoot(ctx)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(dir, "overlay-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	overlay, err := writeOverlay(root, scratch, patches)
	if err != nil {
		return "", err
	}
	binary = filepath.Join(dir, "flashgate")
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-overlay", overlay, "-o", binary, ".")
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the product: %w\n%s", err, output)
	}
	return binary, nil
}

func moduleRoot(ctx context.Context) (string, error) {
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the repository: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod))), nil
}

func writeOverlay(root, dir string, patches []patch) (overlay string, err error) {
	replace := map[string]string{}
	for i, p := range patches {
		original := filepath.Join(root, p.file)
		text, err := os.ReadFile(cmp.Or(replace[original], original))
		if err != nil {
			return "", err
		}
		if found := strings.Count(string(text), p.old); found != 1 {
			return "", fmt.Errorf("a patch no longer applies: %s has %q %d times", p.file, p.old, found)
		}
		replace[original] = filepath.Join(dir, fmt.Sprintf("%d-%s", i, filepath.Base(p.file)))
		if err := os.WriteFile(replace[original], []byte(strings.Replace(string(text), p.old, p.new, 1)), 0o600); err != nil {
			return "", err
		}
	}
	encoded, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	overlay = filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, encoded, 0o600)
}
