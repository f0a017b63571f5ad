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
	"platen.dev/platen/internal/diag/code"
)

// shape is what the schema allows at one place. A nil shape allows any data.
type shape struct {
	kind cue.Kind
	// alternatives are the branches of a disjunction whose branches differ in kind.
	alternatives []*shape

	fields   map[string]*shape
	required []string
	// isOpen says that a struct takes any key, with the shape of rest.
	isOpen bool
	// rest is the shape of an open struct's other fields, or of a list's elements.
	rest *shape

	// choices and pattern restrict a string.
	choices []string
	pattern *regexp.Regexp

	// isConstraint marks a field that holds CUE and not data.
	isConstraint bool
	// isSkipped marks a field that platen fills in and has checked already.
	isSkipped bool
}

// schema holds the shapes of the two kinds of package.
type schema struct{ platform, component *shape }

// compileSchema derives shapes from the embedded schema. It understands only the
// CUE that the schema uses, and panics on anything else. Every test that loads a
// platform therefore fails if the schema starts to use more.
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
	s := schema{
		platform:  definitions.shape(definitions["#Platform"]),
		component: definitions.shape(definitions["#Component"]),
	}
	s.platform.fields["policies"].rest.fields["require"] = &shape{isConstraint: true}
	s.component.fields["instance"] = &shape{isSkipped: true}
	s.component.fields["config"] = &shape{isSkipped: true}
	return s
}

// definitions holds the schema's top-level definitions by name, such as #Platform.
type definitions map[string]ast.Expr

// shape derives the shape of an expression of the schema.
func (d definitions) shape(expr ast.Expr) *shape {
	switch expr := expr.(type) {
	case *ast.Ident:
		return d.namedShape(expr.Name)
	case *ast.BasicLit:
		if expr.Kind != token.STRING {
			panic(fmt.Sprintf("the schema uses the literal %s", expr.Value))
		}
		choice, _ := literal.Unquote(expr.Value)
		return &shape{kind: cue.StringKind, choices: []string{choice}}
	case *ast.UnaryExpr:
		if expr.Op != token.MAT {
			panic(fmt.Sprintf("the schema uses the unary operator %s", expr.Op))
		}
		pattern := d.shape(expr.X).choices[0]
		return &shape{kind: cue.StringKind, pattern: regexp.MustCompile(pattern)}
	case *ast.BinaryExpr:
		if expr.Op != token.OR {
			panic(fmt.Sprintf("the schema uses the binary operator %s", expr.Op))
		}
		return either(d.shape(expr.X), d.shape(expr.Y))
	case *ast.ListLit:
		element := expr.Elts[0].(*ast.Ellipsis).Type
		return &shape{kind: cue.ListKind, rest: d.shape(element)}
	case *ast.StructLit:
		return d.structShape(expr)
	}
	panic(fmt.Sprintf("the schema uses %T", expr))
}

// namedShape derives the shape of a built-in type or of a definition.
func (d definitions) namedShape(name string) *shape {
	switch name {
	case "_":
		return nil
	case "string":
		return &shape{kind: cue.StringKind}
	case "bool":
		return &shape{kind: cue.BoolKind}
	case "int":
		return &shape{kind: cue.IntKind}
	}
	if d[name] == nil {
		panic(fmt.Sprintf("the schema uses the name %s", name))
	}
	return d.shape(d[name])
}

// either derives the shape of left | right. A shape can describe a choice among
// string literals, or between two different kinds.
func either(left, right *shape) *shape {
	if len(left.choices) > 0 && len(right.choices) > 0 {
		return &shape{kind: cue.StringKind, choices: slices.Concat(left.choices, right.choices)}
	}
	isNested := len(left.alternatives) > 0 || len(right.alternatives) > 0
	if left.kind == right.kind || isNested {
		panic("the schema uses a disjunction that is neither of string literals nor of two kinds")
	}
	return &shape{kind: left.kind | right.kind, alternatives: []*shape{left, right}}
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
				// A label without a name is a pattern, such as [string].
				s.isOpen = true
				s.rest = d.shape(decl.Value)
				continue
			}
			s.fields[name] = d.shape(decl.Value)
			if decl.Constraint == token.NOT {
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

// field returns the shape of a struct's field, and whether the struct allows the key.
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

// checkFields reports the unknown fields of the struct n, and the required fields
// that n lacks. A required field that is only misspelt is reported once, as unknown.
func (s *shape) checkFields(n *node, unknown []*node) diag.List {
	var (
		problems diag.List
		meant    []string
	)
	for _, child := range unknown {
		known := slices.Sorted(maps.Keys(s.fields))
		meant = append(meant, diag.Closest(child.key, known))
		hint := "the fields here are " + diag.Enumerate(known, 16)
		if n.parent == nil {
			hint = "put helpers in a _hidden field or a #Definition; " + hint
		}
		problems.Add(child.errorf(code.UnknownField, "unknown field %s", child.shortPath()).
			WithHint("%s", diag.Suggest(child.key, known, hint)))
	}
	for _, name := range s.required {
		if n.get(name) == nil && !slices.Contains(meant, name) {
			problems.Add(n.errorf(code.MissingSetting, "%s lacks the required field %s", n.shortPath(), name))
		}
	}
	return problems
}

// checkText reports a string that is none of the choices, or that does not match the pattern.
func (s *shape) checkText(n *node) diag.List {
	text := n.text()
	switch {
	case len(s.choices) > 0 && !slices.Contains(s.choices, text):
		quoted := make([]string, len(s.choices))
		for i, choice := range s.choices {
			quoted[i] = strconv.Quote(choice)
		}
		return diag.List{n.errorf(code.InvalidSetting, "%s cannot be %q", n.shortPath(), text).
			WithHint("it is one of %s", strings.Join(quoted, ", "))}
	// #Duration is the schema's only pattern.
	case s.pattern != nil && !s.pattern.MatchString(text):
		return diag.List{n.errorf(code.InvalidSetting, "%s cannot be %q", n.shortPath(), text).
			WithHint(`write a length of time such as "90s" or "1h30m"`)}
	}
	return nil
}

// wrongKind reports a value of the wrong kind, with a hint for the common slips.
func wrongKind(n *node, want *shape) diag.Problem {
	problem := n.errorf(code.InvalidSetting, "%s must be %s, not %s", n.shortPath(), kindName(want.kind), kindName(n.kind))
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

// kindName names a kind for a message, in words that need no knowledge of CUE.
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
