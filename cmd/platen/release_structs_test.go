package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"platen.dev/platen/internal/test/offered"
)

// TestReleaseJSONStructsAreOffered covers the keys that TestReleaseJSONIsOffered
// does not see: those of `status`, which needs a cluster, and the optional ones.
// Each struct of the release must have a successor, of any name, with all its keys.
func TestReleaseJSONStructsAreOffered(t *testing.T) {
	forEachRelease(t, func(t *testing.T, store string) {
		structs := readJSONStructs(t)
		lines := offered.Set{}
		for _, keys := range structs {
			lines.Add(keys...)
		}
		for line := range lines.Stored(t, filepath.Join(store, "structs.txt")) {
			isSuccessor := func(keys []string) bool { return hasJSONKeys(keys, strings.Fields(line)) }
			if !slices.ContainsFunc(structs, isSuccessor) {
				t.Errorf("no struct has these JSON keys any more: %s", line)
			}
		}
	})
}

// hasJSONKeys lets an optional key become one that is always printed, but not the reverse.
func hasJSONKeys(keys, wanted []string) bool {
	for _, key := range wanted {
		alwaysPrinted := strings.TrimSuffix(key, ",omitempty")
		if !slices.Contains(keys, key) && !slices.Contains(keys, alwaysPrinted) {
			return false
		}
	}
	return true
}

// readJSONStructs returns the JSON tags of each struct in the packages that shape the output.
func readJSONStructs(t *testing.T) [][]string {
	var structs [][]string
	collect := func(node ast.Node) bool {
		if literal, ok := node.(*ast.StructType); ok {
			if keys := jsonTags(literal); len(keys) > 0 {
				structs = append(structs, keys)
			}
		}
		return true
	}
	for _, dir := range []string{"../../internal/cli", "../../internal/review"} {
		err := filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
			isProductCode := strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
			if err != nil || !isProductCode {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			ast.Inspect(file, collect)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return structs
}

func jsonTags(literal *ast.StructType) []string {
	var tags []string
	for _, field := range literal.Fields.List {
		if field.Tag == nil {
			continue
		}
		tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json")
		if tag != "" && tag != "-" {
			tags = append(tags, tag)
		}
	}
	return tags
}
