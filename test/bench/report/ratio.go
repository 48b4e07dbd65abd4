package report

import (
	"fmt"
	"math"
	"slices"
)

const (
	// EnoughPairs is how many pairs of alternating runs decide a ratio that is near its target.
	EnoughPairs = 9
	// runsDifferBy is how far apart two identical runs can be, and so what near means.
	runsDifferBy = 1.3
	// apart marks a ratio whose two sides were not interleaved.
	apart = "†"
)

// ratio is Flashgate's figure over another contender's.
type ratio struct {
	// pairs has one value for each run that both took part in. It is empty if they were measured at different times.
	pairs  []float64
	median float64
	// A side that was given up on is really larger.
	ownCapped, otherCapped bool
}

func divide(own, other float64) float64 {
	if own == other {
		return 1 // Both may be 0.
	}
	return own / other
}

func (r Row) ratio(l line) (q ratio, measured bool) {
	own, other := r.Contenders[Flashgate], r.Contenders[l.other]
	ownValues, otherValues := own.values(l.metric), other.values(l.metric)
	if len(ownValues) == 0 || len(otherValues) == 0 {
		return q, false
	}
	q = ratio{ownCapped: own.Medians[l.metric].Capped, otherCapped: other.Medians[l.metric].Capped}
	if !own.At.Equal(other.At) {
		q.median = divide(Median(ownValues), Median(otherValues))
		return q, true
	}
	for run := range min(len(ownValues), len(otherValues)) {
		q.pairs = append(q.pairs, divide(ownValues[run], otherValues[run]))
	}
	q.median = Median(q.pairs)
	return q, true
}

// needsPairs is true for a headline, and for a ratio that is near its target.
func (q ratio) needsPairs(l line) bool {
	t := l.target
	return slices.Contains(headlines, l) || t != none && !t.absolute && q.median > t.bound/runsDifferBy && q.median < t.bound*runsDifferBy
}

func (q ratio) verdict(l line) string {
	if q.needsPairs(l) && len(q.pairs) < EnoughPairs {
		return "too few pairs"
	}
	return l.target.verdict(Figure{q.median, q.ownCapped})
}

func (q ratio) String() string {
	if math.IsInf(q.median, 0) {
		return ""
	}
	text := number(q.median)
	if q.otherCapped {
		text = "under " + text
	}
	switch len(q.pairs) {
	case 0:
		return text + " " + apart
	case 1:
		return text + " (1 pair)"
	}
	return fmt.Sprintf("%s (%s to %s, %d pairs)", text, number(slices.Min(q.pairs)), number(slices.Max(q.pairs)), len(q.pairs))
}

// NearTargets names the contenders to whom the row of that name has a ratio that needs enough pairs.
func (r Row) NearTargets(name string) (contenders []string) {
	for _, l := range allLines {
		q, measured := r.ratio(l)
		if l.row == name && measured && q.needsPairs(l) && !slices.Contains(contenders, l.other) {
			contenders = append(contenders, l.other)
		}
	}
	return contenders
}
