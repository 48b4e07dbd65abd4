package gateway

import (
	"time"

	"golang.org/x/time/rate"
)

// A unit of cost is some ten microseconds of a core. A short message costs nothing: the limit on frames bounds those.
const (
	readBytesPerCost = 512
	sentBytesPerCost = 2048
	costOfWatch      = 1
	costOfFailure    = 10

	// A connection can sign in and watch 100 large sales at once, and then do a fifth of that each second.
	costBurst = 1000
	costRate  = 200
)

// effort keeps one connection from taking much of a node. One that asks for more is refused nothing: its next message
// is only read later.
type effort struct {
	cost int
	// budget is made when first needed, which for most connections is never.
	budget *rate.Limiter
}

// freeCost is enough for a client that signs in, watches a few sales and buys.
const freeCost = 32

// await waits until the connection's budget covers the cost of its last messages.
func (e *effort) await() {
	if e.cost < freeCost {
		return
	}
	if e.budget == nil {
		e.budget = rate.NewLimiter(costRate, costBurst)
	}
	time.Sleep(e.budget.ReserveN(time.Now(), min(e.cost, costBurst)).Delay())
	e.cost = 0
}
