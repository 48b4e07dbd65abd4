package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/flashgate/flashgate/internal/domain"
)

type logCommand struct {
	Operator string `env:"-" help:"Only what this operator did."`
	Target   string `env:"-" help:"Only what was done to this sale, order, user or operator."`
	About    string `env:"-" help:"As --target, and for a sale also what was done to its orders."`
	Limit    int    `env:"-" default:"100" help:"How many of the newest entries, up to 1000."`
}

func (c logCommand) Run(e *env) error {
	query := url.Values{"operator": {c.Operator}, "target": {c.Target}, "about": {c.About}, "limit": {fmt.Sprint(c.Limit)}, "sort": {"newest"}}
	var page struct{ Entries []domain.LogEntry }
	if err := e.call(http.MethodGet, "/log?"+query.Encode(), nil, &page); err != nil {
		return err
	}
	table := tabwriter.NewWriter(e.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "AT\tOPERATOR\tACTION\tTARGET\tCHANGES")
	for _, entry := range slices.Backward(page.Entries) {
		var changes []string
		for _, edit := range entry.Changes {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", edit.Field, cmp.Or(string(edit.From), "unset"), cmp.Or(string(edit.To), "unset")))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", entry.At, entry.Operator, entry.Action, entry.Target, strings.Join(changes, ", "))
	}
	return table.Flush()
}
