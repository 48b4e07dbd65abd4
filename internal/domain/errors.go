// Package domain holds the sale, the order and the event, and checks their fields. It does no I/O.
package domain

import (
	"errors"
	"fmt"
	"time"
)

// Code tells a program why its request was refused.
type Code string

// The codes of the protocol.
const (
	Unauthorized      Code = "unauthorized"
	Forbidden         Code = "forbidden"
	BadRequest        Code = "bad_request"
	RateLimited       Code = "rate_limited"
	NotFound          Code = "not_found"
	KeyReused         Code = "key_reused"
	NotEligible       Code = "not_eligible"
	Ended             Code = "ended"
	Paused            Code = "paused"
	NotStarted        Code = "not_started"
	LimitReached      Code = "limit_reached"
	PriceChanged      Code = "price_changed"
	SoldOut           Code = "sold_out"
	InsufficientStock Code = "insufficient_stock"
	WrongStatus       Code = "wrong_status"
	PaymentRefused    Code = "payment_refused"
	StaleVersion      Code = "stale_version"
	StockBelowHeld    Code = "stock_below_held"
	NeedsForce        Code = "needs_force"
	Unavailable       Code = "unavailable"
	Internal          Code = "internal"
)

// Error is a refusal that is safe to show to whoever asked.
type Error struct {
	Code         Code   `json:"code"`
	Message      string `json:"message"`
	RetryAfterMS int64  `json:"retry_after_ms,omitempty"`
	Remaining    int64  `json:"remaining,omitempty"`
	// Reason says which limit a purchase has reached, what a pay lacks, or what stands in the way of an erasure.
	Reason string `json:"reason,omitempty"`
	// LimitBy names the claim if the limit is one that the buyer shares with other accounts.
	LimitBy string `json:"limit_by,omitempty"`
	// VariantID names the variant whose stock is short.
	VariantID string `json:"variant_id,omitempty"`

	cause error
}

// Error includes the cause, which is for logs and never for the wire.
func (e *Error) Error() string {
	if e.cause != nil {
		return e.Message + ": " + e.cause.Error()
	}
	return e.Message
}

func (e *Error) Unwrap() error { return e.cause }

// Refuse makes an Error.
func Refuse(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid makes a bad_request. The message starts with the field's name.
func Invalid(format string, args ...any) *Error { return Refuse(BadRequest, format, args...) }

// TooFast makes a rate_limited.
func TooFast(message string, retryAfter time.Duration) *Error {
	return &Error{Code: RateLimited, Message: message, RetryAfterMS: retryAfter.Milliseconds() + 1}
}

// TryAgain makes an unavailable: the outcome is unknown and the request is safe to repeat. The cause may be nil.
func TryAgain(message string, cause error) *Error {
	return &Error{Code: Unavailable, Message: message, RetryAfterMS: 500, cause: cause}
}

// Bug makes an internal error: a fault of the program or of stored data, which no waiting will mend.
// Its cause stays on the server.
func Bug(cause error) *Error {
	return &Error{Code: Internal, Message: "internal error; the outcome is unknown", cause: cause}
}

// AsError finds the refusal in err. Anything else is a Bug.
func AsError(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return Bug(err)
}

// IsCode reports whether err is a refusal with that code.
func IsCode(err error, code Code) bool { return err != nil && AsError(err).Code == code }
