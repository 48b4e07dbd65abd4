package ledger

import (
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

func TestABlockedEntryTakesNoPartInTheDraw(t *testing.T) {
	s := newShop(t, stockOf(1), drawsAt(200*second)).admit(waiting("bob", 1), waiting("ada", 1)).at(200 * second)
	l, bob, ada := s.begin(), s.orders[0], s.orders[1]
	l.Draw(200 * second)
	l.Serve("", []*Order{&bob, &ada}, NewBuyers(nil).WithBlocks(map[string]domain.Time{"bob": 199 * second}))
	if bob.Status != domain.Cancelled || bob.Reason != "blocked" || bob.InDraw || !ada.WonDraw {
		t.Fatalf("bob has %+v\nada has %+v", bob, ada)
	}
	if l.CancelBlocked(&ada); ada.Status != domain.Confirmed {
		t.Fatalf("a block made an order that holds units %s", ada.Status)
	}
}
