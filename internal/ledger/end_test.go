package ledger

import (
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

// Redis reports the ends_at that the sale was created with, as it does when it is behind an edit.
func TestASaleClosesOnlyAtItsOwnEndAndThenItsWaitersMiss(t *testing.T) {
	type outcome struct {
		closed bool
		orders string
	}
	inEveryPhase(t, func(s *shop) outcome {
		s.at(s.created.EndsAt).markEnd(s.created.EndsAt).turnAway()
		return outcome{s.sale.ClosedAt != 0, s.statuses()}
	}, map[string]outcome{
		"upcoming":       {true, ""},
		"open":           {true, "confirmed missed"},
		"sold out":       {true, "confirmed missed missed"},
		"paused":         {true, "confirmed missed missed"},
		"ended by clock": {true, "confirmed missed missed"},
		"ended by hand":  {true, "confirmed missed missed"},
		"closed":         {true, "confirmed missed missed"},
		"closed early":   {true, "confirmed missed missed"},

		"start later":       {true, "confirmed missed missed"},
		"start earlier":     {true, "confirmed missed missed"},
		"end later":         {false, "confirmed waiting waiting"},
		"end earlier":       {false, "confirmed waiting waiting"},
		"end into the past": {false, "confirmed waiting waiting"},
		"limit lowered":     {true, "confirmed missed missed"},
		"stock raised":      {true, "confirmed missed confirmed"},
		"waitlist off":      {true, "confirmed missed missed"},
		"line held":         {true, "confirmed missed missed"},

		"entry":                {true, "missed missed missed"},
		"entry, paused":        {true, "missed missed missed"},
		"entry, ended by hand": {true, "missed missed missed"},
		"entry, closed":        {true, "missed missed missed"},
		"entry, start later":   {true, "missed missed missed"},
		"entry, end earlier":   {false, "waiting waiting waiting"},
		"entry, limit lowered": {true, "missed missed missed"},
		"entry, stock raised":  {true, "missed missed missed"},
		"entry, waitlist off":  {true, "missed missed missed"},

		"draw later":               {true, "missed missed missed"},
		"draw earlier":             {true, "missed missed missed"},
		"draw removed":             {true, "confirmed missed missed"},
		"drawn":                    {true, "missed confirmed missed"},
		"draw due, ended by clock": {true, "missed missed missed"},
		"draw due, ended by hand":  {true, "missed missed missed"},
	})
}

func TestAnEndIsFinal(t *testing.T) {
	isOver := map[string]bool{
		"upcoming":       false,
		"open":           false,
		"sold out":       false,
		"paused":         false,
		"ended by clock": true,
		"ended by hand":  true,
		"closed":         true,
		"closed early":   true,

		"start later":       false,
		"start earlier":     false,
		"end later":         false,
		"end earlier":       false,
		"end into the past": true,
		"limit lowered":     false,
		"stock raised":      false,
		"waitlist off":      false,
		"line held":         false,

		"entry":                false,
		"entry, paused":        false,
		"entry, ended by hand": true,
		"entry, closed":        true,
		"entry, start later":   false,
		"entry, end earlier":   false,
		"entry, limit lowered": false,
		"entry, stock raised":  false,
		"entry, waitlist off":  false,

		"draw later":               false,
		"draw earlier":             false,
		"draw removed":             false,
		"drawn":                    false,
		"draw due, ended by clock": true,
		"draw due, ended by hand":  true,
	}
	t.Run("the end cannot move", func(t *testing.T) {
		inEveryPhase(t, func(s *shop) bool { return codeOf(s.tryEdit(endsAt(3000*second))) == domain.Ended }, isOver)
	})
	t.Run("a pause is refused", func(t *testing.T) {
		inEveryPhase(t, func(s *shop) bool { return codeOf(s.tryPause()) == domain.Ended }, isOver)
	})
	t.Run("an end by hand changes nothing", func(t *testing.T) {
		inEveryPhase(t, func(s *shop) bool { return s.endByHand().events() == "" }, isOver)
	})
}

func TestAnOrderMadeBeforeTheEndIsConfirmedAfterIt(t *testing.T) {
	newShop(t).at(1001 * second).admit(reserved("ada", 1)).wantStatuses("confirmed")
	newShop(t).endByHand().admit(reserved("ada", 1)).wantStatuses("confirmed")
}

func TestASaleClosesOnce(t *testing.T) {
	s := newShop(t).at(1001 * second).markEnd(1000 * second).at(1002 * second).markEnd(1000 * second)
	equal(t, "closed at", s.sale.ClosedAt, 1001*second)
}
