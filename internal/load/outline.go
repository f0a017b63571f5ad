package load

import (
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// outline says where a package's fields are written in the source. CUE's own
// positions are not enough. For a struct, CUE may give any of its declarations,
// such as a pattern that applies to all clusters. Some errors have no position.
type outline struct {
	pos   token.Pos
	named map[string]*outline
	// pattern holds the declarations under [pattern] labels.
	pattern *outline
}

func newOutline(files []*ast.File) *outline {
	o := &outline{}
	for _, file := range files {
		o.addAll(file.Decls)
	}
	return o
}

func (o *outline) addAll(decls []ast.Decl) {
	for _, decl := range decls {
		switch decl := decl.(type) {
		case *ast.Field:
			if inner := o.declare(decl); inner != nil {
				inner.add(decl.Value)
			}
		case *ast.Comprehension:
			o.add(decl.Value)
		case *ast.EmbedDecl:
			o.add(decl.Expr)
		}
	}
}

func (o *outline) add(expr ast.Expr) {
	switch expr := expr.(type) {
	case *ast.StructLit:
		o.addAll(expr.Elts)
	case *ast.BinaryExpr:
		if expr.Op == token.AND {
			o.add(expr.X)
			o.add(expr.Y)
		}
	}
}

// declare returns the outline of a field, which it adds if need be. It returns nil
// for a computed label.
func (o *outline) declare(field *ast.Field) *outline {
	label := ast.Node(field.Label)
	if alias, ok := label.(*ast.Alias); ok {
		label = alias.Expr
	}
	if _, ok := label.(*ast.ListLit); ok {
		if o.pattern == nil {
			o.pattern = &outline{}
		}
		return o.pattern
	}
	name, _, err := ast.LabelName(field.Label)
	if err != nil {
		return nil
	}
	if o.named == nil {
		o.named = map[string]*outline{}
	}
	if o.named[name] == nil {
		o.named[name] = &outline{pos: field.Pos()}
	}
	return o.named[name]
}

// descend returns the outlines that apply to the field key. Declarations by name
// come before patterns.
func descend(outlines []*outline, key string) []*outline {
	var inner []*outline
	for _, o := range outlines {
		if named := o.named[key]; named != nil {
			inner = append(inner, named)
		}
	}
	for _, o := range outlines {
		if o.pattern != nil {
			inner = append(inner, o.pattern)
		}
	}
	return inner
}

// locate returns the deepest declaration on the way to path.
func (o *outline) locate(path manifest.Path) (found diag.Position) {
	outlines := []*outline{o}
	for _, segment := range path {
		outlines = descend(outlines, segment.Key)
		if len(outlines) > 0 {
			found = position(outlines[0].pos).Or(found)
		}
	}
	return found
}
