package crowd

import (
	"context"
	"sync"
	"time"
)

// clock follows the sale's clock and its countdown from the states that the crowd hears, as a quiet watcher must.
// A state is old when it arrives, so the clock is never ahead, and the freshest state sets it.
type clock struct {
	mu sync.Mutex
	// The sale's clock read storeTime at localTime, or later.
	storeTime, localTime time.Time
	// opening is on the sale's clock, by that version of the sale.
	opening     time.Time
	saleVersion int64
}

func (c *clock) hear(message []byte) {
	version, isState := Number(message, `"sale_version":`)
	if !isState {
		return
	}
	upcoming := string(Text(message, `"phase":"`)) == "upcoming"
	c.mu.Lock()
	defer c.mu.Unlock()
	if !upcoming && version <= c.saleVersion {
		return
	}
	now, err := time.Parse(time.RFC3339, string(Text(message, `"now":"`)))
	if err != nil {
		return
	}
	if arrival := time.Now(); c.localTime.IsZero() || now.Sub(c.storeTime) > arrival.Sub(c.localTime) {
		c.storeTime, c.localTime = now, arrival
	}
	if version > c.saleVersion {
		c.saleVersion, c.opening = version, now
		if countdown, _ := Number(message, `"countdown_ms":`); upcoming {
			c.opening = now.Add(time.Duration(countdown) * time.Millisecond)
		}
	}
}

// Now is the time on the clock by which sales start. It needs a buyer who watches.
func (c *Crowd) Now() time.Time {
	c.clock.mu.Lock()
	defer c.clock.mu.Unlock()
	return c.clock.storeTime.Add(time.Since(c.clock.localTime))
}

// Opening waits for a state of that version of the watched sale, and returns the local time at which its countdown ends.
func (c *Crowd) Opening(ctx context.Context, saleVersion int64) (time.Time, error) {
	for {
		c.clock.mu.Lock()
		heard, opening := c.clock.saleVersion, c.clock.localTime.Add(c.clock.opening.Sub(c.clock.storeTime))
		c.clock.mu.Unlock()
		if heard >= saleVersion {
			return opening, nil
		}
		if !sleep(ctx, 5*time.Millisecond) {
			return time.Time{}, ctx.Err()
		}
	}
}

// sleep reports whether the time ran out before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
