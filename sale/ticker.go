package sale

import (
	"context"
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

const tickEvery = time.Second

// ticker has Redis publish the state of each sale in which this node has clients.
type ticker struct {
	server  *server
	catalog *catalog
	tracker *tracker
	clock   *clock

	mu     sync.Mutex
	timers map[string]*time.Timer
}

func newTicker(server *server, catalog *catalog, tracker *tracker, clock *clock) *ticker {
	return &ticker{server: server, catalog: catalog, tracker: tracker, clock: clock, timers: map[string]*time.Timer{}}
}

// StartTicking has the sale's state published once a second and at each boundary of a phase, until StopTicking.
func (t *ticker) StartTicking(saleID string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timers[saleID] == nil {
		t.timers[saleID] = time.AfterFunc(t.untilFirstTick(saleID), func() { t.tick(saleID) })
	}
}

// StopTicking undoes StartTicking.
func (t *ticker) StopTicking(saleID string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if timer := t.timers[saleID]; timer != nil {
		timer.Stop()
		delete(t.timers, saleID)
	}
}

func (t *ticker) tick(saleID string) {
	t.tickIn(saleID, tickEvery)
	if reply, err := t.server.run(context.Background(), tickScript, saleID, t.server.args(saleID, 0)); err == nil && reply[0] == "not_ready" {
		t.tracker.wake(saleID)
	}
}

// heard sets the next tick by a state that has just been published, whichever node asked for it.
func (t *ticker) heard(state *domain.State) {
	wait := tickEvery
	if state.CountdownMS > 0 && state.CountdownMS < tickEvery.Milliseconds() {
		wait = time.Duration(state.CountdownMS) * time.Millisecond
	}
	t.tickIn(state.SaleID, wait)
}

func (t *ticker) tickIn(saleID string, wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if timer := t.timers[saleID]; timer != nil {
		timer.Reset(wait)
	}
}

func (t *ticker) untilFirstTick(saleID string) time.Duration {
	wait := tickEvery
	if sale := t.catalog.KnownSale(saleID); sale != nil {
		now := t.clock.Now()
		for _, until := range []time.Duration{sale.StartsAt.Sub(now), sale.DrawAt.Sub(now), sale.EndsAt.Sub(now)} {
			if until >= 0 {
				wait = min(wait, until+time.Millisecond)
			}
		}
	}
	return wait
}
