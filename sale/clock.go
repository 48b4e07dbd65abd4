package sale

import (
	"context"
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

// A reading is dropped for a slower one after this long, in case the server's clock was set back.
const clockMemory = 30 * time.Second

// Clock follows the Redis clock on this node's monotonic one.
type Clock struct {
	server *server

	mu      sync.Mutex
	reading time.Time
	readAt  time.Time
}

// observe keeps the reading that travelled fastest: delay can only make one look early.
func (c *Clock) observe(reading, readAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if age := readAt.Sub(c.readAt); age > clockMemory || reading.After(c.reading.Add(age)) {
		c.reading, c.readAt = reading, readAt
	}
}

func (c *Clock) at(local time.Time) domain.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return domain.TimeOf(c.reading.Add(local.Sub(c.readAt)))
}

// Now is the Redis clock, by which sales start and end. It asks no server.
func (c *Clock) Now() domain.Time { return c.at(time.Now()) }

// Read asks the server.
func (c *Clock) Read(ctx context.Context) (domain.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	now, err := clientIn(c.server.client).Time(ctx).Result()
	return domain.TimeOf(now), err
}
