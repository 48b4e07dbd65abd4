package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
	"github.com/flashgate/flashgate/internal/salefile"
)

const (
	// maxOvertakes is how often a sale is read again when someone else changes it between the reading and the edit.
	maxOvertakes  = 5
	maxShownChars = 120
)

type applyCommand struct {
	Files    []string `arg:"" name:"file" sep:"none" help:"A sheet (CSV or XLSX), a JSON or YAML file with a sale or a list of sales, or - for standard input."`
	DryRun   bool     `env:"-" help:"Check the sales and print what would change, but change nothing."`
	Force    bool     `env:"-" help:"Also make a dangerous edit, such as one that ends a sale, cancels waiters or undoes an edit from the console."`
	Zone     string   `env:"-" name:"tz" placeholder:"ZONE" help:"The zone of times that have no offset, such as Europe/Berlin."`
	Defaults string   `env:"-" placeholder:"FILE" help:"A JSON or YAML file with the fields that a sale gets if it leaves them out."`
	Prune    string   `env:"-" placeholder:"TAG" help:"Also delete this tag's sales that are in none of the files and have no order."`
}

// edit is one sale of a file, and the sale that it would replace, if there is one.
type edit struct {
	file, label     string
	wanted, current *domain.Sale
}

func (c applyCommand) Run(e *env) error {
	edits, err := c.readFiles(e.stdin)
	if err == nil {
		err = c.checkEdits(e, edits)
	}
	if err != nil && (len(c.Files) > 1 || len(edits) > 1) && !c.DryRun {
		return fmt.Errorf("no sale was applied:\n%w", err)
	} else if err != nil {
		return err
	}
	for i, edit := range edits {
		if c.DryRun {
			_ = e.printLine(edit.wanted, "dry run")
		} else if err := c.apply(e, edit); err != nil {
			if len(edits) > 1 {
				err = fmt.Errorf("%d of %d sales were applied, and running the command again applies the rest; sale %s: %w", i, len(edits), edit.wanted.ID, err)
			}
			return err
		}
		if err := edit.printChanges(e.stdout); err != nil {
			return err
		}
	}
	return c.prune(e, edits)
}

func (c applyCommand) Validate() error {
	if c.Prune == "" {
		return nil
	}
	return domain.CheckID("--prune", c.Prune)
}

func (c applyCommand) options(stdin io.Reader) (salefile.Options, error) {
	options, err := salefile.InZone(c.Zone)
	if err != nil || c.Defaults == "" {
		return options, err
	}
	data, err := readSaleFile(c.Defaults, stdin)
	if err != nil {
		return options, err
	}
	return options.WithDefaults(c.Defaults, data)
}

func (c applyCommand) readFiles(stdin io.Reader) (edits []*edit, err error) {
	options, err := c.options(stdin)
	if err != nil {
		return nil, err
	}
	var faults []error
	fileOf := map[string]string{}
	for _, name := range c.Files {
		var sales []salefile.Sale
		data, err := readSaleFile(name, stdin)
		if err == nil {
			sales, err = salefile.Read(name, data, options)
		}
		faults = append(faults, err)
		for _, sale := range sales {
			if first, twice := fileOf[sale.ID]; twice {
				faults = append(faults, domain.Invalid("%s: sale %s is already in %s; give each sale an id of its own", name, sale.ID, first))
			}
			fileOf[sale.ID], edits = name, append(edits, &edit{file: name, label: sale.Label(), wanted: sale.Sale})
		}
	}
	return edits, errors.Join(faults...)
}

func readSaleFile(name string, input io.Reader) ([]byte, error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	// One byte more lets the reader say that the file is too large.
	return io.ReadAll(io.LimitReader(input, salefile.MaxBytes+1))
}

// send gives the node a sale to check or to store, so that both get the same answer.
func (c applyCommand) send(e *env, method, path string, sale *domain.Sale, result any) error {
	client, err := e.admin()
	if err != nil {
		return err
	}
	client.FromFile = true
	if c.Force {
		path += "?force=true"
	}
	err = client.Call(e.ctx, method, path, sale, result)
	if domain.IsCode(err, domain.NeedsForce) {
		return fmt.Errorf("%w; if you mean that, add --force", err)
	}
	return err
}

// checkEdits names every sale that the node would refuse, and stops at any other failure.
func (c applyCommand) checkEdits(e *env, edits []*edit) error {
	var refusals []error
	for _, edit := range edits {
		if err := edit.readCurrent(e); err != nil {
			return err
		}
		err := c.send(e, http.MethodPost, adminclient.SalePath(edit.wanted.ID)+"/check", edit.wanted, nil)
		switch {
		case err == nil:
		case httpapi.IsAboutTheRequest(err):
			refusals = append(refusals, fmt.Errorf("%s: %s: %w", edit.file, edit.label, err))
		default:
			return err
		}
	}
	return errors.Join(refusals...)
}

func (d *edit) readCurrent(e *env) error {
	d.current = &domain.Sale{}
	err := e.call(http.MethodGet, adminclient.SalePath(d.wanted.ID), nil, d.current)
	if domain.IsCode(err, domain.NotFound) {
		d.current, err = nil, nil
	}
	return err
}

// apply edits only the version that it has read, so the changes that it prints are the ones that it made.
func (c applyCommand) apply(e *env, d *edit) error {
	for overtaken := 0; ; overtaken++ {
		sent := *d.wanted
		if sent.Version == 0 && d.current != nil {
			sent.Version = d.current.Version
		}
		var stored domain.Sale
		err := c.send(e, http.MethodPut, adminclient.SalePath(sent.ID), &sent, &stored)
		if err == nil {
			return e.printSummary(&stored)
		}
		if !domain.IsCode(err, domain.StaleVersion) || d.wanted.Version != 0 || overtaken == maxOvertakes {
			return err
		}
		if err := d.readCurrent(e); err != nil {
			return err
		}
	}
}

func (d *edit) printChanges(out io.Writer) error {
	lines := []string{"new sale"}
	if d.current != nil {
		lines = nil
		for _, change := range d.current.Differences(d.wanted) {
			field := strings.Map(func(r rune) rune {
				if unicode.IsControl(r) {
					return unicode.ReplacementChar
				}
				return r
			}, change.Field)
			from, to := shorten(change.From, change.To)
			lines = append(lines, fmt.Sprintf("%s: %s -> %s", field, showValue(field, from, d.current), showValue(field, to, d.wanted)))
		}
	}
	if len(lines) == 0 {
		lines = []string{"no change"}
	}
	_, err := fmt.Fprintf(out, "  %s\n", strings.Join(lines, "\n  "))
	return err
}

// shorten cuts two long texts to the place where they begin to differ.
func shorten(from, to string) (shortFrom, shortTo string) {
	a, b, same := []rune(from), []rune(to), 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	cut := func(text []rune) string {
		if same > maxShownChars/2 {
			text = append([]rune("..."), text[same-maxShownChars/4:]...)
		}
		if len(text) > maxShownChars {
			return string(text[:maxShownChars]) + "..."
		}
		return string(text)
	}
	return cut(a), cut(b)
}

func showValue(field, value string, of *domain.Sale) string {
	amount, err := strconv.ParseInt(value, 10, 64)
	switch {
	case value == "":
		return "(not set)"
	case err == nil && amount >= 0 && strings.HasSuffix(field, "price") && !strings.Contains(field, "metadata."):
		return fmt.Sprintf("%d (%s %s)", amount, of.Currency, domain.MajorUnits(amount, of.Currency))
	}
	return value
}
