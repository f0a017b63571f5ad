package load

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/format"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/spec"
)

// requirement is a policy's `require`. An object satisfies the requirement if the
// two unify while the object is closed. CUE can then add no field to the object,
// so a missing field fails, a default fills nothing in, and an alternative holds
// only if the object has its fields.
type requirement struct {
	value  cue.Value
	digest string
	// scope is the part of an object that the requirement can see. Many objects
	// are alike in that part, and share a verdict.
	scope    *scope
	verdicts parallel.Once[[sha256.Size]byte, []spec.Violation]
}

func newRequirement(value cue.Value) (*requirement, error) {
	if kind := value.IncompleteKind(); kind != cue.BottomKind && kind&cue.StructKind == 0 {
		return nil, diag.Errorf(code.InvalidPolicy, diag.Position{}, "requires %s, which no object is", kindName(kind)).
			WithHint("give the fields that an object must have, such as require: metadata: labels: team: string")
	}
	// This syntax holds all that the value refers to, wherever that is written.
	syntax := value.Syntax(cue.InlineImports(true), cue.Docs(false))
	text, err := format.Node(syntax)
	if _, failed := syntax.(*ast.BadExpr); failed || err != nil {
		return nil, errors.New("cannot be evaluated by itself")
	}
	digest := sha256.Sum256(text)
	r := &requirement{value: value, digest: hex.EncodeToString(digest[:])}
	// Every object has a kind, so a requirement that refuses the field refuses every object.
	for _, f := range r.faults(map[string]any{"kind": ""}) {
		if f.isUnknownField() && slices.Equal(f.path, manifest.Keys("kind")) {
			return nil, diag.Errorf(code.InvalidPolicy, diag.Position{}, "requires a closed struct without kind, which no object can satisfy").
				WithHint("a #Definition closes all within it: use a _hidden field instead, or end each struct with ...")
		}
	}
	// A closed requirement must see all fields, in order to refuse the unknown fields.
	if !value.IsClosed() && !value.IsClosedRecursively() {
		r.scope = scopeOf(syntax)
	}
	return r, nil
}

// check returns the ways in which an object breaks the requirement.
func (r *requirement) check(fields map[string]any) []spec.Violation {
	seen := r.scope.narrow(fields)
	isSecret := manifest.HoldsSecrets(fields)
	// isSecret is part of the key, because the reasons for a Secret leave out values.
	key := sha256.Sum256(manifest.AppendYAML(strconv.AppendBool(nil, isSecret), seen))
	return r.verdicts.Do(key, func() []spec.Violation { return r.evaluate(seen, isSecret) })
}

func (r *requirement) evaluate(object any, isSecret bool) []spec.Violation {
	var violations []spec.Violation
	for _, f := range r.faults(object) {
		paths := []manifest.Path{f.path}
		switch {
		case f.isIncomplete():
			// CUE cannot choose among several alternatives that hold, but any of them satisfies the policy.
			continue
		case len(f.path) == 0 && f.isExplicitError():
			if forbidden := r.forbiddenPaths(object, nil); len(forbidden) > 0 {
				paths = forbidden
			}
		}
		for _, path := range paths {
			violations = append(violations, r.describe(f, path, object, isSecret))
		}
	}
	slices.SortFunc(violations, func(a, b spec.Violation) int { return strings.Compare(a.Reason, b.Reason) })
	return slices.CompactFunc(violations, func(a, b spec.Violation) bool { return a.Reason == b.Reason })
}

// faults unifies the object with the requirement, and returns faults with paths
// from the object's root. The two meet in the field `result` of a new struct.
// Otherwise the paths would start wherever the requirement was first written.
func (r *requirement) faults(object any) []fault {
	result := cue.MakePath(cue.Str("result"))
	context := r.value.Context() //nolint:staticcheck // In a new context, references to imported packages fail.
	// The definition #object closes the object.
	unified := context.BuildExpr(structOf(
		&ast.Field{Label: ast.NewIdent("#object"), Value: dataExpr(object)},
		field("result", ast.NewIdent("#object")),
	)).FillPath(result, r.value)
	found := outermostFaults(unified.LookupPath(result).Validate(cue.Concrete(true)))
	for i, f := range found {
		found[i].path = f.path[min(1, len(f.path)):]
	}
	return found
}

// outermostFaults returns the faults of err without the branches of disjunctions.
// An object may fit any branch, so no single branch is to blame.
func outermostFaults(err error) []fault {
	all := allFaults(err)
	return slices.DeleteFunc(slices.Clone(all), func(f fault) bool {
		return slices.ContainsFunc(all, f.isBranchOf)
	})
}

// isBranchOf reports whether f says why a branch of the disjunction outer failed.
func (f fault) isBranchOf(outer fault) bool {
	if !outer.isDisjunction() || !f.within(outer.path) {
		return false
	}
	// A disjunction at the same path is outer itself.
	return !f.isDisjunction() || len(f.path) > len(outer.path)
}

// forbiddenPaths finds the fields of data that the requirement declares as _|_.
// CUE's error for such a field has no path.
func (r *requirement) forbiddenPaths(data any, path manifest.Path) (paths []manifest.Path) {
	for i, item := range manifest.ListAt(data) {
		paths = append(paths, r.forbiddenPaths(item, path.Index(i))...)
	}
	fields := manifest.MapAt(data)
	declared, err := lookup(r.value, path).Fields(cue.Optional(true))
	for fields != nil && err == nil && declared.Next() {
		if declared.Selector().LabelType() != cue.StringLabel {
			continue
		}
		key := declared.Selector().Unquoted()
		switch {
		case fields[key] == nil:
			// The object does not have the field.
		case strings.Contains(fmt.Sprint(declared.Value().Err()), explicitError):
			paths = append(paths, path.Key(key))
		default:
			paths = append(paths, r.forbiddenPaths(fields[key], path.Key(key))...)
		}
	}
	return paths
}

// describe words a fault as a violation at path. It shows no value of a Secret,
// nor one whose key suggests a secret.
func (r *requirement) describe(f fault, path manifest.Path, object any, isSecret bool) spec.Violation {
	violation := func(format string, args ...any) spec.Violation {
		name := path.String()
		if len(path) == 0 {
			name = "it"
		}
		return spec.Violation{Path: path, Reason: name + " " + fmt.Sprintf(format, args...)}
	}
	value, _ := path.Get(object)
	isSecret = isSecret || path.MayHoldSecret()
	// A hidden field or a definition holds a condition, and is no part of the object.
	if i := slices.IndexFunc(path, isHelper); i >= 0 && value == nil {
		helper := cuePath(path[i:])
		path = path[:i]
		return violation("does not pass the condition %s", helper)
	}
	if value == nil {
		path = r.extendToWantedField(path)
	}
	wanted := constraintText(lookup(r.value, path))
	_, isMap := value.(map[string]any)
	_, isList := value.([]any)
	switch {
	case value == nil && wanted != "" && wanted != "_":
		return violation("is missing; it must be %s", wanted)
	case value == nil:
		return violation("is missing")
	case f.isUnknownField():
		return violation("is not allowed, since the policy's struct is closed; a #Definition needs ... to take other fields")
	case f.isExplicitError():
		return violation("is not allowed")
	case !isSecret && f.isInvalidRegexp():
		return violation("cannot be checked: %s", f.message)
	case wanted != "" && (isSecret || isMap || isList):
		return violation("must be %s", wanted)
	case wanted != "":
		return violation("is %s, but must be %s", (&node{scalar: value}).shown(), wanted)
	case f.isDisjunction():
		return violation("fits none of the alternatives")
	case isSecret:
		return violation("does not fit")
	}
	f.path = nil
	message, _ := f.explain(r.value)
	return violation("does not fit: %s", message)
}

// isHelper reports whether the segment names a hidden field or a definition.
func isHelper(segment manifest.Segment) bool {
	return strings.HasPrefix(segment.Key, "_") || strings.HasPrefix(segment.Key, "#")
}

// extendToWantedField lengthens the path of a missing struct for as long as the requirement
// wants exactly one field there. The message can then say "a.b.c is missing".
func (r *requirement) extendToWantedField(path manifest.Path) manifest.Path {
	for len(path) < manifest.MaxDepth {
		var wanted []string
		fields, err := lookup(r.value, path).Fields(cue.Optional(true))
		for err == nil && fields.Next() {
			selector := fields.Selector()
			if selector.LabelType() == cue.StringLabel && selector.ConstraintType() != cue.OptionalConstraint {
				wanted = append(wanted, selector.Unquoted())
			}
		}
		if len(wanted) != 1 {
			break
		}
		path = path.Key(wanted[0])
	}
	return path
}

// dataExpr returns manifest data as syntax. A null field is left out, as
// Kubernetes takes it for a missing one.
func dataExpr(value any) ast.Expr {
	switch value := value.(type) {
	case map[string]any:
		lit := structOf()
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if value[key] != nil {
				lit.Elts = append(lit.Elts, field(key, dataExpr(value[key])))
			}
		}
		return lit
	case []any:
		lit := &ast.ListLit{}
		for _, item := range value {
			lit.Elts = append(lit.Elts, dataExpr(item))
		}
		return lit
	}
	return (&node{scalar: value}).expr(nil)
}
