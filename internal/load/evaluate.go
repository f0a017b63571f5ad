package load

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// evaluation fills `instance` and `config` into a component.
type evaluation struct {
	pkg      *cuePackage
	instance *spec.Instance
	inputs   inputs
}

func (e evaluation) given() *node { return e.inputs.settings.get("config") }

func (e evaluation) declared(name string) cue.Value {
	if value := e.pkg.value.LookupPath(cue.MakePath(cue.Str(name))); value.Exists() {
		return value
	}
	value := e.pkg.value.LookupPath(cue.MakePath(cue.Str(name).Optional()))
	// Embedding platen.#Component brings `config?: _`, which is no wish for settings.
	if value.IncompleteKind() == cue.TopKind && !position(value.Pos()).IsValid() {
		return cue.Value{}
	}
	return value
}

// fill evaluates the component, without the given settings in omit.
func (e evaluation) fill(omit ...*node) cue.Value {
	filling := structOf()
	if e.declared("instance").Exists() {
		filling.Elts = append(filling.Elts, field("instance", e.inputs.instanceExpr(e.instance)))
	}
	if e.declared("config").Exists() {
		filling.Elts = append(filling.Elts, field("config", e.given().expr(omit)))
	}
	if len(filling.Elts) == 0 {
		return e.pkg.value
	}
	return e.pkg.value.Unify(e.pkg.context.BuildExpr(filling))
}

func (e evaluation) evaluate() (cue.Value, diag.List) {
	value := e.fill()
	var problems diag.List
	if config := value.LookupPath(cue.MakePath(cue.Str("config"))); config.Exists() {
		// What follows from wrong settings would only bury their own errors.
		if problems = e.unknownSettings(); len(problems) > 0 {
			return value, problems
		}
		if err := config.Validate(cue.Concrete(true)); err != nil {
			return value, e.describe(err, value, e.instance.Position)
		}
	}
	if err := value.Validate(); err != nil {
		return value, e.describe(err, value, e.pkg.position)
	}
	if len(e.given().items()) > 0 && !e.declared("config").Exists() {
		problems.Add(diag.Errorf(e.given().position(), "config is given, but %s declares none", e.instance.Path.Value).
			WithHint("remove it, or add `config: #Config` and a #Config to the component"))
	}
	return value, problems
}

// unknownSettings closes a config that CUE leaves open, since it is not a definition.
func (e evaluation) unknownSettings() diag.List {
	if declared := e.declared("config"); declared.IsClosedRecursively() || declaresAll(declared, e.given()) {
		return nil
	}
	// A setting may be declared only once others have their values, so fill in
	// those that are known until no more become so.
	for omit := e.given().items(); ; {
		declared := lookup(e.fill(omit...), manifest.Keys("config"))
		closer := e.pkg.context.CompileString("#declared: _\nconfig: #declared")
		closed := closer.FillPath(cue.MakePath(cue.Def("declared")), declared).
			FillPath(cue.MakePath(cue.Str("config")), e.given().expr(nil))
		var (
			unknown  []*node
			problems diag.List
		)
		for _, f := range faults(closed.Validate()) {
			if f.message == "field not allowed" && f.within(manifest.Keys("config")) {
				setting, _ := e.given().find(f.path[1:])
				unknown = append(unknown, setting)
				problems.Add(unknownSetting(f.path, setting, lookup(declared, f.path[1:len(f.path)-1])))
			}
		}
		if len(unknown) == 0 || slices.Equal(unknown, omit) {
			return problems
		}
		omit = unknown
	}
}

// declaresAll is a quick way to be sure, for most configs, that no setting is unknown.
func declaresAll(declared cue.Value, given *node) bool {
	for i, setting := range given.items() {
		step := manifest.Path{{Key: setting.key, Index: i, IsIndex: given.kind == cue.ListKind}}
		inner := lookup(declared, step)
		if !inner.Exists() || inner.IncompleteKind() != cue.TopKind && !declaresAll(inner, setting) {
			return false
		}
	}
	return true
}

func unknownSetting(path manifest.Path, setting *node, parent cue.Value) diag.Problem {
	known := slices.DeleteFunc(fieldNames(parent), func(name string) bool { return name == setting.key })
	slices.Sort(known)
	hint := "the component takes nothing here"
	if len(known) > 0 {
		hint = diag.Suggest(setting.key, known, "the component takes "+diag.Enumerate(known, 12))
	}
	return diag.Errorf(setting.position(), "unknown field %s", path).WithHint("%s", hint)
}

// describe reports a fault in config at the platform's line, where it can be mended.
func (e evaluation) describe(err error, value cue.Value, fallback diag.Position) diag.List {
	problems, others := e.refusals(faults(err), value)
	for _, f := range others {
		if len(f.path) > 1 && f.path[0].Key == "config" {
			problems.Add(e.describeSetting(f, value))
		} else {
			problems.Add(e.withFactHint(f.problem(value, e.pkg.outline.locate(f.path).Or(fallback).Or(e.pkg.position))))
		}
	}
	if len(problems) == 0 {
		return describe(err, value, fallback.Or(e.pkg.position))
	}
	return problems
}

func (e evaluation) describeSetting(f fault, value cue.Value) diag.Problem {
	setting, isGiven := e.given().find(f.path[1:])
	problem := f.problem(value, e.pkg.position)
	declaration := problem.Position
	for depth := 2; depth <= len(f.path); depth++ {
		declaration = position(lookup(e.pkg.value, f.path[:depth]).Pos()).Or(declaration)
	}
	switch {
	case isGiven && f.message == "field not allowed":
		return unknownSetting(f.path, setting, lookup(e.fill(setting), f.path[:len(f.path)-1]))
	case isGiven:
		problem.Position = setting.position()
		wanted := constraintText(lookup(e.pkg.value, f.path))
		if wanted == "" || f.isSensitive() || setting.children != nil {
			return problem.WithHint("the component's rule is at %s", declaration)
		}
		return refusedScalar(f.path, setting, wanted, declaration)
	case strings.HasPrefix(f.message, "field is required"), strings.HasPrefix(f.message, "incomplete value"):
		return diag.Errorf(setting.position().Or(e.instance.Position), "%s needs a value", f.path).
			WithHint("the component gives it no default (%s)", declaration)
	}
	return e.withFactHint(problem)
}

func refusedScalar(path manifest.Path, given *node, wanted string, declaration diag.Position) diag.Problem {
	return diag.Errorf(given.position(), "%s cannot be %s", path, given.shown()).WithHint("it must be %s (%s)", wanted, declaration)
}

// shown gives a scalar as a message quotes it.
func (n *node) shown() string {
	if text, ok := n.scalar.(string); ok {
		return fmt.Sprintf("%.60q", text)
	}
	return strings.TrimSpace(string(manifest.AppendYAML(nil, n.plain())))
}

// constraintText gives a short constraint on a scalar as CUE, and "" for anything else.
func constraintText(declared cue.Value) string {
	if !declared.Exists() || declared.Err() != nil || declared.IncompleteKind()&(cue.StructKind|cue.ListKind) != 0 {
		return ""
	}
	text := fmt.Sprint(declared)
	if len(text) > 160 || strings.Contains(text, "\n") {
		return ""
	}
	return text
}

// withFactHint helps with the commonest gap between a component and a platform.
func (e evaluation) withFactHint(problem diag.Problem) diag.Problem {
	_, name, ok := strings.Cut(problem.Message, "undefined field: ")
	if !ok {
		return problem
	}
	var known []string
	for _, fact := range e.inputs.cluster.get("facts").items() {
		known = append(known, fact.key)
	}
	known = append(known, fieldNames(e.declared("config"))...)
	return problem.WithHint("%s", diag.Suggest(name, known, "if it is a fact or label, set it on the cluster"))
}
