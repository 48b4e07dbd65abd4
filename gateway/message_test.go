package gateway

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/flashgate/flashgate/hub"
	"github.com/flashgate/flashgate/internal/domain"
)

func TestARefusalCarriesEveryFieldOfItsError(t *testing.T) {
	const awkward = "\"<成都>\"\\\n\x00"
	var full domain.Error
	for field, value := range reflect.ValueOf(&full).Elem().Fields() {
		if field.IsExported() && value.CanInt() {
			value.SetInt(7)
		} else if field.IsExported() {
			value.SetString(awkward)
		}
	}
	for refusal, id := range map[*domain.Error]*string{&full: new(awkward), {Code: domain.SoldOut}: nil} {
		expected, _ := json.Marshal(struct {
			Type string  `json:"type"`
			ID   *string `json:"id,omitempty"`
			domain.Error
		}{"error", id, *refusal})
		encoded := encodeRefusal(nil, id, refusal)[len(hub.NewFrame(nil)):]
		var got, want map[string]any
		if json.Unmarshal(encoded, &got) != nil || json.Unmarshal(expected, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, want %s", encoded, expected)
		}
	}
}
