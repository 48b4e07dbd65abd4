package queue

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/record"
)

// unknownMoney stops being so once the shop has given it to an order.
const unknownMoney = `flashgate_unknown_payments AS u WHERE NOT refunded AND NOT EXISTS (
	SELECT 1 FROM flashgate_payments AS p WHERE trim(p.reference) COLLATE "C" = u.reference AND p.reference <> '' AND p.amount = u.amount)`

// owedMoney is all money that is to go back.
const owedMoney = `(SELECT id, order_id, sale_id, provider, CASE WHEN parts_due > 0 THEN parts_due ELSE amount END AS amount, currency, reference,
			attempts, last_error, returns, false AS unknown
		FROM flashgate_payments WHERE status = 'refund_due' OR parts_due > 0
	UNION ALL SELECT id, order_id, sale_id, provider, amount, currency, reference, 0, '', '{}', true FROM ` + unknownMoney + `) AS owed`

// Refund is money that is owed back.
type Refund struct {
	PaymentID string `json:"payment_id" bun:"id"`
	// RefundID is set for a partial refund, which has an entry of its own.
	RefundID  string `json:"refund_id,omitempty" bun:"-"`
	OrderID   string `json:"order_id"`
	SaleID    string `json:"sale_id"`
	Provider  string `json:"provider"`
	Amount    int64  `json:"amount"`
	Currency  string `json:"currency"`
	Reference string `json:"reference,omitempty"`
	Attempts  int64  `json:"attempts"`
	LastError string `json:"last_error,omitempty"`
	// Unknown says that the database has no such payment. Nothing sends its money back automatically.
	Unknown bool `json:"unknown,omitempty"`
}

// Debts is the money that is owed back. That includes what a provider has taken for payments that the database does not
// have, as after a restore.
type Debts struct{ Pool *db.Pool }

func (r Refund) cursor() string { return strings.TrimSuffix(r.PaymentID+"."+r.RefundID, ".") }

// Refunds lists the money that is still owed, in one sale or, with no id, in all.
func (r *Debts) Refunds(ctx context.Context, saleID string, page domain.Page) (owed []Refund, next string, err error) {
	var payments []struct {
		Refund
		Returns ledger.Returns
	}
	from, _, _ := strings.Cut(page.After, ".")
	query := r.Pool.NewSelect().TableExpr(r.Pool.Adapt(owedMoney)).Where("id >= ?", from).Where("?0 = '' OR sale_id = ?0", saleID)
	if err := r.Pool.Ask(ctx, query.Order("id").Limit(int64(page.Limit)+2), &payments); err != nil {
		return nil, "", err
	}
	owed = []Refund{}
	for _, p := range payments {
		if len(p.Returns.Parts) == 0 {
			owed = append(owed, p.Refund)
		}
		for _, part := range p.Returns.Parts {
			p.RefundID, p.Amount = part.ID, part.Amount
			if !part.Sent {
				owed = append(owed, p.Refund)
			}
		}
	}
	owed = slices.DeleteFunc(owed, func(r Refund) bool { return r.cursor() <= page.After })
	slices.SortFunc(owed, func(a, b Refund) int { return cmp.Compare(a.cursor(), b.cursor()) })
	if len(owed) > page.Limit {
		return owed[:page.Limit], owed[page.Limit-1].cursor(), nil
	}
	return owed, "", nil
}

// Owed is all that is owed back in one currency.
type Owed struct {
	Currency     string `json:"currency"`
	Amount       int64  `json:"amount"`
	PaymentCount int64  `json:"payment_count"`
}

// Owed sums the money that is still owed.
func (r *Debts) Owed(ctx context.Context) ([]Owed, error) {
	owed := []Owed{}
	err := r.Pool.Ask(ctx, r.Pool.NewRaw("SELECT currency, CAST(sum(amount) AS bigint) AS amount, count(*) AS payment_count FROM "+
		r.Pool.Adapt(owedMoney)+" GROUP BY currency ORDER BY currency"), &owed)
	return owed, err
}

// CountDoubtful counts the payments that only a person can settle.
func (r *Debts) CountDoubtful(ctx context.Context) (disputed, unknown int64, err error) {
	err = r.Pool.Ask(ctx, r.Pool.NewRaw("SELECT (SELECT count(*) FROM flashgate_payments WHERE dispute = ?), count(*) FROM "+r.Pool.Adapt(unknownMoney),
		domain.DisputeOpen), &disputed, &unknown)
	return disputed, unknown, err
}

// NoteUnknownMoney lists the money as owed. A repeat changes nothing.
func (r *Debts) NoteUnknownMoney(ctx context.Context, a *Arrival) error {
	return r.Pool.Change(ctx, func(ctx context.Context, tx bun.Tx) error {
		// Other money for the same payment needs an id of its own.
		_, err := tx.NewRaw(`INSERT INTO flashgate_unknown_payments (id, order_id, sale_id, provider, amount, currency, reference)
			VALUES (CASE WHEN EXISTS (SELECT 1 FROM flashgate_unknown_payments WHERE id = ?0) THEN ?1 ELSE ?0 END, ?2, ?3, ?4, ?5, ?6, ?7)
			ON CONFLICT DO NOTHING`, a.PaymentID, domain.NewID(), a.OrderID, a.SaleID, a.Provider, *a.Amount, a.Currency, a.Reference).Exec(ctx)
		return err
	})
}

// UnknownPayment finds unknown money by its payment's id or by its reference, whether or not it has been sent back.
func (r *Debts) UnknownPayment(ctx context.Context, id, provider, reference string) (*Refund, error) {
	var found []*Refund
	err := r.Pool.Request(ctx, func(ctx context.Context) error {
		return r.Pool.NewRaw(`SELECT id, order_id, sale_id, provider, amount, currency, reference, true AS unknown
			FROM flashgate_unknown_payments WHERE id = ? OR provider = ? AND reference = ?`, id, provider, reference).Scan(ctx, &found)
	})
	if err != nil || len(found) == 0 {
		return nil, cmp.Or[error](err, ledger.ErrNoPayment)
	}
	return found[0], nil
}

// SetUnknownRefunded takes unknown money off the list, or puts it back. What the shop has reported stands.
func (r *Debts) SetUnknownRefunded(ctx context.Context, id string, refunded bool, report ledger.RefundReport) error {
	return r.Pool.Change(ctx, func(ctx context.Context, tx bun.Tx) error {
		var changed []string
		err := tx.NewRaw(`UPDATE flashgate_unknown_payments SET refunded = ?0, refund_reference = ?1, sent_by_hand = ?2
			WHERE id = ?3 AND refunded <> ?0 AND NOT sent_by_hand RETURNING id`, refunded, report.Reference, report.SentByHand, id).Scan(ctx, &changed)
		if err != nil || len(changed) == 0 {
			return err
		}
		return record.WriteLog(ctx, tx, domain.EntryOf(ctx, domain.OrderRefundSent, id))
	})
}
