package salefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bojanz/currency"
	"github.com/xuri/excelize/v2"
	"go.yaml.in/yaml/v3"

	"github.com/flashgate/flashgate/internal/domain"
)

var (
	failedFormula = regexp.MustCompile(`^(#(N/A|REF!|NAME\?|DIV/0!|VALUE!|NULL!|NUM!|SPILL!|#+)|Err:\d+)$`)
	// amountAsTyped has a sign of the currency, the digits with their marks, and a sign after them.
	amountAsTyped = regexp.MustCompile(`^([\pL\p{Sc}]*)\pZ*(\d[\d.,'’\pZ]*?)\pZ*([\pL\p{Sc}]*)$`)
	// eitherWay is a number whose one mark may stand before decimals, or after thousands.
	eitherWay    = regexp.MustCompile(`^[1-9]\d{0,2}([.,])\d{3}$`)
	withPoint    = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:[,'’\pZ]\d{3})+)(?:\.(\d+))?$`)
	withComma    = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:[.'’\pZ]\d{3})+)(?:,(\d+))?$`)
	notDigits    = regexp.MustCompile(`\D`)
	tagSeparator = regexp.MustCompile(`[,;|\s\pZ]+`)
	ticks        = map[string]string{"1": "yes", "y": "yes", "x": "yes", "0": "no", "n": "no"}
)

// value is nil for an empty cell. An error continues a sentence about the cell's text.
func (f *filling) value(c column, cell cell) (any, error) {
	text := strings.ToLower(cell.text)
	switch {
	case text == "":
		return nil, nil
	case failedFormula.MatchString(cell.text):
		return nil, errors.New("is a formula's error, and not a value")
	case c.isMoney():
		return f.money(cell)
	case c.kind == reflect.TypeFor[domain.Time]():
		return f.time(c, cell)
	case c.kind == reflect.TypeFor[int64]() || c.kind == reflect.TypeFor[*int64]():
		return f.decimal(cell, cell.text, 0, "must be a whole number")
	case c.field == "tags":
		return strings.Fields(tagSeparator.ReplaceAllString(cell.text, " ")), nil
	case c.kind.Kind() == reflect.Bool && ticks[text] != "":
		cell.text = ticks[text]
	case c.kind.Kind() == reflect.Bool && !isBoolean(text):
		return nil, errors.New("must be yes or no")
	case cell.number() != "" && strings.Contains(cell.text, "E+"):
		// A narrow column shows a long article number like that.
		cell.text = cell.number()
	}
	return readScalar(c.field, c.kind, &yaml.Node{Kind: yaml.ScalarNode, Value: cell.text}, f.zone)
}

func isBoolean(text string) bool {
	_, known := booleans[text]
	return known
}

// number is a workbook's number in plain digits, to the 15 that a spreadsheet keeps. It is empty for any other cell.
func (c cell) number() string {
	stored, err := strconv.ParseFloat(c.stored, 64)
	if err != nil || eitherWay.MatchString(c.stored) && strings.HasSuffix(c.stored, "0") {
		return ""
	}
	kept, _ := strconv.ParseFloat(strconv.FormatFloat(stored, 'g', 15, 64), 64)
	return strconv.FormatFloat(kept, 'f', -1, 64)
}

func (f *filling) money(cell cell) (any, error) {
	code := strings.ToUpper(f.currency)
	digits, known := domain.CurrencyDigits(code)
	if !known {
		// The refusal is then for the currency.
		return 0, nil
	}
	amount := amountAsTyped.FindStringSubmatch(cell.text)
	if amount == nil {
		return f.decimal(cell, cell.text, digits, "has more decimals than "+code+" has")
	}
	symbol, _ := currency.GetSymbol(code, currency.NewLocale("en"))
	if sign := strings.ReplaceAll(amount[1]+amount[3], "￥", "¥"); !strings.HasSuffix(symbol, sign) && !strings.EqualFold(sign, code) && cell.number() == "" {
		return nil, fmt.Errorf("does not look like an amount in the sale's currency, %s; write the number alone", code)
	}
	return f.decimal(cell, amount[2], digits, "has more decimals than "+code+" has")
}

// decimal reads a number that has up to that many decimals, and gives it without its decimal mark.
func (f *filling) decimal(cell cell, typed string, decimals int, ifTooFine string) (any, error) {
	pattern := withPoint
	if stored := cell.number(); stored != "" {
		typed = stored
	} else if mark := eitherWay.FindStringSubmatch(typed); mark != nil && (decimals != 3 || mark[1] != f.decimalMark) {
		return nil, fmt.Errorf("is ambiguous, because %q may stand after thousands or before decimals; if you mean %s, write that",
			mark[1], notDigits.ReplaceAllString(typed, ""))
	} else if mark != nil && mark[1] == "," || !withPoint.MatchString(typed) {
		pattern = withComma
	}
	parts := pattern.FindStringSubmatch(typed)
	if parts == nil {
		return nil, errors.New("must be a number of 0 or more, with no unit")
	}
	fraction := strings.TrimRight(parts[2], "0")
	if len(fraction) > decimals {
		return nil, errors.New(ifTooFine)
	}
	number, err := strconv.ParseInt(notDigits.ReplaceAllString(parts[1], "")+fraction+strings.Repeat("0", decimals-len(fraction)), 10, 64)
	if err != nil {
		return nil, errors.New("is too large")
	}
	return json.Number(strconv.FormatInt(number, 10)), nil
}

// A date cell counts days. Any smaller number is a time of day alone, or no date at all.
const firstSerialDay = 30_000

func (f *filling) time(c column, cell cell) (domain.Time, error) {
	text := strings.ToLower(cell.text)
	if days, _ := strconv.ParseFloat(cell.stored, 64); days > firstSerialDay {
		onClocks, err := excelize.ExcelDateToTime(days, f.from1904)
		if err != nil {
			return 0, errOutOfRange
		}
		if text = onClocks.Round(time.Second).Format(time.DateTime); !strings.Contains(cell.text, ":") {
			text = strings.TrimSuffix(text, " 00:00:00")
		}
	}
	if dayAlone.MatchString(text) && c.field != "starts_at" && c.part != "starts_at" {
		return 0, errors.New("has no time of day, so it may mean that day's start or its end; add a time, such as 23:59")
	} else if dayAlone.MatchString(text) {
		text += " 00:00"
	}
	return readTime(text, f.zone)
}
