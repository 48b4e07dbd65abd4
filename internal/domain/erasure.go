package domain

// SaleErasure counts what the erasure of a sale's buyers has done.
type SaleErasure struct {
	BuyerCount int64 `json:"buyer_count"`
	OrderCount int64 `json:"order_count"`
	// LeftCount is the buyers who stay. Left has them by reason, and each counts under one.
	LeftCount int64            `json:"left_count"`
	Left      map[string]int64 `json:"left" bun:"left_by_reason,type:text"`
}

// Leave counts a buyer who stays.
func (e *SaleErasure) Leave(reason string) {
	e.LeftCount++
	e.Left[reason]++
}
