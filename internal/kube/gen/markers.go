package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// lifecycle is what a type's APILifecycle methods return.
type lifecycle struct {
	removed     int
	replacement string
}

// packageName gives "core.v1" for a file in k8s.io/api/core/v1.
func packageName(file string) string {
	dir := filepath.Dir(file)
	return filepath.Base(filepath.Dir(dir)) + "." + filepath.Base(dir)
}

// readLifecycle returns the lifecycle of each type in k8s.io/api, by "batch.v1beta1.CronJob".
func readLifecycle(dir string) (map[string]lifecycle, error) {
	removed := regexp.MustCompile(`\*(\w+)\) APILifecycleRemoved\(.*\n\s*return 1, (\d+)`)
	replaced := regexp.MustCompile(`\*(\w+)\) APILifecycleReplacement\(.*\n.*Group: "(.*)", Version: "(.*)", Kind: "(.*)"`)
	files, err := filepath.Glob(filepath.Join(dir, "*", "*", "zz_generated.prerelease-lifecycle.go"))
	types := map[string]lifecycle{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for _, m := range removed.FindAllStringSubmatch(string(data), -1) {
			minor, _ := strconv.Atoi(m[2])
			types[packageName(file)+"."+m[1]] = lifecycle{removed: minor}
		}
		for _, m := range replaced.FindAllStringSubmatch(string(data), -1) {
			name := packageName(file) + "." + m[1]
			successor := groupVersionKind{Group: m[2], Version: m[3], Kind: m[4]}
			types[name] = lifecycle{removed: types[name].removed, replacement: successor.apiVersion()}
		}
	}
	return types, err
}

// readEnums returns the values of each field whose type is marked +enum, by
// "core.v1.Container.imagePullPolicy". The OpenAPI document leaves them out.
func readEnums(dir string) (map[string][]string, error) {
	files, err := filepath.Glob(filepath.Join(dir, "*", "*", "types*.go"))
	e := enums{marked: map[string]bool{}, computed: map[string]bool{}, values: map[string][]string{}, fields: map[string]string{}}
	for _, name := range files {
		if strings.Contains(name, "swagger_doc") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.GenDecl); ok {
				e.declare(packageName(name)+".", decl)
			}
		}
	}
	byField := map[string][]string{}
	for field, goType := range e.fields {
		if e.marked[goType] && !e.computed[goType] {
			byField[field] = e.values[goType]
		}
	}
	return byField, err
}

// enums collects what Go source says about string types. Types are named as in "core.v1.PullPolicy".
type enums struct {
	// marked are the types with an +enum comment.
	marked map[string]bool
	// computed are the types with a constant that is not a literal, so that
	// their values are not all known.
	computed map[string]bool
	// values are the constants of each type.
	values map[string][]string
	// fields gives the type of each struct field.
	fields map[string]string
}

func (e enums) declare(pkg string, decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			doc := "\n" + decl.Doc.Text()
			e.marked[pkg+spec.Name.Name] = strings.Contains(doc, "\n+enum\n") || strings.Contains(doc, "\n+k8s:enum\n")
			if fields, ok := spec.Type.(*ast.StructType); ok {
				e.declareFields(pkg, spec.Name.Name, fields)
			}
		case *ast.ValueSpec:
			if len(spec.Values) == 1 {
				e.declareValue(pkg, spec.Type, spec.Values[0])
			}
		}
	}
}

// declareValue records a constant, written as `A T = "a"` or as `A = T("a")`.
func (e enums) declareValue(pkg string, goType, value ast.Expr) {
	if conversion, ok := value.(*ast.CallExpr); ok && len(conversion.Args) == 1 {
		goType = conversion.Fun
		value = conversion.Args[0]
	}
	name := elementType(pkg, goType)
	literal, ok := value.(*ast.BasicLit)
	if !ok {
		e.computed[name] = true
		return
	}
	if text, _ := strconv.Unquote(literal.Value); text != "" {
		e.values[name] = append(e.values[name], text)
	}
}

func (e enums) declareFields(pkg, owner string, fields *ast.StructType) {
	for _, field := range fields.Fields.List {
		if field.Tag != nil {
			tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
			name, _, _ := strings.Cut(tag.Get("json"), ",")
			e.fields[pkg+owner+"."+name] = elementType(pkg, field.Type)
		}
	}
}

// elementType names the type behind pointers and slices.
func elementType(pkg string, goType ast.Expr) string {
	switch goType := goType.(type) {
	case *ast.Ident:
		return pkg + goType.Name
	case *ast.StarExpr:
		return elementType(pkg, goType.X)
	case *ast.ArrayType:
		return elementType(pkg, goType.Elt)
	case *ast.SelectorExpr: // core/v1 is the only package whose enums other packages use.
		if from := goType.X.(*ast.Ident).Name; from == "v1" || from == "corev1" {
			return "core.v1." + goType.Sel.Name
		}
	}
	return ""
}
