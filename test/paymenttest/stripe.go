package paymenttest

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/flashgate/flashgate/internal/payment"
)

const (
	secretKey     = "sk_test_standin"
	webhookSecret = "whsec_standin"
	paymentKey    = "flashgate_payment_id"
	orderKey      = "flashgate_order_id"

	sessionOpen     = "open"
	sessionComplete = "complete"
	sessionExpired  = "expired"

	statusSucceeded  = "succeeded"
	statusProcessing = "processing"
	statusPending    = "pending"
	statusFailed     = "failed"
)

// Stripe stands in for Checkout, refunds and disputes, with one account.
type Stripe struct {
	server
	// sessions are oldest first.
	sessions []*session
	// byName finds a session by its id or its payment intent's, and byPayment the newest of a payment.
	byName    map[string]*session
	byPayment map[string]*session
	keys      map[string]storedAnswer

	methods []string

	failingSessions, busyKeys, slowRefunds int
}

type session struct {
	id, title, currency, returnURL string
	amount                         int64
	lines                          []string
	metadata, intentMetadata       object
	// methods are on offer, and method is the one that the buyer chose.
	methods                 []string
	method                  string
	created, expires, ended time.Time
	status                  string
	// intentStatus is empty until the buyer has tried to pay.
	intentStatus string
	refunds      []*refund
	// dispute is the status of the charge's dispute, if it has one, and disputeCase its case_type.
	dispute, disputeCase string
	lastChange           change
}

// object is a JSON object.
type object = map[string]any

// NewStripe starts a stand-in.
func NewStripe() *Stripe {
	s := &Stripe{byName: map[string]*session{}, byPayment: map[string]*session{}, keys: map[string]storedAnswer{}}
	s.methods = []string{methodCard, "alipay"}
	s.start(s.serve, s.throttle)
	return s
}

// Config has the account's settings.
func (s *Stripe) Config() payment.StripeConfig {
	return payment.StripeConfig{
		URL: s.listener.URL, SecretKey: secretKey, WebhookSecret: webhookSecret,
		ReturnURL: "https://shop.example/sales/{sale_id}/orders/{order_id}",
	}
}

// current lets the session lapse if its time has come.
func (s *Stripe) current(c *session) *session {
	if c != nil && c.status == sessionOpen && s.now().After(c.expires) {
		c.status, c.ended = sessionExpired, c.expires
	}
	return c
}

func (s *Stripe) change(paymentID, wantedStatus string, apply func(*session)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.current(s.byPayment[paymentID])
	switch {
	case c == nil:
		return fmt.Errorf("stripe has no session for %s", paymentID)
	case c.status != wantedStatus:
		return fmt.Errorf("the session for %s is %s", paymentID, c.status)
	}
	apply(c)
	if wantedStatus == sessionOpen {
		c.ended = s.now()
	}
	return nil
}

// Pay is the buyer paying by card.
func (s *Stripe) Pay(paymentID string) error {
	return s.change(paymentID, sessionOpen, func(c *session) { c.status, c.intentStatus = sessionComplete, statusSucceeded })
}

// PayAmount is Pay with another sum than was asked for, in ISO 4217 minor units.
func (s *Stripe) PayAmount(paymentID string, minorUnits int64) error {
	return s.change(paymentID, sessionOpen, func(c *session) {
		c.status, c.intentStatus, c.amount = sessionComplete, statusSucceeded, minorUnits*100/isoPerHundred(c.currency)
	})
}

// Settle ends whatever is under way for the payment: a debit or pending refunds.
func (s *Stripe) Settle(paymentID string, succeed bool) error {
	intentStatus := "requires_payment_method"
	if succeed {
		intentStatus = statusSucceeded
	}
	return s.change(paymentID, sessionComplete, func(c *session) {
		if c.intentStatus == statusProcessing {
			c.intentStatus = intentStatus
		}
		for _, r := range c.refunds {
			switch {
			case r.status != statusPending:
			case succeed:
				s.completeRefund(c, r)
			case r.reason == insufficientFunds:
				c.failRefund(r, insufficientFunds)
			default:
				c.failRefund(r, "declined")
			}
		}
	})
}

// FailSessions makes the next n new sessions end in a 500, which their idempotency keys then replay.
func (s *Stripe) FailSessions(n int) { s.locked(func() { s.failingSessions = n }) }

// BusyKeys answers the next n POSTs as if another request with their idempotency key were still running.
func (s *Stripe) BusyKeys(n int) { s.locked(func() { s.busyKeys = n }) }

// Sessions counts the sessions ever made.
func (s *Stripe) Sessions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sessions)
}

// TakesMoney reports whether a buyer could pay on the payment's page now.
func (s *Stripe) TakesMoney(paymentID string) bool {
	c, _ := s.snapshot(paymentID)
	return c.status == sessionOpen
}

// snapshot gives a copy of the payment's session. An unknown one is made up, for USD 1.00.
func (s *Stripe) snapshot(paymentID string) (c session, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.current(s.byPayment[paymentID]); found != nil {
		return *found, true
	}
	return session{id: "cs_test_unknown", currency: "usd", amount: 100, metadata: object{paymentKey: paymentID}}, false
}

// Amount is the session's total in Stripe's unit, or 0 if there is no session.
func (s *Stripe) Amount(paymentID string) int64 {
	if c, known := s.snapshot(paymentID); known {
		return c.amount
	}
	return 0
}

// Title is the product's name that the buyer sees.
func (s *Stripe) Title(paymentID string) string {
	c, _ := s.snapshot(paymentID)
	return c.title
}

// Lines is what the page lists.
func (s *Stripe) Lines(paymentID string) []string {
	c, _ := s.snapshot(paymentID)
	return c.lines
}

// ReturnURL is where the buyer goes after paying.
func (s *Stripe) ReturnURL(paymentID string) string {
	c, _ := s.snapshot(paymentID)
	return c.returnURL
}

// Notice is a signed event that the session is paid, whatever its real state.
func (s *Stripe) Notice(paymentID string) (http.Header, []byte) {
	return s.Sign(s.paidEvent(paymentID), time.Now())
}

// ClosedNotice is a signed event that the session has expired, whatever its real state.
func (s *Stripe) ClosedNotice(paymentID string) (http.Header, []byte) {
	c, _ := s.snapshot(paymentID)
	c.status, c.intentStatus = sessionExpired, ""
	return s.Sign(event("checkout.session.expired", s.render(&c, false)), time.Now())
}

// EventNotice is a signed event of that type, with the session as it stands.
func (s *Stripe) EventNotice(paymentID, eventType string) (http.Header, []byte) {
	c, _ := s.snapshot(paymentID)
	return s.Sign(event(eventType, s.render(&c, false)), time.Now())
}

// ForgedNotice is Notice signed with another secret.
func (s *Stripe) ForgedNotice(paymentID string) (http.Header, []byte) {
	return signEvent(s.paidEvent(paymentID), time.Now(), "whsec_guessed")
}

// Sign delivers any body as Stripe would at that time.
func (s *Stripe) Sign(body []byte, at time.Time) (http.Header, []byte) {
	return signEvent(body, at, webhookSecret)
}

func (s *Stripe) paidEvent(paymentID string) []byte {
	c, _ := s.snapshot(paymentID)
	c.status, c.intentStatus = sessionComplete, statusSucceeded
	return event("checkout.session.completed", s.render(&c, false))
}

// event has an old API version, as an endpoint keeps the one that it was made with.
func event(eventType string, subject object) []byte {
	return must(json.MarshalIndent(object{
		"id": "evt_" + rand.Text(), "object": "event", "api_version": "2020-08-27", "created": time.Now().Unix(),
		"livemode": false, "type": eventType, "data": object{"object": subject},
	}, "", "  "))
}

func signEvent(body []byte, at time.Time, secret string) (http.Header, []byte) {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(fmt.Appendf(nil, "%d.%s", at.Unix(), body))
	return http.Header{
		"Content-Type":     {"application/json; charset=utf-8"},
		"Stripe-Signature": {fmt.Sprintf("t=%d,v1=%x,v0=%064d", at.Unix(), mac.Sum(nil), 0)},
	}, body
}

// isoPerHundred is how many ISO 4217 minor units make 100 of Stripe's.
func isoPerHundred(currency string) int64 {
	switch currency {
	case "isk", "ugx":
		return 1
	case "mga":
		return 10_000
	}
	return 100
}

// amountStep is what Stripe wants an amount to be a multiple of.
func amountStep(currency string) int64 {
	switch {
	case currency == "isk" || currency == "ugx":
		return 100
	case slices.Contains([]string{"bhd", "jod", "kwd", "omr", "tnd"}, currency):
		return 10
	}
	return 1
}
