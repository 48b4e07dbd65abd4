package salefile

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/flashgate/flashgate/internal/domain"
)

// This stops an alias that refers to itself.
const maxPathBytes = 8 << 10

var (
	wordBreaks = strings.NewReplacer("_", "", "-", "", " ", "")
	knownTag   = regexp.MustCompile(`^!!(str|int|float|bool|null|timestamp|map|seq)$`)
)

// findField takes starts_at, startsAt and "Starts at" for one field. A name has one meaning at any depth.
func findField(key string) (name string, kind reflect.Type) {
	folded := wordBreaks.Replace(strings.ToLower(key))
	if folded == "paywithin" {
		return "pay_within_ms", reflect.TypeFor[time.Duration]()
	}
	if folded == "before" {
		return folded, reflect.TypeFor[time.Duration]()
	}
	for _, object := range []reflect.Type{reflect.TypeFor[domain.Sale](), reflect.TypeFor[domain.Variant](), reflect.TypeFor[domain.EarlyAccess]()} {
		for field := range object.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" && wordBreaks.Replace(name) == folded {
				return name, field.Type
			}
		}
	}
	return key, nil
}

// namedNumber is a pool's size or a country's postage, whose name is the shop's own.
type namedNumber int64

// converter turns the tree into the admin API's JSON. It counts each use of a node, so aliases cannot multiply a file.
type converter struct {
	bytesLeft int
	zone      *time.Location
}

func (c *converter) object(prefix string, node *yaml.Node, of reflect.Type) (map[string]any, error) {
	lineOf := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if first := lineOf[key.Value]; first != 0 {
			return nil, errorAt(key, "%.90q is given twice, first on line %d; keep one", prefix+key.Value, first)
		}
		// The library would drop a key such as null.
		if key.Kind == yaml.ScalarNode && key.Tag != "!!merge" {
			key.Tag = "!!str"
		}
		lineOf[key.Value] = key.Line
	}
	var members map[string]yaml.Node
	if err := node.Decode(&members); err != nil {
		return nil, fmt.Errorf("%.200w", err)
	}
	object, keyOf := map[string]any{}, map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		member, name, kind := members[key], key, of
		switch of {
		case reflect.TypeFor[domain.Metadata]():
		case reflect.TypeFor[map[string]int64]():
			kind = reflect.TypeFor[namedNumber]()
		default:
			name, kind = findField(key)
		}
		value, err := c.value(prefix+key, name, kind, &member)
		switch {
		case err != nil:
			return nil, err
		case object[name] == nil:
			object[name], keyOf[name] = value, key
		case value != nil:
			return nil, errorAt(&member, "%.70q and %.70q say the same thing; keep one", prefix+key, keyOf[name])
		}
	}
	return object, nil
}

func (c *converter) value(path, name string, kind reflect.Type, node *yaml.Node) (value any, err error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch c.bytesLeft -= 1 + len(name) + len(node.Value); {
	case c.bytesLeft < 0 || len(path) > maxPathBytes:
		return nil, errTooLarge
	case node.Style&yaml.TaggedStyle != 0 && !knownTag.MatchString(node.Tag):
		return nil, errorAt(node, "the tag %.40s is not supported; put quotes around text that starts with !", node.Tag)
	case kind == nil || node.Tag == "!!null":
		// An unknown field goes on without its value. The domain refuses it and suggests the right one.
		return nil, nil
	case node.Kind == yaml.MappingNode:
		return c.object(path+".", node, kind)
	case node.Kind == yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = c.value(fmt.Sprintf("%s[%d]", path, i), "", kind, node.Content[i])
		}
		return list, err
	}
	if value, err = readScalar(name, kind, node, c.zone); err != nil {
		return nil, errorAt(node, "%.90s %.60q %v", path, node.Value, err)
	}
	return value, nil
}

func errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
}
