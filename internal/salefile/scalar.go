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

	"go.yaml.in/yaml/v3"

	"github.com/flashgate/flashgate/internal/domain"
)

var (
	booleans    = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}
	wholeNumber = regexp.MustCompile(`^[-+]?(0|[1-9]\d*(_\d{3})*)$`)
	numberSign  = regexp.MustCompile(`^#\d`)
	days        = regexp.MustCompile(`^\d{1,4}d`)
	unitWords   = strings.NewReplacer(" ", "", "milliseconds", "ms", "seconds", "s", "second", "s", "secs", "s", "sec", "s",
		"minutes", "m", "minute", "m", "mins", "m", "min", "m", "hours", "h", "hour", "h", "days", "d", "day", "d")
)

// readScalar goes by the field's type, never by YAML's guess. An error continues a sentence about the field and value.
func readScalar(name string, kind reflect.Type, node *yaml.Node, zone *time.Location) (any, error) {
	text := strings.ToLower(strings.TrimSpace(node.Value))
	isNumber := kind == reflect.TypeFor[int64]() || kind == reflect.TypeFor[*int64]() || kind == reflect.TypeFor[namedNumber]()
	isBareMetadata := kind == reflect.TypeFor[domain.Metadata]() && (node.Style == 0 || node.Tag != "!!str")
	boolean, isBoolean := booleans[text]
	switch {
	case kind == reflect.TypeFor[domain.Time]():
		return readTime(text, zone)
	case kind == reflect.TypeFor[time.Duration]():
		return readMilliseconds(name, text)
	case kind.Kind() == reflect.Bool && isBoolean:
		return boolean, nil
	case isNumber && wholeNumber.MatchString(text):
		return json.Number(strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+")), nil
	case isNumber && strings.HasSuffix(name, "price"):
		// No number is suggested: 4500.0 may mean 4500 or 450000.
		return nil, errors.New("must be a whole number of the currency's minor unit, in plain digits: 1999 means 19.99 USD, or 1999 JPY")
	case kind == reflect.TypeFor[namedNumber]():
		return nil, errors.New("must be a whole number in plain digits; postage is in the currency's minor unit, so 495 means 4.95 EUR")
	case isNumber:
		return nil, errors.New("must be a whole number in plain digits, with no unit and no leading zero")
	case isBareMetadata && (text == "true" || text == "false"):
		return boolean, nil
	case isBareMetadata && json.Valid([]byte(text)) && strings.ContainsAny(text[:1], "-0123456789"):
		// A number keeps its digits. What JSON cannot hold as typed, such as 007 or a date, stays text.
		return json.Number(node.Value), nil
	case kind.Kind() == reflect.String && (name == "currency" || name == "payment_provider" || name == "draw_beacon"):
		return text, nil
	}
	// Of `title: Drop #2`, YAML would silently keep "Drop".
	if node.Style == 0 && numberSign.MatchString(node.LineComment) {
		return nil, fmt.Errorf("would lose %.40q as a comment; put quotes around the text, or a space after the #", node.LineComment)
	}
	return node.Value, nil
}

func readMilliseconds(name, text string) (int64, error) {
	duration, err := time.ParseDuration(days.ReplaceAllStringFunc(unitWords.Replace(text), func(match string) string {
		count, _ := strconv.Atoi(strings.TrimSuffix(match, "d"))
		return strconv.Itoa(24*count) + "h"
	}))
	if name == "before" && (err != nil || duration < time.Millisecond) {
		return 0, errors.New("must be a number above 0 with a unit, such as 30m, 1h or 1d")
	}
	if err != nil || duration%time.Millisecond != 0 {
		return 0, errors.New("must be a number with a unit, such as 90s, 5m, 2h or 1d, or 0 for no payment step")
	}
	return duration.Milliseconds(), nil
}
