package salefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// sheet turns a grid's rows into sales.
type sheet struct {
	Options
	*grid
	columns []column
	// variant lies past every row if there is no such column.
	id, variant column
}

func (o Options) readSheet(g *grid) ([]Sale, error) {
	columns, err := g.columns()
	if err != nil {
		return nil, err
	}
	s := &sheet{Options: o, grid: g, columns: columns, variant: column{index: maxColumns}}
	for _, c := range columns {
		if c.isID(ofSale) {
			s.id = c
		} else if c.isID(ofVariant) {
			s.variant = c
		}
	}
	groups, err := s.rowsBySale()
	if err != nil {
		return nil, err
	}
	return readEach(groups, func(_ int, rows []row) (Sale, error) { return s.readSale(rows) })
}

// rowsBySale lets a variant's row with no id belong to the sale above it.
func (s *sheet) rowsBySale() (groups [][]row, err error) {
	groupOf, last := map[string]int{}, -1
	for _, r := range s.rows {
		id, hasVariant := r.at(s.id.index).text, r.at(s.variant.index).text != ""
		group, known := groupOf[id]
		switch {
		case !slices.ContainsFunc(s.columns, func(c column) bool { return r.at(c.index).text != "" }):
			continue
		case id == "" && (last < 0 || !hasVariant):
			return nil, errorIn(r, s.id, "is empty; give the sale an id, or take the row out")
		case id == "":
			group = last
		case !known:
			group, groupOf[id], groups = len(groups), len(groups), append(groups, nil)
		case !hasVariant:
			return nil, errorIn(r, s.id, "%.70q is in row %d already; give each sale an id of its own, or each row a variant", id, groups[group][0].number)
		}
		groups[group], last = append(groups[group], r), group
	}
	if len(groups) == 0 {
		return nil, errors.New("the sheet has headings, and no sale below them")
	}
	return groups, nil
}

// filling is one sale's fields, and the cell that each came from.
type filling struct {
	*sheet
	rows     []row
	currency string
	fields   map[string]any
	// variants has the fields of each row's variant, or nil.
	variants []map[string]any
	// places has where each field stands, by the name that a refusal would give it.
	places map[string]string
}

func (s *sheet) readSale(rows []row) (Sale, error) {
	f := &filling{sheet: s, rows: rows, fields: map[string]any{}, variants: make([]map[string]any, len(rows)), places: map[string]string{}}
	var listed []any
	for i, r := range rows {
		if r.at(s.variant.index).text != "" {
			f.variants[i] = map[string]any{}
			listed = append(listed, f.variants[i])
			f.fields["variants"] = listed
		}
	}
	// Prices need the currency.
	for _, isMoney := range []bool{false, true} {
		f.currency, _ = cmp.Or(f.fields["currency"], s.defaults["currency"]).(string)
		for _, c := range s.columns {
			if c.isMoney() != isMoney {
				continue
			}
			if err := f.fill(c); err != nil {
				return Sale{}, err
			}
		}
	}
	sale, err := s.decode(f.fields)
	if err != nil {
		return Sale{}, f.locate(err)
	}
	return Sale{Sale: sale, Row: rows[0].number}, nil
}

func (f *filling) fill(c column) error {
	values := make([]any, len(f.rows))
	for i, r := range f.rows {
		var err error
		if values[i], err = f.value(c, r.at(c.index)); err != nil {
			return errorIn(r, c, "%.60q %v", r.at(c.index).text, err)
		}
	}
	isTheFirst := func(value any) bool { return value == nil || fmt.Sprint(value) == fmt.Sprint(values[0]) }
	differs := slices.IndexFunc(values, func(value any) bool { return !isTheFirst(value) })
	for i, value := range values {
		hasVariant := f.variants[i] != nil
		switch {
		case c.owner == ofVariant && hasVariant, c.field == "metadata" && hasVariant && differs >= 0, c.owner == ofEither && !isTheFirst(value):
			f.set(f.variants[i], fmt.Sprintf("variants[%d].", f.variantNumber(i)), c, i, value)
		case c.owner == ofVariant && value != nil && (c.field != "stock" || len(f.rows) > 1):
			return errorIn(f.rows[i], c, "belongs to a variant, and this row has none")
		case i == 0 && (c.owner != ofVariant || c.field == "stock"):
			f.set(f.fields, "", c, i, value)
		case i == differs:
			return errorIn(f.rows[i], c, "%.60q differs from the sale's first row, %d; repeat that row's cell, or leave this one empty%s",
				f.rows[i].at(c.index).text, f.rows[0].number, hintFor(c))
		}
	}
	return nil
}

func hintFor(c column) string {
	if c.field == "title" || c.field == "requires_claim" {
		return ". A variant's own goes in a column variant_" + c.field
	}
	return ""
}

// variantNumber allows for a first row that has the sale alone.
func (f *filling) variantNumber(rowIndex int) int {
	if f.variants[0] == nil {
		return rowIndex - 1
	}
	return rowIndex
}

func (f *filling) set(object map[string]any, prefix string, c column, rowIndex int, value any) {
	place := fmt.Sprintf("row %d, %s", f.rows[rowIndex].number, c)
	f.places[prefix+c.path()], f.places[prefix+c.field] = place, cmp.Or(f.places[prefix+c.field], place)
	if value == nil {
		return
	}
	if c.part == "" {
		object[c.field] = value
		return
	}
	if object[c.field] == nil {
		object[c.field] = map[string]any{}
	}
	object[c.field].(map[string]any)[c.part] = value
}

// locate goes by the field's name, with which each of the domain's refusals begins.
func (f *filling) locate(refusal error) error {
	message := refusal.Error()
	path, rest, _ := strings.Cut(message, " ")
	path = strings.TrimSuffix(path, ":")
	field, _, _ := strings.Cut(strings.Replace(path, "[", ".", 1), ".")
	if place := cmp.Or(f.places[path], f.places[field]); place != "" {
		if _, name, ofVariant := strings.Cut(path, "]."); ofVariant {
			message = "the variant's " + name + " " + rest
		}
		return fmt.Errorf("%s: %s", place, message)
	}
	return fmt.Errorf("row %d: %s; the sheet has no column %s", f.rows[0].number, message, path)
}
