package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/test/paymenttest"
)

// buyAndPay takes a user through the sale "s" to a paid order.
func (x till) buyAndPay(user string) *domain.Order {
	tab := x.connect(0, user)
	order := tab.get(domain.Confirmed, "s", "k")
	payment := tab.pay(order)
	noError(x.t, x.Pay(payment.ID))
	noError(x.t, x.deliver(1, x.Notice, payment.ID).err())
	return tab.awaitOrder(order.ID, domain.Paid)
}

func (s *shop) owedMoney() []object {
	return must(adminclient.All[object](s.ctx, s.admin(), "/refunds", "refunds"))
}

func (s *shop) awaitFeed(saleID, ending string) {
	s.t.Helper()
	s.eventually("the feed ends in "+ending, func() bool { return strings.HasSuffix(eventTypes(s.events(saleID)), ending) })
}

func TestSupportsReportOfAProvidersMoneyIsOnePayment(t *testing.T) {
	withEachProvider(t, func(t *testing.T, x till) {
		_, order, payment := x.startToPay()
		noError(t, x.Pay(payment.ID))
		_, notice := x.Notice(payment.ID)
		reference := regexp.MustCompile(`(?:"payment_intent": ?"|(?:^|&)trade_no=)(\w+)`).FindSubmatch(notice)[1]

		paid := x.markPaid(order.ID, object{"reference": string(reference)})
		equal(t, "payments", paymentStatuses(paid)+" at "+paid.Payments[0].Provider, "paid at "+x.name)
		noError(t, x.deliver(1, x.Notice, payment.ID).err())
		equal(t, "payments after the notice", paymentStatuses(x.order(order.ID)), "paid")
	})
}

func TestAReferenceWithAnotherAmountIsRefused(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"price": 2500})
		order := shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
		slip := shop.markPaid(order.ID, object{"reference": "r", "amount": 25}).Payments[0]
		for _, body := range []object{{"reference": "r", "amount": 2500}, {"reference": "r"}} {
			refused(t, errOf(adminCall[object](shop, http.MethodPost, "/orders/"+order.ID+"/paid", body)), domain.KeyReused, "25")
		}

		refunded := "/payments/" + slip.ID + "/refunded"
		refused(t, errOf(adminCall[object](shop, http.MethodPost, refunded, object{"amount": 10})), domain.BadRequest, "25 is owed")
		equal(t, "owed", len(shop.owedMoney()), 1)
		settled := adminOK[domain.Order](shop, http.MethodPost, refunded, object{"amount": 25, "reference": "back"})
		equal(t, "the refund's reference", settled.Payments[0].RefundReference, "back")
		equal(t, "owed at last", len(shop.owedMoney()), 0)
	})
}

func TestABackendCannotStrikeOffAProvidersRefundByHabit(t *testing.T) {
	withEachProvider(t, func(t *testing.T, x till) {
		x.openSale("s", object{"payment_provider": x.name})
		ann, bo := x.buyAndPay("ann"), x.buyAndPay("bo")
		x.SetDown(true)
		for _, order := range []*domain.Order{ann, bo} {
			adminOK[object](x.shop, http.MethodPost, "/orders/"+order.ID+"/refund", object{"restock": false})
		}
		refused(t, errOf(adminCall[object](x.shop, http.MethodPost, "/payments/"+ann.Payments[0].ID+"/refunded", nil)), domain.BadRequest, "sent_by_hand")
		x.eventually("no call for bo's money is under way", func() bool {
			const putOff = "UPDATE flashgate_payments SET call_at = call_at + 60000 WHERE id = $1 AND call_at < $2"
			return must(must(x.db.Exec(putOff, bo.Payments[0].ID, int64(in(ledger.ClaimFor/3)))).RowsAffected()) == 1
		})
		adminOK[object](x.shop, http.MethodPost, "/payments/"+bo.Payments[0].ID+"/refunded", object{"sent_by_hand": true})
		x.SetDown(false)

		x.awaitOneRefund(ann, ann.Payments[0].ID, 9900)
		noError(t, x.deliver(0, x.ChangeNotice, bo.Payments[0].ID).err())
		x.awaitReview(bo.Payments[0].ID)
		equal(t, "bo's money", fmt.Sprint(paymentStatuses(x.order(bo.ID)), x.Refunds(bo.Payments[0].ID)), "refunded[]")
	})
}

// awaitReview waits until the provider has been asked about a payment that a notice has named.
func (x till) awaitReview(paymentID string) {
	x.eventually("the provider has been asked", func() bool {
		var next domain.Time
		noError(x.t, x.db.QueryRow("SELECT call_at FROM flashgate_payments WHERE id = $1", paymentID).Scan(&next))
		return next > in(ledger.ClaimFor)
	})
}

func TestARefundAtTheProviderIsRecordedWithoutRestocking(t *testing.T) {
	withEachProvider(t, func(t *testing.T, x till) {
		x.openSale("s", object{"payment_provider": x.name})
		order := x.buyAndPay("ann")
		noError(t, x.RefundWhole(order.Payments[0].ID))
		noError(t, x.deliver(0, x.ChangeNotice, order.Payments[0].ID).err())
		x.awaitFeed("s", "order.paid order.refunded payment.refunded")
		equal(t, "remaining", x.state("s").Remaining, 9)
	})
}

func TestARefundThatFailsLaterIsOwedAgainEvenWithoutANotice(t *testing.T) {
	t.Parallel()
	x := startTill(t, "stripe")
	x.openSale("s", object{"payment_provider": x.name})
	order := x.buyAndPay("ann")
	paymentID := order.Payments[0].ID
	adminOK[object](x.shop, http.MethodPost, "/orders/"+order.ID+"/refund", object{"restock": true})
	x.awaitOneRefund(order, paymentID, 9900)

	noError(t, x.standIn.(*paymenttest.Stripe).BounceRefund(paymentID))
	x.sql("UPDATE flashgate_payments SET call_at = call_at - 30000 WHERE call_at > 0")
	x.awaitFeed("s", "payment.refunded payment.refund_due payment.refunded")
	equal(t, "refunded", x.standIn.(*paymenttest.Stripe).Refunded(paymentID), 9900)
}

func TestADisputeHoldsTheGoodsUntilItIsWon(t *testing.T) {
	t.Parallel()
	x := startTill(t, "stripe")
	stripe := x.standIn.(*paymenttest.Stripe)
	x.openSale("s", object{"payment_provider": x.name})
	order := x.buyAndPay("ann")
	announce := func(change func(string) error) {
		noError(t, change(order.Payments[0].ID))
		noError(t, x.deliver(0, x.ChangeNotice, order.Payments[0].ID).err())
	}

	announce(stripe.OpenDispute)
	x.awaitFeed("s", "order.paid order.updated")
	equal(t, "the export", x.export("s")[0]["disputed"]+" "+x.export("s")[0]["to_ship"], "true 0")
	refused(t, errOf(x.fulfil(order.ID, "parcel")), domain.WrongStatus, "disputed")
	equal(t, "the alert's figure", x.metric(1, "open_disputes"), 1)

	announce(stripe.WinDispute)
	x.awaitFeed("s", "order.paid order.updated order.updated")
	equal(t, "disputed", must(x.fulfil(order.ID, "parcel")).Disputed, false)
	equal(t, "the alert's figure at last", x.metric(1, "open_disputes"), 0)
}

func TestMoneyThatARestoredDatabaseDoesNotKnowIsListed(t *testing.T) {
	withEachProvider(t, func(t *testing.T, x till) {
		x.corrupted = true
		x.openSale("s", object{"payment_provider": x.name})
		var payments []*domain.Payment
		for _, user := range []string{"ann", "bo"} {
			tab := x.connect(0, user)
			payments = append(payments, tab.pay(tab.get(domain.Confirmed, "s", "k")))
		}
		x.sql("DELETE FROM flashgate_payments")
		for _, payment := range payments {
			noError(t, x.Pay(payment.ID))
			noError(t, x.deliver(0, x.Notice, payment.ID).err())
			noError(t, x.deliver(1, x.Notice, payment.ID).err())
		}
		owed := x.owedMoney()
		equal(t, "listed", fmt.Sprint(len(owed), owed[0]["unknown"], owed[0]["amount"]), "2 true 9900")
		equal(t, "the alerts' figures", fmt.Sprint(x.metric(0, "owed_payments"), x.metric(0, "unknown_payments")), "2 2")
		equal(t, "sent back", len(x.Refunds(payments[0].ID)), 0)

		noError(t, x.RefundWhole(payments[0].ID))
		noError(t, x.deliver(0, x.ChangeNotice, payments[0].ID).err())
		adminOK[object](x.shop, http.MethodPost, "/payments/"+payments[1].ID+"/refunded", object{"sent_by_hand": true})
		equal(t, "listed at last", len(x.owedMoney()), 0)
		equal(t, "the alert's figure at last", x.metric(0, "unknown_payments"), 0)
	})
}

func TestAnotherInstallationsMoneyIsLeftAlone(t *testing.T) {
	withEachProvider(t, func(t *testing.T, x till) {
		_, _, payment := x.startToPay()
		noError(t, x.Pay(payment.ID))
		other := till{startShop(t, withSettings(func(s *app.Settings) { *s = x.settings })), x.standIn, x.name}
		noError(t, other.deliver(0, x.Notice, payment.ID).err())
		equal(t, "listed", len(other.owedMoney()), 0)
	})
}
