package crowd

import (
	"slices"
	"time"
)

// purchase is remembered until its reply and, if that brought an order, its push have come, in either order.
type purchase struct {
	number            int64
	due               time.Duration
	answered, settled bool
	// doubtful is set by a reply that leaves the outcome unknown. A push may come, and is not waited for.
	doubtful bool
}

func (p purchase) awaited() bool { return !p.answered || !p.settled && !p.doubtful }

// hear notes a reply or an order, and reports whether the message was the reply to a purchase.
func (c *Crowd) hear(b *buyer, message []byte) (isReply bool) {
	number, isReply := Number(message, idMark)
	if !isReply {
		var isOrder bool
		if number, isOrder = Number(message, keyMark); !isOrder {
			return false
		}
	}
	word := Text(message, `"code":"`)
	if len(word) == 0 {
		word = Status(message)
	}

	c.mu.Lock()
	p := c.play
	// From the newest, because under overload the doubtful ones pile up.
	at := len(b.pending) - 1
	for at >= 0 && b.pending[at].number != number {
		at--
	}
	if at < 0 {
		c.mu.Unlock()
		return isReply
	}
	now, purchase := time.Since(p.start), &b.pending[at]
	wasAwaited := purchase.awaited()
	if isReply {
		p.answer(purchase, word, now)
	} else {
		p.settle(purchase, word, now)
	}
	done := wasAwaited && !purchase.awaited()
	if purchase.answered && purchase.settled {
		b.pending = slices.Delete(b.pending, at, at+1)
	}
	turn := p.turn
	repeat := done && now < p.repeatUntil && turn < p.most
	if repeat {
		p.turn++
	} else if done {
		p.release()
	}
	c.mu.Unlock()

	if repeat {
		c.buy(p, turn%len(c.buyers), now)
		c.mu.Lock()
		p.release()
		c.mu.Unlock()
	}
	return isReply
}

func (p *play) answer(purchase *purchase, outcome []byte, now time.Duration) {
	if purchase.answered {
		return
	}
	purchase.answered = true
	p.Answered, p.LastAnswer = p.Answered+1, now
	p.outcomes.add(outcome)
	p.Answer.Record(now - purchase.due)
	slice := p.Timeline.at(now)
	slice.Answered, slice.SlowestAnswer = slice.Answered+1, max(slice.SlowestAnswer, now-purchase.due)
	switch string(outcome) {
	case "reserved":
	case "unavailable", "internal":
		purchase.doubtful = true
	case "confirmed":
		// A call that the node had to repeat can find its order already stored.
		p.settle(purchase, outcome, now)
	default:
		purchase.settled = true
	}
}

func (p *play) settle(purchase *purchase, status []byte, now time.Duration) {
	if purchase.settled || string(status) == "reserved" {
		return
	}
	purchase.settled = true
	p.settled.add(status)
	if string(status) == "confirmed" {
		p.Confirmed, p.LastConfirm = p.Confirmed+1, now
		p.Confirm.Record(now - purchase.due)
		slice := p.Timeline.at(now)
		slice.Confirmed, slice.SlowestConfirm = slice.Confirmed+1, max(slice.SlowestConfirm, now-purchase.due)
	}
}

// giveUp counts a purchase of which no more will be heard.
func (p *play) giveUp(purchase purchase) {
	if !purchase.settled {
		p.Unknown++
	}
	if !purchase.answered {
		p.Unanswered++
	} else if purchase.awaited() {
		p.Unsettled++
	}
}

func (c *Crowd) drop(b *buyer, cause error) {
	_ = b.ws.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed.Load() {
		if c.dropped++; c.firstDrop == nil {
			c.firstDrop = cause
		}
	}
	for _, purchase := range b.pending {
		c.play.giveUp(purchase)
		if purchase.awaited() {
			c.play.release()
		}
	}
	b.pending, b.gone = nil, true
}
