package kustomize

import (
	"fmt"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Patch applies a patch to the objects that its target picks. An object that
// may need a namespace and has none counts as being in the given one. An object
// that the patch fails on is returned as it was.
func (*Builder) Patch(objects []*manifest.Object, patch spec.Patch, namespace string) ([]*manifest.Object, diag.List) {
	var (
		step     = fmt.Sprintf("patch %q", patch.Name)
		patched  = make([]*manifest.Object, 0, len(objects))
		problems diag.List
		matched  bool
		apply    = applyJSON
	)
	if patch.Merge.Fields != nil {
		apply = applyMerge
	}
	for _, object := range objects {
		if matchesIn(namespace, patch.Target, object) {
			matched = true
			var more diag.List
			object, more = apply(object, step, patch)
			problems.Add(more...)
		}
		if object != nil {
			patched = append(patched, object)
		}
	}
	if !matched && !patch.Target.Optional {
		target := patch.Target
		target.Position = target.Position.Or(patch.Position)
		problems.Add(target.Unmatched(step, objects))
	}
	return patched, problems
}

// matchesIn reports whether a target picks an object. A namespaced object without
// a namespace counts as being in namespace.
func matchesIn(namespace string, target manifest.Target, object *manifest.Object) bool {
	lacksNamespace := object.Namespace() == "" && !object.ClusterScoped
	if lacksNamespace && manifest.Wildcard(target.Namespace, namespace) {
		target.Namespace = ""
	}
	return target.Matches(object)
}

// applyMerge applies a strategic merge patch. It returns nil if the patch deletes the object.
func applyMerge(object *manifest.Object, step string, patch spec.Patch) (*manifest.Object, diag.List) {
	at := site{locate: patch.Merge.Locate}
	if at.locate == nil {
		at.locate = manifest.Fixed(patch.Position)
	}
	m := merger{step: step, object: object}
	merged, kept := m.value(object.Fields, patch.Merge.Fields, at)
	if !kept {
		return nil, m.problems
	}
	fields := manifest.MapAt(merged)
	// Patches written for Kustomize often carry a dummy name, which Kustomize
	// ignores. Here that name would rename the object, so it is refused.
	for _, keys := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
		if was := object.Text(keys...); was != "" && manifest.Dig(fields, keys...) != was {
			m.fail(at.below(manifest.Keys(keys...)), "a merge may not change "+manifest.Keys(keys...).String(),
				"leave it out, since the target picks the object; to rename one, use a json patch")
		}
	}
	if m.problems.HasErrors() {
		return object, m.problems
	}
	return changed(object, fields, step, func(path manifest.Path) diag.Position {
		return at.below(followInPatch(path, fields, patch.Merge.Fields)).position()
	})
}
