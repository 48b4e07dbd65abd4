package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// number has three significant digits, or all of those before the point.
func number(value float64) string {
	if math.Abs(value) >= 100 {
		return humanize.Comma(int64(math.Round(value)))
	}
	return fmt.Sprintf("%.3g", value)
}

func (f Figure) number() string {
	if f.Capped {
		return "over " + number(f.Value)
	}
	return number(f.Value)
}

func unit(metric string) string {
	units := map[string]string{"ms": " ms", "us": " µs", "s": "/s", "kib": " KiB", "mib": " MiB", "bytes": " bytes", "percent": "% of a core"}
	return units[metric[strings.LastIndexByte(metric, '_')+1:]]
}

func (r Results) median(row, contender, metric string) (Figure, bool) {
	figure, measured := r[row].Contenders[contender].Medians[metric]
	return figure, measured
}

// cell adds the lowest and the highest run to the median.
func (r Results) cell(row, contender, metric string) string {
	return r.figure(row, contender, metric) + r[row].Contenders[contender].spread(metric)
}

func (c Contender) spread(metric string) string {
	values := c.values(metric)
	if len(values) == 0 || slices.Min(values) == slices.Max(values) {
		return ""
	}
	return fmt.Sprintf(" (%s to %s)", number(slices.Min(values)), number(slices.Max(values)))
}

func (r Results) figure(row, contender, metric string) string {
	if figure, measured := r.median(row, contender, metric); measured {
		return figure.number() + unit(metric)
	}
	return "not run"
}

func (t target) describe(unit string) string {
	if t == none {
		return ""
	}
	return t.relation + " " + number(t.bound) + unit
}

func (t target) verdict(figure Figure) string {
	switch {
	case t == none:
		return ""
	case t.relation == least && figure.Value >= t.bound, t.relation == most && figure.Value <= t.bound && !figure.Capped:
		return "yes"
	}
	return "**no**"
}

// figureVerdict judges Flashgate's own figure. What must never happen must happen in no run.
func (r Results) figureVerdict(l line) string {
	own, _ := r.median(l.row, Flashgate, l.metric)
	if l.target.relation == most && l.target.bound == 0 {
		own.Value = slices.Max(r[l.row].Contenders[Flashgate].values(l.metric))
	}
	return l.target.verdict(own)
}

func (r Results) ratio(l line) (ratio, verdict string) {
	if l.target.absolute {
		return "", r.figureVerdict(l)
	}
	q, measured := r[l.row].ratio(l)
	if !measured {
		return "", ""
	}
	return q.String(), q.verdict(l)
}

// against names the earlier code, or codes, that the results compare with.
func (r Results) against() string {
	names := map[string]bool{}
	for _, row := range r {
		if _, ran := row.Contenders[Earlier]; ran {
			names[row.Against] = true
		}
	}
	return cmp.Or(strings.Join(slices.Sorted(maps.Keys(names)), " or "), "earlier code")
}

// pairs are the rows of a table that has one other contender throughout.
func (r Results) pairs(lines []line) (rows [][]string) {
	for _, l := range r.measured(lines) {
		ratio, verdict := r.ratio(l)
		goal := l.target.describe("")
		if l.target.absolute {
			goal = l.target.describe(unit(l.metric))
		}
		rows = append(rows, []string{l.label, r.cell(l.row, Flashgate, l.metric), r.cell(l.row, l.other, l.metric), ratio, goal, verdict})
	}
	return rows
}

func (r Results) measured(lines []line) []line {
	return slices.DeleteFunc(slices.Clone(lines), func(l line) bool {
		_, measured := r.median(l.row, Flashgate, l.metric)
		return !measured
	})
}

func table(title, header string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "## %s\n\n| %s |\n|%s\n", title, header, strings.Repeat("---|", len(rows[0])))
	for _, cells := range rows {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
	}
	return text.String() + "\n"
}

func withNote(table, note string) string {
	if table == "" {
		return ""
	}
	return table + note + "\n\n"
}

// Markdown has every table for which there are results. Figures and ratios are medians with their spread.
func (r Results) Markdown() string {
	var sides, guards, scaled [][]string
	for _, l := range r.measured(sideBySide) {
		own := r.cell(l.row, Flashgate, l.metric)
		if l.label == "" {
			own = ""
		}
		ratio, verdict := r.ratio(l)
		sides = append(sides, []string{l.label, own, l.other, r.cell(l.row, l.other, l.metric), ratio, l.target.describe(""), verdict})
	}
	for _, design := range designs {
		if _, measured := r["design"].Contenders[design]; measured {
			cells := []string{design}
			for _, metric := range []string{"oversold", "unsold", "busy", "per_s", "confirmed_ms"} {
				cells = append(cells, r.cell("design", design, metric))
			}
			guards = append(guards, cells)
		}
	}
	for _, l := range r.measured(scale) {
		scaled = append(scaled, []string{l.label, r.cell(l.row, Flashgate, l.metric), l.target.describe(unit(l.metric)), r.figureVerdict(l)})
	}
	besideHeader := "work | Flashgate | " + r.against() + " | ratio | target | met"
	text := table("Side by side", "work | Flashgate | rival | its figure | ratio | target | met", sides) +
		table("Counted", "work | Flashgate | tuned rival | ratio | target | met", r.pairs(counted)) +
		withNote(table("Crowds and costly clients", besideHeader, r.pairs(crowds)),
			"A target is for the ratio where there is one, and otherwise for Flashgate's figure.") +
		withNote(table("Payments", besideHeader, r.pairs(payments)),
			"A target is for the ratio where there is one, and otherwise for Flashgate's figure.") +
		withNote(table("Beside "+r.against(), besideHeader, r.pairs(besideEarlier)),
			"The target is to be no slower, with a tenth allowed for noise.") +
		table("Growth", "cost | large case | small case | ratio | target | met", r.pairs(growth)) +
		table("Why this design: 2,000 buyers for 1,000 units", "guard | oversold | left unsold | gave up | decisions | all confirmed", guards) +
		table("At scale and at rest", "work | Flashgate | target | met", scaled)
	if strings.Contains(text, apart) {
		text += apart + " The two sides were measured at different times. Run the row with its rivals for a ratio that can be quoted.\n\n"
	}
	return r.conditions() + text + r.everyFigure()
}

// conditions names the machines, and the rows that cannot be taken at their word.
func (r Results) conditions() string {
	notes := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(r)) {
		row := r[name]
		note := "Measured on " + row.Machine
		if row.Size != "full" {
			note += ", **at the " + row.Size + " size, and not at the sizes that the labels name**"
		}
		if _, ran := row.Contenders[Earlier]; ran {
			note += ", beside " + row.Against
		}
		if row.Profiled {
			note += ", **with the profiler on**"
		}
		notes[note] = append(notes[note], name)
	}
	var text strings.Builder
	for _, note := range slices.Sorted(maps.Keys(notes)) {
		fmt.Fprintf(&text, "%s: %s.\n\n", note, strings.Join(notes[note], ", "))
	}
	return text.String()
}

func (r Results) everyFigure() string {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(r)) {
		for _, contender := range slices.Sorted(maps.Keys(r[name].Contenders)) {
			c := r[name].Contenders[contender]
			var figures []string
			for _, metric := range slices.Sorted(maps.Keys(c.Medians)) {
				figures = append(figures, fmt.Sprintf("`%s` %s%s", metric, c.Medians[metric].number(), c.spread(metric)))
			}
			rows = append(rows, []string{name, contender, fmt.Sprint(len(c.Runs)), strings.Join(figures, "; ")})
		}
	}
	return table("Every figure", "row | contender | runs | median (lowest to highest)", rows)
}
