package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/domain"
)

func standing(sale *domain.Sale) string {
	switch now := domain.Now(); {
	case sale.EndedBy(now) && sale.FrozenAt != 0:
		return "ended and frozen"
	case sale.FrozenAt != 0:
		return "frozen"
	case sale.EndedBy(now):
		return "ended"
	case sale.Paused:
		return "paused"
	case now < sale.FirstOpening():
		return "upcoming"
	case now < sale.StartsAt:
		return "in early access"
	}
	return "running"
}

func price(sale *domain.Sale) string {
	return sale.Currency + " " + domain.MajorUnits(sale.Price, sale.Currency)
}

func (e *env) printSummary(sale *domain.Sale) error {
	return e.printLine(sale, fmt.Sprintf("version %d, %s", sale.Version, standing(sale)))
}

// printLine shows the price in major units, where a slip of a hundredfold is plain to see.
func (e *env) printLine(sale *domain.Sale, status string) error {
	early := ""
	if sale.EarlyAccess != nil {
		early = fmt.Sprintf(", with early access for %s from %s", sale.EarlyAccess.Claim, sale.EarlyAccess.StartsAt)
	}
	_, err := fmt.Fprintf(e.stdout, "%s: %s, %d units at %s, from %s to %s%s\n",
		sale.ID, status, sale.TotalStock(), price(sale), sale.StartsAt, sale.End(), early)
	return err
}

type listCommand struct{}

func (e *env) allSales() ([]*domain.Sale, error) {
	client, err := e.admin()
	if err != nil {
		return nil, err
	}
	return adminclient.All[*domain.Sale](e.ctx, client, "/sales", "sales")
}

func (listCommand) Run(e *env) error {
	sales, err := e.allSales()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(e.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATUS\tSTOCK\tPRICE\tSTARTS\tENDS\tTITLE")
	for _, sale := range sales {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\t%s\n", sale.ID, standing(sale), sale.TotalStock(), price(sale),
			sale.StartsAt, sale.End(), strings.Join(strings.Fields(sale.Title), " "))
	}
	return table.Flush()
}

type showCommand struct {
	ID string `arg:"" help:"The sale's id."`
}

func (e *env) printJSON(value any) error {
	encoder := json.NewEncoder(e.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (c showCommand) Run(e *env) error {
	var sale domain.Sale
	if err := e.call(http.MethodGet, adminclient.SalePath(c.ID), nil, &sale); err != nil {
		return err
	}
	return e.printJSON(sale)
}

// someSales is one sale, or all that have a tag.
type someSales struct {
	ID  string `arg:"" optional:"" help:"The sale's id."`
	Tag string `env:"-" help:"In place of an id: every sale that has this tag."`
}

func (s someSales) Validate() error {
	if (s.ID == "") == (s.Tag == "") {
		return errors.New("give a sale's id or --tag, and not both")
	}
	return nil
}

func (e *env) salesTagged(tag string) ([]*domain.Sale, error) {
	sales, err := e.allSales()
	return slices.DeleteFunc(sales, func(sale *domain.Sale) bool { return !slices.Contains(sale.Tags, tag) }), err
}

// each goes on after a failure, since stopping most of a day's sales is better than stopping a few.
func (s someSales) each(e *env, do func(saleID string) error) error {
	if s.Tag == "" {
		return do(s.ID)
	}
	sales, err := e.salesTagged(s.Tag)
	if err == nil && len(sales) == 0 {
		return fmt.Errorf("no sale has the tag %.70q", s.Tag)
	}
	for i := 0; i < len(sales) && e.ctx.Err() == nil; i++ {
		if failure := do(sales[i].ID); failure != nil {
			err = errors.Join(err, fmt.Errorf("sale %s: %w", sales[i].ID, failure))
		}
	}
	return errors.Join(err, e.ctx.Err())
}

// post calls the route that is named like the command.
func (s someSales) post(e *env, body any) error {
	return s.each(e, func(saleID string) error {
		var sale domain.Sale
		err := e.call(http.MethodPost, adminclient.SalePath(saleID)+"/"+e.command, body, &sale)
		if s.Tag != "" && domain.IsCode(err, domain.Ended) {
			err = e.call(http.MethodGet, adminclient.SalePath(saleID), nil, &sale)
		}
		if err != nil {
			return err
		}
		return e.printSummary(&sale)
	})
}

// switchCommand is resume and end.
type switchCommand struct{ someSales }

func (c switchCommand) Run(e *env) error { return c.post(e, nil) }

type pauseCommand struct {
	someSales
	Freeze bool `env:"-" help:"Also stop the time to pay and the line, as when the checkout is down."`
}

func (c pauseCommand) Run(e *env) error { return c.post(e, map[string]bool{"freeze": c.Freeze}) }

type eraseSaleCommand struct{ someSales }

var whyLeft = map[string]string{
	"blocked":         "blocked",
	"unpaid":          "with an unpaid order",
	"owed":            "owed money",
	"unfulfilled":     "with an order that is not fulfilled yet",
	"disputed":        "with a disputed payment",
	"webhook_pending": "with a webhook that is still being sent",
	"webhook_stalled": "with a webhook that was given up, or has no URL",
}

func (c eraseSaleCommand) Run(e *env) error {
	return c.each(e, func(saleID string) error {
		var done domain.SaleErasure
		if err := e.call(http.MethodPost, adminclient.SalePath(saleID)+"/erase", nil, &done); err != nil {
			return err
		}
		fmt.Fprintf(e.stdout, "%s: erased %d buyers from %d orders, and left %d\n", saleID, done.BuyerCount, done.OrderCount, done.LeftCount)
		for _, reason := range slices.Sorted(maps.Keys(done.Left)) {
			fmt.Fprintf(e.stdout, "  %d %s\n", done.Left[reason], cmp.Or(whyLeft[reason], reason))
		}
		return nil
	})
}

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
