package rival

import (
	"context"
	"log"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/redis/go-redis/v9"
	"github.com/segmentio/encoding/json"
	"golang.org/x/time/rate"

	"github.com/flashgate/flashgate/internal/auth"
	"github.com/flashgate/flashgate/internal/domain"
)

const (
	// The sizes of gorilla's chat example.
	socketBufferBytes = 1024
	queuedMessages    = 256
	// The driver drops what its channel cannot hold.
	queuedPublications = 100_000
)

// textbook is the tutorial's gateway: two goroutines and a channel a connection. It speaks enough of Flashgate's
// protocol for the same client, and has one set of watchers, because each run has one sale.
type textbook struct {
	Config
	shop      *Shop
	tokens    *auth.Verifier
	purchases *prometheus.CounterVec
	// limiters and users go by user id.
	limiters, users sync.Map

	mu       sync.Mutex
	watchers []*client
}

type client struct {
	queue chan []byte
	gone  chan struct{}
}

// send waits for room. The chat example would drop the client, and so finish early with its crowd unserved.
func (c *client) send(message []byte) {
	select {
	case c.queue <- message:
	default:
		select {
		case c.queue <- message:
		case <-c.gone:
		}
	}
}

type request struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	Token  string `json:"token"`
	SaleID string `json:"sale_id"`
	Key    string `json:"key"`
}

type message struct {
	Type    string        `json:"type"`
	ID      string        `json:"id,omitempty"`
	Code    string        `json:"code,omitempty"`
	Message string        `json:"message,omitempty"`
	State   *domain.State `json:"state,omitempty"`
	Order   *domain.Order `json:"order,omitempty"`
}

func refusal(code string) message { return message{Type: "error", Code: code, Message: code} }

func stateOf(saleID string, remaining int64) *domain.State {
	return &domain.State{SaleID: saleID, SaleVersion: 1, Phase: domain.PhaseOpen, Remaining: remaining, Now: domain.Now(), CountdownMS: 3_599_000}
}

// StateMessage is a push like Flashgate's.
func StateMessage(saleID string, remaining int64) []byte {
	return encode(message{Type: "state", State: stateOf(saleID, remaining)})
}

func newTextbook(config Config, tokens *auth.Verifier) (*textbook, error) {
	ctx := context.Background()
	shop, err := OpenShop(ctx, config.RedisURL, config.DatabaseURL)
	if err != nil {
		return nil, err
	}
	t := &textbook{Config: config, shop: shop, tokens: tokens}
	t.purchases = promauto.NewCounterVec(prometheus.CounterOpts{Name: "purchases_total"}, []string{"outcome"})
	for channel, push := range map[string]func(<-chan *redis.Message){statesChannel: t.pushStates, ordersChannel: t.pushOrders} {
		subscription := shop.redis.Subscribe(ctx, channel)
		if _, err := subscription.Receive(ctx); err != nil {
			return nil, err
		}
		go push(subscription.Channel(redis.WithChannelSize(queuedPublications)))
	}
	go func() { log.Fatal(shop.Store(ctx)) }()
	return t, nil
}

func (t *textbook) pushStates(changes <-chan *redis.Message) {
	for change := range changes {
		start := time.Now()
		for t.StateHz > 0 && len(changes) > 0 {
			change = <-changes
		}
		saleID, digits, _ := strings.Cut(change.Payload, " ")
		remaining, _ := strconv.ParseInt(digits, 10, 64)
		state := StateMessage(saleID, remaining)
		t.mu.Lock()
		watchers := t.watchers
		t.mu.Unlock()
		for _, watcher := range watchers {
			watcher.send(state)
		}
		if t.StateHz > 0 {
			time.Sleep(time.Second/time.Duration(t.StateHz) - time.Since(start))
		}
	}
}

func (t *textbook) pushOrders(orders <-chan *redis.Message) {
	for published := range orders {
		userID, order, _ := strings.Cut(published.Payload, " ")
		if c, connected := t.users.Load(userID); connected {
			c.(*client).send([]byte(`{"type":"order","order":` + order + `}`))
		}
	}
}

func (t *textbook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{ReadBufferSize: socketBufferBytes, WriteBufferSize: socketBufferBytes}
	ws, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	c := &client{make(chan []byte, queuedMessages), make(chan struct{})}
	go func() {
		defer close(c.gone)
		for ws.WriteMessage(websocket.TextMessage, <-c.queue) == nil {
		}
	}()
	go t.read(ws, c)
}

func (t *textbook) read(ws *websocket.Conn, c *client) {
	defer ws.Close()
	ctx := context.Background()
	var buyer domain.Buyer
	for {
		var r request
		if _, data, err := ws.ReadMessage(); err != nil || json.Unmarshal(data, &r) != nil {
			return
		}
		reply := message{Type: "ok"}
		var err error
		switch r.Type {
		case "auth":
			if buyer, err = t.tokens.Verify(ctx, r.Token); err == nil {
				t.users.Store(buyer.UserID, c)
				t.limiters.LoadOrStore(buyer.UserID, rate.NewLimiter(rate.Limit(t.UserRate), t.UserBurst))
			}
		case "watch":
			t.mu.Lock()
			t.watchers = append(t.watchers, c)
			t.mu.Unlock()
			var remaining int64
			remaining, err = t.shop.redis.HGet(ctx, saleKey(r.SaleID), "remaining").Int64()
			reply.State = stateOf(r.SaleID, remaining)
		default:
			reply, err = t.buy(ctx, buyer, r)
		}
		if err != nil {
			log.Print(err)
			reply = refusal(string(domain.Internal))
		}
		reply.ID = r.ID
		c.send(encode(&reply))
	}
}

func (t *textbook) buy(ctx context.Context, buyer domain.Buyer, r request) (message, error) {
	limiter, known := t.limiters.Load(buyer.UserID)
	if !known || domain.Now() >= buyer.ExpiresAt {
		return refusal(string(domain.Unauthorized)), nil
	}
	if !limiter.(*rate.Limiter).Allow() {
		return refusal(string(domain.RateLimited)), nil
	}
	order := NewOrder(r.SaleID, buyer.UserID, r.Key)
	outcome, err := t.shop.decide(ctx, t.Guard, order)
	t.purchases.WithLabelValues(outcome).Inc()
	if outcome != string(order.Status) {
		return refusal(outcome), err
	}
	return message{Type: "ok", Order: order}, err
}
