// Package paymenttest has stateful stand-ins for Alipay and Stripe on loopback. They are written from the providers'
// documents and share no signing or currency code with package payment. They send no notifications by themselves.
package paymenttest

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"time"
)

const maxRequestBytes = 1 << 20

// server is the part that both stand-ins share. Its mutex guards their state too.
type server struct {
	listener *httptest.Server

	mu             sync.Mutex
	down           bool
	loseAnswer     bool
	failingRefunds int
	clockOffset    time.Duration
	refunds        map[string][]int64
}

func (s *server) start(handle http.HandlerFunc) {
	s.refunds = map[string][]int64{}
	s.listener = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
		if err := r.ParseForm(); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer, lose := s.answer(handle, r)
		body := answer.Body.Bytes()
		maps.Copy(w.Header(), answer.Header())
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		w.WriteHeader(answer.Code)
		if lose {
			// Go's client would quietly repeat a request that got no byte at all.
			body = body[:len(body)/2]
		}
		_, _ = w.Write(body)
	}))
}

func (s *server) answer(handle http.HandlerFunc, r *http.Request) (answer *httptest.ResponseRecorder, lose bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer = httptest.NewRecorder()
	if s.down {
		http.Error(answer, "Service Unavailable", http.StatusServiceUnavailable)
		return answer, false
	}
	handle(answer, r)
	lose, s.loseAnswer = s.loseAnswer, false
	return answer, lose
}

func (s *server) now() time.Time { return time.Now().Add(s.clockOffset) }

func (s *server) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// useUp takes one from a count of planned faults, and reports whether there was one.
func useUp(count *int) bool {
	if *count <= 0 {
		return false
	}
	*count--
	return true
}

// Close stops the stand-in.
func (s *server) Close() { s.listener.Close() }

// SetDown makes every request fail with 503 and do nothing. Buyers can still pay.
func (s *server) SetDown(down bool) { s.locked(func() { s.down = down }) }

// FailRefunds makes the next n requests for a refund end in the provider's internal error.
func (s *server) FailRefunds(n int) { s.locked(func() { s.failingRefunds = n }) }

// LoseNextAnswer lets the next request take effect, and cuts its answer off.
func (s *server) LoseNextAnswer() { s.locked(func() { s.loseAnswer = true }) }

// Advance moves the provider's clock, which may go back.
func (s *server) Advance(d time.Duration) { s.locked(func() { s.clockOffset += d }) }

// Refunds lists the sums that went back to the buyer, in ISO 4217 minor units.
func (s *server) Refunds(paymentID string) []int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refunds[paymentID])
}
