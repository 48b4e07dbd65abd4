package sale

import (
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

// A reading is dropped for a slower one after this long, in case the server's clock was set back.
const clockMemory = 30 * time.Second

// clock follows the Redis clock on this node's monotonic one.
type clock struct {
	mu      sync.Mutex
	reading time.Time
	readAt  time.Time
}

// observe keeps the reading that travelled fastest: delay can only make one look early.
func (c *clock) observe(reading, readAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if age := readAt.Sub(c.readAt); age > clockMemory || reading.After(c.reading.Add(age)) {
		c.reading, c.readAt = reading, readAt
	}
}

func (c *clock) at(local time.Time) domain.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return domain.TimeOf(c.reading.Add(local.Sub(c.readAt)))
}

// Now is the Redis clock, by which sales start and end. It asks no server.
func (c *clock) Now() domain.Time { return c.at(time.Now()) }
