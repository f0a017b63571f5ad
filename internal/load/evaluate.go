package load

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// evaluation fills `instance` and `config` into a component.
type evaluation struct {
	pkg      *cuePackage
	instance *spec.Instance
	inputs   inputs
}

// given returns the config that the platform gives the instance, or nil.
func (e evaluation) given() *node { return e.inputs.settings.get("config") }

// declared returns a top-level field of the component, even an optional field.
// The result does not exist if the component does not declare the field itself.
func (e evaluation) declared(name string) cue.Value {
	if value := e.pkg.value.LookupPath(cue.MakePath(cue.Str(name))); value.Exists() {
		return value
	}
	value := e.pkg.value.LookupPath(cue.MakePath(cue.Str(name).Optional()))
	// Embedding platen.#Component declares `config?: _`. That line is the schema's,
	// so it does not mean that the component takes settings.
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

// evaluate fills the component and validates the result.
func (e evaluation) evaluate() (cue.Value, diag.List) {
	value := e.fill()
	if config := value.LookupPath(cue.MakePath(cue.Str("config"))); config.Exists() {
		// Wrong settings are reported alone. The errors that they cause in the rest
		// of the component would only distract.
		if problems := e.unknownSettings(); len(problems) > 0 {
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
		problem := diag.Errorf(code.UnknownField, e.given().position(), "config is given, but %s declares none", e.instance.Path.Value).
			WithHint("remove it, or add `config: #Config` and a #Config to the component")
		return value, diag.List{problem}
	}
	return value, nil
}

// unknownSettings reports the given settings that the component does not declare.
// CUE does that only if config is a definition, and accepts any field otherwise.
func (e evaluation) unknownSettings() diag.List {
	if declared := e.declared("config"); declared.IsClosedRecursively() || declaresAll(declared, e.given()) {
		return nil
	}
	// A setting may be declared under an `if` that tests another setting. So start
	// with no settings, and fill in the known settings until no more become known.
	omit := e.given().items()
	for {
		declared := lookup(e.fill(omit...), manifest.Keys("config"))
		// Passing the declarations through a definition closes them at every depth.
		closer := e.pkg.context.CompileString("#declared: _\nconfig: #declared")
		closed := closer.FillPath(cue.MakePath(cue.Def("declared")), declared).
			FillPath(cue.MakePath(cue.Str("config")), e.given().expr(nil))
		var (
			unknown  []*node
			problems diag.List
		)
		for _, f := range faults(closed.Validate()) {
			if f.isUnknownField() && f.within(manifest.Keys("config")) {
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

// declaresAll reports whether every given setting is plainly declared. It is a
// shortcut for the common case: false means only that the full check must run.
func declaresAll(declared cue.Value, given *node) bool {
	for i, setting := range given.items() {
		step := manifest.Path{{Key: setting.key, Index: i, IsIndex: given.kind == cue.ListKind}}
		inner := lookup(declared, step)
		if !inner.Exists() {
			return false
		}
		takesAnything := inner.IncompleteKind() == cue.TopKind
		if !takesAnything && !declaresAll(inner, setting) {
			return false
		}
	}
	return true
}

// unknownSetting reports a setting that the struct parent does not declare.
func unknownSetting(path manifest.Path, setting *node, parent cue.Value) diag.Problem {
	known := slices.DeleteFunc(fieldNames(parent), func(name string) bool { return name == setting.key })
	slices.Sort(known)
	hint := "the component takes nothing here"
	if len(known) > 0 {
		hint = diag.Suggest(setting.key, known, "the component takes "+diag.Enumerate(known, 12))
	}
	return diag.Errorf(code.UnknownField, setting.position(), "unknown field %s", path).WithHint("%s", hint)
}

// describe turns the errors of a component's evaluation into problems. A fault in
// config is reported at the platform's line, where the user can correct it.
func (e evaluation) describe(err error, value cue.Value, fallback diag.Position) diag.List {
	problems, others := e.refusals(faults(err), value)
	for _, f := range others {
		if len(f.path) > 1 && f.path[0].Key == "config" {
			problems.Add(e.describeSetting(f, value))
		} else {
			at := e.pkg.outline.locate(f.path).Or(fallback).Or(e.pkg.position)
			problems.Add(e.withFactHint(f.problem(value, at)))
		}
	}
	if len(problems) == 0 {
		return describe(err, value, fallback.Or(e.pkg.position))
	}
	return problems
}

// describeSetting reports a fault below config.
func (e evaluation) describeSetting(f fault, value cue.Value) diag.Problem {
	setting, isGiven := e.given().find(f.path[1:])
	problem := f.problem(value, e.pkg.position)
	// The hint names the component's deepest declaration on the way to the setting.
	declaration := problem.Position
	for depth := 2; depth <= len(f.path); depth++ {
		declaration = position(lookup(e.pkg.value, f.path[:depth]).Pos()).Or(declaration)
	}
	switch {
	case isGiven && f.isUnknownField():
		return unknownSetting(f.path, setting, lookup(e.fill(setting), f.path[:len(f.path)-1]))
	case isGiven:
		problem.Position = setting.position()
		wanted := constraintText(lookup(e.pkg.value, f.path))
		if wanted == "" || f.isSensitive() || setting.children != nil {
			return problem.WithHint("the component's rule is at %s", declaration).Naming(declaration)
		}
		return refusedScalar(f.path, setting, wanted, declaration)
	case f.isRequiredField(), f.isIncomplete():
		return diag.Errorf(code.MissingSetting, setting.position().Or(e.instance.Position), "%s needs a value", f.path).
			WithHint("the component gives it no default (%s)", declaration).
			Naming(declaration)
	}
	return e.withFactHint(problem)
}

// refusedScalar reports a given value that breaks the constraint wanted.
func refusedScalar(path manifest.Path, given *node, wanted string, declaration diag.Position) diag.Problem {
	return diag.Errorf(code.InvalidSetting, given.position(), "%s cannot be %s", path, given.shown()).
		WithHint("it must be %s (%s)", wanted, declaration).
		Naming(declaration)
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

// withFactHint adds a hint if the problem is about an undefined field. The usual
// cause is that the component reads a fact that the cluster does not set.
func (e evaluation) withFactHint(problem diag.Problem) diag.Problem {
	name, ok := undefinedField(problem.Message)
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
