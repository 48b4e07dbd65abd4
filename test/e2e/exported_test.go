package e2e

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const releasedNames = "testdata/exported-release-1.txt"

var releaseSource = flag.String("release-source", "",
	"first write "+releasedNames+" from this folder, which holds `git archive` of release1.Commit")

func TestEveryNameThatRelease1ExportedStillExists(t *testing.T) {
	t.Parallel()
	if *releaseSource != "" {
		noError(t, os.WriteFile(releasedNames, []byte(strings.Join(exportedNames(t, *releaseSource), "\n")+"\n"), 0o644))
	}
	today := map[string]string{}
	for _, line := range exportedNames(t, "../..") {
		name, declaration, _ := strings.Cut(line, " ")
		today[name] = declaration
	}
	for line := range strings.SplitSeq(strings.TrimSpace(string(must(os.ReadFile(releasedNames)))), "\n") {
		name, released, _ := strings.Cut(line, " ")
		if declaration, exists := today[name]; !exists {
			t.Errorf("%s is gone; it was: %s", name, released)
		} else if declaration != released {
			t.Errorf("%s has changed\nreleased: %s\n   today: %s", name, released, declaration)
		}
	}
}

// exportedNames has a sorted line, "NAME KIND TYPE", for all that another module can name in the source at root.
func exportedNames(t *testing.T, root string) (lines []string) {
	t.Helper()
	const module = "github.com/flashgate/flashgate/"
	public := []string{module + "gateway", module + "hub", module + "sale", module + "persistence", module + "client-demo"}
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...)
	list.Dir, list.Stderr = root, t.Output()
	exportFiles := map[string]string{}
	for line := range strings.Lines(string(must(list.Output()))) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exportFiles[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exportFiles[path]) })
	for _, path := range public {
		pkg := must(packages.Import(path))
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				lines = append(lines, declarationsOf(pkg.Name()+"."+name, object)...)
			}
		}
	}
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], module, "")
	}
	slices.Sort(lines)
	return lines
}

func declarationsOf(name string, object types.Object) []string {
	switch object.(type) {
	case *types.Const:
		return []string{name + " const " + typeText(object.Type())}
	case *types.Var:
		return []string{name + " var " + typeText(object.Type())}
	case *types.Func:
		return []string{name + " " + typeText(object.Type())}
	}
	named := object.Type()
	kind, receiver := typeText(named.Underlying()), types.Type(types.NewPointer(named))
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		kind = "struct"
	case *types.Interface:
		// A further method would break whoever implements it.
		kind, receiver = fmt.Sprintf("interface of %d", underlying.NumMethods()), named
	}
	lines := []string{name + " type " + kind}
	for method := range types.NewMethodSet(receiver).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, name+"."+method.Obj().Name()+" method "+typeText(method.Type()))
		}
	}
	for _, fieldName := range slices.Compact(slices.Sorted(slices.Values(fieldNames(named, map[types.Type]bool{})))) {
		// The look-up knows which promoted fields are hidden or ambiguous.
		found, _, _ := types.LookupFieldOrMethod(named, true, object.Pkg(), fieldName)
		if field, ok := found.(*types.Var); ok && field.Exported() {
			lines = append(lines, name+"."+fieldName+" field "+typeText(field.Type()))
		}
	}
	return lines
}

// fieldNames lists a struct's fields, and those of all that it embeds.
func fieldNames(of types.Type, seen map[types.Type]bool) (names []string) {
	if pointer, ok := of.Underlying().(*types.Pointer); ok {
		of = pointer.Elem()
	}
	fields, ok := of.Underlying().(*types.Struct)
	if !ok || seen[of] {
		return nil
	}
	seen[of] = true
	for field := range fields.Fields() {
		names = append(names, field.Name())
		if field.Embedded() {
			names = append(names, fieldNames(field.Type(), seen)...)
		}
	}
	return names
}

func typeText(of types.Type) string { return types.TypeString(withoutNames(of), nil) }

// withoutNames drops what no caller depends on: receivers, and the names of parameters and results.
func withoutNames(of types.Type) types.Type {
	switch of := of.(type) {
	case *types.Pointer:
		return types.NewPointer(withoutNames(of.Elem()))
	case *types.Slice:
		return types.NewSlice(withoutNames(of.Elem()))
	case *types.Map:
		return types.NewMap(of.Key(), withoutNames(of.Elem()))
	case *types.Chan:
		return types.NewChan(of.Dir(), withoutNames(of.Elem()))
	case *types.Signature:
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var list []*types.Var
			for v := range tuple.Variables() {
				list = append(list, types.NewParam(token.NoPos, nil, "", withoutNames(v.Type())))
			}
			return types.NewTuple(list...)
		}
		return types.NewSignatureType(nil, nil, nil, unnamed(of.Params()), unnamed(of.Results()), of.Variadic())
	}
	return of
}
