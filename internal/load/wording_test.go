package load

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"platen.dev/platen/internal/source"
)

// faultsOf returns the errors that CUE really gives for text.
func faultsOf(text string) []fault {
	return allFaults(cuecontext.New().CompileString(text).Validate(cue.Concrete(true)))
}

func TestEvaluationErrorsAreRecognised(t *testing.T) {
	unrelated := faultsOf(`a: 1 & 2`)[0]
	for text, matches := range map[string]func(fault) bool{
		`a: (1 | 2) & 3`:              fault.isDisjunction,
		`#A: {b?: 1}, a: #A & {c: 1}`: fault.isUnknownField,
		`a: int`:                      fault.isIncomplete,
		`a: 1 | 2`:                    fault.isIncomplete,
		`a!: int`:                     fault.isRequiredField,
		`a: "x" & =~"("`:              fault.isInvalidRegexp,
		`a: _|_`:                      fault.isExplicitError,
		`a: config.b`:                 func(f fault) bool { return f.isUndeclared("config") },
		`a: instance.name`:            func(f fault) bool { return f.isUndeclared("instance") },
		`facts: {}, a: facts.region`: func(f fault) bool {
			name, ok := undefinedField(f.message)
			return ok && name == "region"
		},
	} {
		if found := faultsOf(text); !slices.ContainsFunc(found, matches) {
			t.Errorf("%s: no match in %v", text, found)
		}
		if matches(unrelated) {
			t.Errorf("%s: the match also takes %q", text, unrelated.message)
		}
	}
}

func TestQuotedValuesAreCutFromEveryKindOfMessage(t *testing.T) {
	texts := map[string]string{
		"conflicting values": `password: "hunter2" & "b"`,
		"invalid value":      `password: "hunter2" & =~"^b"`,
		"invalid operand":    `password: "hunter2" + 1`,
		"incomplete value":   `password: "hunter2" | "b"`,
		"cannot use":         "import \"list\"\npassword: list.Sum(\"hunter2\")",
		"cannot range over":  `password: [for c in "hunter2" {c}]`,
		"error in call":      "import \"strconv\"\npassword: strconv.Atoi(\"hunter2\")",
	}
	for _, opening := range quotingOpenings() {
		found := faultsOf(texts[opening])
		if len(found) == 0 || !strings.Contains(found[0].message, "hunter2") {
			t.Errorf("%s: CUE quotes no value in %v", opening, found)
			continue
		}
		if message, _ := found[0].explain(cue.Value{}); message != opening {
			t.Errorf("%q became %q, want %q", found[0].message, message, opening)
		}
	}
}

// compilePlatform compiles a platform package, beside a package with a broken import.
func compilePlatform(t *testing.T, text string, tags ...string) *cuePackage {
	t.Helper()
	files := source.New(fstest.MapFS{
		"cue.mod/module.cue":    {Data: []byte("module: \"a.example/m\"\nlanguage: version: \"v0.17.0\"")},
		"lib/lib.cue":           {Data: []byte("package lib\nimport \"a.example/m/gone\"\na: gone.a")},
		"platform/platform.cue": {Data: []byte("package platform\n" + text)},
	})
	return New(t.Context(), Options{Tags: tags, Offline: true}).compile(files, packageRef{dir: platformDir}, nil)
}

func TestAFailedImportIsReducedToItsCause(t *testing.T) {
	problems := compilePlatform(t, "import \"a.example/m/lib\"\na: lib.a").problems
	if len(problems) == 0 || !strings.HasPrefix(problems[0].Message, `cannot find package "a.example/m/gone"`) {
		t.Errorf("got %v", problems)
	}
}

func TestAnImportOfMissingTypesGetsAHint(t *testing.T) {
	problems := compilePlatform(t, "import \"platen.dev/types/charts/web\"\na: web.#Values").problems
	if len(problems) == 0 || !strings.Contains(problems[0].Hint, "`platen types` writes it") {
		t.Errorf("got %v", problems)
	}
}

func TestTagsThatAPackageDoesNotUseAreDropped(t *testing.T) {
	pkg := compilePlatform(t, "a: string @tag(used)", "key=value", "used=1", "name")
	if len(pkg.problems) > 0 || !slices.Equal(pkg.tags, []string{"used=1"}) {
		t.Errorf("got the tags %v and the problems %v", pkg.tags, pkg.problems)
	}
}

func TestAHintRecordsThePositionsThatItPrints(t *testing.T) {
	pkg := compilePlatform(t, "a: 1\na: 2")
	problem := pkg.describe(pkg.value.Validate())[0]
	if len(problem.Related) != 1 || problem.Hint != "see also "+problem.Related[0].String() {
		t.Errorf("the hint is %q, and Related is %v", problem.Hint, problem.Related)
	}
}
