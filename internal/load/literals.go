package load

import (
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Setting is one field of an instance's settings, as `platen set` needs to know it.
type Setting struct {
	// IsSet is false if the platform does not give the field. Only Own is then known.
	IsSet    bool
	Value    any
	Position diag.Position
	// Written is the CUE that leads to the field which gives the value, such as
	// `projects: shop: config: tag:`. Own leads to the field for this instance alone.
	Written, Own string
}

// Setting looks up a field of an instance of the work tree.
func (l *Loader) Setting(instance *spec.Instance, keys []string) Setting {
	address := instance.Address
	own := []string{"clusters", address.Cluster}
	if address.Project != "" {
		own = []string{"projects", address.Project, "clusters", address.Cluster}
	}
	if !address.IsSetup() {
		own = append(own, "components", address.Name)
	}
	setting := Setting{Own: labelsText(manifest.Keys(slices.Concat(own, keys)...))}
	if n, found := l.inputs[instance].settings.find(manifest.Keys(keys...)); found {
		setting.IsSet = true
		setting.Value = n.plain()
		setting.Position = n.position()
		setting.Written = labelsText(n.path())
	}
	return setting
}

func labelsText(path manifest.Path) string {
	var labels []string
	for _, segment := range path {
		labels = append(labels, cue.Str(segment.Key).String()+":")
	}
	return strings.Join(labels, " ")
}

// Quote returns text as a CUE string.
func Quote(text string) string { return literal.String.Quote(text) }

// Literal is a scalar that is spelt out in a file.
type Literal struct {
	// Start and End are its offsets in the file, in bytes.
	Start, End int
	Line       int
	Value      any
	// Keys are the names of the fields that it is written in.
	Keys []string
}

// Literals returns the scalars of a CUE file that are the whole value of a field or of
// a let. A file that does not parse has none.
func Literals(name string, data []byte) []Literal {
	file, err := parser.ParseFile(name, data)
	if err != nil {
		return nil
	}
	context := cuecontext.New()
	var (
		literals []Literal
		keys     []string
	)
	add := func(expr ast.Expr) {
		for _, scalar := range scalarsOf(expr) {
			r := reader{incomplete: func(*node, error) diag.List { return nil }}
			n := &node{}
			r.read(n, context.BuildExpr(scalar), nil, 0)
			literals = append(literals, Literal{
				Start: scalar.Pos().Offset(), End: scalar.End().Offset(), Line: scalar.Pos().Line(), Value: n.plain(), Keys: slices.Clone(keys),
			})
		}
	}
	enter := func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Field:
			key, _, _ := ast.LabelName(n.Label) // A computed label counts as "".
			keys = append(keys, key)
			add(n.Value)
		case *ast.LetClause:
			add(n.Expr)
		}
		return true
	}
	leave := func(n ast.Node) {
		if _, isField := n.(*ast.Field); isField {
			keys = keys[:len(keys)-1]
		}
	}
	ast.Walk(file, enter, leave)
	return literals
}

// scalarsOf returns the literal that an expression is, also beside a constraint as in
// `string & "a"`. It skips a default, and any other operand.
func scalarsOf(expr ast.Expr) []ast.Expr {
	switch expr := expr.(type) {
	case *ast.BasicLit:
		return []ast.Expr{expr}
	case *ast.UnaryExpr:
		if _, isNumber := expr.X.(*ast.BasicLit); isNumber && expr.Op == token.SUB {
			return []ast.Expr{expr}
		}
	case *ast.ParenExpr:
		return scalarsOf(expr.X)
	case *ast.BinaryExpr:
		if expr.Op == token.AND {
			return append(scalarsOf(expr.X), scalarsOf(expr.Y)...)
		}
	}
	return nil
}
