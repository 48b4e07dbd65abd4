//go:build unix

package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// FindBinary looks in the repository's .tools, on PATH, and then in the folders that match the patterns.
// .tools comes first, because it is filled only when the system's own program is missing or too old.
func FindBinary(name string, folderPatterns ...string) (string, error) {
	candidates := append(inTools(name), name)
	for _, pattern := range folderPatterns {
		matches, _ := filepath.Glob(filepath.Join(pattern, name))
		slices.Reverse(matches) // The newest version first.
		candidates = append(candidates, matches...)
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s is not installed; `make tools` installs it", name)
}

// inTools names the program's place in each module around the working directory.
func inTools(name string) (paths []string) {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			paths = append(paths, filepath.Join(dir, ".tools", "conda", "bin", name))
		}
	}
	return paths
}
