package main

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"platen.dev/platen"
	"platen.dev/platen/internal/test/offered"
)

// TestReleaseFieldsAreOffered reads the embedded schema, from which the loader
// derives what it accepts.
func TestReleaseFieldsAreOffered(t *testing.T) {
	forEachRelease(t, func(t *testing.T, store string) {
		schema := readSchema(t)
		stored := schema.lines.Stored(t, filepath.Join(store, "fields.txt"))
		for line := range stored {
			// A field may stop being required, since every old repository still gives it.
			if !schema.lines[line] && !strings.Contains(line, " requires ") {
				t.Errorf("no longer offered: %s", line)
			}
		}
		for line := range schema.lines {
			parent, _, isRequirement := strings.Cut(line, " requires ")
			// A struct that the release lacked may require anything, since no old repository has one.
			if isRequirement && stored[parent+" struct"] && !stored[line] {
				t.Errorf("newly required: %s", line)
			}
		}
	})
}

// schemaPaths lists every path of the schema with each kind of value that it takes.
type schemaPaths struct {
	t           *testing.T
	definitions map[string]ast.Expr
	lines       offered.Set
}

func readSchema(t *testing.T) schemaPaths {
	s := schemaPaths{t: t, definitions: map[string]ast.Expr{}, lines: offered.Set{}}
	names, err := fs.Glob(platen.Files(), platen.SchemaDir+"/*.cue")
	s.must(err)
	for _, name := range names {
		data, err := fs.ReadFile(platen.Files(), name)
		s.must(err)
		file, err := parser.ParseFile(name, data)
		s.must(err)
		for _, decl := range file.Decls {
			field, ok := decl.(*ast.Field)
			if !ok {
				continue
			}
			label, _, err := ast.LabelName(field.Label)
			s.must(err)
			s.definitions[label] = field.Value
			// Users may import the schema and name any of its definitions.
			s.lines.Add(label)
		}
	}
	s.add("#Platform", s.definitions["#Platform"])
	s.add("#Component", s.definitions["#Component"])
	return s
}

func (s schemaPaths) add(path string, expr ast.Expr) {
	switch expr := expr.(type) {
	case *ast.StructLit:
		s.addStruct(path, expr)
		return
	case *ast.ListLit:
		if rest, ok := expr.Elts[0].(*ast.Ellipsis); ok {
			s.add(path+"[]", rest.Type)
			return
		}
	case *ast.Ident:
		if definition, ok := s.definitions[expr.Name]; ok {
			s.add(path, definition)
			return
		}
	case *ast.BinaryExpr:
		if expr.Op == token.OR {
			s.add(path, expr.X)
			s.add(path, expr.Y)
			return
		}
	}
	// Anything else is listed as it is written, so a narrower constraint is a different line.
	text, err := format.Node(expr)
	s.must(err)
	s.lines.Add(path, strings.TrimSpace(string(text)))
}

func (s schemaPaths) addStruct(path string, literal *ast.StructLit) {
	s.lines.Add(path, "struct")
	for _, decl := range literal.Elts {
		switch decl := decl.(type) {
		case *ast.Ellipsis:
			s.lines.Add(path+".*", "_")
		case *ast.EmbedDecl:
			s.add(path, decl.Expr)
		case *ast.Field:
			if pattern, ok := decl.Label.(*ast.ListLit); ok {
				s.add(path+" keys", pattern.Elts[0])
				s.add(path+".*", decl.Value)
				continue
			}
			name, _, err := ast.LabelName(decl.Label)
			s.must(err)
			s.add(path+"."+name, decl.Value)
			// platen itself fills in a component's instance, so a new field there asks nothing of users.
			isFilledIn := strings.HasPrefix(path, "#Component.instance")
			if decl.Constraint != token.OPTION && !isFilledIn {
				s.lines.Add(path, "requires", name)
			}
		}
	}
}

func (s schemaPaths) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
