package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/domain"
)

// fulfilTries bounds how often a fulfilment that was cut short is taken up again by itself.
const fulfilTries = 5

type exportCommand struct {
	someSales
	Status          string  `env:"-" help:"Only orders in this status, such as paid."`
	Fulfillable     bool    `env:"-" help:"Only orders that wait to be handed over. To ship them, use --fulfil."`
	FulfilReference *string `env:"-" placeholder:"REFERENCE" help:"Only orders that were fulfilled under this reference."`
	Fulfil          *string `env:"-" placeholder:"REFERENCE" help:"Hand over all fulfillable orders under this reference, and export those. Ship from this file."`
	WithAddress     bool    `env:"-" help:"With --fulfil: leave orders that have no address for later."`
	Raw             bool    `env:"-" help:"For programs: put no apostrophe before a cell that a spreadsheet would run or round."`
}

func (c exportCommand) Validate() error {
	switch {
	case c.Fulfil == nil && c.WithAddress:
		return errors.New("--with-address goes with --fulfil")
	case c.Fulfil != nil && (c.Status != "" || c.Fulfillable || c.FulfilReference != nil):
		return errors.New("--fulfil exports all that it hands over, so it takes no other filter")
	}
	return c.someSales.Validate()
}

func (c exportCommand) Run(e *env) error {
	client, err := e.admin()
	if err != nil {
		return err
	}
	query := url.Values{"status": {c.Status}, "raw": {strconv.FormatBool(c.Raw)}}
	if c.Fulfillable {
		query.Set("fulfillable", "true")
	}
	if reference := cmp.Or(c.Fulfil, c.FulfilReference); reference != nil {
		query.Set("fulfil_reference", *reference)
	}
	if c.Fulfil != nil {
		if err := c.each(e, func(saleID string) error { return c.fulfil(e, client, saleID) }); err != nil {
			return c.withAdvice(e, err)
		}
	}
	path := adminclient.SalePath(c.ID)
	if c.Tag != "" {
		path = "/tags/" + url.PathEscape(c.Tag)
	}
	response, err := client.Open(e.ctx, http.MethodGet, path+"/export?"+query.Encode(), nil)
	if err == nil {
		defer response.Body.Close()
		if _, err = io.Copy(e.stdout, response.Body); err != nil {
			err = fmt.Errorf("the export is incomplete; run it again: %w", err)
		}
	}
	if err != nil && c.Fulfil != nil {
		fmt.Fprintf(e.stderr, "The orders are fulfilled. Run this again with the same reference, %q, to get their list.\n", *c.Fulfil)
	}
	return err
}

// withAdvice is for a fulfilment that has failed, and may have taken orders all the same.
func (c exportCommand) withAdvice(e *env, err error) error {
	if c.Tag != "" || domain.IsCode(err, domain.Unavailable) || domain.IsCode(err, domain.Internal) {
		fmt.Fprintf(e.stderr, "Some orders may be fulfilled already. Run this again with the same reference, %q.\n", *c.Fulfil)
	}
	return err
}

func (c exportCommand) fulfil(e *env, client adminclient.Client, saleID string) error {
	var shipment struct {
		OrderCount int64 `json:"order_count"`
		Repeated   bool  `json:"repeated"`
		LeftCount  int64 `json:"left_count"`
	}
	// This may take minutes, so it has no time-out of its own.
	request := func() error {
		response, err := client.Open(e.ctx, http.MethodPost, adminclient.SalePath(saleID)+"/fulfil", map[string]any{"reference": *c.Fulfil, "with_address": c.WithAddress})
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return json.NewDecoder(response.Body).Decode(&shipment)
	}
	err := request()
	for try := 1; try < fulfilTries && domain.IsCode(err, domain.Unavailable) && e.ctx.Err() == nil; try++ {
		time.Sleep(time.Duration(domain.AsError(err).RetryAfterMS) * time.Millisecond)
		err = request()
	}
	if err == nil && c.Tag != "" {
		fmt.Fprintf(e.stderr, "%s: ", saleID)
	}
	switch {
	case err != nil:
	case shipment.Repeated:
		fmt.Fprintf(e.stderr, "This only repeats the earlier export %q (orders: %d). Do not ship those again. New orders need a new reference.\n", *c.Fulfil, shipment.OrderCount)
	default:
		fmt.Fprintf(e.stderr, "Orders fulfilled as %q: %d\n", *c.Fulfil, shipment.OrderCount)
	}
	if shipment.LeftCount > 0 {
		fmt.Fprintf(e.stderr, "Orders left, because their provider refuses to say whether it still has the money: %d. flashgate status has its reason.\n", shipment.LeftCount)
	}
	return err
}
