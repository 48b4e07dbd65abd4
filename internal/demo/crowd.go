package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flashgate/flashgate/internal/auth"
	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/sale"
)

const (
	maxCrowd = 5000
	// A crowd goes home after this long, whatever has happened.
	crowdLifetime = 10 * time.Minute
	// People are not machines. Their delays also make the sell-out slow enough to watch.
	maxArrival   = 2 * time.Second
	maxReaction  = 10 * time.Second
	maxTimeToPay = 15 * time.Second
	shareThatPay = 0.85
)

// Crowd plays buyers against this node, through the public protocol.
type Crowd struct {
	NodeURL string
	Tokens  auth.Config
	Catalog *sale.Catalog
	// Room is how many buyers the limit on open files allows.
	Room int64

	present atomic.Int64
}

// Sender sends in buyers, who leave when life ends at the latest. It says for how many there was room.
func (c *Crowd) Sender(life context.Context) func(ctx context.Context, saleID string, buyers int64) (int64, error) {
	return func(ctx context.Context, saleID string, buyers int64) (int64, error) {
		if buyers < 1 || buyers > maxCrowd {
			return 0, domain.Invalid("buyers must be from 1 to %d", maxCrowd)
		}
		sale, err := c.Catalog.Sale(ctx, saleID)
		if err != nil {
			return 0, err
		}
		if sale.EndedBy(domain.Now()) {
			return 0, domain.Refuse(domain.Ended, "the sale has ended")
		}
		if buyers = min(buyers, min(c.Room, maxCrowd)-c.present.Load()); buyers < 1 {
			return 0, domain.TooFast("the last crowd is still here", maxReaction)
		}
		c.present.Add(buyers)
		go c.visit(life, sale, int(buyers))
		return buyers, nil
	}
}

// visit returns when the last buyer has left.
func (c *Crowd) visit(ctx context.Context, sale *domain.Sale, size int) {
	ctx, cancel := context.WithTimeout(ctx, crowdLifetime)
	defer cancel()
	name := "crowd-" + strings.ToLower(domain.NewID()[22:])
	var claims []string
	if sale.RequiresClaim != "" {
		claims = []string{sale.RequiresClaim}
	}
	shoppers := make([]shopper, size)
	sockets := crowd.New(crowd.Config{
		URLs: []string{"ws" + strings.TrimPrefix(c.NodeURL, "http") + "/v1/ws"}, Size: size,
		Greeting: func(i int) ([][]byte, error) {
			token, err := auth.Sign(c.Tokens, fmt.Sprint(name, "-", i+1), crowdLifetime, claims...)
			return [][]byte{crowd.Auth(token), crowd.Watch(sale.ID)}, err
		},
		OnPush: func(i int, message []byte) { shoppers[i].hear(message) },
	})
	defer sockets.Close()
	var shopping sync.WaitGroup
	for i := range shoppers {
		ctx, giveUp := context.WithCancel(ctx)
		shoppers[i] = shopper{giveUp: giveUp, orders: make(chan *domain.Order, 1), payments: make(chan *domain.Payment, 1)}
		shopping.Go(func() {
			defer c.present.Add(-1)
			defer giveUp()
			if pause(ctx, rand.N(maxArrival)) && sockets.Join(ctx, i) == nil {
				defer sockets.Leave(i)
				// Like a person, a buyer who meets an error just leaves.
				_ = shoppers[i].shop(ctx, sale, c.NodeURL, func(frame []byte) error { return sockets.Send(i, frame) })
			}
		})
	}
	shopping.Wait()
}

// shopper is what one buyer waits for: a confirmed order, then a payment. A refusal ends the wait.
type shopper struct {
	giveUp   context.CancelFunc
	orders   chan *domain.Order
	payments chan *domain.Payment
}

func (s *shopper) hear(message []byte) {
	kind := string(crowd.Text(message, `"type":"`))
	var news struct {
		Order   *domain.Order
		Payment *domain.Payment
	}
	switch {
	case kind == "state":
		// Nearly every message is a state, and decoding them all would slow the node in the same process.
	case kind == "error" || json.Unmarshal(message, &news) != nil:
		s.giveUp()
	case news.Payment != nil && len(s.payments) == 0:
		s.payments <- news.Payment
	case news.Order != nil && news.Order.Status == domain.Confirmed && len(s.orders) == 0:
		s.orders <- news.Order
	}
}

func (s *shopper) shop(ctx context.Context, sale *domain.Sale, nodeURL string, send func([]byte) error) error {
	if !pause(ctx, max(0, sale.StartsAt.Sub(domain.Now()))+rand.N(maxReaction)) {
		return ctx.Err()
	}
	variants := sale.Stocks()
	order, err := ask(ctx, send, s.orders, `{"type":"buy","id":"buy","key":"first","sale_id":%q,"variant_id":%q,"wait":%t}`,
		sale.ID, variants[rand.N(len(variants))].ID, rand.N(20) == 0)
	if err != nil || sale.PaymentProvider != domain.ProviderDemo || rand.Float64() > shareThatPay || !pause(ctx, rand.N(maxTimeToPay)) {
		return err
	}
	payment, err := ask(ctx, send, s.payments, `{"type":"pay","id":"pay","sale_id":%q,"order_id":%q}`, sale.ID, order.ID)
	if err != nil {
		return err
	}
	body := fmt.Sprintf(`{"payment_id":%q,"amount":%d,"currency":%q}`, payment.ID, order.Amount, order.Currency)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, nodeURL+"/v1/payments/demo/notify", strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// ask sends a frame and waits for what it brings about.
func ask[T any](ctx context.Context, send func([]byte) error, outcome <-chan *T, format string, args ...any) (*T, error) {
	if err := send(fmt.Appendf(nil, format, args...)); err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-outcome:
		return result, nil
	}
}

// pause reports whether the buyer is still there afterwards.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
