package load

import (
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Settings returns all that the platform says about an instance, as plain data.
// What it says about the cluster and the project is under those two keys.
func (l *Loader) Settings(instance *spec.Instance) map[string]any {
	in := l.inputs[instance]
	settings := ownFields(in.settings)
	settings["cluster"] = ownFields(in.cluster)
	settings["project"] = ownFields(in.project)
	settings["edition"] = int64(instance.Edition)
	settings["helm"] = map[string]any{"engine": string(instance.HelmEngine)}
	return settings
}

// ownFields returns a node's fields, without those that describe other instances.
// The edition is left out too, since only the nearest one counts.
func ownFields(n *node) map[string]any {
	fields := map[string]any{}
	for _, child := range n.items() {
		if !describesOthers(child) && child.key != "edition" {
			fields[child.key] = child.plain()
		}
	}
	return fields
}

// describesOthers reports whether a field of a cluster or a project is about other
// instances, or about objects that are not rendered.
func describesOthers(n *node) bool {
	return n.key == "components" || n.key == "clusters" || n.key == "existing"
}

// SettingsBehind returns the platform's settings from which a component takes the
// value that it writes at a position. Each Text holds a setting's path and line.
// Several values can share a position, so value picks among them.
func (l *Loader) SettingsBehind(files *source.FS, instance *spec.Instance, at diag.Position, value any) []spec.Text {
	pkg := l.component(files, instance.Path.Value)
	if pkg.problems.HasErrors() || !at.IsValid() {
		return nil
	}
	e := evaluation{pkg: pkg, instance: instance, inputs: l.inputs[instance]}
	r := reader{incomplete: func(*node, error) diag.List { return nil }}
	root := &node{}
	r.read(root, e.fill(), l.schema().component, 0)

	written := root.leavesAt(at)
	differs := func(n *node) bool { return !manifest.Equal(n.plain(), value) }
	if equal := slices.DeleteFunc(slices.Clone(written), differs); len(equal) > 0 {
		written = equal
	}
	t := referenceTrail{inputs: e.inputs}
	for _, leaf := range written {
		// The reference may be to the value itself, or to a struct that holds it.
		for n := leaf; n.parent != nil; n = n.parent {
			t.follow(n.value, leaf.path()[len(n.path()):], 0)
		}
		if isLoopVariable(leaf.value) {
			t.recordEqual(leaf.plain())
		}
	}
	return t.found
}

// isLoopVariable reports whether a field's value is the variable of a for clause.
func isLoopVariable(value cue.Value) bool {
	source := value.Source()
	if field, ok := source.(*ast.Field); ok {
		source = field.Value
	}
	variable, ok := source.(*ast.Ident)
	if !ok {
		return false
	}
	_, isOfLoop := variable.Scope.(*ast.ForClause)
	return isOfLoop
}

// leavesAt returns the scalars within the node that were written at a position.
func (n *node) leavesAt(at diag.Position) []*node {
	if len(n.children) == 0 && n.position() == at {
		return []*node{n}
	}
	var leaves []*node
	for _, child := range n.children {
		leaves = append(leaves, child.leavesAt(at)...)
	}
	return leaves
}

// referenceTrail follows a component's references until they reach the platform.
type referenceTrail struct {
	inputs inputs
	found  []spec.Text
}

// follow looks for the settings behind the field at the path below, within value.
func (t *referenceTrail) follow(value cue.Value, below manifest.Path, depth int) {
	const maxDepth = 12
	if depth > maxDepth {
		return
	}
	if root, target := value.ReferencePath(); root.Exists() {
		if !t.record(slices.Concat(pathOfSelectors(target), below)) {
			referred := root.LookupPath(target)
			t.follow(referred, below, depth+1)
			if len(below) > 0 {
				t.follow(lookup(referred, below), nil, depth+1)
			}
		}
		return
	}
	op, operands := value.Expr()
	isTransparent := op == cue.AndOp || op == cue.OrOp
	if op == cue.NoOp || (len(below) > 0 && !isTransparent) {
		return
	}
	for _, operand := range operands {
		t.follow(operand, below, depth+1)
	}
}

// recordEqual notes the entries of maps and lists in config that equal a value.
// CUE does not say what a loop variable stands for, so this is the nearest answer.
func (t *referenceTrail) recordEqual(value any) {
	manifest.Walk(t.inputs.settings.get("config").plain(), func(at manifest.Path, given any) {
		if len(at) > 1 && manifest.Equal(given, value) {
			t.record(slices.Concat(manifest.Keys("config"), at))
		}
	})
}

// record notes the setting at a path of the component, and reports whether the platform gives one.
func (t *referenceTrail) record(path manifest.Path) bool {
	roots := []struct {
		prefix manifest.Path
		node   *node
	}{
		{manifest.Keys("config"), t.inputs.settings.get("config")},
		{manifest.Keys("instance", "cluster"), t.inputs.cluster},
		{manifest.Keys("instance"), t.inputs.settings},
	}
	for _, root := range roots {
		if len(path) < len(root.prefix) || !slices.Equal(path[:len(root.prefix)], root.prefix) {
			continue
		}
		setting, isGiven := root.node.find(path[len(root.prefix):])
		if !isGiven {
			return false
		}
		text := spec.Text{Value: path.String(), Position: setting.position()}
		if !slices.Contains(t.found, text) {
			t.found = append(t.found, text)
		}
		return true
	}
	return false
}

// pathOfSelectors converts a CUE path. A hidden field or a definition keeps its CUE spelling.
func pathOfSelectors(target cue.Path) manifest.Path {
	var path manifest.Path
	for _, selector := range target.Selectors() {
		switch selector.LabelType() {
		case cue.StringLabel:
			path = path.Key(selector.Unquoted())
		case cue.IndexLabel:
			path = path.Index(selector.Index())
		default:
			path = path.Key(selector.String())
		}
	}
	return path
}
