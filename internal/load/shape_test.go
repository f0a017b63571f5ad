package load

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/parser"

	"platen.dev/platen"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/source"
)

func TestEveryFieldOfTheSchemaHasAComment(t *testing.T) {
	names, _ := fs.Glob(platen.Files(), platen.SchemaDir+"/*.cue")
	fields := 0
	for _, name := range names {
		data, _ := fs.ReadFile(platen.Files(), name)
		file, err := parser.ParseFile(name, data, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		ast.Walk(file, func(n ast.Node) bool {
			if field, ok := n.(*ast.Field); ok {
				if label, ok := field.Label.(*ast.Ident); ok && len(ast.Comments(field)) == 0 {
					t.Errorf("%s: %s has no comment", field.Pos(), label.Name)
				}
				fields++
			}
			return true
		}, nil)
	}
	if fields < 100 {
		t.Errorf("only %d fields were found", fields)
	}
}

// A shape that misread the schema would silently accept or refuse the wrong values.
func TestShapesPanicOnCUEThatTheyDoNotKnow(t *testing.T) {
	for text, want := range map[string]string{
		`!~"a"`:            "unary operator !~",
		`!="a"`:            "unary operator !=",
		`*"a" | "b"`:       "unary operator *",
		`string & =~"a"`:   "binary operator &",
		`"a" + "b"`:        "binary operator +",
		`1`:                "literal 1",
		`float`:            "name float",
		`"a" | string`:     "disjunction",
		`{a: _} | {b: _}`:  "disjunction",
		`"a" | int | bool`: "disjunction",
		`close({})`:        "CallExpr",
	} {
		t.Run(text, func(t *testing.T) {
			expr, err := parser.ParseExpr("", text)
			if err != nil {
				t.Fatal(err)
			}
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic is %q, want one about %q", got, want)
				}
			}()
			definitions{}.shape(expr)
		})
	}
}

// Editors unify with the schema and platen walks its shapes: they must agree.
func TestShapesAgreeWithUnification(t *testing.T) {
	pkg := New(t.Context(), Options{}).compile(source.New(os.DirFS("../..")), packageRef{dir: platen.SchemaDir}, nil)
	if len(pkg.problems) > 0 {
		t.Fatal(pkg.problems)
	}
	shapes := compileSchema()
	for definition, test := range map[string]struct {
		shape *shape
		texts []string
	}{
		"#Platform": {shapes.platform, []string{
			`{}`, `cluster: {}`, `_helper: 1, #Helper: int`, `clusters: a: {}`, `clusters: a: kubeVersion: 1`, `clusters: a: kubeVersion: "1"`,
			`clusters: a: {kubeVersion: "1", crds: {a: true}, apiVersions: ["a"], facts: a: [1, null]}`, `clusters: a: {kubeVersion: "1", crds: {a: 1}}`,
			`clusters: a: {kubeVersion: "1", crds: [true]}`, `clusters: a: {kubeVersion: "1", scopes: a: b: "Global"}`,
			`flux: interval: "1h30m"`, `flux: interval: "1d"`, `flux: decryption: secretRef: {}`, `flux: sourceRef: kind: "Bucket"`, `flux: wait: null`,
			`projects: a: {namespace: "a", clusters: b: namespace: "b"}`, `projects: a: clusters: b: clusters: {}`, `projects: a: grants: [{kind: "A"}, {knd: "A"}]`,
			`policies: a: require: a: 1`, `policies: a: message: "a"`,
		}},
		"#Component": {shapes.component, []string{
			`config: a: 1`, `helm: a: {}`, `helm: a: chart: {path: "a", plainHTTP: true}`, `helm: a: chart: url: "a"`, `files: {a: true}`,
			`resources: A: a: {b: 1}`, `resources: A: a: 1`, `stages: main: []`, `patches: a: {target: {}, json: [{op: "add", path: "", value: null}]}`,
			`patches: a: {target: {}, json: [{op: "set", path: ""}]}`, `patches: a: merge: {}`,
		}},
	} {
		for _, text := range test.texts {
			r := reader{incomplete: func(n *node, err error) diag.List { return diag.From(err, n.position()) }}
			r.read(&node{}, cuecontext.New().CompileString(text), test.shape, 0)
			unified := pkg.value.LookupPath(cue.ParsePath(definition)).Unify(pkg.context.CompileString(text))
			if err := unified.Validate(cue.Concrete(true)); (err != nil) != r.problems.HasErrors() {
				t.Errorf("%s: CUE says %v, platen says %v", text, err, r.problems)
			}
		}
	}
}
