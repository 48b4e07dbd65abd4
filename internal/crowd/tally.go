package crowd

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	longestLatency = time.Hour
	maxSlices      = 128
)

// Tally is what a play has seen. Every latency runs from when the purchase was meant to be sent, so a sender that
// falls behind hides no delay.
type Tally struct {
	Sent, Answered, Confirmed int64
	// Unanswered purchases had no reply, and Unsettled ones were reserved and heard no more.
	Unanswered, Unsettled int64
	// Unknown counts the purchases that may or may not have become orders.
	Unknown int64
	// Outcomes counts replies by the order's status or the error's code. Settled counts pushes by status.
	Outcomes, Settled map[string]int64
	// Late is how long after its time each purchase was sent.
	Answer, Confirm, Late Latencies
	// LastAnswer and LastConfirm run from the start of the play.
	LastAnswer, LastConfirm time.Duration
	Timeline                Timeline
}

// Latencies holds durations to three significant digits.
type Latencies struct{ histogram *hdrhistogram.Histogram }

// NewLatencies makes an empty set.
func NewLatencies() Latencies {
	return Latencies{hdrhistogram.New(1, longestLatency.Microseconds(), 3)}
}

// Record adds one. It is not safe for concurrent use.
func (l Latencies) Record(d time.Duration) {
	_ = l.histogram.RecordValue(min(max(d, 0), longestLatency).Microseconds()) // Only a value out of range fails.
}

// Count is how many were recorded.
func (l Latencies) Count() int64 { return l.histogram.TotalCount() }

// Percentile takes 0 to 100.
func (l Latencies) Percentile(percent float64) time.Duration {
	return time.Duration(max(l.histogram.ValueAtPercentile(percent), l.histogram.Min())) * time.Microsecond
}

// Timeline cuts a play into equal slices, which double in length as it goes on.
type Timeline struct {
	Step   time.Duration
	Slices []Slice
}

// Slice is what arrived during one step.
type Slice struct {
	Answered, Confirmed           int64
	SlowestAnswer, SlowestConfirm time.Duration
}

func (t *Timeline) at(elapsed time.Duration) *Slice {
	for elapsed/t.Step >= maxSlices {
		merged := make([]Slice, (len(t.Slices)+1)/2, maxSlices)
		for i, s := range t.Slices {
			m := &merged[i/2]
			m.Answered, m.SlowestAnswer = m.Answered+s.Answered, max(m.SlowestAnswer, s.SlowestAnswer)
			m.Confirmed, m.SlowestConfirm = m.Confirmed+s.Confirmed, max(m.SlowestConfirm, s.SlowestConfirm)
		}
		t.Slices, t.Step = merged, 2*t.Step
	}
	i := int(elapsed / t.Step)
	for len(t.Slices) <= i {
		t.Slices = append(t.Slices, Slice{})
	}
	return &t.Slices[i]
}

// counter counts words without making a string of each.
type counter map[string]*int64

func (c counter) add(word []byte) {
	count := c[string(word)]
	if count == nil {
		count = new(int64)
		c[string(word)] = count
	}
	*count++
}

func (c counter) totals() map[string]int64 {
	totals := make(map[string]int64, len(c))
	for word, count := range c {
		totals[word] = *count
	}
	return totals
}
