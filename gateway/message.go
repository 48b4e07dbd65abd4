package gateway

import (
	"sync"

	"github.com/segmentio/encoding/json"

	"github.com/flashgate/flashgate/hub"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
)

// message is anything but an error that the server sends.
type message struct {
	Type        string           `json:"type"`
	ID          *string          `json:"id,omitempty"`
	Now         domain.Time      `json:"now,omitempty"`
	HeartbeatMS int64            `json:"heartbeat_ms,omitempty"`
	UserID      string           `json:"user_id,omitempty"`
	Sale        *domain.Sale     `json:"sale,omitempty"`
	State       *domain.State    `json:"state,omitempty"`
	Claims      map[string]bool  `json:"claims,omitempty"`
	Orders      *[]*domain.Order `json:"orders,omitempty"`
	Order       *domain.Order    `json:"order,omitempty"`
	Payment     *domain.Payment  `json:"payment,omitempty"`
}

type errorMessage struct {
	Type string  `json:"type"`
	ID   *string `json:"id,omitempty"`
	domain.Error
}

// buffers are shared, so that an idle connection holds none.
var buffers = sync.Pool{New: func() any { return new(make([]byte, 0, 1024)) }}

func encodeFrame(buffer []byte, value any) []byte {
	// These types have nothing that could fail to encode.
	frame, _ := json.Append(hub.NewFrame(buffer), value, json.SortMapKeys)
	return frame
}

// The refusals that a whole crowd hears are encoded once, from the comma after their id.
var encodedRefusals = func() map[*domain.Error][]byte {
	encoded := map[*domain.Error][]byte{}
	for _, refusal := range []*domain.Error{ledger.ErrSoldOut, ledger.ErrNotStarted, ledger.ErrPaused, ledger.ErrEnded} {
		fields, _ := json.Marshal(refusal)
		encoded[refusal] = append([]byte{','}, fields[1:]...)
	}
	return encoded
}()

func encodeRefusal(buffer []byte, id *string, refusal *domain.Error) []byte {
	if rest := encodedRefusals[refusal]; rest != nil && id != nil {
		return append(json.AppendEscape(append(hub.NewFrame(buffer), `{"type":"error","id":`...), *id, 0), rest...)
	}
	return encodeFrame(buffer, &errorMessage{Type: "error", ID: id, Error: *refusal})
}

func send(client *hub.Client, value any) {
	buffer := buffers.Get().(*[]byte)
	*buffer = encodeFrame(*buffer, value)
	client.Send(*buffer)
	buffers.Put(buffer)
}
