package door

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/flashgate/flashgate/persistence/record"
)

func TestTheSalesThatAreIdleLongestMakeRoomFirst(t *testing.T) {
	ms := memories{sales: map[string]*memory{}}
	third := &record.Sale{Definition: strings.Repeat(" ", maxRememberedBytes/3)}
	grow := func(saleID string) (*memory, bool) {
		m := ms.open(saleID)
		m.row = third
		return m, ms.fit(m)
	}
	for _, saleID := range []string{"first", "second"} {
		m, _ := grow(saleID)
		ms.close(saleID, m)
	}
	for _, step := range []struct {
		saleID, kept string
		fits         bool
	}{{"a", "a second", true}, {"b", "a b", true}, {"c", "a b c", false}} {
		_, fits := grow(step.saleID)
		if kept := strings.Join(slices.Sorted(maps.Keys(ms.sales)), " "); fits != step.fits || kept != step.kept {
			t.Fatalf("%s: fits is %v, and %q are kept", step.saleID, fits, kept)
		}
	}
}
