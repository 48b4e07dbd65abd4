package rehearse

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/flashgate/flashgate/internal/crowd"
)

//go:embed report.html
var pageSource string

// WriteHTML writes one page that needs no other file and no script.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("report").Funcs(template.FuncMap{"ms": showMS, "comma": humanize.Comma, "commaf": humanize.Commaf}).Parse(pageSource)
	if err != nil {
		return err
	}
	type bar struct {
		Name    string
		Count   int64
		Percent float64
	}
	var bars []bar
	for _, name := range r.commonestFirst() {
		bars = append(bars, bar{name, r.Outcomes[name], 100 * float64(r.Outcomes[name]) / float64(r.Sent)})
	}
	charts := []chart{r.percentileChart(), r.progressChart()}
	// In a rush every latency is simply the time since the start.
	if r.Rate > 0 {
		charts = append(charts, r.slowestChart())
	}
	return page.Execute(w, map[string]any{"Report": r, "Table": r.latencyTable(), "Bars": bars, "Charts": charts})
}

// The plot's place in a chart's view box, which report.html also knows.
const plotLeft, plotWidth, plotBottom, plotHeight = 64, 400, 210, 196

type chart struct {
	Title  string
	X, Y   []tick
	Series [2]string
}

type tick struct {
	At    float64
	Label string
}

// point has x from 0 to 1, and y in the chart's unit.
type point struct{ x, y float64 }

func placeX(x float64) float64 { return math.Round(10*(plotLeft+x*plotWidth)) / 10 }

func placeY(y float64) float64 { return math.Round(10*(plotBottom-y*plotHeight)) / 10 }

// roundStep cuts 0 to top into at most five steps of 1, 2 or 5 times a power of ten.
func roundStep(top float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(top/5)))
	for _, factor := range []float64{1, 2, 5} {
		if 5*factor*power >= top {
			return factor * power
		}
	}
	return 10 * power
}

// newChart takes the answers' points, and then the confirmations'.
func newChart(title, unit string, x []tick, series [2][]point) chart {
	c, top := chart{Title: title, X: x}, 5.0
	for _, points := range series {
		for _, p := range points {
			top = max(top, p.y)
		}
	}
	step := roundStep(top)
	top = math.Ceil(top/step) * step
	for y := 0.0; y <= top; y += step {
		c.Y = append(c.Y, tick{placeY(y / top), humanize.Commaf(y) + unit})
	}
	for i, points := range series {
		var line strings.Builder
		for _, p := range points {
			fmt.Fprintf(&line, "%g,%g ", placeX(p.x), placeY(p.y/top))
		}
		c.Series[i] = line.String()
	}
	return c
}

// percentileChart gives each further nine the same width, so that the tail shows.
func (r *Report) percentileChart() chart {
	const nines, points = 3, 90
	var series [2][]point
	for i, latencies := range []crowd.Latencies{r.tally.Answer, r.tally.Confirm} {
		for n := 0; n <= points && latencies.Count() > 0; n++ {
			x := float64(n) / points
			series[i] = append(series[i], point{x, milliseconds(latencies.Percentile(100 - 100*math.Pow(10, -nines*x)))})
		}
	}
	x := []tick{{placeX(0), "min"}, {placeX(math.Log10(2) / nines), "p50"}, {placeX(1.0 / nines), "p90"}, {placeX(2.0 / nines), "p99"}, {placeX(1), "p99.9"}}
	return newChart("Latency by percentile", " ms", x, series)
}

func (r *Report) timeTicks() (ticks []tick) {
	line := r.tally.Timeline
	span := max(milliseconds(line.Step*time.Duration(len(line.Slices))), 1)
	for n, step := 0.0, roundStep(span); n*step <= span; n++ {
		label := fmt.Sprintf("%.4g ms", n*step)
		if step >= 500 {
			label = fmt.Sprintf("%g s", n*step/1000)
		}
		ticks = append(ticks, tick{placeX(n * step / span), label})
	}
	return ticks
}

func (r *Report) progressChart() chart {
	series := [2][]point{{{}}, {{}}}
	var answered, confirmed int64
	for i, slice := range r.tally.Timeline.Slices {
		x := float64(i+1) / float64(len(r.tally.Timeline.Slices))
		answered, confirmed = answered+slice.Answered, confirmed+slice.Confirmed
		series[0], series[1] = append(series[0], point{x, float64(answered)}), append(series[1], point{x, float64(confirmed)})
	}
	return newChart("Received so far", "", r.timeTicks(), series)
}

func (r *Report) slowestChart() chart {
	var series [2][]point
	for i, slice := range r.tally.Timeline.Slices {
		x := float64(i+1) / float64(len(r.tally.Timeline.Slices))
		if slice.Answered > 0 {
			series[0] = append(series[0], point{x, milliseconds(slice.SlowestAnswer)})
		}
		if slice.Confirmed > 0 {
			series[1] = append(series[1], point{x, milliseconds(slice.SlowestConfirm)})
		}
	}
	return newChart(fmt.Sprintf("Slowest in each %v", r.tally.Timeline.Step), " ms", r.timeTicks(), series)
}
