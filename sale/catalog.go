package sale

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/wait"
)

const (
	// Anyone can ask for any id, so only a few such reads run at once, and the rest of the pool stays free for purchases.
	maxFetches       = 3
	announcePatience = 250 * time.Millisecond
)

// Catalog is this node's list of sales, as buyers see them. It has every sale that Redis still keeps.
type Catalog struct {
	server  *server
	tracker *Tracker
	fetches *wait.Turns
	changed wait.Signal

	mu    sync.RWMutex
	sales map[string]*domain.Sale
	// sorted is nil after a change, and byStart is good only while sorted is not.
	sorted, byStart []*domain.Sale
}

func newCatalog(server *server, tracker *Tracker) *Catalog {
	return &Catalog{
		server: server, tracker: tracker, fetches: wait.NewTurns(maxFetches, callTimeout, wait.ErrOverloaded),
		sales: map[string]*domain.Sale{},
	}
}

// KnownSale is the sale if this node has it in memory, and otherwise nil.
func (c *Catalog) KnownSale(id string) *domain.Sale {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.sales[id]
}

// put keeps the higher version.
func (c *Catalog) put(sale *domain.Sale) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.sales[sale.ID]; known == nil || known.Version < sale.Version {
		c.sales[sale.ID], c.sorted = sale, nil
		c.changed.Notify()
	}
}

// Remember brings the list up to date with the sales that Postgres has not retired.
func (c *Catalog) Remember(sales []*domain.Sale, now domain.Time) {
	kept := make(map[string]bool, len(sales))
	for _, sale := range sales {
		c.put(sale.Public())
		kept[sale.ID] = true
	}
	// A sale that has not ended is missing only because it is newer than the query.
	for _, sale := range c.Sales() {
		if !kept[sale.ID] && sale.EndedBy(now) {
			c.forget(sale.ID, sale)
		}
	}
}

// forget leaves a sale that has replaced the one that was known.
func (c *Catalog) forget(id string, known *domain.Sale) {
	c.mu.Lock()
	if c.sales[id] == known {
		delete(c.sales, id)
		c.sorted = nil
		c.changed.Notify()
	}
	c.mu.Unlock()
	c.tracker.forget(id)
}

// definition is a sale as Redis has it.
type definition struct {
	domain.Sale
	Identity domain.Identity `json:"identity"`
}

// Sales lists the known sales, oldest first.
func (c *Catalog) Sales() []*domain.Sale {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sort()
	return slices.Clone(c.sorted)
}

// SalesByStart lists the known sales by starts_at, and then oldest first.
func (c *Catalog) SalesByStart() []*domain.Sale {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sort(); c.byStart == nil {
		c.byStart = slices.SortedStableFunc(slices.Values(c.sorted), func(a, b *domain.Sale) int { return cmp.Compare(a.StartsAt, b.StartsAt) })
	}
	return slices.Clone(c.byStart)
}

// sort needs the lock.
func (c *Catalog) sort() {
	if c.sorted == nil {
		c.byStart = nil
		c.sorted = slices.SortedFunc(maps.Values(c.sales), func(a, b *domain.Sale) int {
			return cmp.Or(cmp.Compare(a.CreatedAt, b.CreatedAt), cmp.Compare(a.ID, b.ID))
		})
	}
}

// Sale finds a sale. It asks Redis only for one that this node has not heard of.
func (c *Catalog) Sale(ctx context.Context, id string) (*domain.Sale, error) {
	if sale := c.KnownSale(id); sale != nil {
		return sale, nil
	}
	var sale *domain.Sale
	err := c.fetches.Do(ctx, func() (err error) {
		sale, err = c.fetch(ctx, id)
		return err
	})
	return sale, err
}

func (c *Catalog) atLeast(ctx context.Context, id string, version int64) (*domain.Sale, error) {
	if sale := c.KnownSale(id); sale != nil && sale.Version >= version {
		return sale, nil
	}
	return c.fetch(ctx, id)
}

func (c *Catalog) fetch(ctx context.Context, id string) (*domain.Sale, error) {
	if !domain.ValidID(id) {
		return nil, domain.Refuse(domain.NotFound, "there is no such sale")
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pipe := clientIn(c.server.client).Pipeline()
	definition, hashes := pipe.Get(ctx, c.server.key(id, "definition")), pipe.Exists(ctx, c.server.key(id, "sale"))
	_, err := pipe.Exec(ctx)
	if !errors.Is(err, redis.Nil) {
		if err := c.server.checked(err); err != nil {
			return nil, err
		}
		if _, err := c.learn(id, definition.Val()); err != nil {
			return nil, err
		}
	}
	if sale := c.KnownSale(id); sale != nil {
		return sale, nil
	}
	if hashes.Val() > 0 {
		// The sale exists, and Redis has lost its definition or has not been given it yet.
		c.tracker.wake(id)
		return nil, errNotReady
	}
	return nil, domain.Refuse(domain.NotFound, "there is no sale %s", id)
}

func (c *Catalog) learn(id, text string) (*domain.Sale, error) {
	var d definition
	if err := json.Unmarshal([]byte(text), &d); err != nil {
		return nil, domain.Bug(fmt.Errorf("decode sale %s in Redis: %w", id, err))
	}
	d.Sale.Identity = d.Identity
	c.put(&d.Sale)
	return &d.Sale, nil
}

// AwaitAnnounced waits briefly until this node has heard of that version. The other nodes hear of it at the same time.
func (c *Catalog) AwaitAnnounced(id string, version int64) {
	c.changed.UntilOrAfter(announcePatience, func() bool {
		sale := c.KnownSale(id)
		return sale != nil && sale.Version >= version
	})
}
