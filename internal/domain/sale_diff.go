package domain

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Difference is one field that an edit changes. From and To are JSON, and empty where the field is not set.
type Difference struct{ Field, From, To string }

// Differences lists what an edit changes of the fields that an edit can set. A variant's fields are named by its id,
// as in "variants.xl.stock", and one that is added or removed is one difference.
func (s *Sale) Differences(edited *Sale) []Difference {
	before, after := s.editable(), edited.editable()
	differences := appendDifferences(nil, "", before, after)
	keptOrder := func(of, other *Sale) string {
		var ids []string
		for _, variant := range of.Variants {
			if _, kept := other.Variant(variant.ID); kept {
				ids = append(ids, variant.ID)
			}
		}
		return compactJSON(ids)
	}
	if from, to := keptOrder(s, edited), keptOrder(edited, s); from != to {
		differences = append(differences, Difference{"the order of variants", from, to})
	}
	return differences
}

func (s *Sale) editable() (fields map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(compactJSON(s)))
	decoder.UseNumber()
	_ = decoder.Decode(&fields) // It has just been encoded.
	for _, readOnly := range []string{"version", "created_at", "paused", "frozen_at", "ended_at", "draw_seed_hash", "draw_seed"} {
		delete(fields, readOnly)
	}
	list, _ := fields["variants"].([]any)
	byID := map[string]any{}
	for i, variant := range list {
		byID[s.Variants[i].ID] = variant
	}
	fields["variants"] = byID
	return fields
}

func appendDifferences(differences []Difference, prefix string, before, after map[string]any) []Difference {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		oldObject, wasObject := before[name].(map[string]any)
		newObject, isObject := after[name].(map[string]any)
		if wasObject && isObject {
			differences = appendDifferences(differences, prefix+name+".", oldObject, newObject)
		} else if from, to := memberJSON(before, name), memberJSON(after, name); from != to {
			differences = append(differences, Difference{prefix + name, from, to})
		}
	}
	return differences
}

func memberJSON(object map[string]any, name string) string {
	if value, set := object[name]; set {
		return compactJSON(value)
	}
	return ""
}

func compactJSON(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // A checked sale has nothing that could fail to encode.
	return strings.TrimSpace(text.String())
}
