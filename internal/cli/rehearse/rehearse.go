// Package rehearse plays a crowd against running nodes, on a sale of its own, and reports what the buyers saw.
package rehearse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/admin/audit"
	"github.com/flashgate/flashgate/internal/auth"
	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/internal/domain"
)

const (
	// spareTime is how long the sale and the tokens outlast the play. A rehearsal that is killed ends by itself then.
	spareTime  = time.Hour
	endTimeout = 15 * time.Second
	// The countdown leaves time to tell every buyer of it.
	minCountdown      = time.Second
	countdownPerBuyer = 100 * time.Microsecond
)

// Rehearsal is one run. Admin, Tokens and Progress are required.
type Rehearsal struct {
	Options
	Admin    adminclient.Client
	Tokens   auth.Config
	Progress io.Writer
}

// Run ends its sale whatever happens, also when ctx ends. A report comes back without an error even if it is not OK.
func (r Rehearsal) Run(ctx context.Context) (*Report, error) {
	sockets, err := r.prepare()
	if err != nil {
		return nil, err
	}
	report := r.newReport("rehearsal-" + strings.ToLower(domain.NewID()))
	path := adminclient.SalePath(report.SaleID)
	var tally *crowd.Tally
	err = r.Admin.Call(ctx, http.MethodPut, path, r.sale(domain.Now().Add(spareTime/2)), nil)
	created := err == nil
	if created {
		fmt.Fprintf(r.Progress, "created %s with %d units\n", report.SaleID, r.Stock)
		tally, err = r.play(ctx, sockets, report)
	} else {
		err = fmt.Errorf("create the sale: %w", err)
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	} else if !created {
		return nil, err
	}

	endCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	if endErr := r.Admin.Call(endCtx, http.MethodPost, path+"/end", nil, nil); endErr == nil {
		fmt.Fprintf(r.Progress, "ended %s\n", report.SaleID)
	} else if created {
		err = errors.Join(err, fmt.Errorf("end %s: %w", report.SaleID, endErr))
	}
	if err != nil {
		return nil, err
	}

	fmt.Fprintln(r.Progress, "auditing")
	var books audit.Report
	if err := r.Admin.Call(ctx, http.MethodGet, path+"/audit", nil, &books); err != nil {
		return nil, fmt.Errorf("audit %s: %w", report.SaleID, err)
	}
	report.fill(tally, &books)
	return report, nil
}

func (r *Rehearsal) lifetime() time.Duration { return r.entryTime() + r.Timeout + spareTime }

func (r *Rehearsal) sale(startsAt domain.Time) map[string]any {
	terms := map[string]any{
		"title": "Rehearsal", "rehearsal": true, "price": 100, "currency": "USD", "pay_within_ms": 0,
		"stock": r.Stock, "per_user_limit": (r.purchases() + r.Buyers - 1) / r.Buyers,
		"starts_at": startsAt, "ends_at": startsAt.Add(r.lifetime()),
	}
	if r.Pay {
		// Its provider is the shop itself, with no page, so nobody is called.
		terms["pay_within_ms"] = r.lifetime().Milliseconds()
	}
	if r.Draw {
		terms["draw_at"] = startsAt.Add(r.entryTime())
	}
	return terms
}

// countDown moves the start to a moment from now, and returns when the sale opens by the buyers' own clock.
func (r *Rehearsal) countDown(ctx context.Context, buyers *crowd.Crowd, saleID string) (time.Time, error) {
	countdown := minCountdown + time.Duration(r.Buyers)*countdownPerBuyer
	var moved domain.Sale
	err := r.Admin.Call(ctx, http.MethodPut, adminclient.SalePath(saleID), r.sale(domain.TimeOf(buyers.Now().Add(countdown))), &moved)
	if err != nil {
		return time.Time{}, fmt.Errorf("set the start: %w", err)
	}
	fmt.Fprintf(r.Progress, "opening in %s\n", showMS(milliseconds(countdown)))
	ctx, cancel := context.WithTimeout(ctx, countdown+r.Timeout)
	defer cancel()
	opening, err := buyers.Opening(ctx, moved.Version)
	if err != nil {
		return time.Time{}, fmt.Errorf("no buyer was told of the start: %w", err)
	}
	return opening, nil
}

func (r *Rehearsal) play(ctx context.Context, sockets []string, report *Report) (*crowd.Tally, error) {
	watch, later := crowd.Watch(report.SaleID), newSteps(r.Options)
	buyers := crowd.New(crowd.Config{
		URLs: sockets, Sources: r.Sources, Size: r.Buyers, OnPush: later.hear,
		Greeting: func(buyer int) ([][]byte, error) {
			// Users of its own keep a rehearsal out of real buyers' order lists and rate limits.
			token, err := auth.Sign(r.Tokens, report.SaleID+"-"+strconv.Itoa(buyer), r.lifetime())
			return [][]byte{crowd.Auth(token), watch}, err
		},
	})
	defer buyers.Close()

	start := time.Now()
	stop := r.showProgress(func() string { return fmt.Sprintf("connected %d of %d buyers", buyers.Joined(), r.Buyers) })
	err := buyers.Connect(ctx)
	stop()
	if err != nil {
		return nil, withAdvice(err)
	}
	report.ConnectMS = milliseconds(time.Since(start))
	fmt.Fprintf(r.Progress, "connected %d buyers in %s\n", r.Buyers, showMS(report.ConnectMS))

	opening, err := r.countDown(ctx, buyers, report.SaleID)
	if err != nil {
		return nil, err
	}
	later.drawAt(opening.Add(r.entryTime()))
	stop = r.showProgress(func() string {
		sent, answered, confirmed := buyers.Progress()
		return fmt.Sprintf("sent %d of %d, answered %d, confirmed %d", sent, r.purchases(), answered, confirmed)
	})
	plan := crowd.Plan{Sales: []string{report.SaleID}, Start: opening, Patience: r.Timeout}
	var tally *crowd.Tally
	if r.Rate > 0 {
		tally = buyers.Steady(ctx, plan, r.Rate, r.purchases())
	} else {
		tally = buyers.Rush(ctx, plan)
	}
	stop()
	// A crowd whose patience has run out is closed, and would hear nothing more.
	if tally.Unanswered+tally.Unsettled == 0 {
		if report.Steps, err = r.goOn(ctx, later, report.SaleID, tally.Outcomes[string(domain.Waiting)]); err != nil {
			return nil, err
		}
	}
	if count, cause := buyers.Dropped(); count > 0 {
		report.Problems = append(report.Problems, fmt.Sprintf("%d connections were lost, the first with: %v", count, cause))
	}
	return tally, nil
}

func withAdvice(err error) error {
	refusal, refused := errors.AsType[*crowd.Refusal](err)
	switch {
	case refused && refusal.Code == string(domain.Unauthorized):
		return fmt.Errorf("%w; FLASHGATE_JWT_SECRET, FLASHGATE_JWT_ISSUER and FLASHGATE_JWT_AUDIENCE must be the node's", err)
	case refused && refusal.Code == string(domain.NotFound):
		return fmt.Errorf("%w; --url and FLASHGATE_ADMIN_URL must belong to the same installation", err)
	}
	return err
}

// showProgress prints a line each second until stop is called.
func (r *Rehearsal) showProgress(line func() string) (stop func()) {
	done := make(chan struct{})
	var printer sync.WaitGroup
	printer.Go(func() {
		for seconds := time.Tick(time.Second); ; {
			select {
			case <-done:
				return
			case <-seconds:
				fmt.Fprintln(r.Progress, line())
			}
		}
	})
	return func() {
		close(done)
		printer.Wait()
	}
}
