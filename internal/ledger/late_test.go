package ledger

import (
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

func acceptsLateMoney(s *domain.Sale) { s.AcceptLatePayment = true }

// expiredButWelcome is a sale at 400 s that accepts late money. Ada's order of one unit has just expired.
func expiredButWelcome(t *testing.T, options ...option) *shop {
	return newShop(t, append(options, acceptsLateMoney)...).admit(reserved("ada", 1)).at(400 * second).expire()
}

func TestLateMoneyBuysItsUnitsOnlyIfNobodyIsHarmed(t *testing.T) {
	for name, test := range map[string]struct {
		before func(*shop)
		want   domain.Status
	}{
		"all units free":          {func(*shop) {}, domain.Paid},
		"the last unit":           {func(s *shop) { s.admit(reserved("bob", 1)) }, domain.Paid},
		"paused":                  {func(s *shop) { s.pause() }, domain.Paid},
		"after the end":           {func(s *shop) { s.endByHand().markEnd(1000 * second) }, domain.Paid},
		"a waiter wants more":     {func(s *shop) { s.admit(reserved("bob", 1), waiting("cy", 2)) }, domain.Paid},
		"the sale does not allow": {func(s *shop) { s.edit(func(s *domain.Sale) { s.AcceptLatePayment = false }) }, domain.Expired},
		"the units are gone":      {func(s *shop) { s.admit(reserved("bob", 2)) }, domain.Expired},
		"over the user's limit":   {func(s *shop) { s.edit(stockOf(5)).admit(reserved("ada/2", 2)) }, domain.Expired},
		"the user also waits":     {func(s *shop) { s.admit(reserved("bob", 1), waiting("ada/2", 2)) }, domain.Expired},
		"a waiter is owed the unit": {
			func(s *shop) { s.admit(reserved("bob", 2), waiting("cy", 1)).freeze().cancel("bob") }, domain.Expired,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := expiredButWelcome(t)
			test.before(s)
			equal(t, "the order", s.payShop("ada", Money{Reference: "a"}).order("ada").Status, test.want)
			equal(t, "the money", s.paymentsOf("ada"), map[domain.Status]string{domain.Paid: "paid", domain.Expired: "refund_due"}[test.want]+" 500 USD")
		})
	}
}

func TestAWrongAmountNeverBuysLate(t *testing.T) {
	expiredButWelcome(t).payShop("ada", Money{Reference: "a", Amount: new(int64(499))}).wantStatuses("expired")
}

func TestTwoLatePaymentsInOneTransactionShareTheUsersLimit(t *testing.T) {
	s := expiredButWelcome(t, limitOf(1)).admit(reserved("ada/2", 1)).at(700 * second).expire()
	s.transact(func(l *Ledger) {
		l.SetLatePayers([]string{"ada"}, s.buyers())
		l.ReceiveFromShop(s.order("ada"), Money{Reference: "a"})
		l.ReceiveFromShop(s.order("ada/2"), Money{Reference: "b"})
	})
	s.wantStatuses("paid expired")
}
