package load

import (
	"path"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// refuseField mirrors the paths of config, for errors about several settings.
// Within config itself, a rule that reads the settings would be a cycle.
const refuseField = "_refuse"

// errorCalls finds the calls of CUE's error() in a package and in its imports.
func errorCalls(pkg *build.Instance) map[diag.Position]bool {
	calls := map[diag.Position]bool{}
	for _, instance := range append(pkg.Dependencies(), pkg) {
		for _, file := range instance.Files {
			ast.Walk(file, func(n ast.Node) bool {
				if call, ok := n.(*ast.CallExpr); ok {
					if name, ok := call.Fun.(*ast.Ident); ok && name.Name == "error" {
						calls[position(call.Pos())] = true
					}
				}
				return true
			}, nil)
		}
	}
	return calls
}

// atItsCause moves an error() of an imported rule to the line that it refuses.
func (p *cuePackage) atItsCause(f fault) fault {
	isOwn := func(at diag.Position) bool { return path.Dir(at.File) == path.Dir(p.position.File) }
	isRule := func(at diag.Position) bool { return p.errorCalls[at] && !isOwn(at) }
	if i := slices.IndexFunc(f.positions, isOwn); i >= 0 && slices.ContainsFunc(f.positions, isRule) {
		f.positions = f.positions[i : i+1]
	}
	return f
}

// refusals reports a component's own error() about a setting, and any fault in
// a fact, at the platform's line. It returns the other faults, less those in the
// component's output, which would only be consequences.
func (e evaluation) refusals(all []fault, value cue.Value) (problems diag.List, others []fault) {
	// A missing fact fails only where it is used, so ask the facts themselves.
	factsPath := manifest.Keys("instance", "cluster", "facts")
	if facts := lookup(value, factsPath); facts.Exists() {
		for _, f := range faults(facts.Validate(cue.Concrete(true))) {
			if f.within(factsPath) {
				problems.Add(e.describeFact(f, value))
			}
		}
	}
	inConfig := func(f fault) bool { return f.within(manifest.Keys("config")) }
	for _, f := range all {
		setting := fault{path: slices.DeleteFunc(slices.Clone(f.path), func(s manifest.Segment) bool { return s.Key == refuseField })}
		if words, ok := e.ownWords(f); ok && inConfig(setting) {
			given, _ := e.given().find(setting.path[1:])
			problems.Add(worded(given.position().Or(e.instance.Position), setting.path, words))
		} else {
			others = append(others, f)
		}
	}
	if len(problems) > 0 {
		others = slices.DeleteFunc(others, func(f fault) bool { return !inConfig(f) })
	}
	return problems, others
}

func (e evaluation) describeFact(f fault, value cue.Value) diag.Problem {
	path := f.path[2:]
	given, isGiven := e.inputs.cluster.find(path)
	at := given.position().Or(e.instance.Position)
	if words, ok := e.ownWords(f); ok {
		return worded(at, path, words)
	}
	if wanted := constraintText(lookup(e.pkg.value, f.path)); isGiven && wanted != "" && given.children == nil && !f.isSensitive() {
		return refusedScalar(path, given, wanted, position(lookup(e.pkg.value, f.path).Pos()).Or(e.pkg.position))
	}
	message, hint := f.explain(e.pkg.value)
	if !isGiven {
		message, hint = "it needs a value", ""
	}
	if hint == "" {
		hint = "the component's rule is at " + f.problem(value, e.pkg.position).Position.String()
	}
	return worded(at, path, message+"\n"+hint)
}

// ownWords returns the message of the error() that caused the fault, if one did.
func (e evaluation) ownWords(f fault) (string, bool) {
	causes := f.branches
	if len(causes) == 0 {
		causes = []fault{f}
	}
	for _, cause := range causes {
		if slices.ContainsFunc(cause.positions, func(at diag.Position) bool { return e.pkg.errorCalls[at] }) {
			return cause.message, true
		}
	}
	return "", false
}

// worded makes a problem whose hint is what follows the first line of words.
func worded(at diag.Position, path manifest.Path, words string) diag.Problem {
	message, hint, _ := strings.Cut(words, "\n")
	if len(path) > 1 {
		message = cuePath(path) + ": " + message
	}
	return diag.Errorf(at, "%s", message).WithHint("%s", hint)
}
