package sale

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/flashgate/flashgate/internal/wait"
)

const (
	// The driver never notices a subscription that has gone silent. After this long it is pinged, and then replaced.
	maxSilence       = 1500 * time.Millisecond
	resubscribeAfter = 200 * time.Millisecond
)

// Listener hears what Redis publishes. Its methods are called from one goroutine, and must not block.
type Listener interface {
	StateChanged(view View)
	// OrderChanged carries the order's JSON.
	OrderChanged(saleID, userID, order string)
	// Missed says that changes of orders in the sale may have been lost. An empty id means every sale.
	Missed(saleID string)
}

// Feed follows the installation's one channel. Every node hears every sale, so there is no subscription
// to wait for when a client watches, and new sales announce themselves.
type Feed struct {
	server  *server
	catalog *Catalog
	tracker *Tracker
	ticker  *Ticker

	listening  atomic.Bool
	began      wait.Signal
	subscribed wait.Bell
}

func newFeed(server *server, catalog *Catalog, tracker *Tracker, ticker *Ticker) *Feed {
	return &Feed{server: server, catalog: catalog, tracker: tracker, ticker: ticker, subscribed: wait.NewBell()}
}

// Subscribed signals each new subscription. Anything may have happened to Redis before it.
func (f *Feed) Subscribed() <-chan struct{} { return f.subscribed }

// AwaitListening returns once Listen has its subscription.
func (f *Feed) AwaitListening(ctx context.Context) error { return f.began.Until(ctx, f.listening.Load) }

// Listen passes what Redis publishes to the listener until ctx ends, and subscribes again whenever it must.
func (f *Feed) Listen(ctx context.Context, listener Listener) {
	var backlogs sync.WaitGroup
	defer backlogs.Wait()
	backlogs.Go(func() { f.ticker.tickBacklogs(ctx) })
	for ctx.Err() == nil {
		err := f.listenOnce(ctx, listener)
		f.listening.Store(false)
		if ctx.Err() == nil {
			f.server.outage.Observe(fmt.Errorf("subscription: %w", err))
		}
		wait.Sleep(ctx, resubscribeAfter)
	}
}

func (f *Feed) listenOnce(ctx context.Context, listener Listener) error {
	dialCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	subscription := clientIn(f.server.client).Subscribe(dialCtx, f.server.channel)
	defer subscription.Close()
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()

	for pinged := false; ; {
		received, err := subscription.ReceiveTimeout(ctx, maxSilence)
		if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() && !pinged && f.listening.Load() {
			err, pinged = subscription.Ping(ctx), true
		} else {
			pinged = false
		}
		if err != nil {
			return err
		}
		switch received := received.(type) {
		case *redis.Subscription:
			f.onSubscribed(listener)
		case *redis.Message:
			// One sale's damage must not cost the others their subscription. Its next message shows the gap.
			if err := f.onMessage(ctx, listener, received.Payload); err != nil {
				f.server.outage.Bug(err)
			}
		}
	}
}

func (f *Feed) onSubscribed(listener Listener) {
	f.tracker.startOver()
	f.listening.Store(true)
	f.began.Notify()
	f.server.outage.Observe(nil)
	f.subscribed.Ring()
	listener.Missed("")
}

func (f *Feed) onMessage(ctx context.Context, listener Listener, message string) error {
	stateLine, message, _ := strings.Cut(message, "\n")
	appliedLine, orders, _ := strings.Cut(message, "\n")
	snapshot, stateErr := parseSnapshot(stateLine)
	appliedBefore, appliedErr := strconv.ParseInt(appliedLine, 10, 64)
	if err := errors.Join(stateErr, appliedErr); err != nil {
		return fmt.Errorf("read the message %.80q: %w", stateLine, err)
	}
	saleID := snapshot.State.SaleID
	gap := f.tracker.advance(snapshot, appliedBefore)
	f.ticker.heard(&snapshot.State)
	for line := range strings.Lines(orders) {
		userID, order, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		listener.OrderChanged(saleID, userID, order)
	}
	if gap {
		listener.Missed(saleID)
	}
	// If the definition cannot be read now, the next state brings another try.
	if sale, err := f.catalog.atLeast(ctx, saleID, snapshot.State.SaleVersion); err == nil {
		listener.StateChanged(View{Sale: sale, Snapshot: snapshot})
	}
	return nil
}
