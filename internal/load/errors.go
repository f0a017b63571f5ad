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
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// fault is one CUE error, with the errors of a disjunction's branches folded into it.
// CUE's errors have no types, so wording.go tells them apart by their messages.
type fault struct {
	path      manifest.Path
	message   string
	positions []diag.Position
	// branches says why each branch of a disjunction failed.
	branches []fault
}

func newFault(err cueerrors.Error) fault {
	f := fault{path: pathOfLabels(err.Path()), message: messageWithoutPath(err)}
	for _, pos := range cueerrors.Positions(err) {
		f.addPosition(position(pos))
	}
	return f
}

// messageWithoutPath prefers err.Error() to err.Msg(), which omits wrapped causes.
func messageWithoutPath(err cueerrors.Error) string {
	text := err.Error()
	if len(err.Path()) == 0 {
		return text
	}
	if _, message, ok := strings.Cut(text, strings.Join(err.Path(), ".")+": "); ok {
		return message
	}
	format, args := err.Msg()
	return fmt.Sprintf(format, args...)
}

// pathOfLabels converts the path of a CUE error. There, a list index is a bare
// number, and a key is quoted unless it is an identifier.
func pathOfLabels(labels []string) manifest.Path {
	var path manifest.Path
	for _, label := range labels {
		if index, err := strconv.Atoi(label); err == nil {
			path = path.Index(index)
		} else if key, err := strconv.Unquote(label); err == nil {
			path = path.Key(key)
		} else {
			path = path.Key(label)
		}
	}
	return path
}

// addPosition skips a position that is not valid or that the fault has already.
func (f *fault) addPosition(at diag.Position) {
	if at.IsValid() && !slices.Contains(f.positions, at) {
		f.positions = append(f.positions, at)
	}
}

// covers reports whether other adds no new cause to f: other is a branch of the
// disjunction f, or a second error about the same field.
func (f fault) covers(other fault) bool {
	if !other.within(f.path) {
		return false
	}
	isSameField := len(other.path) > 0 && len(other.path) == len(f.path)
	return f.isDisjunction() || isSameField
}

// within reports whether the fault is at path or below it.
func (f fault) within(path manifest.Path) bool {
	return len(f.path) >= len(path) && slices.Equal(f.path[:len(path)], path)
}

// allFaults converts every error in err, and folds none into another.
func allFaults(err error) []fault {
	var all []fault
	for _, one := range cueerrors.Errors(err) {
		all = append(all, newFault(one))
	}
	return all
}

// faults lists the causes of err, one for each field.
func faults(err error) []fault {
	all := allFaults(err)
	// Disjunctions come first, outermost first, so that each can collect its branches.
	rank := func(f fault) int {
		if f.isDisjunction() {
			return len(f.path)
		}
		return manifest.MaxDepth
	}
	slices.SortStableFunc(all, func(a, b fault) int { return rank(a) - rank(b) })
	var causes []fault
	for _, f := range all {
		i := slices.IndexFunc(causes, func(cause fault) bool { return cause.covers(f) })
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

// likeliest reduces a disjunction to the branch that failed at the deepest field,
// which is probably the branch that the user meant. If several branches failed
// at that field, the result keeps them all.
func (f fault) likeliest() fault {
	if len(f.branches) == 0 {
		return f
	}
	deepest := slices.MaxFunc(f.branches, func(a, b fault) int { return len(a.path) - len(b.path) })
	f.branches = slices.DeleteFunc(f.branches, func(branch fault) bool { return !branch.within(deepest.path) })
	if len(f.branches) == 1 {
		return deepest
	}
	f.path = deepest.path
	f.message = "the value fits none of the alternatives"
	f.positions = nil
	for _, branch := range f.branches {
		for _, pos := range branch.positions {
			f.addPosition(pos)
		}
	}
	return f
}

// problem converts the fault for the user. root is the value that the fault's
// path starts from, and fallback is used if the fault has no position.
func (f fault) problem(root cue.Value, fallback diag.Position) diag.Problem {
	at := fallback
	if len(f.positions) > 0 {
		at = f.positions[0]
	}
	message, hint := f.explain(root)
	if len(f.path) > 0 {
		message = cuePath(f.path) + ": " + message
	}
	problem := diag.Errorf(code.InvalidCUE, at, "%s", message)
	if hint != "" {
		return problem.WithHint("%s", hint)
	}
	var others []string
	for _, pos := range f.positions {
		if pos.File != at.File || pos.Line != at.Line {
			others = append(others, pos.String())
			problem = problem.Naming(pos)
		}
	}
	if len(others) > 0 {
		problem = problem.WithHint("see also %s", diag.Enumerate(others, 3))
	}
	return problem
}

// cuePath prints a path with definitions as CUE writes them: a.#B, not a["#B"].
func cuePath(path manifest.Path) string {
	text := path.String()
	if !strings.Contains(text, `["#`) {
		return text
	}
	text = regexp.MustCompile(`\["(#\w+)"\]`).ReplaceAllString(text, ".$1")
	return strings.TrimPrefix(text, ".")
}

// maxMessage keeps a message that quotes a whole struct readable.
const maxMessage = 240

// explain returns CUE's message, shortened and without secret values, and a hint if there is one.
func (f fault) explain(root cue.Value) (message, hint string) {
	message = diag.OneLine(f.message)
	if quotesValues(message) {
		message = withoutBodies(message)
	}
	if f.isSensitive() {
		message = withoutValues(message)
	}
	if len(message) > maxMessage {
		head := message[:maxMessage/2]
		tail := message[len(message)-maxMessage/2:]
		// Either cut may have split a character.
		message = strings.ToValidUTF8(head+" ... "+tail, "")
	}
	switch {
	case f.isUnknownField() && len(f.path) > 0:
		last := len(f.path) - 1
		known := fieldNames(lookup(root, f.path[:last]))
		return "unknown field", diag.Suggest(f.path[last].Key, known, "")
	case f.isUndeclared("config"):
		return message, "declare it: config: #Config"
	case f.isUndeclared("instance"):
		return message, `declare it: instance: platen.#Instance, with import "platen.dev/platen"`
	case f.isIncomplete():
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

// lookup returns what value declares at path. Unlike CUE's LookupPath, it also
// finds optional fields, patterns such as [string], and the element type of a list.
func lookup(value cue.Value, path manifest.Path) cue.Value {
	for _, segment := range path {
		selectors := []cue.Selector{cue.Str(segment.Key), cue.Str(segment.Key).Optional(), cue.AnyString}
		if segment.IsIndex {
			selectors = []cue.Selector{cue.Index(segment.Index), cue.AnyIndex}
		}
		var inner cue.Value
		for _, selector := range selectors {
			inner = value.LookupPath(cue.MakePath(selector))
			if inner.Exists() {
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
		problems.Add(diag.Errorf(code.MissingSetting, fallback, "the value is not concrete"))
	}
	return problems
}

// describe turns errors anywhere in the package into problems. A fault without
// a position is reported at the nearest declaration in the package's outline.
func (p *cuePackage) describe(err error) diag.List {
	var problems diag.List
	for _, f := range faults(err) {
		fallback := p.outline.locate(f.path).Or(p.position)
		problems.Add(p.atRefusedLine(f).problem(p.value, fallback))
	}
	return problems
}

// describeLoadError turns syntax errors and failed imports into problems. It keeps
// only the first error of each file, because the later errors follow from the first.
func describeLoadError(err error, fallback diag.Position) diag.List {
	var problems diag.List
	for _, one := range cueerrors.Errors(err) {
		f := newFault(one)
		if cause, ok := importFailure(one); ok {
			// CUE gives the path of the importing package, which is no help.
			f.path = nil
			f.message = cause
		}
		problem := f.problem(cue.Value{}, fallback)
		if f.isMissingTypes() {
			problem.Hint = "`platen types` writes it; take the import out until that has run"
		}
		// CUE sees the repository's root as /, but messages give paths from the root.
		problem.Message = strings.NewReplacer(" /", " ", `"/`, `"`).Replace(problem.Message)
		inSameFile := func(p diag.Problem) bool { return p.Position.File == problem.Position.File }
		if !slices.ContainsFunc(problems, inSameFile) {
			problems.Add(problem)
		}
	}
	return problems
}
