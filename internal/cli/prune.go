package cli

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/domain"
)

func (c applyCommand) prune(e *env, edits []*edit) error {
	if c.Prune == "" {
		return nil
	}
	tagged, err := e.salesTagged(c.Prune)
	if err != nil {
		return err
	}
	for _, sale := range tagged {
		if slices.ContainsFunc(edits, func(d *edit) bool { return d.wanted.ID == sale.ID }) {
			continue
		}
		var first struct{ Orders []struct{} }
		outcome, err := "pruned", e.call(http.MethodGet, adminclient.SalePath(sale.ID)+"/orders?limit=1", nil, &first)
		if c.DryRun {
			outcome = "would be pruned"
		} else if err == nil && len(first.Orders) == 0 {
			err = e.call(http.MethodDelete, adminclient.SalePath(sale.ID), nil, nil)
		}
		if len(first.Orders) > 0 || domain.IsCode(err, domain.WrongStatus) {
			outcome = "not pruned, because it has an order"
		} else if err != nil && !domain.IsCode(err, domain.NotFound) {
			return fmt.Errorf("pruning stopped at sale %s, and running the command again prunes the rest: %w", sale.ID, err)
		}
		fmt.Fprintf(e.stdout, "%s: %s\n", sale.ID, outcome)
	}
	return nil
}
