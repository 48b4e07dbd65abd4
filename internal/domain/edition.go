package domain

import (
	"maps"
	"reflect"
	"slices"
)

// Editions is what a sale's variants were called, and their metadata, from each edit on. An order keeps those of its time.
type Editions []edition

type edition struct {
	since Time
	goods *Sale
}

// With adds the sale as it is from that time on, unless its titles and metadata are as before.
func (e Editions) With(sale *Sale, since Time) Editions {
	goods := &Sale{ID: sale.ID, Metadata: sale.Metadata}
	for _, variant := range sale.Variants {
		goods.Variants = append(goods.Variants, Variant{ID: variant.ID, Title: variant.Title, Metadata: variant.Metadata})
	}
	if len(e) > 0 && reflect.DeepEqual(e[len(e)-1].goods, goods) {
		return e
	}
	return append(e, edition{since, goods})
}

// Of returns a sale that has only the titles and metadata that were in force when the order was made.
func (e Editions) Of(order *Order) *Sale {
	goods := &Sale{ID: order.SaleID}
	// Redis's clock dates an order and the database's an edit, so an order can look older than its variant.
	for _, edition := range slices.Backward(e) {
		if _, has := edition.goods.Variant(order.VariantID); has || order.VariantID == "" {
			if goods = edition.goods; edition.since <= order.CreatedAt {
				break
			}
		}
	}
	return goods
}

// MetadataFields lists, by name, every field that the metadata of the sale or of a variant has had.
func (e Editions) MetadataFields() []string {
	fields := Metadata{}
	for _, edition := range e {
		maps.Copy(fields, edition.goods.Metadata)
		for _, variant := range edition.goods.Variants {
			maps.Copy(fields, variant.Metadata)
		}
	}
	return slices.Sorted(maps.Keys(fields))
}
