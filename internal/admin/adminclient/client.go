// Package adminclient calls the admin API.
package adminclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

// callTimeout covers the audit of a very large sale.
const callTimeout = 10 * time.Minute

// Client speaks to one admin listener. A refusal comes back as a *domain.Error.
type Client struct {
	URL   string
	Token string
	// FromFile tells the node that the sales which this client sends come from a file.
	FromFile bool
	// HTTP may be nil.
	HTTP *http.Client
}

// SalePath is a sale's address below /v1/admin.
func SalePath(saleID string) string { return "/sales/" + url.PathEscape(saleID) }

// Open sends a request to a path below /v1/admin, and returns a successful response for the caller to close.
func (c Client) Open(ctx context.Context, method, path string, body any) (*http.Response, error) {
	var content io.Reader
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
		content = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+"/v1/admin"+path, content)
	if err != nil {
		return nil, fmt.Errorf("FLASHGATE_ADMIN_URL is not an address: %w", err)
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	if c.FromFile {
		request.Header.Set("Flashgate-Source", "file")
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return nil, fmt.Errorf("the admin API did not answer; start flashgate serve or flashgate demo, or set FLASHGATE_ADMIN_URL: %w", err)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	var refusal domain.Error
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&refusal) != nil || refusal.Code == "" {
		return nil, fmt.Errorf("%s answered %s; is FLASHGATE_ADMIN_URL the admin listener?", request.URL.Host, response.Status)
	}
	return nil, &refusal
}

// Call is Open for a JSON answer, which goes into result unless that is nil.
func (c Client) Call(ctx context.Context, method, path string, body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := c.Open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	if result == nil {
		result = new(json.RawMessage)
	}
	if err := json.NewDecoder(response.Body).Decode(result); err != nil {
		return fmt.Errorf("read the admin API's answer: %w", err)
	}
	return nil
}

// All reads every page of the list that the answer has under the given name.
func All[T any](ctx context.Context, c Client, path, name string) ([]T, error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	var all []T
	for after := ""; ; {
		var page map[string]json.RawMessage
		if err := c.Call(ctx, http.MethodGet, path+separator+"limit=1000&after="+url.QueryEscape(after), nil, &page); err != nil {
			return nil, err
		}
		var items []T
		if err := json.Unmarshal(page[name], &items); err != nil {
			return nil, fmt.Errorf("read the list of %s: %w", name, err)
		}
		all = append(all, items...)
		if page["next"] == nil {
			return all, nil
		}
		if err := json.Unmarshal(page["next"], &after); err != nil {
			return nil, fmt.Errorf("read the next page's position: %w", err)
		}
	}
}
