package crowd

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// Plan says what a play buys: one unit a purchase, the buyers taking turns.
type Plan struct {
	// Sales are shared out among the buyers: buyer i buys in Sales[i % len(Sales)].
	Sales []string
	// MoreFields is added to each purchase, as JSON with a comma before each field.
	MoreFields string
	// Start is when the first purchase is due, such as the Opening. The zero time means at once.
	Start time.Time
	// Patience is how long to wait after the last purchase was due. Then the crowd is closed.
	Patience time.Duration
	// Until, once closed, ends a steady play early. What has been sent is still waited for.
	Until <-chan struct{}
}

// Rush has every buyer buy at the same instant.
func (c *Crowd) Rush(ctx context.Context, plan Plan) *Tally {
	return c.run(ctx, plan, 0, func(_ context.Context, p *play) {
		var senders sync.WaitGroup
		count := runtime.GOMAXPROCS(0)
		for first := range count {
			senders.Go(func() {
				for i := first; i < len(c.buyers); i += count {
					c.buy(p, i, 0)
				}
			})
		}
		senders.Wait()
	})
}

// Steady sends count purchases at a fixed rate a second, whether or not earlier ones have been answered.
func (c *Crowd) Steady(ctx context.Context, plan Plan, rate float64, count int) *Tally {
	dueOf := func(n int) time.Duration { return time.Duration(float64(n) / rate * float64(time.Second)) }
	return c.run(ctx, plan, dueOf(count), func(ctx context.Context, p *play) {
		timer := time.NewTimer(0)
		defer timer.Stop()
		for n := 0; n < count && ctx.Err() == nil; n++ {
			select {
			case <-plan.Until:
				return
			default:
			}
			if wait := dueOf(n) - time.Since(p.start); wait > 0 {
				timer.Reset(wait)
				select {
				case <-ctx.Done():
					return
				case <-plan.Until:
					return
				case <-timer.C:
				}
			}
			c.buy(p, n%len(c.buyers), dueOf(n))
		}
	})
}

// Sustain keeps window purchases open until the duration is over or most have been sent: each one that is refused or
// confirmed starts the next. It finds the highest rate; its latencies leave out the wait for a turn.
func (c *Crowd) Sustain(ctx context.Context, plan Plan, window int, duration time.Duration, most int) *Tally {
	return c.run(ctx, plan, duration, func(_ context.Context, p *play) {
		c.mu.Lock()
		p.repeatUntil, p.most, p.turn = duration, most, window
		c.mu.Unlock()
		for n := range window {
			c.buy(p, n%len(c.buyers), time.Since(p.start))
		}
	})
}

// Progress is a view of the play under way.
func (c *Crowd) Progress() (sent, answered, confirmed int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.play == nil {
		return 0, 0, 0
	}
	return c.play.Sent, c.play.Answered, c.play.Confirmed
}

// play is guarded by the crowd's lock.
type play struct {
	Tally
	sales             []string
	moreFields        string
	start             time.Time
	outcomes, settled counter
	// open counts the purchases that await something, and the senders that may yet add one.
	open     int
	finished chan struct{}

	repeatUntil time.Duration
	most, turn  int
}

func (p *play) release() {
	if p.open--; p.open == 0 {
		close(p.finished)
	}
}

// run returns when nothing is awaited any more, patience is over, or ctx ends.
func (c *Crowd) run(ctx context.Context, plan Plan, duration time.Duration, send func(context.Context, *play)) *Tally {
	p := &play{sales: plan.Sales, moreFields: plan.MoreFields, outcomes: counter{}, settled: counter{}, open: 1, finished: make(chan struct{})}
	p.Answer, p.Confirm, p.Late, p.Timeline.Step = NewLatencies(), NewLatencies(), NewLatencies(), time.Millisecond
	if p.start = plan.Start; p.start.IsZero() {
		p.start = time.Now()
	} else {
		sleep(ctx, time.Until(p.start))
	}
	ctx, cancel := context.WithTimeout(ctx, duration+plan.Patience)
	defer cancel()
	c.mu.Lock()
	c.play = p
	c.mu.Unlock()

	var sender sync.WaitGroup
	sender.Go(func() {
		if ctx.Err() == nil {
			send(ctx, p)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		p.release()
	})
	select {
	case <-p.finished:
	case <-ctx.Done():
		// This also frees a sender that is stuck behind a node that does not read.
		c.Close()
	}
	sender.Wait()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.play = nil
	for i := range c.buyers {
		for _, left := range c.buyers[i].pending {
			p.giveUp(left)
		}
		c.buyers[i].pending = c.buyers[i].pending[:0]
	}
	p.Outcomes, p.Settled = p.outcomes.totals(), p.settled.totals()
	return &p.Tally
}

func (c *Crowd) buy(p *play, i int, due time.Duration) {
	b := &c.buyers[i]
	c.mu.Lock()
	if c.play != p {
		c.mu.Unlock()
		return
	}
	c.purchases++
	number, gone := c.purchases, b.gone
	p.Sent++
	p.Late.Record(time.Since(p.start) - due)
	if gone {
		p.Unanswered++
	} else {
		p.open++
		b.pending = append(b.pending, purchase{number: number, due: due})
	}
	c.mu.Unlock()
	if gone {
		return
	}
	b.writing.Lock()
	defer b.writing.Unlock()
	b.frame = appendBuy(b.frame[:0], p.sales[i%len(p.sales)], number, p.moreFields)
	// The reader finds a broken connection too, and with the node's reason.
	_ = b.ws.WriteMessage(websocket.TextMessage, b.frame)
}
