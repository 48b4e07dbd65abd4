package rival

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/flashgate/flashgate/internal/domain"
)

// Terms are the fields of Flashgate's sale that a rival knows.
type Terms struct {
	Version     int64       `json:"version"`
	Stock       int64       `json:"stock"`
	PerUser     int64       `json:"per_user_limit"`
	PayWithinMS int64       `json:"pay_within_ms"`
	StartsAt    domain.Time `json:"starts_at"`
}

// sale is kept in the process, because a rival has only one node.
type sale struct {
	id    string
	terms atomic.Pointer[Terms]
	// edited wakes the loop that pushes states.
	edited chan struct{}
	// soldOut is the tuned design's flag. Nothing clears it, because no unit comes back to a rival.
	soldOut atomic.Bool
}

func saleKey(saleID string) string { return "sale:" + saleID }

// sale takes the id of one that has been put.
func (s *Shop) sale(saleID string) *sale {
	found, _ := s.sales.Load(saleID)
	return found.(*sale)
}

// PutSale creates a sale, or changes its start and its time to pay. It sets the terms' version.
func (s *Shop) PutSale(ctx context.Context, saleID string, terms *Terms) error {
	found, known := s.sales.LoadOrStore(saleID, &sale{id: saleID, edited: make(chan struct{}, 1)})
	sale := found.(*sale)
	if known {
		terms.Version = sale.terms.Load().Version + 1
		sale.terms.Store(terms)
		select {
		case sale.edited <- struct{}{}:
		default:
		}
		return nil
	}
	terms.Version = 1
	sale.terms.Store(terms)
	_, err := s.db.Exec(ctx, "INSERT INTO textbook_stock VALUES ($1, $2, 0)", saleID, terms.Stock)
	if err == nil && s.guard == SkipLocked {
		_, err = s.db.Exec(ctx, "INSERT INTO textbook_units SELECT $1, generate_series(1, $2::bigint)", saleID, terms.Stock)
	}
	return errors.Join(err, s.redis.HSet(ctx, saleKey(saleID), "remaining", terms.Stock, "limit", terms.PerUser).Err())
}

func (s *Shop) state(ctx context.Context, sale *sale) (*domain.State, error) {
	remaining, err := s.redis.HGet(ctx, saleKey(sale.id), "remaining").Int64()
	state, terms := stateOf(sale.id, remaining), sale.terms.Load()
	state.SaleVersion = terms.Version
	if state.Now < terms.StartsAt {
		state.Phase, state.CountdownMS = domain.PhaseUpcoming, terms.StartsAt.Sub(state.Now).Milliseconds()
	} else if remaining < 1 {
		state.Phase = domain.PhaseSoldOut
	}
	return state, err
}

func stateOf(saleID string, remaining int64) *domain.State {
	return &domain.State{SaleID: saleID, SaleVersion: 1, Phase: domain.PhaseOpen, Remaining: remaining, Now: domain.Now(), CountdownMS: 3_599_000}
}
