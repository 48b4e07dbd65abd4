package report

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"
)

func rushAt(at time.Time, size string, p99 map[string][]Figure) Row {
	row := Row{Size: size, Contenders: map[string]Contender{}}
	for contender, figures := range p99 {
		for _, figure := range figures {
			row.Add(contender, at, Figures{"p99_ms": figure})
		}
	}
	return row
}

func TestRatiosOfMediansMeetOrMissTheirTargets(t *testing.T) {
	dir, first := t.TempDir(), time.Now()
	results := Results{"rush": rushAt(first, "full", map[string][]Figure{
		Flashgate: {{Value: 900}, {Value: 300}, {Value: 100}},
		Echo:      {{Value: 100}, {Value: 300}},
		Tuned:     {{Value: 10_000, Capped: true}},
	})}
	wantLines := func(lines ...string) {
		t.Helper()
		for _, line := range lines {
			if text := results.Markdown(); !strings.Contains(text, line) {
				t.Errorf("want %q in:\n%s", line, text)
			}
		}
	}
	wantLines("| 300 ms (100 to 900) | echo | 200 ms (100 to 300) | 1.5 | at most 1.5 | yes |", "| over 10,000 ms | under 0.03 |")
	if err := xml.Unmarshal([]byte(results.Chart()), new(struct{})); err != nil || strings.Count(results.Chart(), `height="15"`) != 3 {
		t.Errorf("want three bars: %v\n%s", err, results.Chart())
	}

	err := results.Save(dir)
	if err == nil {
		results, err = Load(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	alone := map[string][]Figure{Flashgate: {{Value: 100}}}
	results.Merge("rush", rushAt(first.Add(time.Hour), "full", alone))
	wantLines("| 100 ms | echo | 200 ms (100 to 300) | 0.5 † |")
	results.Merge("rush", rushAt(first, "brief", alone))
	wantLines("| 100 ms | echo | not run |", "at the brief size")
}

func TestFiguresAndTargetsMayBeZero(t *testing.T) {
	for _, c := range []struct {
		row, metric   string
		own, release1 Figure
		want          string
	}{
		{"deadline", "expired", Figure{}, Figure{Value: 153}, "| 0 | 153 |  | at most 0 | yes |"},
		{"deadline", "expired", Figure{}, Figure{}, "| 0 | 0 |  | at most 0 | yes |"},
		{"deadline", "expired", Figure{Value: 1}, Figure{Value: 153}, "| 1 | 153 |  | at most 0 | **no** |"},
		{"deadline", "unpaid_late_ms", Figure{}, Figure{}, "| 0 ms | 0 ms |  | at most 1.1 | yes |"},
		{"deadline", "unpaid_late_ms", Figure{Value: 5}, Figure{}, "| 5 ms | 0 ms |  | at most 1.1 | **no** |"},
		{"checkout", "per_s", Figure{}, Figure{Value: 150}, "| 0/s | 150/s | 0 | at least 10 | **no** |"},
		{"meanwhile", "other_pay_p99_ms", Figure{Value: 90}, Figure{Value: 900, Capped: true}, "| 90 ms | over 900 ms |  | at most 250 ms | yes |"},
		{"meanwhile", "other_pay_p99_ms", Figure{Value: 90, Capped: true}, Figure{}, "| over 90 ms | 0 ms |  | at most 250 ms | **no** |"},
		{"winners", "per_s", Figure{Value: 91}, Figure{Value: 100}, "| 0.91 | at least 0.9 | yes |"},
	} {
		row := Row{Size: "full", Contenders: map[string]Contender{}}
		row.Add(Flashgate, time.Time{}, Figures{c.metric: c.own})
		row.Add(Release1, time.Time{}, Figures{c.metric: c.release1})
		if text := (Results{c.row: row}).Markdown(); !strings.Contains(text, c.want) {
			t.Errorf("want %q in:\n%s", c.want, text)
		}
	}
}
