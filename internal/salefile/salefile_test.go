package salefile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	goodYAML = `id: train
title: 北京 to 成都 🚄
price: 9900
currency: CNY
stock: 600
starts_at: 2027-01-05T20:00:00+08:00
ends_at: 2027-01-05T20:30:00+08:00
`
	goodJSON = `{
	"id": "train",
	"title": "北京 to 成都 \ud83d\ude84",
	"price": 9900,
	"currency": "CNY",
	"stock": 600,
	"starts_at": "2027-01-05T20:00:00+08:00",
	"ends_at": "2027-01-05T20:30:00+08:00"
}
`
	goodSale = `{"id":"train","title":"北京 to 成都 🚄","price":9900,"currency":"CNY","stock":600,"per_user_limit":1,` +
		`"starts_at":"2027-01-05T12:00:00.000Z","ends_at":"2027-01-05T12:30:00.000Z","pay_within_ms":300000,"payment_provider":"shop"}`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// with puts each line in the place of goodYAML's line for that field, or at the end, which is line 8.
func with(changes ...string) string {
	lines := strings.Split(strings.TrimSpace(goodYAML), "\n")
	for _, change := range changes {
		name, _, _ := strings.Cut(change, ":")
		if at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+":") }); at >= 0 {
			lines[at] = change
		} else {
			lines = append(lines, change)
		}
	}
	return strings.Join(lines, "\n")
}

func inJSON(old, replacement string) string { return strings.Replace(goodJSON, old, replacement, 1) }

func readAsJSON(name, text string) string {
	sales, err := Read(name, []byte(text), Options{})
	if err != nil {
		return "refused: " + err.Error()
	}
	return strings.Trim(string(must(json.Marshal(sales))), "[]")
}

func TestEveryWayOfSavingGivesTheSameSale(t *testing.T) {
	for name, text := range map[string]string{"a.yaml": goodYAML, "a.json": goodJSON, "json.yml": goodJSON, "-": goodJSON, "a.txt": goodYAML} {
		windows := strings.ReplaceAll(text, "\n", "\r\n")
		saved := []string{text, windows, "\uFEFF" + windows, strings.ReplaceAll(text, "\n", "\r"), "\n\n" + text + "\n\n"}
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			saved = append(saved, must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)))
		}
		for i, data := range saved {
			if got := readAsJSON(name, data); got != goodSale {
				t.Errorf("%s, form %d: %s", name, i, got)
			}
		}
	}
}

const noon = `"starts_at":"2027-01-05T12:00:00.000Z"`

// A file, and part of the sale that it gives.
var typed = [][2]string{
	{"# A comment\n---\n" + goodYAML + "---\n", goodSale},
	{strings.NewReplacer("title", "Title", "starts_at", "startsAt", "ends_at", "ENDS_AT").Replace(goodYAML), goodSale},
	{with("currency: cny", "payment_provider: Stripe"), `"payment_provider":"stripe"`},
	{with("starts_at: 2027-01-05 20:00:00+08:00"), noon},
	{with("starts_at: 2027-01-05 20:00 +08:00"), noon},
	{with("starts_at: 2027-01-05t12:00z"), noon},
	{with("starts_at: 2027/1/5 7:00 -0500"), noon},
	{with("starts_at: 2027-01-05 17:30 UTC+5:30"), noon},
	{with("starts_at: 2027-01-05 20:00 +8"), noon},
	{with("starts_at: 2027-01-05 12:00:00.25 UTC"), `"starts_at":"2027-01-05T12:00:00.250Z"`},
	{inJSON("T20:00:00+", " 20:00 +"), noon},
	{with("pay_within: 90s"), `"pay_within_ms":90000,`},
	{with("pay_within: 10 Minutes"), `"pay_within_ms":600000,`},
	{with("pay_within: 1d 1h"), `"pay_within_ms":90000000,`},
	{with("pay_within: 0"), `"pay_within_ms":0,`},
	{with("pay_within:"), `"pay_within_ms":300000,`},
	{inJSON(`"stock"`, `"pay_within": "1m", "stock"`), `"pay_within_ms":60000,`},
	{with("stock: 10_000"), `"stock":10000,`},
	{with(`stock: "5" # five`), `"stock":5,`},
	{with("Early access: {Claim: tier=gold, starts_at: 2027-01-05 19:00 +8}"), `"early_access":{"claim":"tier=gold","starts_at":"2027-01-05T11:00:00.000Z"}`},
	{with("tags: [2027, no]", "unlisted: yes"), `"unlisted":true,"tags":["2027","no"]`},
	{with("stock:", "variants: [{id: a, stock: 1, requiresClaim: guest, Withdrawn: yes}]"), `"requires_claim":"guest","withdrawn":true`},
	{"[" + goodJSON + "," + goodJSON + "]", goodSale + "," + goodSale},
	{goodYAML + "---\n" + goodYAML, goodSale + "," + goodSale},
	{"- &first\n  " + strings.ReplaceAll(goodYAML, "\n", "\n  ") + "\n- {<<: *first, id: bus}", goodSale + "," + strings.Replace(goodSale, "train", "bus", 1)},
	{"{" + strings.ReplaceAll(goodYAML, "\n", ", ") + "}", goodSale},
	{with("waitlist: Yes"), `"waitlist":true`},
	{with("title: 1.10"), `"title":"1.10"`},
	{with("title: no"), `"title":"no"`},
	{with(`title: "Drop #2"`), `"title":"Drop #2"`},
	{inJSON(`"train"`, "12345678901234567890123"), `"id":"12345678901234567890123"`},
	{with("stock:", "variants: [{id: 42, Stock: 1}, {id: 007, title: 1e3, stock: 2}]"),
		`"variants":[{"id":"42","stock":1},{"id":"007","title":"1e3","stock":2}]`},
	{with("stock:", "variants: [&a {id: a, stock: 1, price: 5}, {<<: *a, id: b}]"), `{"id":"b","stock":1,"price":5}`},
	{with(`metadata: {SKU: 007, sku: 1.10, big: 12345678901234567890123, c: NO, day: 2027-01-05, q: "5", t: !!str 5, x: [true, ~, 0x1F]}`),
		`"metadata":{"SKU":"007","big":12345678901234567890123,"c":"NO","day":"2027-01-05","q":"5","sku":1.10,"t":"5","x":[true,null,"0x1F"]}`},
	{with("metadata: {null: 1E3, 1: TRUE, currency: USD, price: 1.5}"), `"metadata":{"1":true,"currency":"USD","null":1E3,"price":1.5}`},
	{inJSON(`"stock"`, `"metadata":{"a":[-1,"\/ #1\\\"\u2028"]},"stock"`), `"metadata":{"a":[-1,"/ #1\\\"\u2028"]}`},
	{inJSON(`"stock"`, `"metadata": {"<<": "null", "A": 1.50, "b": "true", "c": null, "d": false}, "stock"`),
		`"metadata":{"\u003c\u003c":"null","A":1.50,"b":"true","c":null,"d":false}`},
}

func TestValuesAreReadAsTheyWereMeant(t *testing.T) {
	for _, test := range typed {
		if got := readAsJSON("sale", test[0]); !strings.HasPrefix(got, "{") || !strings.Contains(got, test[1]) {
			t.Errorf("%s\ngot  %s\nwant %s", test[0], got, test[1])
		}
	}
}

// bomb has nine levels, each of which uses the one before it nine times.
func bomb(first, open, end string) string {
	text := goodYAML + "metadata:\n  a0: &a0 " + first + "\n"
	for i := 1; i <= 9; i++ {
		text += fmt.Sprintf("  a%d: &a%d %s%s%s\n", i, i, open, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9), end)
	}
	return text
}

// A file, then the parts of its refusal.
var refused = [][]string{
	{goodYAML + "metadata:\n" + strings.Repeat("  k: 1\n", 60_000), "60000 fields", "the limit is 2000"},
	{"[" + strings.Repeat("1,", 2_000_000) + "1]", "more than 300000", "split it"},
	{with("starts_at: 2027-01-05T20:00:00"), "line 6: starts_at", "has no offset", "+08:00"},
	{with("starts_at: 2027-01-05 20:00"), "line 6: starts_at", "has no offset"},
	{with("starts_at: 2027-01-05"), "line 6: starts_at", "a 24-hour time"},
	{with("starts_at: 2027-01-05 20:00 CST"), "line 6: starts_at", "an offset in digits"},
	{with("starts_at: 2027-01-05 8pm +08:00"), "line 6: starts_at", "24-hour"},
	{with("starts_at: 01/05/2027 20:00 +08:00"), "line 6: starts_at", "the year first"},
	{with("starts_at: 2027-02-30 20:00Z"), "line 6: starts_at", "out of range"},
	{with("ends_at: 2026-01-05 20:00Z"), "ends_at must be later"},
	{with("price: 19.99"), "line 3: price", "1999 means 19.99 USD"},
	{with("price: 20.00"), "line 3: price", "minor unit"},
	{with("price: 500.00", "currency: jpy"), "line 3: price", "or 1999 JPY"},
	{with("price: 1.000"), "line 3: price", "minor unit"},
	{with("stock:", "variants: [{id: a, stock: 1, price: 9.5}]"), "line 8: variants[0].price", "minor unit"},
	{with("price: ¥99"), "line 3: price", "minor unit"},
	{inJSON("9900", "20.0"), "line 4: price", "minor unit"},
	{with("stock: 010"), "line 5: stock", "leading zero"},
	{inJSON("600", "010"), "line 6", "no leading zeros"},
	{with("stock: 0x10"), "line 5: stock", "plain digits"},
	{with("stock: 1,000"), "line 5: stock", "plain digits"},
	{with("stock: 99999999999999999999"), "stock must be a whole number"},
	{with("waitlist: maybe"), "waitlist must be true or false"},
	{with("pay_within: 5"), "line 8: pay_within", "with a unit"},
	{with("pay_within: 0.5ms"), "line 8: pay_within", "with a unit"},
	{with("pay_within: 31d"), "pay_within", "30 days"},
	{with("pay_within_ms: 5m"), "line 8: pay_within_ms", "no unit"},
	{with("pay_within: 5m", "pay_within_ms: 1000"), `line 9: "pay_within_ms" and "pay_within"`, "keep one"},
	{with("per_user_limt: 2"), `unknown field "per_user_limt"; did you mean "per_user_limit"?`},
	{with("stock:", "variants:", "- id: a", "  stok: 1"), `unknown field "variants[0].stok"; did you mean "stock"?`},
	{with("stock:", "variants:", "- id: a"), "variants[0].stock is required"},
	{with("stock:", "variants: {id: a}"), "variants must be a list"},
	{with("Price: 1"), `line 3: "price" and "Price" say the same thing`},
	{inJSON(`"stock"`, `"price": 1, "stock"`), `line 6: "price" is given twice, first on line 4`},
	{with("metadata: {a: 1, a: 2}"), `"metadata.a" is given twice`},
	{with("metadata: text"), "metadata must be an object"},
	{with("title: Drop #2"), `line 2: title "Drop" would lose "#2"`, "quotes"},
	{with("title: [new]"), "title must be a string"},
	{with("title: Sale: shoes"), "line 2", "quotes around text that has a colon"},
	{with("title: !env TITLE"), "line 2: the tag !env"},
	{with(`title: "a\0"`), "title has the control character U+0000"},
	{with("metadata:", "\ta: 1"), "line 9", "tab"},
	{with("price:\u00a01"), "line 3", "no-break space"},
	{goodYAML + "---\n" + with("stock: many"), "sale 2, which starts on line 9: line 13: stock"},
	{"[" + inJSON(`"id": "train",`, "") + "," + inJSON("CNY", "RMB") + "]", "sale 1, which starts on line 1: id is required", "sale 2", "RMB"},
	{"- a\n", "as fields written `name: value`"},
	{"[]", "the file is empty"},
	{"[" + strings.Repeat("{},", maxSales) + "{}]", "the limit is 1000"},
	{goodJSON + goodJSON, "line 10: not valid JSON"},
	{inJSON("\"\n}", "\",\n}"), "line 9", "no comma before a closing bracket"},
	{"// train\n" + goodJSON, "line 1", "no comments"},
	{inJSON(`"CNY"`, "“CNY”"), "line 5", "straight double quotes"},
	{goodJSON[:20], "unexpected end"},
	{"```yaml\n" + goodYAML + "```", "or ``` line"},
	{"# nothing\n", "the file is empty"},
	{"hello", "as fields written `name: value`"},
	{must(simplifiedchinese.GB18030.NewEncoder().String(goodYAML)), "save the file as UTF-8"},
	{must(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(goodYAML)), "save the file as UTF-8"},
	{bomb("[x]", "[", "]"), "larger than 256 KiB"},
	{bomb("{}", "{<<: [", "]}"), "excessive aliasing"},
	{with("metadata: &a {b: *a}"), "with any aliases written out"},
	{with("metadata: &a {<<: *a}"), "contains itself"},
}

func TestDoubtIsRefusedWithItsCause(t *testing.T) {
	tooLong := []string{goodYAML + strings.Repeat("#", MaxBytes), "larger than 4 MiB"}
	for _, test := range append(refused, tooLong) {
		_, err := Read("sale", []byte(test[0]), Options{})
		for _, want := range test[1:] {
			if !domain.IsCode(err, domain.BadRequest) || !strings.Contains(err.Error(), want) {
				t.Errorf("%.500s\ngot  %v\nwant %s", test[0], err, want)
			}
		}
	}
}

// A program that writes floats means 4500 by 4500.0, and a person means 450000. Either advice would misprice a sale.
func TestPriceWithADecimalPointGetsNoGuess(t *testing.T) {
	want := `refused: a.json: line 4: price "4500.0" must be a whole number of the currency's minor unit, in plain digits: ` +
		"1999 means 19.99 USD, or 1999 JPY"
	if got := readAsJSON("a.json", inJSON("9900", "4500.0")); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMissingIDComesFromTheFileName(t *testing.T) {
	for name, want := range map[string]string{
		"sales/spring-1.yaml": `{"id":"spring-1"`, "My Sale.yaml": "id is required", "-": "id is required", "/dev/stdin": "id is required",
	} {
		if got := readAsJSON(name, strings.TrimPrefix(goodYAML, "id: train\n")); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

// A sale that is accepted reads the same from its own JSON; anything else gets a short refusal.
func FuzzRead(f *testing.F) {
	f.Add([]byte(goodJSON), true)
	for _, test := range typed {
		f.Add([]byte(test[0]), true)
	}
	for _, test := range refused {
		f.Add([]byte(test[0]), false)
	}
	f.Fuzz(func(t *testing.T, data []byte, namedYAML bool) {
		name := "sale"
		if namedYAML {
			name += ".yaml"
		}
		sales, err := Read(name, data, Options{})
		if err != nil {
			if !domain.IsCode(err, domain.BadRequest) || len(err.Error()) > 5000 {
				t.Fatalf("bad refusal: %v", err)
			}
			return
		}
		first := string(must(json.Marshal(sales[0])))
		if again := readAsJSON("again.json", first); again != first && len(first) < domain.MaxSaleBytes {
			t.Fatalf("%s came back as %s", first, again)
		}
	})
}
