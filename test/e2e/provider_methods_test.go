package e2e

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/paymenttest"
)

func TestAPhonePaysAlipayOnItsMobilePage(t *testing.T) {
	t.Parallel()
	x := startTill(t, "alipay", withSettings(func(s *app.Settings) {
		s.AlipayMethods, s.AlipayReturnURL = "mobile_web", "https://shop.example/{sale_id}"
	}))
	ann, order, payment := x.startToPay()
	link, err := url.Parse(payment.URL)
	noError(t, err)
	equal(t, "method", payment.Method, "mobile_web")
	equal(t, "the way back", link.Query().Get("return_url"), "https://shop.example/s")
	noError(t, x.standIn.(*paymenttest.Alipay).Visit(payment.URL))
	noError(t, x.Pay(payment.ID))
	noError(t, x.deliver(1, x.Notice, payment.ID).err())
	ann.awaitOrder(order.ID, domain.Paid)
}

func TestAPaymentThatStripesErrorsHaveSpoiltIsReplaced(t *testing.T) {
	t.Parallel()
	x := startTill(t, "stripe")
	x.standIn.(*paymenttest.Stripe).FailSessions(3)
	x.openSale("s", object{"stock": 1, "payment_provider": x.name})
	ann := x.connect(0, "ann")
	order := ann.get(domain.Confirmed, "s", "k")
	refused(t, x.http(0, "ann", http.MethodPost, "/v1/sales/s/orders/"+order.ID+"/pay", nil).err(), domain.Unavailable)
	// A payment is not replaced in its first half minute.
	x.sql("UPDATE flashgate_payments SET created_at = created_at - 60000")
	x.eventually("a second payment has a page", func() bool {
		payments := x.order(order.ID).Payments
		return len(payments) == 2 && payments[1].URL != ""
	})
}

func TestAPendingRefundIsNoOutage(t *testing.T) {
	t.Parallel()
	x := startTill(t, "stripe")
	x.standIn.(*paymenttest.Stripe).SlowRefunds(1)
	_, order, payment := x.startToPay()
	noError(t, x.PayAmount(payment.ID, order.Amount+1))
	noError(t, x.deliver(0, x.Notice, payment.ID).err())
	exists := func(query string) (found bool) {
		noError(t, x.db.QueryRowContext(x.ctx, "SELECT EXISTS ("+query+")").Scan(&found))
		return found
	}
	x.eventually("the refund has been tried", func() bool {
		return exists("SELECT FROM flashgate_payments WHERE last_error LIKE '%pending%'")
	})
	equal(t, "a failure is noted", exists("SELECT FROM flashgate_providers WHERE failed_at > 0"), false)
}
