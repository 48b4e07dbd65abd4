package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/flashgate/flashgate/internal/adminclient"
	"github.com/flashgate/flashgate/internal/domain"
)

type exportCommand struct {
	Sale   string `arg:"" help:"The sale's id."`
	Status string `env:"-" help:"Only orders in this status, such as paid."`
}

func (c exportCommand) Run(e *env) error {
	client, err := e.admin()
	if err != nil {
		return err
	}
	response, err := client.Open(e.ctx, http.MethodGet, adminclient.SalePath(c.Sale)+"/export?status="+url.QueryEscape(c.Status), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(e.stdout, response.Body); err != nil {
		return fmt.Errorf("the export is incomplete; run it again: %w", err)
	}
	return nil
}

type extendCommand struct {
	Order string `arg:"" help:"The order's id."`
	PayBy string `arg:"" help:"The new deadline, such as 2027-01-05T12:30:00+08:00, or a time from now, such as 20m."`
}

func (c extendCommand) Run(e *env) error {
	if fromNow, err := time.ParseDuration(c.PayBy); err == nil {
		c.PayBy = domain.Now().Add(fromNow).String()
	}
	var order domain.Order
	if err := e.call(http.MethodPost, "/orders/"+url.PathEscape(c.Order)+"/extend", map[string]string{"pay_by": c.PayBy}, &order); err != nil {
		return err
	}
	_, err := fmt.Fprintf(e.stdout, "%s: to be paid by %s\n", order.ID, order.PayBy)
	return err
}
