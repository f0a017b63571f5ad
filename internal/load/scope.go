package load

import (
	"slices"

	"cuelang.org/go/cue/ast"
)

// scope says which fields of a struct, or what of each item of a list, a
// requirement looks at. A nil scope takes in the whole value.
type scope struct {
	fields map[string]*scope
	items  *scope
}

// scopeOf reads a scope off syntax. Whatever is more than nested fields and
// lists takes in all below it, and a field that refers to another takes in all.
func scopeOf(syntax ast.Node) *scope {
	if refersToFields(syntax) {
		return nil
	}
	if file, ok := syntax.(*ast.File); ok {
		return scopeOfDecls(file.Decls)
	}
	expr, _ := syntax.(ast.Expr)
	return scopeOfExpr(expr)
}

func scopeOfExpr(expr ast.Expr) *scope {
	switch expr := expr.(type) {
	case *ast.StructLit:
		return scopeOfDecls(expr.Elts)
	case *ast.ListLit:
		if len(expr.Elts) == 1 {
			if rest, ok := expr.Elts[0].(*ast.Ellipsis); ok {
				return &scope{items: scopeOfExpr(rest.Type)}
			}
		}
	}
	return nil
}

func scopeOfDecls(decls []ast.Decl) *scope {
	s := &scope{fields: map[string]*scope{}}
	for _, decl := range decls {
		switch decl := decl.(type) {
		case *ast.ImportDecl, *ast.Package, *ast.CommentGroup, *ast.LetClause, *ast.Attribute:
		case *ast.Field:
			name, _, err := ast.LabelName(decl.Label)
			if _, repeated := s.fields[name]; err != nil || repeated {
				return nil
			}
			s.fields[name] = scopeOfExpr(decl.Value)
		default:
			return nil
		}
	}
	return s
}

// refersToFields goes by names alone, so it errs towards yes.
func refersToFields(syntax ast.Node) bool {
	labels, notReferences := map[string]bool{"self": true}, map[ast.Node]bool{}
	var identifiers []*ast.Ident
	found := false
	ast.Walk(syntax, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Field:
			if label, ok := n.Label.(*ast.Ident); ok {
				labels[label.Name], notReferences[label] = true, true
			}
		case *ast.SelectorExpr:
			notReferences[n.Sel] = true
		case *ast.Alias, *ast.PostfixAlias:
			found = true
		case *ast.Ident:
			identifiers = append(identifiers, n)
		}
		return true
	}, nil)
	return found || slices.ContainsFunc(identifiers, func(n *ast.Ident) bool { return labels[n.Name] && !notReferences[n] })
}

func (s *scope) narrow(value any) any {
	if fields, ok := value.(map[string]any); ok && s != nil && s.fields != nil {
		seen := make(map[string]any, len(s.fields))
		for key, inner := range s.fields {
			if fields[key] != nil {
				seen[key] = inner.narrow(fields[key])
			}
		}
		return seen
	}
	if list, ok := value.([]any); ok && s != nil && s.items != nil {
		seen := make([]any, len(list))
		for i, item := range list {
			seen[i] = s.items.narrow(item)
		}
		return seen
	}
	return value
}
