package load

import (
	"slices"

	"cuelang.org/go/cue/ast"
)

// scope is the part of an object that a requirement looks at: some fields of a
// struct, or a part of each item of a list. A nil scope is the whole value.
type scope struct {
	fields map[string]*scope
	items  *scope
}

// scopeOf derives a requirement's scope from its syntax. Only plain fields and
// [...T] lists narrow the scope; any other expression may look at the whole value
// below it. If a field refers to another field, the scope is the whole object.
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
			// These declarations constrain no field.
		case *ast.Field:
			name, _, err := ast.LabelName(decl.Label)
			_, repeated := s.fields[name]
			if err != nil || repeated {
				return nil
			}
			s.fields[name] = scopeOfExpr(decl.Value)
		default:
			return nil
		}
	}
	return s
}

// refersToFields reports whether syntax may refer to one of its own fields. It
// compares names without resolving them, so it may wrongly say yes, which only costs time.
func refersToFields(syntax ast.Node) bool {
	labels := map[string]bool{"self": true}
	notReferences := map[ast.Node]bool{}
	var identifiers []*ast.Ident
	hasAlias := false
	ast.Walk(syntax, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Field:
			if label, ok := n.Label.(*ast.Ident); ok {
				labels[label.Name] = true
				notReferences[label] = true
			}
		case *ast.SelectorExpr:
			notReferences[n.Sel] = true
		case *ast.Alias, *ast.PostfixAlias:
			hasAlias = true
		case *ast.Ident:
			identifiers = append(identifiers, n)
		}
		return true
	}, nil)
	namesField := func(n *ast.Ident) bool { return labels[n.Name] && !notReferences[n] }
	return hasAlias || slices.ContainsFunc(identifiers, namesField)
}

// narrow returns a copy of value without the parts that are outside the scope.
func (s *scope) narrow(value any) any {
	if s == nil {
		return value
	}
	if fields, ok := value.(map[string]any); ok && s.fields != nil {
		seen := make(map[string]any, len(s.fields))
		for key, inner := range s.fields {
			if fields[key] != nil {
				seen[key] = inner.narrow(fields[key])
			}
		}
		return seen
	}
	if list, ok := value.([]any); ok && s.items != nil {
		seen := make([]any, len(list))
		for i, item := range list {
			seen[i] = s.items.narrow(item)
		}
		return seen
	}
	return value
}
