package rehearse

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/wait"
)

// callsAtOnce is how many requests the shop's backend has open.
const callsAtOnce = 64

// The steps that can follow a purchase.
const (
	won       = "won"
	notDrawn  = "not_drawn"
	paid      = "paid"
	fulfilled = "fulfilled"
)

// Step is how soon buyers were told of something that follows their purchase: won, not_drawn, paid or fulfilled.
type Step struct {
	Name string `json:"name"`
	Percentiles
	// Untold counts the orders that took the step, and whose buyers did not hear of it in time.
	Untold int64 `json:"untold"`
}

type news struct{ step, orderID string }

// steps times the pushes that follow the purchases.
type steps struct {
	hasDraw, isNeeded bool
	moved             wait.Signal

	mu        sync.Mutex
	drawn     time.Time
	asked     map[news]time.Time
	told      map[news]bool
	latencies map[string]crowd.Latencies
}

func newSteps(o Options) *steps {
	s := &steps{hasDraw: o.Draw, isNeeded: o.Draw || o.Pay, asked: map[news]time.Time{}, told: map[news]bool{}, latencies: map[string]crowd.Latencies{}}
	for _, name := range []string{won, notDrawn, paid, fulfilled} {
		s.latencies[name] = crowd.NewLatencies()
	}
	return s
}

func (s *steps) drawAt(at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drawn = at
}

func (s *steps) stepIn(message []byte) string {
	status := string(crowd.Status(message))
	// An order that is confirmed as it is stored has version 2, and was no entry.
	version, _ := crowd.Number(message, `"version":`)
	switch {
	case bytes.Contains(message, []byte(`"fulfilled_at":`)):
		return fulfilled
	case status == string(domain.Paid):
		return paid
	case bytes.Contains(message, []byte(`"not_drawn":true`)):
		return notDrawn
	case s.hasDraw && status == string(domain.Confirmed) && version > 2:
		return won
	}
	return ""
}

func (s *steps) hear(_ int, message []byte) {
	if !s.isNeeded {
		return
	}
	heard := news{s.stepIn(message), string(crowd.Text(message, `"order":{"id":"`))}
	if heard.step == "" || heard.orderID == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.told[heard] {
		return
	}
	since, wasAsked := s.asked[heard]
	if !wasAsked {
		since = s.drawn
	}
	s.told[heard] = true
	s.latencies[heard.step].Record(time.Since(since))
	s.moved.Notify()
}

func (s *steps) willAsk(step, orderID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked[news{step, orderID}] = time.Now()
}

// await ends early if ctx does. The caller finds out from result what is missing.
func (s *steps) await(ctx context.Context, patience time.Duration, orders int64, names ...string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = s.moved.Until(ctx, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		left := orders
		for _, name := range names {
			left -= s.latencies[name].Count()
		}
		return left <= 0
	})
}

func (s *steps) result(name string, orders int64) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Step{name, percentilesOf(s.latencies[name]), max(0, orders-s.latencies[name].Count())}
}

// goOn takes the orders through the steps that were asked for.
func (r *Rehearsal) goOn(ctx context.Context, s *steps, saleID string, entries int64) (results []Step, err error) {
	if !s.isNeeded {
		return nil, nil
	}
	if r.Draw {
		fmt.Fprintf(r.Progress, "waiting for the draw of %d entries\n", entries)
		s.await(ctx, time.Until(s.drawn)+r.Timeout, entries, won, notDrawn)
		winners := min(entries, int64(r.Stock))
		results = append(results, s.result(won, winners), s.result(notDrawn, entries-winners))
	}
	if !r.Pay {
		return results, nil
	}
	type order struct{ ID string }
	orders, err := adminclient.All[order](ctx, r.Admin, adminclient.SalePath(saleID)+"/orders?status=confirmed", "orders")
	if err != nil {
		return nil, fmt.Errorf("list the winners: %w", err)
	}
	backend := r.Admin
	backend.HTTP = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: callsAtOnce}}
	defer backend.HTTP.CloseIdleConnections()
	for _, step := range [][2]string{{paid, "paid"}, {fulfilled, "fulfil"}} {
		name, route := step[0], step[1]
		if name == fulfilled && !r.Fulfil {
			break
		}
		fmt.Fprintf(r.Progress, "calling %s for %d orders\n", route, len(orders))
		calls, callCtx := errgroup.WithContext(ctx)
		calls.SetLimit(callsAtOnce)
		for _, o := range orders {
			calls.Go(func() error {
				s.willAsk(name, o.ID)
				return r.insist(callCtx, backend, "/orders/"+o.ID+"/"+route, map[string]string{"reference": "rehearsal-" + o.ID})
			})
		}
		if err := calls.Wait(); err != nil {
			return nil, fmt.Errorf("call %s: %w", route, err)
		}
		s.await(ctx, r.Timeout, int64(len(orders)), name)
		results = append(results, s.result(name, int64(len(orders))))
	}
	return results, nil
}

// insist repeats a call that is answered unavailable, as a backend must.
func (r *Rehearsal) insist(ctx context.Context, backend adminclient.Client, path string, body any) error {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	for {
		err := backend.Call(ctx, http.MethodPost, path, body, nil)
		if !domain.IsCode(err, domain.Unavailable) || !wait.Sleep(ctx, time.Duration(domain.AsError(err).RetryAfterMS)*time.Millisecond) {
			return err
		}
	}
}
