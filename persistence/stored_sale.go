package persistence

import (
	"bytes"

	"github.com/segmentio/encoding/json"

	"github.com/flashgate/flashgate/internal/domain"
)

// storedSale is a sale's JSON in its row and its events. A sale of format 2 is wrapped in a list, which release 1
// cannot decode. So a node of that release, which would overlook the new fields, changes nothing in such a sale.
type storedSale domain.Sale

func (s *storedSale) MarshalJSON() ([]byte, error) {
	sale := (*domain.Sale)(s)
	if sale.Format() > 1 {
		return json.Marshal([]*domain.Sale{sale})
	}
	return json.Marshal(sale)
}

func (s *storedSale) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(bytes.TrimSuffix(bytes.TrimPrefix(text, []byte("[")), []byte("]")), (*domain.Sale)(s))
}
