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
		{"internal/cli"}, {"internal/app"}, {"gateway", "internal/demo", "internal/admin"},
		{"internal/checkout", "internal/webhook", "internal/admin/audit", "hub"}, {"persistence"},
		{"persistence/sales", "persistence/team", "persistence/erasure"}, {"persistence/worker"},
		{"persistence/door", "persistence/query", "persistence/queue", "persistence/reports"}, {"persistence/record"}, {"persistence/db"},
		{"persistence/upgrade", "sale", "internal/payment", "internal/beacon"}, {"internal/ledger", "internal/report", "internal/wait"}, {"internal/domain"},
	}
	layerOf := func(name string) int {
		return slices.IndexFunc(layers, func(l []string) bool { return slices.Contains(l, name) })
	}
	drivers := []string{"github.com/redis/", "github.com/uptrace/", "github.com/jackc/", "database/sql"}
	forbidden := map[string][]string{
		"gateway": append([]string{module + "persistence"}, drivers...), "internal/admin": drivers, "internal/checkout": drivers, "internal/app": drivers,
		"hub":             append([]string{module + "sale", module + "persistence", module + "internal/ledger"}, drivers...),
		"sale":            append([]string{"net/http"}, drivers[1:]...),
		"internal/ledger": append([]string{"os", "io", "net", "context", "log"}, drivers...),
		"internal/domain": append([]string{"os", "net/http", "log", module}, drivers...),
		"test/drill":      {module + "internal/domain", module + "internal/ledger", module + "sale", module + "persistence"},
	}
	listing := must(exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output())
	seen := 0
	for line := range strings.Lines(string(listing)) {
		words := strings.Fields(line)
		name := strings.TrimPrefix(words[0], module)
		if layerOf(name) >= 0 {
			seen++
		}
		if !strings.HasPrefix(name, "test/") {
			forbidden[name] = append(slices.Clip(forbidden[name]), module+"test/")
		}
		if strings.HasPrefix(name, "persistence") {
			forbidden[name] = append(forbidden[name], drivers[0], "net/http")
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
