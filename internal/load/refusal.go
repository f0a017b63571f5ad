package load

import (
	"path"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// refuseField holds a component's rules about several settings, each under the path
// of the setting to blame. Inside config, a rule that reads config would be a cycle.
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

// atRefusedLine handles a fault that comes from an error() in an imported package.
// It keeps only the position in p's own files, which is the line to correct.
func (p *cuePackage) atRefusedLine(f fault) fault {
	isOwn := func(at diag.Position) bool { return path.Dir(at.File) == path.Dir(p.position.File) }
	isRule := func(at diag.Position) bool { return p.errorCalls[at] && !isOwn(at) }
	if i := slices.IndexFunc(f.positions, isOwn); i >= 0 && slices.ContainsFunc(f.positions, isRule) {
		f.positions = f.positions[i : i+1]
	}
	return f
}

// refusals reports two kinds of fault at the platform's line: a component's own
// error() about a setting, and any fault in a fact. It returns the remaining faults
// as others. If it reported anything, others leaves out the faults outside config,
// because those would only be consequences.
func (e evaluation) refusals(all []fault, value cue.Value) (problems diag.List, others []fault) {
	// CUE reports a missing fact where the fact is used. Validating the facts
	// themselves gives a fault with the fact's own path.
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
		// _refuse.config.max blames the setting config.max.
		isRefuseField := func(s manifest.Segment) bool { return s.Key == refuseField }
		setting := fault{path: slices.DeleteFunc(slices.Clone(f.path), isRefuseField)}
		if text, ok := e.errorCallText(f); ok && inConfig(setting) {
			given, _ := e.given().find(setting.path[1:])
			problems.Add(problemFromText(given.position().Or(e.instance.Position), setting.path, text))
		} else {
			others = append(others, f)
		}
	}
	if len(problems) > 0 {
		others = slices.DeleteFunc(others, func(f fault) bool { return !inConfig(f) })
	}
	return problems, others
}

// describeFact reports a fault below instance.cluster.facts at the cluster's line.
func (e evaluation) describeFact(f fault, value cue.Value) diag.Problem {
	path := f.path[2:] // The path within the cluster starts at facts.
	given, isGiven := e.inputs.cluster.find(path)
	at := given.position().Or(e.instance.Position)
	if text, ok := e.errorCallText(f); ok {
		return problemFromText(at, path, text)
	}
	declared := lookup(e.pkg.value, f.path)
	wanted := constraintText(declared)
	canShowValue := isGiven && given.children == nil && !f.isSensitive()
	if wanted != "" && canShowValue {
		return refusedScalar(path, given, wanted, position(declared.Pos()).Or(e.pkg.position))
	}
	message, hint := "it needs a value", ""
	if isGiven {
		message, hint = f.explain(e.pkg.value)
	}
	if hint != "" {
		return problemFromText(at, path, message).WithHint("%s", hint)
	}
	rule := f.problem(value, e.pkg.position).Position
	return problemFromText(at, path, message).WithHint("the component's rule is at %s", rule).Naming(rule)
}

// errorCallText returns the message of the error() that caused the fault, if one did.
func (e evaluation) errorCallText(f fault) (string, bool) {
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

// problemFromText makes a problem about path. The first line of text is the message,
// and any further lines are the hint.
func problemFromText(at diag.Position, path manifest.Path, text string) diag.Problem {
	message, hint, _ := strings.Cut(text, "\n")
	if len(path) > 1 {
		message = cuePath(path) + ": " + message
	}
	return diag.Errorf(code.InvalidSetting, at, "%s", message).WithHint("%s", hint)
}
