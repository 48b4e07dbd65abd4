package rehearse

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/flashgate/flashgate/internal/admin/audit"
	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/internal/domain"
)

// Report is the result of a rehearsal.
type Report struct {
	// OK means that Problems is empty. Problems fail the rehearsal; Notes help to read it.
	OK       bool     `json:"ok"`
	Problems []string `json:"problems"`
	Notes    []string `json:"notes"`

	SaleID     string      `json:"sale_id"`
	StartedAt  domain.Time `json:"started_at"`
	URLs       []string    `json:"urls"`
	Buyers     int64       `json:"buyers"`
	Stock      int64       `json:"stock"`
	Rate       float64     `json:"rate,omitempty"`
	DurationMS int64       `json:"duration_ms,omitempty"`
	Draw       bool        `json:"draw,omitempty"`

	ConnectMS        float64          `json:"connect_ms"`
	Sent             int64            `json:"sent"`
	AnswersPerSecond float64          `json:"answers_per_second"`
	Outcomes         map[string]int64 `json:"outcomes"`
	Answer           Percentiles      `json:"answer"`
	Confirmed        Percentiles      `json:"confirmed"`
	SendDelay        Percentiles      `json:"send_delay"`
	Steps            []Step           `json:"steps,omitempty"`
	Audit            *audit.Report    `json:"audit"`

	tally *crowd.Tally
}

// Percentiles sum up latencies.
type Percentiles struct {
	Count int64   `json:"count"`
	P50   float64 `json:"p50_ms"`
	P90   float64 `json:"p90_ms"`
	P99   float64 `json:"p99_ms"`
	P999  float64 `json:"p99_9_ms"`
	Max   float64 `json:"max_ms"`
}

func percentilesOf(l crowd.Latencies) Percentiles {
	at := func(percent float64) float64 { return milliseconds(l.Percentile(percent)) }
	return Percentiles{l.Count(), at(50), at(90), at(99), at(99.9), at(100)}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (r *Rehearsal) newReport(saleID string) *Report {
	return &Report{
		Problems: []string{}, Notes: []string{}, SaleID: saleID, StartedAt: domain.Now(), URLs: r.URLs,
		Buyers: int64(r.Buyers), Stock: int64(r.Stock), Rate: r.Rate, DurationMS: r.Duration.Milliseconds(), Draw: r.Draw,
	}
}

func (r *Report) fill(tally *crowd.Tally, books *audit.Report) {
	r.tally, r.Audit, r.Sent, r.Outcomes = tally, books, tally.Sent, tally.Outcomes
	r.Answer, r.Confirmed, r.SendDelay = percentilesOf(tally.Answer), percentilesOf(tally.Confirm), percentilesOf(tally.Late)
	if seconds := tally.LastAnswer.Seconds(); tally.Answered > 0 {
		if r.Rate > 0 {
			seconds = max(seconds, float64(r.DurationMS)/1000)
		}
		r.AnswersPerSecond = math.Round(float64(tally.Answered) / seconds)
	}
	r.judge()
	r.advise()
	r.OK = len(r.Problems) == 0
}

// judge holds what the buyers were told against what the database has.
func (r *Report) judge() {
	problemIf := func(found bool, format string, args ...any) {
		if found {
			r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
		}
	}
	for _, violation := range r.Audit.Violations {
		problemIf(true, "the audit finds promise %d broken: %s", violation.Promise, violation.Message)
	}
	t, stored, confirmed := r.tally, r.Audit.Counts["confirmed_count"]+r.Audit.Counts["paid_count"], r.tally.Confirmed
	for _, step := range r.Steps {
		problemIf(step.Untold > 0, "%d buyers were not told in time that their order is %s", step.Untold, stepWords[step.Name].state)
		if inDatabase := r.Audit.Counts[step.Name+"_count"]; step.Name == won {
			confirmed += step.Count
		} else if step.Name != notDrawn {
			problemIf(inDatabase < step.Count, "buyers heard of %d %s orders, and the database has %d", step.Count, step.Name, inDatabase)
		}
	}
	lost := t.Settled[string(domain.Rejected)]
	problemIf(t.Unanswered > 0, "%d purchases had no answer", t.Unanswered)
	problemIf(t.Unsettled > 0, "%d purchases were reserved, and their buyers heard no more", t.Unsettled)
	problemIf(lost > 0, "%d purchases were reserved and then rejected", lost)
	problemIf(stored < confirmed || stored > confirmed+t.Unknown, "buyers heard of %d confirmed orders, and the database has %d", confirmed, stored)
	problemIf(confirmed > r.Stock, "buyers heard of %d confirmed orders for %d units", confirmed, r.Stock)
	problemIf(t.Outcomes[string(domain.SoldOut)] > 0 && stored < r.Stock, "buyers heard sold_out, and only %d of %d units are sold", stored, r.Stock)
	problemIf(confirmed == 0, "no order was confirmed")
}

func (r *Report) advise() {
	if count := r.Outcomes[string(domain.RateLimited)]; count > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%d purchases met FLASHGATE_USER_RATE; spread the rate over more buyers", count))
	}
	if count := r.Outcomes[string(domain.Unavailable)]; count > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%d purchases were shed as unavailable; real clients would repeat them", count))
	}
	if late := r.Outcomes[string(domain.Reserved)] + r.Outcomes[string(domain.SoldOut)]; r.Draw && late > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%d purchases came after the draw; leave more time with --duration", late))
	}
	// A timer alone can be a millisecond or two late.
	if r.SendDelay.P99 > max(r.Answer.P99/2, 10) {
		r.Notes = append(r.Notes, fmt.Sprintf("sending took this program up to %s, which is part of every latency here", showMS(r.SendDelay.Max)))
	}
}

func showMS(ms float64) string {
	switch {
	case ms >= 10_000:
		return fmt.Sprintf("%.1f s", ms/1000)
	case ms >= 100:
		return humanize.Comma(int64(math.Round(ms))) + " ms"
	}
	return fmt.Sprintf("%.1f ms", ms)
}

// Headline says what was played.
func (r *Report) Headline() string {
	crowd := fmt.Sprintf("%s buyers for %s units", humanize.Comma(r.Buyers), humanize.Comma(r.Stock))
	if r.Draw {
		crowd += " in a draw"
	}
	if r.Rate == 0 {
		return "A rush of " + crowd
	}
	return fmt.Sprintf("%s purchases a second for %v, by %s", humanize.Commaf(r.Rate), time.Duration(r.DurationMS)*time.Millisecond, crowd)
}

// AuditLine sums up the audit.
func (r *Report) AuditLine() string {
	verdict, counts := "ok", r.Audit.Counts
	if !r.Audit.OK {
		verdict = fmt.Sprintf("%d violations", counts["violation_count"])
	}
	return fmt.Sprintf("%s; %s orders stored, %s of %s units held", verdict,
		humanize.Comma(counts["order_count"]), humanize.Comma(counts["held"]), humanize.Comma(counts["stock"]))
}

// commonestFirst lists the outcomes.
func (r *Report) commonestFirst() []string {
	return slices.SortedFunc(maps.Keys(r.Outcomes), func(a, b string) int {
		return cmp.Or(cmp.Compare(r.Outcomes[b], r.Outcomes[a]), cmp.Compare(a, b))
	})
}

var stepWords = map[string]struct{ row, state string }{
	won:       {"from the draw to a winner", "drawn"},
	notDrawn:  {"from the draw to a loser", "not drawn"},
	paid:      {"from paid to its push", "paid"},
	fulfilled: {"from fulfil to its push", "fulfilled"},
}

// latencyTable has its header in the first row.
func (r *Report) latencyTable() [][]string {
	row := func(name string, p Percentiles) []string {
		cells := []string{name, humanize.Comma(p.Count)}
		for _, ms := range []float64{p.P50, p.P90, p.P99, p.P999, p.Max} {
			if p.Count == 0 {
				cells = append(cells, "-")
			} else {
				cells = append(cells, showMS(ms))
			}
		}
		return cells
	}
	table := [][]string{
		{"from the intended send time", "count", "p50", "p90", "p99", "p99.9", "max"},
		row("to sending", r.SendDelay), row("to the answer", r.Answer),
	}
	if !r.Draw {
		table = append(table, row("to the confirmed push", r.Confirmed))
	}
	for _, step := range r.Steps {
		table = append(table, row(stepWords[step.Name].row, step.Percentiles))
	}
	return table
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n", r.Headline())
	for _, row := range r.latencyTable() {
		fmt.Fprintf(&text, "%-27s", row[0])
		for _, cell := range row[1:] {
			fmt.Fprintf(&text, "%10s", cell)
		}
		text.WriteByte('\n')
	}
	var outcomes []string
	for _, outcome := range r.commonestFirst() {
		outcomes = append(outcomes, humanize.Comma(r.Outcomes[outcome])+" "+outcome)
	}
	fmt.Fprintf(&text, "\nanswers:  %s (%s a second)\naudit:    %s\n", cmp.Or(strings.Join(outcomes, ", "), "none"), humanize.Commaf(r.AnswersPerSecond), r.AuditLine())
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "note:     %s\n", note)
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(&text, "PROBLEM:  %s\n", problem)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
