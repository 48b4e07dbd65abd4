package persistence

import (
	"context"

	"github.com/flashgate/flashgate/internal/ledger"
)

// PaymentSpoilt replaces a payment that its provider can never open.
func (c *orderChanges) PaymentSpoilt(_ context.Context, seen *Payment) error {
	_, err := c.changePayment(seen, func(l *ledger.Ledger, o *ledger.Order, p *ledger.Payment) error {
		l.PaymentSpoilt(o, p)
		return nil
	})
	return err
}
