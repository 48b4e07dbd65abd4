package domain

import (
	"slices"
	"strconv"
	"strings"
)

// MaxItems is the most variants that one order can have.
const MaxItems = 10

// MaxAlternatives is how many more variants an order can name after its first choice.
const MaxAlternatives = 4

// Item is the units of one variant in an order. A plain sale's has no variant.
type Item struct {
	VariantID string `json:"variant_id,omitempty"`
	Title     string `json:"title,omitempty"`
	Quantity  int64  `json:"quantity"`
	UnitPrice int64  `json:"unit_price"`
	// Refunded counts the units that are no longer the buyer's, and Restocked those of them that went back on sale.
	Refunded  int64 `json:"refunded,omitempty"`
	Restocked int64 `json:"restocked,omitempty"`
}

// Units is a number of units of one variant, as a buyer or the shop names them.
type Units struct {
	VariantID string `json:"variant_id,omitempty"`
	Quantity  int64  `json:"quantity"`
}

// UnitsOf lists what the items were ordered as.
func UnitsOf(items []Item) []Units {
	units := make([]Units, len(items))
	for i, item := range items {
		units[i] = Units{item.VariantID, item.Quantity}
	}
	return units
}

// TotalUnits adds up the quantities.
func TotalUnits(units []Units) (total int64) {
	for _, u := range units {
		total += u.Quantity
	}
	return total
}

// PriceOf adds up the items, without fees.
func PriceOf(items []Item) (amount int64) {
	for _, item := range items {
		amount += item.Quantity * item.UnitPrice
	}
	return amount
}

// CheckUnits refuses a list of items that no sale could take.
func CheckUnits(units []Units) error {
	if len(units) < 1 || len(units) > MaxItems {
		return Invalid("items must have 1 to %d entries", MaxItems)
	}
	for i, u := range units {
		switch {
		case u.VariantID != "" && !ValidID(u.VariantID):
			return Invalid("items[%d].variant_id %.70q is not a variant of this sale", i, u.VariantID)
		case slices.ContainsFunc(units[:i], func(earlier Units) bool { return earlier.VariantID == u.VariantID }):
			return Invalid("items[%d].variant_id %q is named twice; give it once, with the whole quantity", i, u.VariantID)
		case u.Quantity < 1 || u.Quantity > MaxQuantity:
			return Invalid("items[%d].quantity must be from 1 to %d", i, MaxQuantity)
		}
	}
	if TotalUnits(units) > MaxQuantity {
		return Invalid("items add up to more than %d units", MaxQuantity)
	}
	return nil
}

// CheckAlternatives refuses a list of them that no sale could take after that first choice.
func CheckAlternatives(first string, alternatives []string) error {
	if len(alternatives) > MaxAlternatives {
		return Invalid("alternatives has %d entries; the limit is %d", len(alternatives), MaxAlternatives)
	}
	for i, id := range alternatives {
		switch {
		case first == "":
			return Invalid("alternatives is only for an order of one variant")
		case !ValidID(id):
			return Invalid("alternatives[%d] %.70q is not a variant of this sale", i, id)
		case id == first || slices.Contains(alternatives[:i], id):
			return Invalid("alternatives[%d] %q is among the choices already", i, id)
		}
	}
	return nil
}

// FormatUnits writes a list as one word, such as adult:2,child:1.
func FormatUnits(units []Units) string {
	var text []byte
	for i, u := range units {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(append(append(text, u.VariantID...), ':'), u.Quantity, 10)
	}
	return string(text)
}

// ParseUnits undoes FormatUnits. A quantity that cannot be read is 0.
func ParseUnits(text string) (units []Units) {
	for entry := range strings.SplitSeq(text, ",") {
		variantID, digits, _ := strings.Cut(entry, ":")
		quantity, _ := strconv.ParseInt(digits, 10, 64)
		units = append(units, Units{variantID, quantity})
	}
	return units
}

// SortedUnits is the same for two lists that differ only in their order.
func SortedUnits(units []Units) []Units {
	return slices.SortedFunc(slices.Values(units), func(a, b Units) int { return strings.Compare(a.VariantID, b.VariantID) })
}

// SameUnits reports whether two lists name the same units, in any order.
func SameUnits(a, b []Units) bool { return slices.Equal(SortedUnits(a), SortedUnits(b)) }

// IsWithdrawn reports whether those units are of a variant that is withdrawn.
func (s *Sale) IsWithdrawn(units Units) bool {
	variant, _ := s.Variant(units.VariantID)
	return variant.Withdrawn
}

// Name gives a new order the sale's titles. One that has only a variant, a quantity and an amount gets its one item.
func (s *Sale) Name(order *Order) {
	if order.Items == nil {
		order.Items = []Item{{VariantID: order.VariantID, Quantity: order.Quantity, UnitPrice: order.Amount / max(order.Quantity, 1)}}
	}
	order.SaleTitle = s.Title
	for i := range order.Items {
		variant, _ := s.Variant(order.Items[i].VariantID)
		order.Items[i].Title = variant.Title
	}
}
