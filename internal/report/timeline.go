package report

import (
	"cmp"
	"slices"

	"github.com/flashgate/flashgate/internal/domain"
)

// MaxPoints bounds a timeline.
const MaxPoints = 2000

const second = 1000

// Point is a stretch of a sale: the attempts that were made in it, and the units as they stood at its end.
type Point struct {
	At        domain.Time `json:"at"`
	SpanMS    int64       `json:"span_ms"`
	Remaining int64       `json:"remaining"`
	Unpaid    int64       `json:"unpaid"`
	Paid      int64       `json:"paid"`
	Attempts  int64       `json:"attempts"`
	// StampMicros is when Remaining and Unpaid were seen. It is 0 if they were not, and are as in the point before.
	StampMicros int64 `json:"-"`
}

// PointAt is the empty point for the second that holds the instant.
func PointAt(instant domain.Time) Point { return Point{At: instant - instant%second, SpanMS: second} }

func (p *Point) end() domain.Time { return p.At + domain.Time(p.SpanMS) }

// absorb adds a point that starts no earlier.
func (p *Point) absorb(next Point) {
	p.SpanMS, p.Attempts = int64(max(p.end(), next.end())-p.At), p.Attempts+next.Attempts
	if next.StampMicros >= p.StampMicros {
		p.Remaining, p.Unpaid, p.Paid, p.StampMicros = next.Remaining, next.Unpaid, next.Paid, next.StampMicros
	}
}

// movement is how much happened in a point.
func (p *Point) movement(before Point) int64 {
	distance := func(a, b int64) int64 { return max(a-b, b-a) }
	return p.Attempts + distance(p.Remaining, before.Remaining) + distance(p.Unpaid, before.Unpaid) + distance(p.Paid, before.Paid)
}

// inOrder sorts the points, joins those that overlap, and carries the units on into those that have none.
func inOrder(points []Point) (ordered []Point) {
	slices.SortFunc(points, func(a, b Point) int { return cmp.Compare(a.At, b.At) })
	var last *Point
	for _, p := range points {
		if last != nil && p.At < last.end() {
			last.absorb(p)
			continue
		}
		if last != nil && p.StampMicros == 0 {
			p.Remaining, p.Unpaid, p.StampMicros = last.Remaining, last.Unpaid, last.StampMicros
		}
		ordered = append(ordered, p)
		last = &ordered[len(ordered)-1]
	}
	return ordered
}

// Thin returns at most MaxPoints points, in order. It joins the neighbours in which least happened, so a rush keeps its
// seconds however long the sale trickles on.
func Thin(points []Point) []Point {
	for points = inOrder(points); len(points) > MaxPoints; {
		// The first point is left alone, since it shows where the sale began.
		pairs := make([]int64, len(points)-1)
		for i := 1; i < len(pairs); i++ {
			pairs[i] = points[i].movement(points[i-1]) + points[i+1].movement(points[i])
		}
		// Pairs overlap, so one pass joins only among the quieter half of them.
		excess := len(points) - MaxPoints
		quiet := slices.Sorted(slices.Values(pairs[1:]))[min(excess-1, len(pairs)/2)]
		kept := points[:1]
		for i := 1; i < len(points); i++ {
			p := points[i]
			if excess > 0 && i < len(pairs) && pairs[i] <= quiet {
				i, excess = i+1, excess-1
				p.absorb(points[i])
			}
			kept = append(kept, p)
		}
		points = kept
	}
	return points
}

func timelineOf(sale *domain.Sale, points []Point, takings *Takings) []Point {
	// The database's own figures close the timeline, so it ends true even if a crash lost the last seconds.
	points = inOrder(append(points, takings.Latest))
	firstSeen := points[max(0, slices.IndexFunc(points, func(p Point) bool { return p.StampMicros != 0 }))]
	moving, paid, paidUnits := make([]Point, 0, len(points)), takings.Paid, int64(0)
	for i, p := range points {
		if p.StampMicros == 0 {
			p.Remaining, p.Unpaid, p.StampMicros = firstSeen.Remaining, firstSeen.Unpaid, 1
		}
		for ; len(paid) > 0 && (paid[0].At < p.end() || i == len(points)-1); paid = paid[1:] {
			paidUnits += paid[0].Units
		}
		if p.Paid = paidUnits; i == 0 || p.movement(moving[len(moving)-1]) > 0 {
			moving = append(moving, p)
		}
	}
	return Thin(withoutPreparation(moving, sale.FirstOpening()))
}

// withoutPreparation begins a timeline just before the opening or the first attempt, and not on the day on which the
// sale was entered.
func withoutPreparation(points []Point, opening domain.Time) []Point {
	isPreparation := func(p Point) bool { return p.Attempts == 0 && p.end() <= opening }
	for len(points) > 1 && isPreparation(points[0]) && isPreparation(points[1]) {
		points = points[1:]
	}
	if len(points) > 1 && isPreparation(points[0]) {
		points[0].At, points[0].SpanMS = PointAt(min(opening, points[1].At)-second).At, second
	}
	return points
}
