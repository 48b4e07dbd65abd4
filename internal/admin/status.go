package admin

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/beacon"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/queue"
)

// nodeStatus is what a node knows without the database.
type nodeStatus struct {
	ProgramVersion string               `json:"program_version"`
	Demo           bool                 `json:"demo"`
	Providers      []string             `json:"providers"`
	Connections    int                  `json:"connections"`
	Stores         []domain.StoreStatus `json:"stores"`
	// ClockSkewMS is how far Redis's clock is ahead of the database's, if that is enough to matter.
	ClockSkewMS int64      `json:"clock_skew_ms,omitempty"`
	LateDraws   []lateDraw `json:"late_draws,omitempty"`
}

// lateDraw is a sealed draw whose round has not come.
type lateDraw struct {
	SaleID string      `json:"sale_id"`
	Round  int64       `json:"round"`
	DueAt  domain.Time `json:"due_at"`
}

func (a *api) lateDraws() (late []lateDraw) {
	for _, sale := range a.Catalog.Sales() {
		if sale.AwaitsBeacon() && domain.Now() > sale.DrawChain.TimeOf(sale.DrawRound).Add(beacon.LateAfter) {
			late = append(late, lateDraw{sale.ID, sale.DrawRound, sale.DrawChain.TimeOf(sale.DrawRound)})
		}
	}
	return late
}

type status struct {
	nodeStatus
	PaymentProviders []domain.ProviderStatus `json:"payment_providers"`
	queue.Backlogs
	Owed []queue.Owed `json:"owed"`
}

// readStatus fills nodeStatus also after an error.
func (a *api) readStatus(ctx context.Context) (s status, err error) {
	s.nodeStatus = nodeStatus{
		ProgramVersion: a.Version, Demo: a.Crowd != nil, Providers: a.Checkout.Providers(), Connections: a.Connections(),
		Stores: make([]domain.StoreStatus, 2), LateDraws: a.lateDraws(),
	}
	// A store that hangs must not use up the other's time.
	var probes sync.WaitGroup
	stores := s.Stores
	probes.Go(func() { stores[0] = a.Redis.Health(ctx) })
	probes.Go(func() { stores[1] = a.Pool.Health(ctx) })
	var skew time.Duration
	probes.Go(func() { skew = a.Worker.ClockSkew(ctx) })
	defer func() {
		probes.Wait()
		s.ClockSkewMS = skew.Milliseconds()
	}()

	if s.Backlogs, err = queue.ReadBacklogs(ctx, a.Pool, a.Tracker, a.HasWebhooks); err == nil {
		s.Owed, err = a.Debts.Owed(ctx)
	}
	if err == nil {
		s.PaymentProviders, err = a.Checkout.ProviderStatuses(ctx)
	}
	return s, err
}

// status leaves out what it cannot read only if it is asked to, since a program would take a missing backlog for none.
func (a *api) status(_ http.ResponseWriter, r *http.Request) (any, error) {
	partial, err := readFlag(r, "partial")
	if err != nil {
		return nil, err
	}
	s, err := a.readStatus(r.Context())
	if err != nil && partial {
		return s.nodeStatus, nil
	}
	return s, err
}
