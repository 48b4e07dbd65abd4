// Package httpapi is what the buyers' and the admin routes share: JSON answers, errors, bodies and pages.
package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/segmentio/encoding/json"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/telemetry"
)

const (
	defaultPageSize = 100
	// MaxPageSize is the most that one page of a list has.
	MaxPageSize = 1000
)

// Answer is a body with a status other than 200.
type Answer struct {
	Status int
	Body   any
}

// Route returns a JSON body, an Answer, or nil after it has written the response itself.
type Route func(w http.ResponseWriter, r *http.Request) (any, error)

// Handle turns a route into a handler. Internal errors go to the log, since the caller learns nothing of them.
func Handle(failures *telemetry.Outage, route Route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := route(w, r)
		answer, hasStatus := body.(Answer)
		switch {
		case err != nil:
			if domain.IsCode(err, domain.Internal) {
				failures.Bug(err)
			}
			WriteError(w, err)
		case hasStatus:
			WriteJSON(w, answer.Status, answer.Body)
		case body != nil:
			WriteJSON(w, http.StatusOK, body)
		}
	}
}

// WriteJSON sends a body that no cache may keep.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	encoded, err := json.Marshal(body)
	if err != nil {
		WriteError(w, err)
		return
	}
	WriteEncoded(w, status, encoded)
}

// WriteEncoded is WriteJSON for a body that is JSON already.
func WriteEncoded(w http.ResponseWriter, status int, encoded []byte) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(append(encoded, '\n')) // A client that has gone needs no answer.
}

// StatusOf is the status that carries the code over HTTP.
func StatusOf(c domain.Code) int {
	switch c {
	case domain.Unauthorized:
		return http.StatusUnauthorized
	case domain.BadRequest:
		return http.StatusBadRequest
	case domain.RateLimited:
		return http.StatusTooManyRequests
	case domain.NotFound:
		return http.StatusNotFound
	case domain.Forbidden, domain.NotEligible:
		return http.StatusForbidden
	case domain.Unavailable:
		return http.StatusServiceUnavailable
	case domain.Internal:
		return http.StatusInternalServerError
	default:
		return http.StatusConflict
	}
}

// IsAboutTheRequest is true for a refusal of what was asked, as against a failure or a missing right.
func IsAboutTheRequest(err error) bool {
	status := StatusOf(domain.AsError(err).Code)
	return status == http.StatusBadRequest || status == http.StatusConflict
}

// WriteError sends the refusal in err.
func WriteError(w http.ResponseWriter, err error) {
	refusal := domain.AsError(err)
	if refusal.RetryAfterMS > 0 {
		w.Header().Set("Retry-After", strconv.FormatInt((refusal.RetryAfterMS+999)/1000, 10))
	}
	if refusal.Code == domain.Unauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	WriteJSON(w, StatusOf(refusal.Code), refusal)
}

// NotFound answers an address or a method that no route has.
func NotFound(w http.ResponseWriter, r *http.Request) {
	WriteError(w, domain.Refuse(domain.NotFound, "there is no route for %s at this address", r.Method))
}

// ReadBody reads at most limit bytes.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, domain.Invalid("the body is larger than %d bytes", limit)
	}
	if err != nil {
		return nil, domain.Invalid("the body did not arrive whole")
	}
	return body, nil
}

// ReadJSON is ReadBody for a JSON object. It drops a byte order mark, and takes an empty body or null for {}.
func ReadJSON(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := ReadBody(w, r, limit)
	body = bytes.TrimPrefix(body, []byte("\xef\xbb\xbf"))
	if text := bytes.TrimSpace(body); len(text) == 0 || string(text) == "null" {
		body = []byte("{}")
	}
	return body, err
}

// ReadPage reads limit and after from the query.
func ReadPage(r *http.Request) (domain.Page, error) {
	query := r.URL.Query()
	page := domain.Page{After: query.Get("after"), Limit: defaultPageSize}
	if text := query.Get("limit"); text != "" {
		var err error
		if page.Limit, err = strconv.Atoi(text); err != nil || page.Limit < 1 || page.Limit > MaxPageSize {
			return page, domain.Invalid("limit must be a whole number from 1 to %d", MaxPageSize)
		}
	}
	return page, domain.CheckLine("after", page.After, 200)
}

// Paged answers with one page of a list under the given name.
func Paged[T any](r *http.Request, name string, list func(domain.Page) ([]T, string, error)) (any, error) {
	page, err := ReadPage(r)
	if err != nil {
		return nil, err
	}
	items, next, err := list(page)
	if items == nil {
		items = []T{}
	}
	body := map[string]any{name: items}
	if next != "" {
		body["next"] = next
	}
	return body, err
}
