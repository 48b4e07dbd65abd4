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
		Flashgate:   {{Value: 900}, {Value: 300}, {Value: 100}},
		Echo:        {{Value: 100}, {Value: 300}},
		Textbook2Hz: {{Value: 600}},
		Textbook:    {{Value: 10_000, Capped: true}},
	})}
	wantLines := func(lines ...string) {
		t.Helper()
		for _, line := range lines {
			if text := results.Markdown(); !strings.Contains(text, line) {
				t.Errorf("want %q in:\n%s", line, text)
			}
		}
	}
	wantLines("| 300 ms | echo | 200 ms | 1.5 | at most 2 | yes |", "| 0.5 | at most 0.333 | **no** |", "| over 10,000 ms | under 0.03 |")
	if err := xml.Unmarshal([]byte(results.Chart()), new(struct{})); err != nil || strings.Count(results.Chart(), `height="15"`) != 4 {
		t.Errorf("want four bars: %v\n%s", err, results.Chart())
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
	wantLines("| 100 ms | echo | 200 ms | 0.5 † |")
	results.Merge("rush", rushAt(first, "brief", alone))
	wantLines("| 100 ms | echo | not run |", "at the brief size")
}
