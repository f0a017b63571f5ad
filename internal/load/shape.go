package load

import (
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"platen.dev/platen"
	"platen.dev/platen/internal/diag"
)

// shape is what the schema allows at one place. A nil shape allows any data.
type shape struct {
	kind cue.Kind
	// alternatives are shapes of different kinds.
	alternatives []*shape

	fields   map[string]*shape
	required []string
	// isOpen says that a struct takes any key, with the shape of rest.
	isOpen bool
	// rest is also the shape of a list's elements.
	rest *shape

	choices []string
	pattern *regexp.Regexp

	// isConstraint marks a field that holds CUE and not data.
	isConstraint bool
	// isSkipped marks a field that platen fills in and has checked already.
	isSkipped bool
}

// schema holds the shapes of the two kinds of package.
type schema struct{ platform, component *shape }

// compileSchema derives shapes from the embedded schema. It understands as much
// CUE as the schema uses and panics at the rest, which any test would show.
func compileSchema() schema {
	definitions := definitions{}
	names, _ := fs.Glob(platen.Files(), platen.SchemaDir+"/*.cue")
	for _, name := range names {
		data, _ := fs.ReadFile(platen.Files(), name)
		file, err := parser.ParseFile(name, data)
		if err != nil {
			panic(err)
		}
		for _, decl := range file.Decls {
			if field, ok := decl.(*ast.Field); ok {
				definitions[field.Label.(*ast.Ident).Name] = field.Value
			}
		}
	}
	s := schema{platform: definitions.shape(definitions["#Platform"]), component: definitions.shape(definitions["#Component"])}
	s.platform.fields["policies"].rest.fields["require"] = &shape{isConstraint: true}
	s.component.fields["instance"] = &shape{isSkipped: true}
	s.component.fields["config"] = &shape{isSkipped: true}
	return s
}

type definitions map[string]ast.Expr

func (d definitions) shape(expr ast.Expr) *shape {
	switch expr := expr.(type) {
	case *ast.Ident:
		if kind, ok := map[string]cue.Kind{"string": cue.StringKind, "bool": cue.BoolKind, "int": cue.IntKind}[expr.Name]; ok {
			return &shape{kind: kind}
		}
		if expr.Name == "_" {
			return nil
		}
		return d.shape(d[expr.Name])
	case *ast.BasicLit:
		choice, _ := literal.Unquote(expr.Value)
		return &shape{kind: cue.StringKind, choices: []string{choice}}
	case *ast.UnaryExpr:
		return &shape{kind: cue.StringKind, pattern: regexp.MustCompile(d.shape(expr.X).choices[0])}
	case *ast.BinaryExpr:
		left, right := d.shape(expr.X), d.shape(expr.Y)
		if left.kind == right.kind {
			return &shape{kind: left.kind, choices: append(left.choices, right.choices...)}
		}
		return &shape{kind: left.kind | right.kind, alternatives: []*shape{left, right}}
	case *ast.ListLit:
		return &shape{kind: cue.ListKind, rest: d.shape(expr.Elts[0].(*ast.Ellipsis).Type)}
	case *ast.StructLit:
		return d.structShape(expr)
	}
	panic(fmt.Sprintf("the schema uses %T", expr))
}

func (d definitions) structShape(lit *ast.StructLit) *shape {
	s := &shape{kind: cue.StructKind, fields: map[string]*shape{}}
	for _, decl := range lit.Elts {
		switch decl := decl.(type) {
		case *ast.Ellipsis:
			s.isOpen = true
		case *ast.EmbedDecl:
			embedded := d.shape(decl.Expr)
			maps.Copy(s.fields, embedded.fields)
			s.required = append(s.required, embedded.required...)
		case *ast.Field:
			name, _, err := ast.LabelName(decl.Label)
			if err != nil {
				s.isOpen, s.rest = true, d.shape(decl.Value)
				continue
			}
			if s.fields[name] = d.shape(decl.Value); decl.Constraint == token.NOT {
				s.required = append(s.required, name)
			}
		}
	}
	return s
}

// forKind returns the alternative for a value of the kind, and whether there is one.
func (s *shape) forKind(kind cue.Kind) (*shape, bool) {
	if s == nil {
		return nil, true
	}
	for _, alternative := range s.alternatives {
		if alternative.kind == kind {
			return alternative, true
		}
	}
	return s, s.kind == kind
}

func (s *shape) field(key string) (*shape, bool) {
	if s == nil {
		return nil, true
	}
	if inner, ok := s.fields[key]; ok {
		return inner, true
	}
	return s.rest, s.isOpen
}

func (s *shape) element() *shape {
	if s == nil {
		return nil
	}
	return s.rest
}

func (s *shape) checkFields(n *node, unknown []*node) diag.List {
	var (
		problems diag.List
		meant    []string
	)
	for _, child := range unknown {
		known := slices.Sorted(maps.Keys(s.fields))
		meant = append(meant, diag.Closest(child.key, known))
		hint := "the fields here are " + diag.Enumerate(known, 14)
		if n.parent == nil {
			hint = "put helpers in a _hidden field or a #Definition; " + hint
		}
		problems.Add(child.errorf("unknown field %s", child.shortPath()).
			WithHint("%s", diag.Suggest(child.key, known, hint)))
	}
	for _, name := range s.required {
		if n.get(name) == nil && !slices.Contains(meant, name) {
			problems.Add(n.errorf("%s lacks the required field %s", n.shortPath(), name))
		}
	}
	return problems
}

func (s *shape) checkText(n *node) diag.List {
	switch text := n.text(); {
	case len(s.choices) > 0 && !slices.Contains(s.choices, text):
		quoted := make([]string, len(s.choices))
		for i, choice := range s.choices {
			quoted[i] = strconv.Quote(choice)
		}
		return diag.List{n.errorf("%s cannot be %q", n.shortPath(), text).
			WithHint("it is one of %s", strings.Join(quoted, ", "))}
	case s.pattern != nil && !s.pattern.MatchString(text):
		return diag.List{n.errorf("%s cannot be %q", n.shortPath(), text).
			WithHint(`write a length of time such as "90s" or "1h30m"`)}
	}
	return nil
}

func wrongKind(n *node, want *shape) diag.Problem {
	problem := n.errorf("%s must be %s, not %s", n.shortPath(), kindName(want.kind), kindName(n.kind))
	switch {
	case want.kind == cue.StringKind && n.kind&(cue.NumberKind|cue.BoolKind) != 0:
		return problem.WithHint("put it in quotes")
	case want.kind&cue.ListKind != 0 && n.kind != cue.NullKind:
		return problem.WithHint("put it in [brackets]")
	case want.isOpen && want.rest != nil && n.kind == cue.ListKind:
		return problem.WithHint("give each entry a name: %s: NAME: ...", n.key)
	}
	return problem
}

func kindName(kind cue.Kind) string {
	switch kind {
	case cue.ListKind | cue.StructKind:
		return "a list or a set"
	case cue.IntKind, cue.FloatKind:
		return "a number"
	case cue.BoolKind:
		return "true or false"
	case cue.NullKind, cue.BytesKind:
		return kind.String()
	}
	return "a " + kind.String()
}
