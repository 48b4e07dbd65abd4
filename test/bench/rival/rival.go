// Package rival has the servers that Flashgate is measured against. Each runs in a process of its own.
package rival

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/flashgate/flashgate/internal/auth"
)

// The kinds of rival.
const (
	Echo       = "echo"
	Bare       = "bare"
	Centrifuge = "centrifuge"
	Seller     = "seller"
)

// Config says which rival to run.
type Config struct {
	Kind, Listen, Secret string

	// The rest is for a seller.
	RedisURL, DatabaseURL string
	Guard                 Guard
	UserRate              float64
	UserBurst             int
}

// Serve runs until the process is killed. Its routes are /v1/ws, /readyz and /metrics. A seller takes Flashgate's PUT
// of a sale. Rivals that sell nothing send the body of a POST to /publish to all their clients.
func Serve(config Config) error {
	tokens, err := auth.NewVerifier(context.Background(), auth.Config{Secret: config.Secret})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	var sockets http.Handler
	var publish func([]byte) error
	switch config.Kind {
	case Echo:
		sockets = http.HandlerFunc(echo)
	case Bare:
		b := &bare{}
		sockets, publish = b, b.publish
	case Centrifuge:
		sockets, publish, err = newCentrifuge(tokens)
	case Seller:
		var g *gateway
		g, err = newGateway(config, tokens)
		sockets = g
		mux.HandleFunc("PUT /v1/admin/sales/{id}", g.putSale)
	default:
		err = fmt.Errorf("there is no rival %q", config.Kind)
	}
	if err != nil {
		return err
	}
	mux.Handle("/v1/ws", sockets)
	mux.Handle("/metrics", promhttp.Handler())
	mux.HandleFunc("/readyz", func(http.ResponseWriter, *http.Request) {})
	if publish != nil {
		mux.HandleFunc("POST /publish", func(w http.ResponseWriter, r *http.Request) {
			state, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<15))
			if err == nil {
				err = publish(state)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	return http.ListenAndServe(config.Listen, mux)
}
