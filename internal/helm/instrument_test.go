package helm

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template/parse"

	"github.com/Masterminds/sprig/v3"

	"platen.dev/platen/internal/spec"
)

// A function that a library upgrade adds may depend on chance, the clock or the
// machine. It must not reach templates before someone has read it.
func TestEveryFunctionIsReplacedOrKnownToBeStable(t *testing.T) {
	stable := wordsIn(t, "testdata/stable-functions.txt")
	if tested == spec.HelmV4 {
		stable = append(stable, wordsIn(t, "testdata/stable-functions-v4.txt")...)
	}
	offered := slices.AppendSeq(helmFunctions(t), maps.Keys(sprig.TxtFuncMap()))
	for _, name := range offered {
		if isReplaced(name) == slices.Contains(stable, name) {
			t.Errorf("%s must be either in isReplaced or in testdata/stable-functions*.txt", name)
		}
		method := strings.ToUpper(name[:1]) + name[1:]
		if _, exists := reflect.TypeFor[callback]().MethodByName(method); isReplaced(name) && !exists {
			t.Errorf("%s is replaced, but callback has no method %s", name, method)
		}
	}
	for _, name := range stable {
		if !slices.Contains(offered, name) {
			t.Errorf("%s is in testdata/stable-functions*.txt, but no longer exists", name)
		}
	}
}

// wordsIn returns the words of a file, without its comments.
func wordsIn(t *testing.T, name string) (words []string) {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	return words
}

func TestTemplatesCannotReadTheEnvironment(t *testing.T) {
	for _, function := range []string{"env", "expandenv"} {
		_, problems := NewRenderer().Render(request(t, chartWith("a: {{ "+function+` "HOME" }}`), ""))
		wantMessages(t, problems, `chart/templates/cm.yaml:6:1: invalid template: function "`+function+`" not defined`)
	}
}

// helmFunctions returns the names that Helm adds to sprig's. The engine does not
// export its map, so they are read from the two functions that build it.
func helmFunctions(t *testing.T) (names []string) {
	t.Helper()
	collect := func(node ast.Node) bool {
		var key ast.Expr
		switch node := node.(type) {
		case *ast.KeyValueExpr:
			key = node.Key
		case *ast.IndexExpr:
			key = node.Index
		}
		if literal, ok := key.(*ast.BasicLit); ok && literal.Kind == gotoken.STRING {
			name, _ := strconv.Unquote(literal.Value)
			names = append(names, name)
		}
		return true
	}
	for _, name := range []string{"funcs.go", "engine.go"} {
		file, err := parser.ParseFile(gotoken.NewFileSet(), filepath.Join(helmModule(t), "pkg", "engine", name), nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, declared := range file.Decls {
			function, ok := declared.(*ast.FuncDecl)
			if ok && (function.Name.Name == "funcMap" || function.Name.Name == "initFunMap") {
				ast.Inspect(function, collect)
			}
		}
	}
	if !slices.Contains(names, "toYaml") || !slices.Contains(names, "fail") {
		t.Fatalf("Helm builds its functions elsewhere now; found only %v", names)
	}
	return names
}

func FuzzInstrumentedTemplateStaysValid(f *testing.F) {
	for _, seed := range []string{
		`{{ randAlphaNum 8 | quote }}{{ now.Year }}{{ (genCA "a" 1).Cert }}`,
		"{{- range $i, $v := until 3 -}}\n{{ $v }}{{ else }}{{/* now }} */}}{{ end }}",
		`{{ define "a" }}{{ include "a" . }}{{ end }}{{ block "b" . }}{{ template "a" }}{{ end }}`,
		"{{ tpl (printf `}}\n%s` .a).b $ }}{{ '\"' }}{{ keys . | sortAlpha }}{{ sortAlpha (keys .) }}",
		`{{ if "a/v1" | $.Capabilities.APIVersions.Has }}{{ else if has "b" .APIVersions }}{{ .Has -1.5 }}{{ end }}`,
		`{{ $_ := set . "a" (merge (dict) .b) }}{{ with $x := lookup "" "" "" "" }}{{ $x = values . }}{{ end }}`,
		`{{ dict.a }}{{ tpl.a }}{{ include.a }}{{ quote . | }}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		edits := instrument(text, func(int) int { return 0 })
		edited := applyEdits(text, edits)
		if strings.Count(edited, "\n") != strings.Count(text, "\n") {
			t.Fatalf("%q becomes %q, with another number of lines", text, edited)
		}
		if _, _, err := parseTemplate("fuzz", text); err != nil {
			return
		}
		for _, edit := range []func(*editor, action){checkForCycles, recordCourse} {
			probed := (&probe{edit: edit}).apply(edited, func(int) int { return 0 })
			if _, _, err := parseTemplate("fuzz", probed); err != nil {
				t.Fatalf("%q becomes %q under a probe: %v", text, probed, err)
			}
		}
		_, trees, err := parseTemplate("fuzz", edited)
		if err != nil {
			t.Fatalf("%q becomes %q: %v", text, edited, err)
		}
		for _, tree := range trees {
			if name := unreplacedCall(reflect.ValueOf(tree.Root)); name != "" {
				t.Fatalf("%q becomes %q, which still calls %s", text, edited, name)
			}
		}
	})
}

// unreplacedCall returns a function in a syntax tree that should have been replaced, or "".
func unreplacedCall(node reflect.Value) string {
	var children []reflect.Value
	switch node.Kind() {
	case reflect.Pointer, reflect.Interface:
		children = append(children, node.Elem())
	case reflect.Slice:
		for _, item := range node.Seq2() {
			children = append(children, item)
		}
	case reflect.Struct:
		// The edits themselves call lookup, and sorted keys are left as they are.
		identifier, ok := node.Interface().(parse.IdentifierNode)
		if ok && isReplaced(identifier.Ident) && identifier.Ident != "lookup" && identifier.Ident != "keys" {
			return identifier.Ident
		}
		for i := range node.NumField() {
			if node.Type().Field(i).IsExported() {
				children = append(children, node.Field(i))
			}
		}
	}
	for _, child := range children {
		if name := unreplacedCall(child); name != "" {
			return name
		}
	}
	return ""
}
