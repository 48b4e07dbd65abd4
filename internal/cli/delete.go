package cli

import (
	"fmt"
	"net/http"

	"github.com/flashgate/flashgate/internal/adminclient"
	"github.com/flashgate/flashgate/internal/domain"
)

type deleteCommand struct {
	ID string `arg:"" help:"The sale's id."`
}

// Run looks first, because a slip in the id must not pass for a deletion.
func (c deleteCommand) Run(e *env) error {
	outcome := "deleted"
	if err := e.call(http.MethodGet, adminclient.SalePath(c.ID), nil, nil); domain.IsCode(err, domain.NotFound) {
		outcome = "there is no such sale, so nothing was deleted"
	}
	if err := e.call(http.MethodDelete, adminclient.SalePath(c.ID), nil, nil); err != nil {
		return err
	}
	_, err := fmt.Fprintf(e.stdout, "%s: %s\n", c.ID, outcome)
	return err
}
