package ledger

import (
	"slices"

	"github.com/flashgate/flashgate/internal/domain"
)

// Rule is a change of one order.
type Rule func(*Ledger, *Order) error

// Note keeps an entry of the log, to be committed with the change that it tells of. One with no operator is dropped.
func (l *Ledger) Note(entry domain.LogEntry) {
	if entry.Operator != "" {
		l.log = append(l.log, entry)
	}
}

// Logged notes what the rule changes as that operator's action. A repeat that changes nothing leaves no entry.
func (rule Rule) Logged(operator string, action domain.Action) Rule {
	return func(l *Ledger, o *Order) error {
		version, status, payBy, fulfilledAt := o.Version, o.Status, o.PayBy, o.FulfilledAt
		refunds, received := len(o.Refunds), o.received()
		if err := rule(l, o); err != nil || o.Version == version || operator == "" {
			return err
		}
		entry := domain.LogEntry{Operator: operator, Action: action, Target: o.ID, SaleID: o.SaleID}
		switch {
		case o.Status != status:
			entry.Changes = append(entry.Changes, domain.EditOf("status", status, o.Status))
		case o.PayBy != payBy:
			entry.Changes = append(entry.Changes, domain.EditOf("pay_by", payBy, o.PayBy))
		case o.FulfilledAt != fulfilledAt:
			entry.Changes = append(entry.Changes, domain.EditOf("fulfil_reference", nil, o.FulfilReference))
		}
		switch {
		case action == domain.OrderRefund && len(o.Refunds) > refunds:
			entry.Changes = append(entry.Changes, o.loggedRefund()...)
		case action == domain.OrderRefund && o.Status != status:
			entry.Changes = append(entry.Changes, domain.EditOf("restock", nil, o.Restocked))
		case action == domain.OrderPaid:
			entry.Changes = append(entry.Changes, o.loggedMoney(received)...)
		}
		l.Note(entry)
		return nil
	}
}

// received lists the payments that have brought money.
func (o *Order) received() []*Payment {
	return slices.DeleteFunc(slices.Clone(o.payments), func(p *Payment) bool {
		return p.Status == domain.PaymentOpen || p.Status == domain.PaymentClosed
	})
}

func (o *Order) loggedMoney(receivedBefore []*Payment) (edits []domain.LoggedEdit) {
	for _, p := range o.received() {
		if !slices.Contains(receivedBefore, p) {
			edits = append(edits, domain.EditOf("amount", nil, p.Amount), domain.EditOf("currency", nil, p.Currency), domain.EditOf("reference", nil, p.Reference))
		}
	}
	return edits
}

func (o *Order) loggedRefund() []domain.LoggedEdit {
	last := len(o.Refunds) - 1
	edits := []domain.LoggedEdit{domain.EditOf("amount", nil, o.publicRefunds()[last].Amount)}
	if r := o.Refunds[last]; r.Items != nil {
		edits = append(edits, domain.EditOf("items", nil, r.Items), domain.EditOf("restock", nil, r.Restock))
	}
	return edits
}

// NoteTerms notes how the terms have changed since before, if they have, as that operator's action.
func (l *Ledger) NoteTerms(operator string, action domain.Action, before *domain.Sale) {
	entry := domain.LogEntry{Operator: operator, Action: domain.SaleCreate, Target: l.Terms.ID}
	if l.Terms == before {
		return
	}
	if before.Version != 0 {
		entry.Action, entry.Changes = action, domain.LoggedEditsOf(before, l.Terms)
	}
	if l.forced {
		entry.Changes = append(entry.Changes, domain.EditOf("forced", nil, true))
	}
	l.Note(entry)
}
