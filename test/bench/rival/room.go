package rival

import (
	"context"
	"log"
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

// stateInterval is the least time between two pushes of stock.
const stateInterval = 500 * time.Millisecond

// room is the watchers of one sale.
type room struct {
	mu       sync.Mutex
	watchers []*client
}

// StateMessage is a push like Flashgate's.
func StateMessage(saleID string, remaining int64) []byte {
	return encode(message{Type: "state", State: stateOf(saleID, remaining)})
}

func (g *gateway) watch(ctx context.Context, c *client, saleID string) (*domain.State, error) {
	sale := g.shop.sale(saleID)
	state, err := g.shop.state(ctx, sale)
	if err != nil {
		return nil, err
	}
	found, known := g.rooms.LoadOrStore(saleID, &room{})
	r := found.(*room)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watchers = append(r.watchers, c); !known {
		go func() { log.Fatal(r.pushStates(ctx, g.shop, sale, state)) }()
	}
	return state, nil
}

// pushStates sends no countdown: only an edit and the opening at once, and the latest stock if it has changed.
func (r *room) pushStates(ctx context.Context, shop *Shop, sale *sale, last *domain.State) error {
	for {
		state, err := shop.state(ctx, sale)
		if err != nil {
			return err
		}
		wait := stateInterval
		if state.Phase == domain.PhaseUpcoming {
			wait = min(wait, time.Until(sale.terms.Load().StartsAt.Std()))
		}
		next := time.After(wait)
		if state.SaleVersion != last.SaleVersion || state.Phase != last.Phase || state.Remaining != last.Remaining {
			r.send(encode(message{Type: "state", State: state}))
		}
		last = state
		select {
		case <-next:
		case <-sale.edited:
		}
	}
}

func (r *room) send(push []byte) {
	r.mu.Lock()
	watchers := r.watchers
	r.mu.Unlock()
	for _, watcher := range watchers {
		watcher.send(push)
	}
}
