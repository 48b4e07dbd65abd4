package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	const module = "github.com/flashgate/flashgate/"
	// A package may import only from the layers after its own.
	layers := [][]string{
		{"internal/cli"}, {"internal/app"}, {"gateway", "internal/admin", "internal/demo"},
		{"internal/checkout", "internal/webhook", "internal/audit", "hub"}, {"persistence", "internal/payment"}, {"sale"}, {"internal/domain"},
	}
	layerOf := func(name string) int {
		return slices.IndexFunc(layers, func(l []string) bool { return slices.Contains(l, name) })
	}
	const redis, bun = "github.com/redis/", "github.com/uptrace/"
	forbidden := map[string][]string{
		"gateway": {redis, bun}, "internal/admin": {redis, bun}, "internal/checkout": {redis, bun}, "internal/app": {redis, bun},
		"hub": {redis, bun, module + "sale", module + "persistence"}, "sale": {bun, "net/http", "database/sql"}, "persistence": {redis, "net/http"},
		"internal/domain": {redis, bun, "os", module}, "test/drill": {module + "internal/domain", module + "sale", module + "persistence"},
	}
	listing := must(exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output())
	seen := 0
	for line := range strings.Lines(string(listing)) {
		words := strings.Fields(line)
		name := strings.TrimPrefix(words[0], module)
		if layerOf(name) >= 0 {
			seen++
		}
		for _, imported := range words[1:] {
			if to := layerOf(strings.TrimPrefix(imported, module)); to >= 0 && to <= layerOf(name) ||
				slices.ContainsFunc(forbidden[name], func(prefix string) bool { return strings.HasPrefix(imported, prefix) }) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
	equal(t, "layered packages found", seen, len(slices.Concat(layers...)))
}
