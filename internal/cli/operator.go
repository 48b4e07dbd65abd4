package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/flashgate/flashgate/internal/domain"
)

type operatorCommands struct {
	Add    addOperatorCommand    `cmd:"" help:"Print a token for an operator. The same name again ends its old token."`
	List   listOperatorsCommand  `cmd:"" help:"List the operators."`
	Remove removeOperatorCommand `cmd:"" help:"End an operator's token."`
}

type addOperatorCommand struct {
	Name string `arg:"" help:"The name that the log shows."`
	Role string `env:"-" required:"" enum:"viewer,support,admin" help:"viewer, support or admin."`
}

// Run puts the token alone on standard output, for a script to take.
func (c addOperatorCommand) Run(e *env) error {
	var added struct{ Token string }
	if err := e.call(http.MethodPost, "/operators", map[string]string{"name": c.Name, "role": c.Role}, &added); err != nil {
		return err
	}
	fmt.Fprintf(e.stderr, "%s has the role %s. This token is shown only now:\n", c.Name, c.Role)
	_, err := fmt.Fprintln(e.stdout, added.Token)
	return err
}

type listOperatorsCommand struct{}

func (listOperatorsCommand) Run(e *env) error {
	var list struct{ Operators []domain.Operator }
	if err := e.call(http.MethodGet, "/operators", nil, &list); err != nil {
		return err
	}
	table := tabwriter.NewWriter(e.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tROLE\tTOKEN MADE")
	for _, operator := range list.Operators {
		fmt.Fprintf(table, "%s\t%s\t%s\n", operator.Name, operator.Role, operator.CreatedAt)
	}
	return table.Flush()
}

type removeOperatorCommand struct {
	Name string `arg:"" help:"The operator's name."`
}

// Run looks first, because a slip in the name must not pass for an ended token.
func (c removeOperatorCommand) Run(e *env) error {
	var list struct{ Operators []domain.Operator }
	if err := e.call(http.MethodGet, "/operators", nil, &list); err != nil {
		return err
	}
	if err := e.call(http.MethodDelete, "/operators/"+pathSegment(c.Name), nil, nil); err != nil {
		return err
	}
	outcome := "removed; every node refuses the token within 5 s"
	if !slices.ContainsFunc(list.Operators, func(o domain.Operator) bool { return o.Name == c.Name }) {
		outcome = "there is no such operator, so nothing was removed"
	}
	_, err := fmt.Fprintf(e.stdout, "%s: %s\n", c.Name, outcome)
	return err
}

// pathSegment also escapes dots, since a server takes . and .. for steps in the path.
func pathSegment(text string) string { return strings.ReplaceAll(url.PathEscape(text), ".", "%2E") }
