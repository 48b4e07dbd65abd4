package rival

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/centrifugal/centrifuge"

	"github.com/flashgate/flashgate/internal/auth"
)

func newCentrifuge(tokens *auth.Verifier) (sockets http.Handler, publish func([]byte) error, err error) {
	node, err := centrifuge.New(centrifuge.Config{})
	if err != nil {
		return nil, nil, err
	}
	node.OnConnecting(func(ctx context.Context, event centrifuge.ConnectEvent) (centrifuge.ConnectReply, error) {
		buyer, err := tokens.Verify(ctx, event.Token)
		if err != nil {
			return centrifuge.ConnectReply{}, centrifuge.DisconnectInvalidToken
		}
		return centrifuge.ConnectReply{
			Credentials: &centrifuge.Credentials{UserID: buyer.UserID, ExpireAt: buyer.ExpiresAt.Std().Unix()},
			WriteDelay:  time.Millisecond, WriteWithTimer: true, ReplyWithoutQueue: true,
		}, nil
	})
	// centrifuge answers a subscription just before it takes effect, and drops what is published in between.
	var subscribing sync.RWMutex
	node.OnConnect(func(client *centrifuge.Client) {
		client.OnSubscribe(func(_ centrifuge.SubscribeEvent, reply centrifuge.SubscribeCallback) {
			subscribing.RLock()
			defer subscribing.RUnlock()
			reply(centrifuge.SubscribeReply{}, nil)
		})
	})
	sockets = centrifuge.NewWebsocketHandler(node, centrifuge.WebsocketConfig{
		ReadBufferSize: 256, UseWriteBufferPool: true, ProcessCommandsOffReadLoop: true,
		// The load client answers no pings of centrifuge's kind.
		PingPongConfig: centrifuge.PingPongConfig{PingInterval: 25 * time.Second, PongTimeout: -1},
	})
	publish = func(state []byte) error {
		subscribing.Lock()
		defer subscribing.Unlock()
		_, err := node.Publish("sale", state)
		return err
	}
	return sockets, publish, node.Run()
}

// CentrifugeGreeting signs in and subscribes.
func CentrifugeGreeting(token string) [][]byte {
	return [][]byte{[]byte(`{"id":1,"connect":{"token":"` + token + `"}}`), []byte(`{"id":2,"subscribe":{"channel":"sale"}}`)}
}

// CentrifugeReplies counts the replies in a message, which may hold several.
func CentrifugeReplies(message []byte) (int, error) {
	if bytes.Contains(message, []byte(`"error":`)) {
		return 0, fmt.Errorf("centrifuge answered %s", message)
	}
	return bytes.Count(message, []byte(`{"id":`)), nil
}
