package salefile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

// The year comes first, so day and month cannot be mistaken.
const dayAsTyped = `^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?`

var (
	timeAsTyped = regexp.MustCompile(dayAsTyped + `(?:t|,?\pZ+)(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)?\pZ*([ap]m)?\pZ*` +
		`(z|utc|gmt|(?:utc|gmt)? ?([-+])(\d\d?)(?::?(\d\d))?)?$`)
	dayAlone = regexp.MustCompile(dayAsTyped + `$`)
	yearLast = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d{2,4}\b`)

	errOutOfRange = errors.New("is out of range; check the year (after 1970), month, day, hour (0 to 23) and offset")
)

// readTime takes a time with no offset to be in the zone, if there is one. The text is in lower case.
func readTime(text string, zone *time.Location) (domain.Time, error) {
	t := timeAsTyped.FindStringSubmatch(text)
	switch {
	case t == nil && yearLast.MatchString(text):
		return 0, errors.New("is ambiguous, because some write the day first and some the month; it must have the year first, as in 2027-01-05 20:00")
	case t == nil:
		return 0, errors.New("must have the year first, a 24-hour time, and then Z or an offset in digits, as in 2027-01-05 20:00 +08:00")
	case t[8] == "" && zone == nil:
		return 0, errors.New("has no offset, so it is ambiguous; add Z for UTC or an offset such as +08:00, or name the zone with --tz")
	}
	hour, _ := strconv.Atoi(t[4])
	if t[7] != "" && (hour < 1 || hour > 12) {
		return 0, errOutOfRange
	} else if t[7] != "" {
		hour = hour%12 + map[string]int{"pm": 12}[t[7]]
	}
	parsed, err := domain.ParseTime(fmt.Sprintf("%s-%02s-%02sT%02d:%s%s%s%02s:%02s",
		t[1], t[2], t[3], hour, t[5], cmp.Or(t[6], ":00"), cmp.Or(t[9], "+"), t[10], t[11]))
	if err != nil {
		return 0, errOutOfRange
	}
	if t[8] != "" {
		return parsed, nil
	}
	return inZone(parsed, zone)
}

// inZone finds the one instant at which the zone's clocks show what UTC's show at onClocks.
func inZone(onClocks domain.Time, zone *time.Location) (domain.Time, error) {
	offsetAt := func(at domain.Time) time.Duration {
		_, seconds := at.Std().In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	var instants []domain.Time
	for _, nearby := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		offset := offsetAt(onClocks.Add(nearby))
		if instant := onClocks.Add(-offset); offsetAt(instant) == offset {
			instants = append(instants, instant)
		}
	}
	switch instants = slices.Compact(instants); len(instants) {
	case 0:
		return 0, fmt.Errorf("does not exist in %s, because the clocks skip that hour; choose another time", zone)
	case 1:
		return instants[0], nil
	}
	offsetOf := func(i int) string { return instants[i].Std().In(zone).Format("-07:00") }
	return 0, fmt.Errorf("comes twice in %s, because the clocks go back; add the offset, %s for the first or %s for the second", zone, offsetOf(0), offsetOf(1))
}
