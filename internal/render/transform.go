package render

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/kustomize"
	"platen.dev/platen/internal/manifest"
)

// transform runs exclude, the component's patches, its kustomization, the instance's
// patches and substitution. Built-in kinds have their namespace by then, so that a
// target finds an object where it will be.
func (r *run) transform(d *draft, objects []*manifest.Object) ([]*manifest.Object, diag.List) {
	namespace := d.instance.Namespace
	objects, problems := exclude(placeBuiltIn(objects, namespace), d.component.Exclude, namespace)
	objects, more := withoutCopies(objects)
	problems.Add(more...)
	// A step that fails changes nothing, so that the later steps can report their own errors.
	step := func(next []*manifest.Object, found diag.List) {
		problems.Add(found...)
		if !found.HasErrors() {
			objects = placeBuiltIn(next, namespace)
		}
	}
	for _, patch := range d.component.Patches {
		step(r.kustomize.Patch(objects, patch, namespace))
	}
	if len(d.component.Kustomization.Fields) > 0 && !problems.HasErrors() {
		step(d.kustomize.Finish(d.files, d.component.Dir, namespace, d.component.Kustomization, objects, d.instance.Edition))
	}
	for _, patch := range d.instance.Patches {
		step(r.kustomize.Patch(objects, patch, namespace))
	}
	step(kustomize.Rehash(objects, d.instance.Edition))
	// Flux hashes generated names before it substitutes, so a variable's value is in no hash.
	step(d.substituteInObjects(objects))
	return objects, problems
}

// placeBuiltIn places the objects of built-in kinds. Custom kinds wait for their CRDs.
func placeBuiltIn(objects []*manifest.Object, namespace string) []*manifest.Object {
	placed := make([]*manifest.Object, len(objects))
	for i, o := range objects {
		if clusterScoped, ok := kube.Builtin(o.GroupKind()); ok {
			o = place(o, clusterScoped, namespace)
		}
		placed[i] = o
	}
	return placed
}

// placeCustom places an object of a custom kind. Kustomize gives a namespace to
// every kind that it does not know, so a cluster-scoped object loses one that
// its source did not give it.
func placeCustom(o *manifest.Object, clusterScoped bool, namespace string) *manifest.Object {
	startedWithout := len(o.Steps) > 0 && manifest.Dig(o.Steps[0].Before, "metadata", "namespace") == nil
	if clusterScoped && startedWithout && o.Namespace() != "" {
		o = o.Changed(manifest.Without(o.Fields, "metadata", "namespace"), "cluster scope", nil)
	}
	return place(o, clusterScoped, namespace)
}

const namespaceStep = "default namespace"

// place marks a cluster-scoped object as such, and gives any other a namespace.
func place(o *manifest.Object, clusterScoped bool, namespace string) *manifest.Object {
	if o.ClusterScoped != clusterScoped {
		marked := *o
		marked.ClusterScoped = clusterScoped
		o = &marked
	}
	// Malformed metadata stays, for the checks to find.
	metadata, ok := o.Fields["metadata"].(map[string]any)
	given := metadata["namespace"]
	hasNamespace := given != nil && given != ""
	if clusterScoped || !ok || hasNamespace {
		return o
	}
	return o.Changed(manifest.With(o.Fields, namespace, "metadata", "namespace"), namespaceStep, nil)
}

// exclude drops the objects that a target matches. A target sees an object of a
// custom kind in the default namespace, where the object will probably be.
func exclude(objects []*manifest.Object, targets []manifest.Target, namespace string) ([]*manifest.Object, diag.List) {
	if len(targets) == 0 {
		return objects, nil
	}
	var (
		kept     []*manifest.Object
		problems diag.List
	)
	matched := make([]bool, len(targets))
	for _, o := range objects {
		placed := place(o, o.ClusterScoped, namespace)
		excluded := false
		for i, target := range targets {
			if target.Matches(placed) {
				matched[i] = true
				excluded = true
			}
		}
		if !excluded {
			kept = append(kept, o)
		}
	}
	for i, target := range targets {
		if !matched[i] && !target.Optional {
			problems.Add(target.Unmatched("exclude", objects))
		}
	}
	return kept, problems
}
