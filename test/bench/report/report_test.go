package report

import (
	"encoding/xml"
	"slices"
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

func TestResultsAreShownSavedAndMerged(t *testing.T) {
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
	wantLines("| 300 ms (100 to 900) | echo | 200 ms (100 to 300) | 5 (1 to 9, 2 pairs) | at most 1.5 | too few pairs |", "| over 10,000 ms | under 0.09 (1 pair) |")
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
		row, metric  string
		own, earlier Figure
		want         string
	}{
		{"deadline", "expired", Figure{}, Figure{Value: 153}, "| 0 | 153 |  | at most 0 | yes |"},
		{"deadline", "expired", Figure{}, Figure{}, "| 0 | 0 |  | at most 0 | yes |"},
		{"deadline", "expired", Figure{Value: 1}, Figure{Value: 153}, "| 1 | 153 |  | at most 0 | **no** |"},
		{"deadline", "unpaid_late_ms", Figure{}, Figure{}, "| 0 ms | 0 ms |  | at most 3,000 ms | yes |"},
		{"single-payment", "pay_ms", Figure{Value: 5}, Figure{}, "| 5 ms | 0 ms |  | at most 1.1 | **no** |"},
		{"checkout", "per_s", Figure{}, Figure{Value: 150}, "| 0/s | 150/s | 0 (1 pair) | at least 0.9 | **no** |"},
		{"meanwhile", "other_pay_p99_ms", Figure{Value: 90}, Figure{Value: 900, Capped: true}, "| 90 ms | over 900 ms |  | at most 250 ms | yes |"},
		{"meanwhile", "other_pay_p99_ms", Figure{Value: 90, Capped: true}, Figure{}, "| over 90 ms | 0 ms |  | at most 250 ms | **no** |"},
		{"busy", "per_s", Figure{Value: 120}, Figure{Value: 100}, "| 1.2 (1 pair) | at least 0.9 | yes |"},
	} {
		row := Row{Size: "full", Contenders: map[string]Contender{}}
		row.Add(Flashgate, time.Time{}, Figures{c.metric: c.own})
		row.Add(Earlier, time.Time{}, Figures{c.metric: c.earlier})
		if text := (Results{c.row: row}).Markdown(); !strings.Contains(text, c.want) {
			t.Errorf("want %q in:\n%s", c.want, text)
		}
	}
}

func alternating(metric string, own, earlier []float64) Row {
	row := Row{Size: "full", Against: "release 2", Contenders: map[string]Contender{}}
	for run := range own {
		row.Add(Flashgate, time.Time{}, Figures{metric: {Value: own[run]}})
		row.Add(Earlier, time.Time{}, Figures{metric: {Value: earlier[run]}})
	}
	return row
}

func TestARatioNearItsTargetIsTheMedianOfNinePairs(t *testing.T) {
	// The machine drifts, so that the ratio of the two medians, 0.8, would mislead.
	own, earlier := []float64{95, 95, 95, 95, 160, 380, 380, 380, 440}, []float64{100, 100, 100, 100, 200, 400, 400, 400, 400}
	for _, c := range []struct {
		own, earlier []float64
		near         bool
		want         string
	}{
		{own, earlier, true, "| 0.95 (0.8 to 1.1, 9 pairs) | at least 0.9 | yes |"},
		{own[:8], earlier, true, "| 0.95 (0.8 to 0.95, 8 pairs) | at least 0.9 | too few pairs |"},
		{slices.Repeat([]float64{85}, 9), slices.Repeat([]float64{100}, 9), true, "9 pairs) | at least 0.9 | **no** |"},
		{[]float64{50, 60, 40}, earlier, false, "| 0.5 (0.4 to 0.6, 3 pairs) | at least 0.9 | **no** |"},
	} {
		row := alternating("per_s", c.own, c.earlier)
		if text := (Results{"checkout": row}).Markdown(); !strings.Contains(text, c.want) {
			t.Errorf("want %q in:\n%s", c.want, text)
		}
		if near := row.NearTargets("checkout"); slices.Equal(near, []string{Earlier}) != c.near {
			t.Errorf("for %v, more pairs are wanted with %v", c.own, near)
		}
	}
}

func TestOneRunWithAnExpiredPayerMissesTheTarget(t *testing.T) {
	results := Results{"deadline": alternating("expired", []float64{0, 2, 0}, []float64{0, 0, 0})}
	if text := results.Markdown(); !strings.Contains(text, "| 0 (0 to 2) | 0 |  | at most 0 | **no** |") {
		t.Error(text)
	}
}

func TestResultsOfAnotherCommitAreNotKept(t *testing.T) {
	results := Results{"checkout": alternating("per_s", []float64{1}, []float64{1})}
	alone := Row{Size: "full", Against: "commit 1234567", Contenders: map[string]Contender{}}
	alone.Add(Flashgate, time.Now(), Figures{"per_s": {Value: 2}})
	results.Merge("checkout", alone)
	if text := results.Markdown(); !strings.Contains(text, "| 2/s | not run |") {
		t.Error(text)
	}
}
