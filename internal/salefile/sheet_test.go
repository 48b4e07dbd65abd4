package salefile

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	dealsYAML = `
- {id: kettle, title: "Kettle, glass", currency: EUR, price: 129950, stock: 1200, metadata: {sku: "007"}, tags: [spring, home],
   starts_at: "2027-03-01T09:00:00+01:00", ends_at: "2027-04-01T10:00:00+02:00"}
- {id: runner, title: Läufer, currency: EUR, price: 7900, waitlist: true, tags: [spring],
   starts_at: "2027-03-01T10:00:00+01:00", ends_at: "2027-03-01T11:30:00+01:00",
   variants: [{id: "41", title: Size 41, stock: 40, metadata: {sku: R-41}}, {id: "42", title: Size 42, stock: 60, price: 8400, metadata: {sku: R-42}}]}
`
	dealsCSV = `id,title,currency,price,stock,variant,variant_title,starts_at,ends_at,waitlist,tags,metadata_sku
kettle,"Kettle, glass",EUR,1299.50,1200,,,2027-03-01 09:00,2027-04-01 10:00,,spring home,007
runner,Läufer,EUR,79,40,41,Size 41,2027-03-01 10:00,2027-03-01 11:30,yes,spring,R-41
,,,84,60,42,Size 42,,,,,R-42
`
	dealsInGermany = `Spring deals;;;

 ID ;Title;CURRENCY;Price;Stock;Variant;Variant title;Starts At;Ends-at;Waitlist;Tags;Metadata SKU;Notes;
kettle;Kettle, glass;eur;1.299,50 €;1200;;;2027/3/1 9:00;2027.04.01 10:00:00;FALSE;"spring; home";007;ask Ann;
;;;;;;;;;;;;;
runner;Läufer;EUR;79,00;40;41;Size 41;2027-03-01T10:00;2027-03-01 10:30Z;x;spring;R-41;;
runner;Läufer;EUR;84,0;60;42;Size 42;2027-03-01 10:00;2027-03-01 11:30;YES;spring;R-42;;
`
)

var berlin = must(InZone("Europe/Berlin"))

func salesIn(t *testing.T, options Options, name string, data []byte) string {
	t.Helper()
	sales, err := Read(name, data, options)
	if err != nil {
		t.Fatal(err)
	}
	return string(must(json.Marshal(sales)))
}

func deals(old, replacement string) string { return strings.Replace(dealsCSV, old, replacement, 1) }

func workbook(edit func(*excelize.File), rows ...[]any) []byte {
	book := excelize.NewFile()
	for i, row := range rows {
		must(0, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	edit(book)
	return must(book.WriteToBuffer()).Bytes()
}

func dealsWorkbook(edit func(*excelize.File)) []byte {
	at := func(month time.Month, hour, minute int) time.Time {
		return time.Date(2027, month, 1, hour, minute, 0, 0, time.UTC)
	}
	return workbook(edit, []any{"Spring deals"}, nil,
		[]any{"id", "title", "currency", "price", "stock", "variant", "variant_title", "starts_at", "ends_at", "waitlist", "tags", "metadata_sku"},
		[]any{"kettle", "Kettle, glass", "EUR", 1299.5, 1200, nil, nil, at(3, 9, 0), at(4, 10, 0), false, "spring, home", "007"},
		[]any{"runner", "Läufer", "EUR", 79.00000000000001, 40, 41, "Size 41", at(3, 10, 0), "2027-03-01 11:30", true, "spring", "R-41"},
		[]any{nil, nil, nil, 84, 60, 42, "Size 42", nil, nil, nil, nil, "R-42"})
}

func TestASheetGivesTheSalesThatYAMLGives(t *testing.T) {
	want := salesIn(t, Options{}, "deals.yaml", []byte(dealsYAML))
	for name, data := range map[string][]byte{
		"plain.csv":        []byte(dealsCSV),
		"-":                []byte(dealsCSV),
		"marked.CSV":       []byte("\ufeff" + strings.ReplaceAll(dealsCSV, "\n", "\r\n")),
		"german.csv":       []byte(dealsInGermany),
		"separator.csv":    []byte("sep=;\n" + dealsInGermany),
		"unicode.txt":      must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(strings.ReplaceAll(strings.Replace(dealsInGermany, "spring; ", "spring ", 1), ";", "\t")))),
		"grouped.csv":      []byte(deals("1299.50", `"1,299.50"`)),
		"cells.xlsx":       dealsWorkbook(func(*excelize.File) {}),
		"libreoffice.xlsx": must(os.ReadFile("testdata/libreoffice.xlsx")),
		"formatted.xlsx": dealsWorkbook(func(book *excelize.File) {
			must(0, book.SetCellStyle("Sheet1", "D4", "E6", must(book.NewStyle(&excelize.Style{NumFmt: 3}))))
			must(book.NewSheet("Notes"))
			must(0, book.SetCellValue("Notes", "A1", "Nothing to sell here"))
		}),
	} {
		if got := salesIn(t, berlin, name, data); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
		}
	}
}

func TestDefaultsFillWhatASheetLeavesOut(t *testing.T) {
	options := must(berlin.WithDefaults("defaults.yaml", []byte("currency: JPY\nstock: 5\nper_user_limit: 3\nends_at: 2027-03-02 00:00\nmetadata: {team: a}")))
	got := salesIn(t, options, "s.csv", []byte("id,title,price,per_user_limit,starts_at,metadata_sku\na,A,1299,,2027-03-01,x\nb,B,5,2,2027-03-01,\n"))
	const shared = `currency: JPY, stock: 5, starts_at: "2027-02-28T23:00:00Z", ends_at: "2027-03-01T23:00:00Z"`
	want := salesIn(t, Options{}, "s.yaml", []byte(`[{id: a, title: A, price: 1299, per_user_limit: 3, metadata: {sku: x, team: a}, `+shared+
		`}, {id: b, title: B, price: 5, per_user_limit: 2, metadata: {team: a}, `+shared+`}]`))
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func zipped(name string, size int) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	must(must(archive.Create(name)).Write(make([]byte, size)))
	must(0, archive.Close())
	return file.Bytes()
}

func TestADoubtfulSheetIsRefusedWithThePlaceAndTheCause(t *testing.T) {
	twoTabs := dealsWorkbook(func(book *excelize.File) { must(0, book.CopySheet(0, must(book.NewSheet("Old")))) })
	for _, test := range [][]string{
		{deals("2027-03-01 09:00", "03/04/2027 09:00"), "row 2, column H (starts_at)", "is ambiguous", "year first"},
		{deals("1299.50", `"1,299"`), "row 2, column D (price)", "is ambiguous", "if you mean 1299"},
		{deals("1299.50", "1.299"), "row 2, column D (price)", "is ambiguous"},
		{deals("1299.50", "12.9951"), "more decimals than EUR"},
		{deals("1299.50", "$12"), "the sale's currency, EUR"},
		{deals("1299.50", "-3"), "row 2, column D (price)", "0 or more"},
		{deals("1299.50", "#REF!"), "a formula's error"},
		{deals("1299.50", "1299,50"), "row 2, column M", "has no heading"},
		{deals("2027-04-01 10:00", "2027-03-28 02:30"), "row 2, column I (ends_at)", "the clocks skip"},
		{deals("2027-04-01 10:00", "2027-10-31 02:30"), "comes twice", "+02:00 for the first or +01:00"},
		{deals("2027-04-01 10:00", "2027-04-01"), "has no time of day"},
		{deals("2027-03-01 11:30", "2027-03-01 09:30"), "row 3, column I (ends_at)", "must be later"},
		{deals(",60,42,", ",6.5,42,"), "row 4, column E (stock)", "whole number"},
		{deals(",60,42,", ",60,4 2,"), "row 4, column F (variant)"},
		{deals(",60,42,", ",60,41,"), "row 4, column F (variant)"},
		{deals(",,,84", ",Other,,84"), "row 4, column B (title)", "differs from the sale's first row, 3"},
		{deals("yes", "maybe"), "row 3, column J (waitlist)", "yes or no"},
		{deals("runner,", ","), "row 3, column B (title)"},
		{deals("Läufer", ""), "row 3, column B (title)"},
		{deals("Läufer,EUR", "Läufer,EURO"), "row 3, column C (currency)"},
		{deals("waitlist", "waitlst"), "row 1, column J (waitlst)", "waitlist"},
		{deals("id,title", "id,Remarks"), "row 2: title is required; the sheet has no column title"},
		{deals("waitlist", "Price"), "column J (Price)", "says the same as column D"},
		{deals("Läufer", `"Läufer`), "row 3", "quote"},
		{dealsCSV + strings.Split(dealsCSV, "\n")[1], "row 5, column A (id)", "in row 2 already"},
		{deals("id,", "name,"), "no row has the headings"},
		{"id,title,price\n", "no sale below them"},
		{"id,title\n" + strings.Repeat("a,b\n", maxRows+1), "more than 20000 rows"},
		{string(twoTabs), "both have sales"},
		{string(zipped("xl/worksheets/sheet1.xml", maxUnpackedBytes+1)), "larger than 16 MiB when unpacked"},
		{string(zipped("content.xml", 10)), "not a whole .xlsx"},
		{string(twoTabs[:500]), "not a whole .xlsx"},
		{"PK\x03\x04" + strings.Repeat("x", MaxBytes), "larger than 4 MiB"},
		{"\xd0\xcf\x11\xe0", "old .xls"},
	} {
		sales, err := Read("deals.csv", []byte(test[0]), berlin)
		for _, want := range test[1:] {
			if sales != nil || !domain.IsCode(err, domain.BadRequest) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %d sales and %v\nwant %s", len(sales), err, want)
			}
		}
	}
	if _, err := Read("deals.csv", []byte(dealsCSV), Options{}); err == nil || !strings.Contains(err.Error(), "--tz") {
		t.Errorf("with no zone: %v", err)
	}
}
