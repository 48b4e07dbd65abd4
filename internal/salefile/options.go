package salefile

import (
	"errors"
	"maps"
	"time"
	_ "time/tzdata" // A small container has no zones of its own.

	"github.com/flashgate/flashgate/internal/domain"
)

// Options says what a file leaves unsaid. The zero value adds nothing.
type Options struct {
	zone     *time.Location
	defaults map[string]any
}

// InZone names the zone of times that have no offset. An empty name leaves them refused.
func InZone(name string) (Options, error) {
	if name == "" {
		return Options{}, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return Options{}, domain.Invalid("%.60q is not a time zone; give a name such as Europe/Berlin, Asia/Shanghai or UTC", name)
	}
	return Options{zone: zone}, nil
}

// WithDefaults takes a JSON or YAML file with some fields of a sale.
func (o Options) WithDefaults(name string, data []byte) (Options, error) {
	var err error
	if o.defaults, err = o.readDefaults(name, data); err != nil {
		return o, domain.Invalid("%s: %v", name, err)
	}
	return o, nil
}

func (o Options) readDefaults(name string, data []byte) (map[string]any, error) {
	if len(data) > domain.MaxSaleBytes {
		return nil, errTooLarge
	}
	nodes, err := parse(name, data)
	if err != nil {
		return nil, err
	}
	if len(nodes) != 1 {
		return nil, errors.New("the defaults are the fields of one sale, and not a list")
	}
	fields, err := o.fieldsOf(nodes[0])
	if err != nil {
		return nil, err
	}
	for name := range fields {
		if _, kind := findField(name); kind == nil {
			return nil, errUnknown(name)
		}
	}
	if fields["id"] != nil || fields["version"] != nil {
		return nil, errors.New("id and version belong to one sale, so they cannot be defaults")
	}
	return fields, nil
}

// ruledOutBy has the fields that say the same thing in two ways. A sale that gives one takes no default for the other.
var ruledOutBy = map[string]string{"stock": "variants", "variants": "stock"}

func (o Options) addDefaults(fields map[string]any) {
	own := maps.Clone(fields)
	for name, fallback := range o.defaults {
		parts, hasParts := fallback.(map[string]any)
		given, _ := own[name].(map[string]any)
		switch {
		case hasParts && (own[name] == nil || given != nil):
			merged := maps.Clone(parts)
			if name == "early_access" && (given["before"] != nil || given["starts_at"] != nil) {
				delete(merged, "before")
				delete(merged, "starts_at")
			}
			maps.Copy(merged, given)
			fields[name] = merged
		case own[name] == nil && own[ruledOutBy[name]] == nil:
			fields[name] = fallback
		}
	}
}
