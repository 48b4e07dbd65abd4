package admin

import (
	"fmt"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

func TestTheSalesInTheMetricsAreThoseNearestToBeingOpen(t *testing.T) {
	now := domain.Now()
	sale := func(id string, start, end domain.Time) *domain.Sale {
		return &domain.Sale{ID: id, StartsAt: now + start*60_000, EndsAt: now + end*60_000}
	}
	got := liveSales([]*domain.Sale{
		sale("yesterday", -1500, -1400), sale("just-ended", -70, -10), sale("all-week", -5000, 5000),
		sale("tomorrow", 1400, 1500), sale("next", 5, 65), sale("drop", -1, 59),
	}, now)
	if want := "[drop all-week next just-ended]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
