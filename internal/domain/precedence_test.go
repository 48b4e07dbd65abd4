package domain

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func codesIn(text, pattern string) (codes []Code) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		codes = append(codes, Code(match[1]))
	}
	return codes
}

// A code that is not listed would come before all others.
func TestEveryCodeHasOnePlaceInThePrecedence(t *testing.T) {
	declared := codesIn(readText(t, "errors.go"), `\bCode = "(\w+)"`)
	slices.Sort(declared)
	if listed := slices.Sorted(slices.Values(precedence)); !slices.Equal(listed, declared) {
		t.Errorf("\n  listed %v\ndeclared %v", listed, declared)
	}
}

func TestRefusalsComeInTheDocumentedOrder(t *testing.T) {
	_, section, _ := strings.Cut(readText(t, "../../docs/protocol.md"), "\n## Errors\n")
	section, _, _ = strings.Cut(section, "\n## ")
	_, rows, _ := strings.Cut(section, "---|\n")
	firstColumn := strings.Join(regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(rows, -1), "")
	if documented := codesIn(firstColumn, "`(\\w+)`"); !slices.Equal(precedence, documented) {
		t.Errorf("\n    listed %v\ndocumented %v", precedence, documented)
	}
}

func TestTheFirstRefusalIsGivenInWhateverOrderTheyAreFound(t *testing.T) {
	for i, code := range precedence {
		for _, later := range precedence[i+1:] {
			first, second := &Error{Code: code}, &Error{Code: later}
			if FirstRefusal(first, nil, second) != first || FirstRefusal(nil, second, first) != first {
				t.Errorf("%s does not come before %s", code, later)
			}
		}
	}
	if got := FirstRefusal(nil, nil); got != nil {
		t.Errorf("got %v from no refusals", got)
	}
}
