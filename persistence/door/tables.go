package door

import (
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/record"
)

var ordersTable = db.Table[*ledger.Order]{
	Name: "flashgate_orders",
	Fixed: []db.Column[*ledger.Order]{
		db.Text("id", func(o *ledger.Order) string { return o.ID }),
		db.Text("sale_id", func(o *ledger.Order) string { return o.SaleID }),
		db.Text("user_id", func(o *ledger.Order) string { return o.UserID }),
		db.Text("key", func(o *ledger.Order) string { return o.Key }),
		db.Text("currency", func(o *ledger.Order) string { return o.Currency }),
		db.Number("quantity", func(o *ledger.Order) int64 { return o.Quantity }),
		db.Text("queue", func(o *ledger.Order) string { return o.Queue }),
		db.Text("person", func(o *ledger.Order) string { return o.Person }),
		db.List("alternatives", func(o *ledger.Order) []string { return o.Alternatives }),
		db.Text("sale_title", func(o *ledger.Order) string { return o.SaleTitle }),
		db.Number("created_at", func(o *ledger.Order) domain.Time { return o.CreatedAt }),
		db.Number("sale_version", func(o *ledger.Order) int64 { return o.SaleVersion }),
	},
	Changing: []db.Column[*ledger.Order]{
		db.Text("status", func(o *ledger.Order) domain.Status { return o.Status }),
		db.Text("variant_id", func(o *ledger.Order) string { return o.VariantID }),
		db.Text("place", func(o *ledger.Order) string { return o.Place }),
		db.Text("reason", func(o *ledger.Order) string { return o.Reason }),
		db.Text("events", func(o *ledger.Order) string { return o.Events }),
		db.Number("version", func(o *ledger.Order) int64 { return o.Version }),
		db.Number("pay_by", func(o *ledger.Order) domain.Time { return o.PayBy }),
		db.Number("expires_at", func(o *ledger.Order) domain.Time { return o.ExpiresAt }),
		db.Number("thaws", func(o *ledger.Order) int64 { return o.Thaws }),
		db.Number("paid_at", func(o *ledger.Order) domain.Time { return o.PaidAt }),
		db.Flag("not_drawn", func(o *ledger.Order) bool { return o.NotDrawn }),
		db.Text("first_choice", func(o *ledger.Order) string { return o.FirstChoice }),
		db.Flag("restocked", func(o *ledger.Order) bool { return o.Restocked }),
		db.Flag("uncounted", func(o *ledger.Order) bool { return o.Uncounted }),
		db.Flag("due_to_ship", func(o *ledger.Order) bool { return o.DueToShip }),
		db.Number("fulfilled_at", func(o *ledger.Order) domain.Time { return o.FulfilledAt }),
		db.Text("fulfil_reference", func(o *ledger.Order) string { return o.FulfilReference }),
		db.Flag("disputed", func(o *ledger.Order) bool { return o.Disputed }),
		db.Number("amount", func(o *ledger.Order) int64 { return o.Amount }),
		db.List("items", func(o *ledger.Order) []domain.Item { return o.Items }),
		db.List("fees", func(o *ledger.Order) []domain.Fee { return o.Fees }),
		db.JSON("refunds", func(o *ledger.Order) []ledger.Refund { return o.Refunds }),
		db.Number("refunded_amount", func(o *ledger.Order) int64 { return o.RefundedAmount }),
		db.Number("refunded_units", func(o *ledger.Order) int64 { return o.RefundedUnits }),
		db.Number("restocked_units", func(o *ledger.Order) int64 { return o.RestockedUnits }),
	},
}

// The queue of calls changes pay_by and called without the sale's lock, so they count as fixed here.
var paymentsTable = db.Table[*ledger.Payment]{
	Name: "flashgate_payments",
	Fixed: []db.Column[*ledger.Payment]{
		db.Text("id", func(p *ledger.Payment) string { return p.ID }),
		db.Text("order_id", func(p *ledger.Payment) string { return p.OrderID }),
		db.Text("sale_id", func(p *ledger.Payment) string { return p.SaleID }),
		db.Text("provider", func(p *ledger.Payment) string { return p.Provider }),
		db.Text("title", func(p *ledger.Payment) string { return p.Title }),
		db.Number("created_at", func(p *ledger.Payment) domain.Time { return p.CreatedAt }),
		db.Number("pay_by", func(p *ledger.Payment) domain.Time { return p.PayBy }),
		db.Text("method", func(p *ledger.Payment) string { return p.Method }),
		db.Flag("called", func(p *ledger.Payment) bool { return p.Called }),
		db.List("lines", func(p *ledger.Payment) []ledger.Line { return p.Lines }),
	},
	Changing: []db.Column[*ledger.Payment]{
		db.Number("amount", func(p *ledger.Payment) int64 { return p.Amount }),
		db.Text("currency", func(p *ledger.Payment) string { return p.Currency }),
		db.Text("status", func(p *ledger.Payment) domain.PaymentStatus { return p.Status }),
		db.Text("reference", func(p *ledger.Payment) string { return p.Reference }),
		db.Text("url", func(p *ledger.Payment) string { return p.URL }),
		db.Text("handle", func(p *ledger.Payment) string { return p.Handle }),
		db.Number("call_at", func(p *ledger.Payment) domain.Time { return p.CallAt }),
		db.Number("rank", func(p *ledger.Payment) int64 { return p.Rank }),
		db.Number("attempts", func(p *ledger.Payment) int64 { return p.Attempts }),
		db.Text("last_error", func(p *ledger.Payment) string { return p.LastError }),
		db.Number("asked_at", func(p *ledger.Payment) domain.Time { return p.AskedAt }),
		db.Number("waited_ms", func(p *ledger.Payment) int64 { return p.WaitedMS }),
		db.Number("close_at", func(p *ledger.Payment) domain.Time { return p.CloseAt }),
		db.Number("refused_at", func(p *ledger.Payment) domain.Time { return p.RefusedAt }),
		db.Number("changed_at", func(p *ledger.Payment) domain.Time { return p.ChangedAt }),
		db.Text("dispute", func(p *ledger.Payment) domain.Dispute { return p.Dispute }),
		db.Text("refund_reference", func(p *ledger.Payment) string { return p.RefundReference }),
		db.Flag("sent_by_hand", func(p *ledger.Payment) bool { return p.SentByHand }),
		db.JSON("returns", func(p *ledger.Payment) ledger.Returns { return p.Returns }),
		db.Number("parts_due", func(p *ledger.Payment) int64 { return p.PartsDue }),
	},
}

var eventsTable = db.Table[*record.Events]{
	Name: "flashgate_events",
	Fixed: []db.Column[*record.Events]{
		db.Text("sale_id", func(e *record.Events) string { return e.SaleID }),
		db.Number("first_event", func(e *record.Events) int64 { return e.FirstEvent }),
		db.Number("last_event", func(e *record.Events) int64 { return e.LastEvent }),
		db.Number("created_at", func(e *record.Events) domain.Time { return e.CreatedAt }),
		db.Flag("continued", func(e *record.Events) bool { return e.Continued }),
		db.Flag("unsent", func(e *record.Events) bool { return e.Unsent }),
		db.Text("tag", func(e *record.Events) string { return e.Tag }),
		db.Quoted("changes", func(e *record.Events) record.JSONText { return e.Changes }),
	},
}
