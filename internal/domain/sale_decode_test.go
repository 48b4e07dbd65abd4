package domain

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"
)

// saleJSON is a good sale with some fields replaced by raw JSON. An empty value removes the field.
func saleJSON(changes map[string]string) []byte {
	fields := map[string]string{
		"id": `"bj-cd"`, "title": `"Beijing to Chengdu"`, "price": "9900", "currency": `"CNY"`, "stock": "600",
		"starts_at": `"2027-01-05T20:00:00+08:00"`, "ends_at": `"2027-01-05T20:30:00+08:00"`,
	}
	maps.Copy(fields, changes)
	var parts []string
	for name, value := range fields {
		if value != "" {
			parts = append(parts, fmt.Sprintf("%q:%s", name, value))
		}
	}
	return []byte("{" + strings.Join(parts, ",") + "}")
}

type fields = map[string]string

func mustSale(t *testing.T, changes fields) *Sale {
	t.Helper()
	sale, err := DecodeSale("", saleJSON(changes))
	if err != nil {
		t.Fatal(err)
	}
	return sale
}

func wantRefusal(t *testing.T, err error, code Code, words string) {
	t.Helper()
	if !IsCode(err, code) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func TestSaleGetsItsDefaults(t *testing.T) {
	got := toJSON(t, mustSale(t, fields{"currency": `"cny"`, "description": "null"}))
	want := `{"id":"bj-cd","title":"Beijing to Chengdu","price":9900,"currency":"CNY","stock":600,"per_user_limit":1,` +
		`"starts_at":"2027-01-05T12:00:00.000Z","ends_at":"2027-01-05T12:30:00.000Z","pay_within_ms":300000,"payment_provider":"shop"}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestZeroIsAValueAndNotADefault(t *testing.T) {
	sale := mustSale(t, fields{"price": "0", "stock": "0", "pay_within_ms": "0"})
	if sale.Price != 0 || *sale.Stock != 0 || sale.PayWithinMS != 0 {
		t.Errorf("got %s", toJSON(t, sale))
	}
}

func TestSaleIDComesFromTheRoute(t *testing.T) {
	if sale, err := DecodeSale("other", saleJSON(fields{"id": ""})); err != nil || sale.ID != "other" {
		t.Errorf("got %v, %v", sale, err)
	}
	_, err := DecodeSale("other", saleJSON(nil))
	wantRefusal(t, err, BadRequest, "differs from the id in the address")
	_, err = DecodeSale("", saleJSON(fields{"version": "0"}))
	wantRefusal(t, err, StaleVersion, "version 0")
}

func TestMetadataKeepsItsDigitsAndEscapes(t *testing.T) {
	metadata := `{"a":12345678901234567890.10,"b":"\\u0000","c":"\ud83d\ude84"}`
	if got := toJSON(t, mustSale(t, fields{"metadata": metadata}).Metadata); got != metadata {
		t.Errorf("got %s", got)
	}
}

func variants(list string) fields { return fields{"stock": "", "variants": list} }

var badSales = []struct {
	changes fields
	want    string
}{
	{fields{"id": `"Big"`}, `id "Big" must be`},
	{fields{"title": ""}, "title is required"},
	{fields{"title": "null"}, "title is required"},
	{fields{"title": `" "`}, "title must not be empty"},
	{fields{"title": "5"}, "title must be a string"},
	{fields{"title": `"a\u0000"`}, "title has the control character U+0000"},
	{fields{"title": "\"a\xff\""}, "title is not valid UTF-8"},
	{fields{"title": `"\ud800"`}, "title is not valid UTF-8"},
	{fields{"title": `"` + strings.Repeat("票", 201) + `"`}, "title is longer than 200"},
	{fields{"titel": `"x"`}, `unknown field "titel"; did you mean "title"?`},
	{fields{"remarks": `"x"`}, `unknown field "remarks"; the fields are`},
	{fields{"price": "19.99"}, "price must be a whole number of the currency's minor unit"},
	{fields{"price": "-1"}, "price must be from 0"},
	{fields{"price": "9007199254740991", "per_user_limit": "2"}, "price must be from 0 to 4503599627370495"},
	{fields{"currency": `"RMB"`}, `currency "RMB" is not`},
	{fields{"currency": `""`}, `currency "" is not`},
	{fields{"stock": ""}, "stock or variants is required"},
	{fields{"stock": "-1"}, "stock must be from 0"},
	{fields{"stock": "1e18"}, "stock must be a whole number"},
	{fields{"per_user_limit": "0"}, "per_user_limit must be from 1"},
	{fields{"max_orders_per_user": "0"}, "max_orders_per_user must be 1 or more"},
	{fields{"waitlist": `"yes"`}, "waitlist must be true or false"},
	{fields{"starts_at": `"2027-01-05T20:00:00"`}, `starts_at "2027-01-05T20:00:00" has no offset`},
	{fields{"starts_at": "1799150400"}, "starts_at must be a time in quotes"},
	{fields{"ends_at": `"2027-01-05T12:00:00Z"`}, "ends_at must be later"},
	{fields{"draw_at": `"2027-01-05T12:30:00Z"`}, "draw_at must lie between"},
	{fields{"pay_within_ms": "999"}, "pay_within_ms must be from 1000"},
	{fields{"pay_url": `"javascript:alert(1)"`}, "pay_url must be an address"},
	{fields{"pay_url": `"/pay"`}, "pay_url must be an address"},
	{fields{"image_url": `"data:image/png;base64,AA"`}, "image_url must be an address"},
	{fields{"metadata": "[]"}, "metadata must be an object"},
	{fields{"metadata": `{"a":"` + strings.Repeat("x", 4096) + `"}`}, "metadata must be a JSON object of at most"},
	{fields{"metadata": `{"a":["\u0000"]}`}, "metadata has the control character"},
	{fields{"metadata": `{"a":{"b":"\ud800"}}`}, "metadata is not valid UTF-8"},
	{fields{"metadata": `{"\udc00":1}`}, "metadata is not valid UTF-8"},
	{fields{"metadata": `{"a":` + strings.Repeat("[", 32) + strings.Repeat("]", 32) + "}"}, "metadata is nested more than 32"},
	{fields{"variants": `[{"id":"a","stock":1}]`}, "and not both"},
	{variants(`{}`), "variants must be a list"},
	{variants(`[null]`), "variants[0] must be a JSON object"},
	{variants(`[{"id":"a"}]`), "variants[0].stock is required"},
	{variants(`[{"id":"","stock":1}]`), `variants[0].id "" must be`},
	{variants(`[{"id":"a","stock":1,"prize":2}]`), `"variants[0].prize"; did you mean "price"?`},
	{variants(`[{"id":"a","stock":1,"price":-2}]`), "variants[0].price must be from 0"},
	{variants(`[{"id":"a","stock":1},{"id":"a","stock":1}]`), `variants[1].id "a" is used twice`},
	{variants("[" + strings.Repeat("{},", 200) + "{}]"), "the limit is 200"},
}

func TestBadSaleIsRefusedByField(t *testing.T) {
	for _, bad := range badSales {
		sale, err := DecodeSale("", saleJSON(bad.changes))
		wantRefusal(t, err, BadRequest, bad.want)
		if sale != nil {
			t.Errorf("%s: a refused sale was returned", bad.want)
		}
	}
}

func TestEditCannotRewriteThePast(t *testing.T) {
	two := `[{"id":"a","stock":1},{"id":"b","stock":1}]`
	for _, test := range []struct {
		before, after fields
		want          string
	}{
		{nil, fields{"currency": `"USD"`}, "currency cannot change"},
		{nil, fields{"payment_provider": `"stripe"`}, "payment_provider cannot change"},
		{nil, fields{"draw_at": `"2027-01-05T12:10:00Z"`}, "draw_at cannot change"},
		{nil, fields{"rehearsal": "true"}, "rehearsal cannot change"},
		{nil, variants(two), "cannot replace each other"},
	} {
		before, after := mustSale(t, test.before), mustSale(t, test.after)
		wantRefusal(t, before.CheckEdit(after, Ordered{Anything: true}, false), BadRequest, test.want)
		wantRefusal(t, before.CheckEdit(after, Ordered{Anything: true}, true), BadRequest, test.want)
		if err := before.CheckEdit(after, Ordered{}, false); err != nil {
			t.Errorf("without orders: %v", err)
		}
	}
	sale := mustSale(t, nil)
	if err := sale.CheckEdit(mustSale(t, fields{"price": "1", "stock": "5"}), Ordered{Anything: true}, true); err != nil {
		t.Errorf("price and stock: %v", err)
	}
	wantRefusal(t, sale.CheckEdit(mustSale(t, fields{"ends_at": `"2028-01-01T00:00:00Z"`}), Ordered{}, true), Ended, "final")
}

// What is accepted can be sent back unchanged; what is not gets a short refusal.
func FuzzDecodeSale(f *testing.F) {
	f.Add(saleJSON(nil))
	f.Add(saleJSON(variants(`[{"id":"a","stock":1,"price":0,"metadata":{"k":[1,{"x":null}]}}]`)))
	for _, bad := range badSales {
		f.Add(saleJSON(bad.changes))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		sale, err := DecodeSale("", data)
		if err != nil {
			if IsCode(err, Internal) || len(err.Error()) > 2000 || !utf8.ValidString(toJSON(t, err)) {
				t.Fatalf("bad refusal: %v", err)
			}
			return
		}
		first := toJSON(t, sale)
		again, err := DecodeSale(sale.ID, []byte(first))
		if err != nil || toJSON(t, again) != first {
			t.Fatalf("%s came back as %s, %v", first, toJSON(t, again), err)
		}
	})
}
