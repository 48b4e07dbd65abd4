//go:build linux

package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/flashgate/flashgate/internal/auth"
	"github.com/flashgate/flashgate/internal/crowd"
)

// clientsVariable holds a clientsConfig in a copy of this program that is to be one part of a crowd. A whole one
// would need more open files than a process may have.
const clientsVariable = "BENCH_CLIENTS"

type clientsConfig struct {
	Control, Node, Secret, SaleID string
	FirstUser, Size               int
	// Linger is how long after the last answer pushes still count as part of the rush.
	Linger time.Duration
}

// rushShare is what one part of a crowd saw.
type rushShare struct {
	Answered, Confirmed, Bytes int64
	Outcomes                   map[string]int64
	LastConfirm                time.Duration
	// Permilles are the times to the answer, in a form that equal parts can pool.
	Permilles []time.Duration
}

// becomeClients returns only in a process that is not a part of a crowd. That one obeys /connect, and then /rush.
func becomeClients() {
	text := os.Getenv(clientsVariable)
	if text == "" {
		return
	}
	var c clientsConfig
	if err := json.Unmarshal([]byte(text), &c); err != nil {
		log.Fatal(err)
	}
	greetings := make([][][]byte, c.Size)
	for i := range greetings {
		greetings[i] = [][]byte{crowd.Auth(must(auth.Sign(auth.Config{Secret: c.Secret}, userID(c.FirstUser+i), time.Hour))), crowd.Watch(c.SaleID)}
	}
	buyers := crowd.New(crowd.Config{
		URLs: []string{"ws://" + c.Node + "/v1/ws"}, Sources: sources, Size: c.Size,
		Greeting: func(i int) ([][]byte, error) { return greetings[i], nil },
	})
	log.Fatal(http.ListenAndServe(c.Control, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := catch(func() {
			switch r.URL.Path {
			case "/connect":
				check(buyers.Connect(r.Context()))
			case "/rush":
				check(json.NewEncoder(w).Encode(c.rush(r.Context(), buyers)))
			}
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})))
}

// rush takes the sale's first edit to be the one that starts the countdown.
func (c clientsConfig) rush(ctx context.Context, buyers *crowd.Crowd) rushShare {
	const countdownVersion, early = 2, 50 * ms
	time.Sleep(time.Until(must(buyers.Opening(ctx, countdownVersion))) - early)
	before, plan := buyers.Received(), planFor(c.SaleID)
	plan.Start = must(buyers.Opening(ctx, countdownVersion))
	tally := buyers.Rush(ctx, plan)
	time.Sleep(c.Linger)
	wantNoDrops(buyers)
	share := rushShare{
		Answered: tally.Answered, Confirmed: tally.Confirmed, Bytes: buyers.Received() - before,
		Outcomes: tally.Outcomes, LastConfirm: tally.LastConfirm,
	}
	for permille := 1.0; permille <= 1000; permille++ {
		share.Permilles = append(share.Permilles, tally.Answer.Percentile(permille/10))
	}
	return share
}
