package domain

import (
	"encoding/json"
	"fmt"

	"github.com/oklog/ulid/v2"
)

// Action is what an operator did. The word before its dot says what kind of thing the target is.
type Action string

// The actions in the log.
const (
	SaleCreate      Action = "sale.create"
	SaleEdit        Action = "sale.edit"
	SalePause       Action = "sale.pause"
	SaleFreeze      Action = "sale.freeze"
	SaleResume      Action = "sale.resume"
	SaleEnd         Action = "sale.end"
	SaleRebuild     Action = "sale.rebuild"
	SaleDelete      Action = "sale.delete"
	SaleErase       Action = "sale.erase"
	OrderPaid       Action = "order.paid"
	OrderCancel     Action = "order.cancel"
	OrderExtend     Action = "order.extend"
	OrderRefund     Action = "order.refund"
	OrderRefundSent Action = "order.refund_sent"
	OrderShipping   Action = "order.shipping"
	OrderFulfil     Action = "order.fulfil"
	SaleFulfil      Action = "sale.fulfil"
	WebhookRetry    Action = "webhook.retry"
	UserBlock       Action = "user.block"
	UserUnblock     Action = "user.unblock"
	UserErase       Action = "user.erase"
	OperatorAdd     Action = "operator.add"
	OperatorRemove  Action = "operator.remove"
)

const (
	// These two keep an entry to some tens of kilobytes, whatever was edited.
	maxLoggedChanges    = 100
	maxLoggedValueChars = 200
)

// LogEntry says who made one change through the admin API.
type LogEntry struct {
	ID       string `json:"id"`
	At       Time   `json:"at"`
	Operator string `json:"operator"`
	Action   Action `json:"action"`
	Target   string `json:"target"`
	// SaleID is set if the target is an order.
	SaleID  string       `json:"sale_id,omitempty"`
	Changes []LoggedEdit `json:"changes,omitempty"`
}

// LoggedEdit is one field that changed. From or To is absent if the field was unset.
type LoggedEdit struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty"`
}

// NewLogID makes an id that sorts by that time. Those that one node makes for the same millisecond sort as they were made.
func NewLogID(at Time) string {
	id, err := ulid.New(uint64(max(at, 0)), ulid.DefaultEntropy())
	if err != nil {
		return NewID()
	}
	return id.String()
}

// EditOf describes a field's change. Nil is unset.
func EditOf(field string, from, to any) LoggedEdit {
	return LoggedEdit{Field: field, From: loggedValue(from), To: loggedValue(to)}
}

func loggedValue(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	encoded, _ := json.Marshal(value) // These values have been JSON before.
	text, isText := value.(string)
	if !isText {
		text = string(encoded)
	}
	if short := fmt.Sprintf("%.*s", maxLoggedValueChars, text); short != text {
		encoded, _ = json.Marshal(short + "...")
	}
	return encoded
}

// LoggedEditsOf lists what differs between two versions of a sale, with names such as variants.m.stock.
func LoggedEditsOf(before, after *Sale) (edits []LoggedEdit) {
	eachDifference("", before.loggedFields(), after.loggedFields(), func(field string, from, to any) { edits = append(edits, EditOf(field, from, to)) })
	if more := len(edits) - maxLoggedChanges; more > 0 {
		edits = append(edits[:maxLoggedChanges], EditOf("more_fields", nil, more))
	}
	return edits
}

// EditsBy is Differences in the form of the log.
func (s *Sale) EditsBy(edited *Sale) (edits []LoggedEdit) {
	for _, d := range s.Differences(edited) {
		edits = append(edits, LoggedEdit{Field: d.Field, From: json.RawMessage(d.From), To: json.RawMessage(d.To)})
	}
	return edits
}

func (s *Sale) loggedFields() map[string]any {
	fields, ids := s.fields()
	if ids != nil {
		fields["variant_ids"] = ids
	}
	return fields
}
