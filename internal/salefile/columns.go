package salefile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/flashgate/flashgate/internal/domain"
)

// owner says whose field a column is, in a row that has a variant.
type owner int

const (
	ofSale owner = iota
	ofVariant
	// ofEither is the sale's, unless its rows differ.
	ofEither
)

// column is a heading that has been understood.
type column struct {
	index   int
	heading string
	owner   owner
	// field is the admin API's name. part is the name within it, as in metadata, postage or early_access.
	field, part string
	kind        reflect.Type
}

var (
	ignoredHeading = regexp.MustCompile(`(?i)^(#.*|notes?|comments?|remarks?)$`)
	variantHeading = regexp.MustCompile(`(?i)^variant(?:[\s_.-]*(.+))?$`)
	partHeading    = regexp.MustCompile(`(?i)^(metadata|postage|pools?|early[\s_-]?access)[\s_.-]+(.+)$`)
	spaces         = regexp.MustCompile(`[\s\pZ]+`)
)

// columnOf has no kind if the heading is none of a sale's fields.
func columnOf(index int, heading string) column {
	c, name := column{index: index, heading: heading}, spaces.ReplaceAllString(heading, " ")
	if match := variantHeading.FindStringSubmatch(name); match != nil {
		if c.owner, name = ofVariant, match[1]; name == "" {
			name = "id"
		}
	}
	if match := partHeading.FindStringSubmatch(name); match != nil {
		c.field, c.part, c.kind = partOf(strings.ToLower(match[1]), match[2])
	} else if c.field, c.kind = findField(name); !isPlain(c.field) {
		c.kind = nil
	}
	switch {
	case c.owner == ofVariant && !hasField[domain.Variant](c.field):
		c.kind = nil
	case c.owner == ofVariant:
	case slices.Contains([]string{"stock", "pool", "withdrawn"}, c.field):
		c.owner = ofVariant
	case c.field == "price" || c.field == "metadata":
		c.owner = ofEither
	}
	return c
}

func partOf(group, name string) (field, part string, kind reflect.Type) {
	switch group {
	case "metadata":
		return group, strings.ToLower(strings.ReplaceAll(name, " ", "_")), reflect.TypeFor[domain.Metadata]()
	case "postage":
		if name = strings.ToUpper(name); name == "OTHER" {
			name = domain.AnyCountry
		}
		return group, name, reflect.TypeFor[int64]()
	case "pool", "pools":
		return "pools", strings.ToLower(name), reflect.TypeFor[int64]()
	}
	if part, kind = findField(name); part != "before" && !hasField[domain.EarlyAccess](part) {
		kind = nil
	}
	return "early_access", part, kind
}

// isPlain is true for a field that fits in one cell.
func isPlain(field string) bool {
	return (hasField[domain.Sale](field) || hasField[domain.Variant](field)) &&
		!slices.Contains([]string{"variants", "pools", "postage", "metadata", "early_access", "draw_chain"}, field)
}

func hasField[T any](name string) bool {
	return slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[T]()), func(field reflect.StructField) bool {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return tag == name
	})
}

func (c column) isID(of owner) bool { return c.kind != nil && c.field == "id" && c.owner == of }

func (c column) isMoney() bool { return strings.HasSuffix(c.field, "price") || c.field == "postage" }

// path is as the domain's refusals name the field.
func (c column) path() string { return strings.TrimSuffix(c.field+"."+c.part, ".") }

func (c column) String() string {
	letters, _ := excelize.ColumnNumberToName(c.index + 1) // A grid has far fewer columns than a sheet may.
	if c.heading == "" {
		return "column " + letters
	}
	return fmt.Sprintf("column %s (%.60s)", letters, c.heading)
}

func isHeader(r row) bool {
	known, hasID := 0, false
	for i, cell := range r.cells {
		if c := columnOf(i, cell.text); c.kind != nil {
			known, hasID = known+1, hasID || c.isID(ofSale)
		}
	}
	return hasID && known > 1
}

// columns refuses what it does not know, since a misspelt limit would otherwise be left out in silence.
func (g *grid) columns() (columns []column, err error) {
	width := len(g.header.cells)
	for _, r := range g.rows {
		width = max(width, len(r.cells))
	}
	for i := range width {
		c := columnOf(i, g.header.at(i).text)
		twin := slices.IndexFunc(columns, func(other column) bool { return other.owner == c.owner && other.path() == c.path() })
		switch used := slices.IndexFunc(g.rows, func(r row) bool { return r.at(i).text != "" }); {
		case ignoredHeading.MatchString(c.heading), c.heading == "" && used < 0:
		case c.heading == "":
			return nil, errorIn(g.rows[used], c, "has no heading; give it one, or put quotes around a cell of this row that has a comma")
		case c.kind == nil:
			return nil, fmt.Errorf("row %d, %s: %w. A column whose heading starts with # is left out", g.header.number, c, errUnknown(c.heading))
		case twin >= 0:
			return nil, errorIn(g.header, c, "says the same as %s; keep one", columns[twin])
		default:
			columns = append(columns, c)
		}
	}
	return columns, nil
}

// errUnknown has the domain suggest the field that was meant.
func errUnknown(name string) error {
	if field, _ := findField(name); hasField[domain.Sale](field) {
		return fmt.Errorf("%s needs a column for each of its parts, such as variant, postage_DE, pool_hall, metadata_sku or early_access_claim", field)
	}
	document, _ := json.Marshal(map[string]any{name: nil})
	_, err := domain.DecodeSale("", document)
	return err
}

func errorIn(r row, c column, format string, args ...any) error {
	return fmt.Errorf("row %d, %s: %s", r.number, c, fmt.Sprintf(format, args...))
}
