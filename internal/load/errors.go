package load

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	cueerrors "cuelang.org/go/cue/errors"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// fault is one CUE error, with the errors of a disjunction's branches folded into it.
type fault struct {
	path      manifest.Path
	message   string
	positions []diag.Position
	// branches says why each branch of a disjunction failed.
	branches []fault
}

func newFault(err cueerrors.Error) fault {
	format, args := err.Msg()
	f := fault{message: fmt.Sprintf(format, args...)}
	if text := err.Error(); len(err.Path()) == 0 {
		f.message = text
	} else if _, after, ok := strings.Cut(text, strings.Join(err.Path(), ".")+": "); ok {
		f.message = after
	}
	for _, label := range err.Path() {
		if index, err := strconv.Atoi(label); err == nil {
			f.path = f.path.Index(index)
		} else if key, err := strconv.Unquote(label); err == nil {
			f.path = f.path.Key(key)
		} else {
			f.path = f.path.Key(label)
		}
	}
	for _, pos := range cueerrors.Positions(err) {
		if found := position(pos); found.IsValid() && !slices.Contains(f.positions, found) {
			f.positions = append(f.positions, found)
		}
	}
	return f
}

func (f fault) isDisjunction() bool { return strings.Contains(f.message, "empty disjunction") }

func (f fault) within(path manifest.Path) bool {
	return len(f.path) >= len(path) && slices.Equal(f.path[:len(path)], path)
}

// faults lists the causes of err, one for each field.
func faults(err error) []fault {
	var all, causes []fault
	for _, one := range cueerrors.Errors(err) {
		all = append(all, newFault(one))
	}
	// A disjunction must come before its branches.
	slices.SortStableFunc(all, func(a, b fault) int {
		rank := func(f fault) int {
			if f.isDisjunction() {
				return len(f.path)
			}
			return manifest.MaxDepth
		}
		return rank(a) - rank(b)
	})
	for _, f := range all {
		i := slices.IndexFunc(causes, func(cause fault) bool {
			return f.within(cause.path) && (cause.isDisjunction() || len(f.path) > 0 && len(f.path) == len(cause.path))
		})
		if i < 0 {
			causes = append(causes, f)
		} else if causes[i].isDisjunction() && !f.isDisjunction() {
			causes[i].branches = append(causes[i].branches, f)
		}
	}
	for i, cause := range causes {
		causes[i] = cause.likeliest()
	}
	return causes
}

// likeliest reduces a disjunction to the branch that got furthest, if one did.
func (f fault) likeliest() fault {
	if len(f.branches) == 0 {
		return f
	}
	deepest := slices.MaxFunc(f.branches, func(a, b fault) int { return len(a.path) - len(b.path) })
	f.branches = slices.DeleteFunc(f.branches, func(branch fault) bool { return !branch.within(deepest.path) })
	if len(f.branches) == 1 {
		return deepest
	}
	f.path, f.message, f.positions = deepest.path, "the value fits none of the alternatives", nil
	for _, branch := range f.branches {
		for _, pos := range branch.positions {
			if !slices.Contains(f.positions, pos) {
				f.positions = append(f.positions, pos)
			}
		}
	}
	return f
}

// problem describes the fault in terms of the package that root is.
func (f fault) problem(root cue.Value, fallback diag.Position) diag.Problem {
	at := fallback
	if len(f.positions) > 0 {
		at = f.positions[0]
	}
	message, hint := f.explain(root)
	if len(f.path) > 0 {
		message = cuePath(f.path) + ": " + message
	}
	problem := diag.Errorf(at, "%s", message)
	var others []string
	for _, pos := range f.positions {
		if pos.File != at.File || pos.Line != at.Line {
			others = append(others, pos.String())
		}
	}
	if hint == "" && len(others) > 0 {
		hint = "see also " + diag.Enumerate(others, 3)
	}
	return problem.WithHint("%s", hint)
}

func cuePath(path manifest.Path) string {
	text := path.String()
	if strings.Contains(text, `["#`) {
		text = strings.TrimPrefix(regexp.MustCompile(`\["(#\w+)"\]`).ReplaceAllString(text, ".$1"), ".")
	}
	return text
}

// maxMessage keeps a message that quotes a whole struct readable.
const maxMessage = 240

func (f fault) explain(root cue.Value) (message, hint string) {
	message = strings.Join(strings.Fields(f.message), " ")
	if slices.ContainsFunc(quotingOpenings(), func(opening string) bool { return strings.Contains(message, opening) }) {
		message = withoutBodies(message)
	}
	if f.isSensitive() {
		message = withoutValues(message)
	}
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage/2]+" ... "+message[len(message)-maxMessage/2:], "")
	}
	switch {
	case message == "field not allowed" && len(f.path) > 0:
		last := len(f.path) - 1
		return "unknown field", diag.Suggest(f.path[last].Key, fieldNames(lookup(root, f.path[:last])), "")
	case message == `reference "config" not found`:
		return message, "declare it: config: #Config"
	case message == `reference "instance" not found`:
		return message, `declare it: instance: platen.#Instance, with import "platen.dev/platen"`
	case strings.HasPrefix(message, "incomplete value"):
		return message, "give the field a value, or a default such as *1 | int"
	case len(f.branches) > 0 && !f.isSensitive():
		var reasons []string
		for _, branch := range f.branches {
			reason, _ := branch.explain(root)
			reasons = append(reasons, reason)
		}
		return message, diag.Enumerate(slices.Compact(reasons), 3)
	}
	return message, ""
}

func lookup(value cue.Value, path manifest.Path) cue.Value {
	for _, segment := range path {
		selectors := []cue.Selector{cue.Str(segment.Key), cue.Str(segment.Key).Optional(), cue.AnyString}
		if segment.IsIndex {
			selectors = []cue.Selector{cue.Index(segment.Index), cue.AnyIndex}
		}
		var inner cue.Value
		for _, selector := range selectors {
			if inner = value.LookupPath(cue.MakePath(selector)); inner.Exists() {
				break
			}
		}
		value = inner
	}
	return value
}

// fieldNames lists the fields that a struct declares, set or not.
func fieldNames(value cue.Value) []string {
	var names []string
	if !value.Exists() {
		return nil
	}
	fields, err := value.Fields(cue.Optional(true), cue.Hidden(true))
	for err == nil && fields.Next() {
		if fields.Selector().LabelType() == cue.StringLabel {
			names = append(names, fields.Selector().Unquoted())
		}
	}
	return names
}

// describe turns the errors of an evaluation into problems.
func describe(err error, root cue.Value, fallback diag.Position) diag.List {
	var problems diag.List
	for _, f := range faults(err) {
		problems.Add(f.problem(root, fallback))
	}
	if len(problems) == 0 {
		problems.Add(diag.Errorf(fallback, "the value is not concrete"))
	}
	return problems
}

// describe does the same for errors anywhere in the package.
func (p *cuePackage) describe(err error) diag.List {
	var problems diag.List
	for _, f := range faults(err) {
		problems.Add(p.atItsCause(f).problem(p.value, p.outline.locate(f.path).Or(p.position)))
	}
	return problems
}

// describeLoadError does the same for syntax errors and failed imports. Only a
// file's first syntax error counts; the later ones follow from it.
func describeLoadError(err error, fallback diag.Position) diag.List {
	var problems diag.List
	for _, one := range cueerrors.Errors(err) {
		f := newFault(one)
		// The path of a failed import is that of the importing package.
		if _, cause, ok := strings.Cut(one.Error(), "import failed: "); ok {
			f.path, f.message = nil, regexp.MustCompile(`import failed: |/\S+:\d+:\d+: `).ReplaceAllString(cause, "")
		}
		problem := f.problem(cue.Value{}, fallback)
		if strings.Contains(problem.Message, `cannot find package "platen.dev/types/`) {
			problem.Hint = "`platen types` writes it; take the import out until that has run"
		}
		problem.Message = strings.NewReplacer(" /", " ", `"/`, `"`).Replace(problem.Message)
		if !slices.ContainsFunc(problems, func(p diag.Problem) bool { return p.Position.File == problem.Position.File }) {
			problems.Add(problem)
		}
	}
	return problems
}
