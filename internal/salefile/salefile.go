// Package salefile reads sales from JSON, YAML, CSV or XLSX as people save and type them. It accepts what has one meaning,
// and refuses the rest with the cause.
package salefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flashgate/flashgate/internal/domain"
)

// Limits of a file. Each sale in it is limited too.
const (
	MaxBytes = 4 << 20
	maxSales = 1000
	// The parser needs about 200 bytes for each value, and time that grows with the square of an object's fields.
	maxValues = 300_000
	maxFields = 2000
	// maxFaults bounds the sales of one file that an error speaks of.
	maxFaults = 5
)

var (
	errTooLarge = fmt.Errorf("the sale, with any aliases written out, is larger than %d KiB", domain.MaxSaleBytes>>10)
	lineEnds    = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
	yamlName    = regexp.MustCompile(`(?i)\.ya?ml$`)
	bareKey     = regexp.MustCompile(`^[\s\[{]+[A-Za-z][\w -]*: `)
	jsonString  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// Sale is a checked sale. Row is where it starts in a sheet, and 0 in any other file.
type Sale struct {
	*domain.Sale
	Row int `json:"-"`
}

// Label names the sale so that it can be found in its file.
func (s Sale) Label() string {
	if s.Row == 0 {
		return "sale " + s.ID
	}
	return fmt.Sprintf("sale %s in row %d", s.ID, s.Row)
}

// Read returns the sales, or a *domain.Error. A file is a sheet, or has one sale, a list of them, or several YAML documents.
// Its name is for messages, and stands in for the missing id of a sale that is alone in it.
func Read(name string, data []byte, options Options) ([]Sale, error) {
	sales, err := options.read(name, data)
	if err != nil {
		return nil, domain.Invalid("%s: %v", name, err)
	}
	return sales, nil
}

func (o Options) read(name string, data []byte) (sales []Sale, err error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB; split it", MaxBytes>>20)
	}
	if sheet, err := openSheet(name, data); err != nil {
		return nil, err
	} else if sheet != nil {
		return o.readSheet(sheet)
	}
	nodes, err := parse(name, data)
	if err != nil {
		return nil, err
	}
	if len(nodes) == 1 {
		sale, err := o.readDocument(nodes[0], idFrom(name))
		return []Sale{{Sale: sale}}, err
	}
	return readEach(nodes, func(i int, node *yaml.Node) (Sale, error) {
		sale, err := o.readDocument(node, "")
		if err != nil {
			err = fmt.Errorf("sale %d, which starts on line %d: %w", i+1, node.Line, err)
		}
		return Sale{Sale: sale}, err
	})
}

func readEach[T any](parts []T, read func(int, T) (Sale, error)) (sales []Sale, err error) {
	if len(parts) > maxSales {
		return nil, fmt.Errorf("the file has %d sales, and the limit is %d; split it", len(parts), maxSales)
	}
	var faults []error
	for i := 0; i < len(parts) && len(faults) < maxFaults; i++ {
		sale, err := read(i, parts[i])
		if sales = append(sales, sale); err != nil {
			faults = append(faults, err)
		}
	}
	return sales, errors.Join(faults...)
}

func idFrom(name string) string {
	id := strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
	// The name of a pipe, such as /dev/stdin, says nothing about the sale.
	if !domain.ValidID(id) || strings.HasPrefix(name, "/dev/") || strings.HasPrefix(name, "/proc/") {
		return ""
	}
	return id
}

func (o Options) fieldsOf(node *yaml.Node) (map[string]any, error) {
	if node.Kind != yaml.MappingNode {
		return nil, errorAt(node, "a sale is given as fields written `name: value` with a space after a plain colon, and several sales as a list")
	}
	return (&converter{bytesLeft: 2 * domain.MaxSaleBytes, zone: o.zone}).object("", node, nil)
}

func (o Options) readDocument(node *yaml.Node, fallbackID string) (*domain.Sale, error) {
	fields, err := o.fieldsOf(node)
	if err != nil {
		return nil, err
	}
	if fields["id"] == nil {
		if fields["id"] = fallbackID; fallbackID == "" {
			return nil, errors.New("id is required, as the file's name cannot serve as one; add an id such as spring-sale")
		}
	}
	return o.decode(fields)
}

// decode takes the admin API's fields, from any kind of file.
func (o Options) decode(fields map[string]any) (*domain.Sale, error) {
	o.addDefaults(fields)
	if err := resolveBefore(fields); err != nil {
		return nil, err
	}
	var document bytes.Buffer
	encoder := json.NewEncoder(&document)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		return nil, err
	}
	if document.Len() > domain.MaxSaleBytes {
		return nil, errTooLarge
	}
	return domain.DecodeSale("", document.Bytes())
}

// resolveBefore turns the time by which early access comes before the start into its own start.
func resolveBefore(fields map[string]any) error {
	early, _ := fields["early_access"].(map[string]any)
	before, isGiven := early["before"].(int64)
	if !isGiven {
		return nil
	}
	if early["starts_at"] != nil {
		return errors.New("early_access has both before and starts_at; keep one")
	}
	delete(early, "before")
	if start, known := fields["starts_at"].(domain.Time); known {
		early["starts_at"] = start - domain.Time(before)
	}
	return nil
}

func textOf(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	text := lineEnds.Replace(string(data))
	if err != nil || strings.ContainsAny(text, "\uFFFD\x00") {
		return "", errors.New("this is not UTF-8 text, or UTF-16 with a byte order mark; save the file as UTF-8")
	}
	return text, nil
}

// parse gives both formats as YAML's tree, which keeps lines and values as they were typed.
func parse(name string, data []byte) ([]*yaml.Node, error) {
	text, err := textOf(data)
	if err != nil {
		return nil, err
	}
	if strings.Count(text, ",")+strings.Count(text, "\n")+strings.Count(text, "- ") > maxValues {
		return nil, fmt.Errorf("the file has more than %d lines, commas and list items; split it", maxValues)
	}
	syntax, notJSON := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage)))
	if !notJSON {
		return parseYAML(jsonString.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), quoteForYAML))
	}
	// A slash opens a comment in a file that is meant as JSON.
	if strings.IndexAny(strings.TrimSpace(text), "{[/") == 0 && !yamlName.MatchString(name) && !bareKey.MatchString(text) {
		return nil, fmt.Errorf("line %d: not valid JSON: %w; JSON has straight double quotes, no comments, no leading zeros "+
			"and no comma before a closing bracket", 1+strings.Count(text[:syntax.Offset-1], "\n"), syntax)
	}
	return parseYAML(text)
}

// quoteForYAML rewrites a JSON string, because YAML refuses some, such as an emoji written as two escapes.
func quoteForYAML(quoted string) string {
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // The whole file is valid JSON.
	return strconv.Quote(text)
}

// widest is the most fields that any object in the tree has.
func widest(node *yaml.Node) (fields int) {
	if node.Kind == yaml.MappingNode {
		fields = len(node.Content) / 2
	}
	for _, child := range node.Content {
		fields = max(fields, widest(child))
	}
	return fields
}

func parseYAML(text string) (sales []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && len(sales) == 0:
			return nil, errors.New("the file is empty; a sale needs title, price, currency, stock, starts_at and ends_at")
		case errors.Is(err, io.EOF):
			return sales, nil
		case err != nil:
			return nil, fmt.Errorf("%.200w; write each field as `name: value`, with no tab, no-break space or ``` line, "+
				"and put quotes around text that has a colon or starts with a sign", err)
		case widest(&document) > maxFields:
			return nil, fmt.Errorf("an object has %d fields, and the limit is %d", widest(&document), maxFields)
		case document.Content[0].Tag == "!!null":
		case document.Content[0].Kind == yaml.SequenceNode:
			sales = append(sales, document.Content[0].Content...)
		default:
			sales = append(sales, document.Content[0])
		}
	}
}
