package payment

import (
	"context"
	"errors"
	"fmt"

	"github.com/stripe/stripe-go/v85"
)

// A card that has turned down this many refunds will not take the next.
const stripeMaxFailedRefunds = 10

// Refund uses a new idempotency key each time, since an old one would replay a 500 or a refund that has
// since failed. That is safe because it names no amount: Stripe sends back what is left, and never more.
func (s *stripeCheckout) Refund(ctx context.Context, charge Charge) error {
	if charge.Reference == "" {
		return errors.New("stripe: a refund needs the payment's reference")
	}
	if done, err := s.refunded(ctx, charge); done || err != nil {
		return err
	}
	refund, err := s.client.V1Refunds.Create(ctx, &stripe.RefundCreateParams{
		PaymentIntent: &charge.Reference,
		Metadata:      map[string]string{stripePaymentKey: charge.PaymentID},
	})
	if answer, ok := errors.AsType[*stripe.Error](err); ok && answer.Code == stripe.ErrorCodeChargeAlreadyRefunded {
		// Somebody was quicker, and their refund may be pending.
		if done, err := s.refunded(ctx, charge); done || err != nil {
			return err
		}
	}
	if err != nil {
		return stripeFailure("create refund", err)
	}
	if refund.Status != stripe.RefundStatusSucceeded {
		return unfinishedRefund(refund)
	}
	return nil
}

// refunded reports whether all the money is back. An error also means that no new refund should start now.
func (s *stripeCheckout) refunded(ctx context.Context, charge Charge) (bool, error) {
	unit, err := stripeUnitOf(charge.Currency)
	if err != nil {
		return false, err
	}
	params := &stripe.RefundListParams{PaymentIntent: &charge.Reference}
	params.Limit = new(int64(stripePageSize))
	page := s.client.V1Refunds.List(ctx, params)
	if err := page.Err(); err != nil {
		return false, stripeFailure("list refunds", err)
	}
	var sentBack, failed int64
	for _, refund := range page.Data() {
		switch refund.Status {
		case stripe.RefundStatusSucceeded:
			sentBack += refund.Amount
		case stripe.RefundStatusFailed, stripe.RefundStatusCanceled:
			failed++
		default:
			return false, unfinishedRefund(refund)
		}
	}
	if sentBack > 0 && unit.fromStripe(sentBack) >= charge.Amount {
		return true, nil
	}
	if failed >= stripeMaxFailedRefunds {
		return false, &RefusedError{fmt.Errorf("stripe: %d refunds of %s have failed; send the money back another way", failed, charge.Reference)}
	}
	return false, nil
}

func unfinishedRefund(refund *stripe.Refund) error {
	if refund.FailureReason != "" {
		return fmt.Errorf("%w: stripe's refund %.100s is %.40s: %.100s", ErrRefundPending, refund.ID, refund.Status, refund.FailureReason)
	}
	return fmt.Errorf("%w: stripe's refund %.100s is %.40s", ErrRefundPending, refund.ID, refund.Status)
}
