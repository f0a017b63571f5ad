package load

import (
	"reflect"
	"slices"

	"cuelang.org/go/cue"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// A CUE pattern such as [=~"^prod"] applies only to fields that exist beside it. A
// project's overrides are laid over the project afterwards, so a pattern among them
// misses what only the project names: its instances, and the clusters of its selector.

// checkOverridePatterns reports each pattern in a project's overrides that would
// change a setting, but is not applied. It needs the nodes' CUE values.
func checkOverridePatterns(root *node, written *outline) diag.List {
	var problems diag.List
	for _, project := range root.get("projects").items() {
		overrides := project.get("clusters")
		if overrides == nil || project.get("disabled").flag(false) {
			continue
		}
		for _, cluster := range root.get("clusters").items() {
			named := overrides.get(cluster.key)
			if named == nil && !selects(project.get("clusterSelector"), cluster) {
				continue
			}
			for _, missed := range missedByPatterns(project, overrides, cluster.key) {
				at := written.locate(slices.Concat(overrides.path(), missed)).Or(overrides.position())
				problems.Add(diag.Errorf(code.UnmatchedTarget, at, "the override by pattern does not reach %s, because a pattern applies only to fields that are named", missed).
					At(project.key).WithHint("add to the project: clusters: %s", declaration(missed)))
			}
		}
	}
	return problems
}

// selects reports whether a project's selector, which may be nil, picks a cluster.
func selects(selector, cluster *node) bool {
	return selector != nil && hasLabels(cluster.get("labels").labels(), selector)
}

// missedByPatterns looks at the override of base, which is the field key of parent.
// It returns the paths, from parent, that a pattern would change if they were named.
func missedByPatterns(base, parent *node, key string) []manifest.Path {
	override := parent.get(key)
	if override == nil {
		if wouldChange(base, parent.value.LookupPath(cue.MakePath(cue.Str(key).Optional()))) {
			return []manifest.Path{manifest.Keys(key)}
		}
		return nil
	}
	if base.kind != cue.StructKind || override.kind != cue.StructKind {
		return nil
	}
	var missed []manifest.Path
	for _, child := range base.children {
		for _, below := range missedByPatterns(child, override, child.key) {
			missed = append(missed, slices.Concat(manifest.Keys(key), below))
		}
	}
	return missed
}

// wouldChange reports whether value, as an override, would change base, which may be
// nil. A mere constraint, such as string, changes nothing. Neither does a default,
// which is meant to give way to the project's own value.
func wouldChange(base *node, value cue.Value) bool {
	if !value.Exists() {
		return false
	}
	if value.Kind() != cue.StructKind {
		return differs(base, value)
	}
	fields, err := value.Fields()
	for err == nil && fields.Next() {
		key := fields.Selector().Unquoted()
		placesInstance := key == "components" && addsInstance(base.get(key), fields.Value())
		if placesInstance || wouldChange(base.get(key), fields.Value()) {
			return true
		}
	}
	if base == nil || base.kind != cue.StructKind {
		return false
	}
	// The value may hold patterns of its own.
	return slices.ContainsFunc(base.children, func(child *node) bool {
		return wouldChange(child, value.LookupPath(cue.MakePath(cue.Str(child.key).Optional())))
	})
}

// addsInstance reports whether an override's components has a name that those of base
// lack. Even without any setting, such a name places an instance.
func addsInstance(base *node, components cue.Value) bool {
	fields, err := components.Fields()
	for err == nil && fields.Next() {
		if base.get(fields.Selector().Unquoted()) == nil {
			return true
		}
	}
	return false
}

// differs reports whether value is a concrete scalar or list that base does not have.
func differs(base *node, value cue.Value) bool {
	isOpenList := value.Kind() == cue.ListKind && !value.Len().IsConcrete()
	if value.Kind() == cue.BottomKind || isOpenList {
		return false
	}
	r := reader{incomplete: func(_ *node, err error) diag.List { return diag.From(err, diag.Position{}) }}
	given := &node{}
	r.read(given, value, nil, 0)
	return base == nil || !reflect.DeepEqual(base.plain(), given.plain())
}

// declaration returns the CUE that names the field at path, and sets nothing.
func declaration(path manifest.Path) string {
	text := ""
	for _, segment := range path {
		text += cue.Str(segment.Key).String() + ": "
	}
	return text + "_"
}
