package main

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
)

// switches say which APIs a server enables when no flag says otherwise, by
// "batch.v1beta1" or, for one resource, "batch.v1beta1/cronjobs".
type switches map[string]bool

// on reports whether the resource of a type is served by default.
func (s switches) on(typeName, resource string) bool {
	pkg := typeName[:strings.LastIndex(typeName, ".")]
	if on, ok := s[pkg+"/"+resource]; ok {
		return on
	}
	// The groups apiextensions and apiregistration have their own servers, which enable every version.
	return s[pkg] || strings.HasPrefix(pkg, "apiextensions.") || strings.HasPrefix(pkg, "apiregistration.")
}

// readSwitches follows the calls in kube-apiserver's DefaultAPIResourceConfigSource.
func readSwitches(dir string) (switches, error) {
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, "pkg/controlplane/instance.go"), nil, 0)
	if err != nil {
		// Older releases keep the function in another file.
		file, err = parser.ParseFile(token.NewFileSet(), filepath.Join(dir, "pkg/master/master.go"), nil, 0)
	}
	if err != nil {
		return nil, err
	}
	s := switches{}
	source := newServerSource(file)
	for node := range ast.Preorder(file) {
		call, method := methodCall(node)
		switch method {
		case "EnableVersions", "EnableResources", "DisableVersions", "DisableResources":
			for _, name := range source.apis(call.Args) {
				s[name] = strings.HasPrefix(method, "Enable")
			}
		}
	}
	if !s["core.v1"] || !s["apps.v1"] {
		return nil, errors.New("cannot find the APIs that are enabled by default")
	}
	return s, nil
}

// methodCall returns the call and the method's name if node has the form x.Method(...).
func methodCall(node ast.Node) (*ast.CallExpr, string) {
	if call, ok := node.(*ast.CallExpr); ok {
		if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
			return call, selector.Sel.Name
		}
	}
	return nil, ""
}

// serverSource resolves the names in one Go file.
type serverSource struct {
	packages  map[string]string
	variables map[string][]ast.Expr
}

func newServerSource(file *ast.File) serverSource {
	s := serverSource{map[string]string{}, map[string][]ast.Expr{}}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.ImportSpec:
			path, _ := strconv.Unquote(node.Path.Value)
			if parts := strings.Split(path, "/"); node.Name != nil && len(parts) > 1 {
				s.packages[node.Name.Name] = strings.Join(parts[len(parts)-2:], ".")
			}
		case *ast.ValueSpec:
			s.variables[node.Names[0].Name] = node.Values
		}
	}
	return s
}

// apis lists the group versions and resources that the expressions name.
func (s serverSource) apis(exprs []ast.Expr) []string {
	var names []string
	for _, expr := range exprs {
		switch expr := expr.(type) {
		case *ast.Ident:
			names = append(names, s.apis(s.variables[expr.Name])...)
		case *ast.CompositeLit:
			names = append(names, s.apis(expr.Elts)...)
		case *ast.SelectorExpr: // batchv1.SchemeGroupVersion
			names = append(names, s.packages[expr.X.(*ast.Ident).Name])
		case *ast.CallExpr: // batchv1.SchemeGroupVersion.WithResource("jobs")
			resource, _ := strconv.Unquote(expr.Args[0].(*ast.BasicLit).Value)
			receiver := expr.Fun.(*ast.SelectorExpr).X
			groupVersion := s.apis([]ast.Expr{receiver})[0]
			names = append(names, groupVersion+"/"+resource)
		}
	}
	return names
}
