// Package rival has the servers that Flashgate is measured against. Each runs in a process of its own.
package rival

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/flashgate/flashgate/internal/auth"
)

// The kinds of rival.
const (
	Echo       = "echo"
	Bare       = "bare"
	Centrifuge = "centrifuge"
	Textbook   = "textbook"
)

// Config says which rival to run.
type Config struct {
	Kind, Listen, Secret string

	// The rest is for the textbook.
	RedisURL, DatabaseURL string
	Guard                 Guard
	// StateHz limits stock pushes. At 0 every change goes to every watcher.
	StateHz   int
	UserRate  float64
	UserBurst int
}

// Serve runs until the process is killed. Its routes are /v1/ws, /readyz, /metrics and the heap profile.
// Rivals that sell nothing send the body of a POST to /publish to all their clients.
func Serve(config Config) error {
	tokens, err := auth.NewVerifier(context.Background(), auth.Config{Secret: config.Secret})
	if err != nil {
		return err
	}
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
	case Textbook:
		sockets, err = newTextbook(config, tokens)
	default:
		err = fmt.Errorf("there is no rival %q", config.Kind)
	}
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/v1/ws", sockets)
	mux.Handle("/metrics", promhttp.Handler())
	mux.HandleFunc("/debug/pprof/", pprof.Index)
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
