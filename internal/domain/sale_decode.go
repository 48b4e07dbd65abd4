package domain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// DecodeSale reads a sale strictly, fills in the defaults and checks it. The id comes from the route;
// if it is empty, from the document.
func DecodeSale(id string, data []byte) (*Sale, error) {
	sale := &Sale{PerUserLimit: 1, PayWithinMS: 300_000, PaymentProvider: ProviderShop}
	var wire struct {
		*Sale
		Variants    []json.RawMessage `json:"variants"`
		EarlyAccess json.RawMessage   `json:"early_access"`
	}
	wire.Sale = sale
	given, err := decodeStrict("", data, &wire, "title", "price", "currency", "starts_at", "ends_at")
	if err != nil {
		return nil, err
	}
	if len(wire.Variants) > maxVariants {
		return nil, Invalid("variants has %d entries; the limit is %d", len(wire.Variants), maxVariants)
	}
	for i, raw := range wire.Variants {
		var variant Variant
		if _, err := decodeStrict(fmt.Sprintf("variants[%d].", i), raw, &variant, "id"); err != nil {
			return nil, err
		}
		sale.Variants = append(sale.Variants, variant)
	}
	if given["early_access"] {
		sale.EarlyAccess = &EarlyAccess{}
		early, err := decodeStrict("early_access.", wire.EarlyAccess, sale.EarlyAccess, "claim", "starts_at")
		if err == nil && early["max_units"] {
			err = checkRange("early_access.max_units", sale.EarlyAccess.MaxUnits, 1, maxStock)
		}
		if err != nil {
			return nil, err
		}
	}
	switch {
	case given["max_orders_per_user"] && sale.MaxOrdersPerUser < 1:
		return nil, Invalid("max_orders_per_user must be 1 or more")
	case given["max_items"] && (sale.MaxItems < 1 || sale.MaxItems > MaxItems):
		return nil, checkRange("max_items", sale.MaxItems, 1, MaxItems)
	case id != "" && sale.ID != "" && sale.ID != id:
		return nil, Invalid("id %.70q differs from the id in the address, %.70q", sale.ID, id)
	case id != "":
		sale.ID = id
	}
	sale.Currency = strings.ToUpper(sale.Currency)
	if err := cmp.Or(sale.checkTexts(), sale.checkPostage(), sale.checkStock(), sale.checkPools(), sale.checkTimes(), sale.checkEarlyAccess(), sale.checkLimitBy(),
		sale.checkTags(), sale.checkPayment()); err != nil {
		return nil, err
	}
	if given["version"] && sale.Version < 1 {
		return nil, Refuse(StaleVersion, "version %d is not current; versions start at 1", sale.Version)
	}
	return sale, nil
}
