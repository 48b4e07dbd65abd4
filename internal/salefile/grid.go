package salefile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/xuri/excelize/v2"
)

// Limits of a sheet, besides those of every file.
const (
	maxUnpackedBytes = 16 << 20
	maxRows          = 20_000
	maxColumns       = 300
	// rowsAboveHeader leaves room for a title and some notes.
	rowsAboveHeader = 50
)

var (
	sheetName    = regexp.MustCompile(`(?i)\.(csv|tsv|xlsx)$`)
	documentName = regexp.MustCompile(`(?i)\.(ya?ml|json)$`)

	errNoHeader = errors.New("no row has the headings; one row near the top needs a column id, and others such as title, price and stock")
	errTooLong  = fmt.Errorf("the sheet has more than %d rows or %d columns; split it", maxRows, maxColumns)
)

// grid is a sheet's rows that are not empty, from its header on.
type grid struct {
	header row
	rows   []row
	// decimalMark is the one that goes with the file's separator. from1904 is for a workbook's date cells.
	decimalMark string
	from1904    bool
}

type row struct {
	// number is as a spreadsheet shows it.
	number int
	cells  []cell
}

// cell has the text that is shown. In a workbook, stored is what lies behind that.
type cell struct{ text, stored string }

func (r row) at(column int) cell {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return cell{}
}

// add reports whether the grid wants more rows.
func (g *grid) add(number int, texts, stored []string) (more bool, err error) {
	if len(texts) > maxColumns && strings.Join(texts[maxColumns:], "") != "" || len(g.rows) == maxRows {
		return false, errTooLong
	}
	r := row{number: number, cells: make([]cell, min(len(texts), maxColumns))}
	for i := range r.cells {
		r.cells[i].text = strings.TrimFunc(texts[i], func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' })
		if i < len(stored) {
			r.cells[i].stored = stored[i]
		}
	}
	switch {
	case !slices.ContainsFunc(r.cells, func(c cell) bool { return c.text != "" }):
	case g.header.cells == nil && isHeader(r):
		g.header = r
	case g.header.cells != nil && !slices.Equal(r.cells, g.header.cells):
		g.rows = append(g.rows, r)
	}
	return g.header.cells != nil || number < rowsAboveHeader, nil
}

// openSheet gives no grid for JSON or YAML.
func openSheet(name string, data []byte) (*grid, error) {
	switch {
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return openWorkbook(data)
	case bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		return nil, errors.New("this is an old .xls workbook, or one with a password; save it as .xlsx with no password")
	case documentName.MatchString(name):
		return nil, nil
	}
	text, err := textOf(data)
	if err != nil {
		return nil, err
	}
	for _, separator := range ",;\t" {
		if g, err := openCSV(text, separator); g.header.cells != nil {
			return g, err
		}
	}
	if sheetName.MatchString(name) {
		return nil, errNoHeader
	}
	return nil, nil
}

func openCSV(text string, separator rune) (*grid, error) {
	g, reader := &grid{decimalMark: "."}, csv.NewReader(strings.NewReader(text))
	if separator == ';' {
		g.decimalMark = ","
	}
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace, reader.ReuseRecord = separator, -1, separator != '\t', true
	for breaksInCells := 0; ; {
		// Below the header, a quote that is never closed would swallow rows.
		reader.LazyQuotes = g.header.cells == nil
		texts, err := reader.Read()
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return g, fmt.Errorf("row %d: %w; a cell that has a quote goes in quotes, with its own quote doubled", fault.StartLine-breaksInCells, fault.Err)
		} else if errors.Is(err, io.EOF) {
			return g, nil
		}
		line, _ := reader.FieldPos(0)
		if more, err := g.add(line-breaksInCells, texts, nil); !more {
			return g, err
		}
		for _, text := range texts {
			breaksInCells += strings.Count(text, "\n")
		}
	}
}

func openWorkbook(data []byte) (found *grid, err error) {
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxUnpackedBytes, UnzipXMLSizeLimit: maxUnpackedBytes})
	if err != nil && strings.Contains(err.Error(), "unzip size") {
		return nil, fmt.Errorf("the workbook is larger than %d MiB when unpacked; split it, or save the sheet as CSV", maxUnpackedBytes>>20)
	} else if err != nil || book.SheetCount == 0 {
		return nil, errors.New("this is not a whole .xlsx workbook; save it again as .xlsx or CSV")
	}
	defer book.Close()
	var names []string
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		g, err := openTab(book, name)
		if err != nil {
			return nil, fmt.Errorf("tab %.40q: %w", name, err)
		}
		if g.header.cells != nil {
			found, names = g, append(names, name)
		}
	}
	if len(names) > 1 {
		return nil, fmt.Errorf("the tabs %.40q and %.40q both have sales; hide or remove all but one", names[0], names[1])
	} else if found == nil {
		return nil, errNoHeader
	}
	properties, err := book.GetWorkbookProps()
	found.from1904 = properties.Date1904 != nil && *properties.Date1904
	return found, err
}

func openTab(book *excelize.File, name string) (*grid, error) {
	g := &grid{decimalMark: "."}
	shown, shownErr := book.Rows(name)
	raw, rawErr := book.Rows(name)
	if _, isChart := errors.AsType[excelize.ErrSheetNotExist](shownErr); isChart {
		return g, nil
	} else if err := errors.Join(shownErr, rawErr); err != nil {
		return nil, err
	}
	defer shown.Close()
	defer raw.Close()
	for number, more := 1, true; more && shown.Next() && raw.Next(); number++ {
		texts, shownErr := shown.Columns()
		stored, rawErr := raw.Columns(excelize.Options{RawCellValue: true})
		var err error
		if more, err = g.add(number, texts, stored); errors.Join(shownErr, rawErr, err) != nil {
			return nil, errors.Join(shownErr, rawErr, err)
		}
	}
	return g, errors.Join(shown.Error(), raw.Error())
}
