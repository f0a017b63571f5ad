package admission

import (
	registrationv1 "k8s.io/api/admissionregistration/v1"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// parameter is an object that a binding hands to its policy.
type parameter struct {
	object *cross.Object
	view   any
}

// paramKey names the parameters that a binding finds in one namespace.
type paramKey struct {
	binding   *binding
	namespace string
}

// takesParams reports whether the binding gives its policy parameters. If not, params is null.
func (b *binding) takesParams() bool { return b.policy.ParamKind != nil && b.ParamRef != nil }

// paramSource returns where a binding looks for parameters. The name is "" for a
// selector. The namespace is "" for a cluster-scoped kind, and for the judged object's own.
func (b *binding) paramSource() manifest.ID {
	group, _ := manifest.SplitAPIVersion(b.policy.ParamKind.APIVersion)
	return manifest.ID{GroupKind: manifest.GroupKind{Group: group, Kind: b.policy.ParamKind.Kind}, Namespace: b.ParamRef.Namespace, Name: b.ParamRef.Name}
}

// candidates returns the rendered objects at a source.
func (p *policies) candidates(source manifest.ID) []*cross.Object {
	if source.Name == "" {
		return p.cluster.OfKindIn(source.GroupKind, source.Namespace)
	}
	if o := p.cluster.Find(source); o != nil {
		return []*cross.Object{o}
	}
	return nil
}

// sharedParamsKey returns a text that changes with the parameters that serve all
// namespaces. Those in the judged object's own namespace are in that namespace's key.
func (p *policies) sharedParamsKey(policiesKey string) string {
	sources := cross.Remember(p.cluster.Cluster, []string{"parameter sources", policiesKey}, func() []manifest.ID {
		var sources []manifest.ID
		for _, b := range p.denying() {
			if b.takesParams() {
				sources = append(sources, b.paramSource())
			}
		}
		return sources
	})
	key := ""
	for _, source := range sources {
		key += digest(p.candidates(source)...) + p.cluster.kinds.digest(source.GroupKind)
	}
	return key
}

// paramsFor returns the rendered parameters with which a binding judges the objects of a namespace.
func (p *policies) paramsFor(b *binding, namespace string) []parameter {
	source := p.sourceIn(b, namespace)
	return p.params.Do(paramKey{binding: b, namespace: source.Namespace}, func() []parameter {
		var found []parameter
		for _, o := range p.candidates(source) {
			// The server would convert a parameter of another version.
			if o.Load().APIVersion() != b.policy.ParamKind.APIVersion {
				continue
			}
			view := viewOf(o, p.cluster.kinds)
			if view != nil && selects(b.ParamRef.Selector, view) {
				found = append(found, parameter{object: o, view: view})
			}
		}
		return found
	})
}

// missingParam returns the named parameter for lack of which a binding refuses all that
// it matches, and whether there is one. Only the cluster's existing can make that certain.
func (p *policies) missingParam(b *binding, namespace string) (manifest.ID, bool) {
	existing := p.cluster.Spec.Existing
	if !b.takesParams() || !b.policy.failsClosed() || !existing.IsGiven || p.cluster.IsIncomplete {
		return manifest.ID{}, false
	}
	action := b.ParamRef.ParameterNotFoundAction
	isRequired := action == nil || *action == registrationv1.DenyAction
	source := p.sourceIn(b, namespace)
	return source, isRequired && source.Name != "" && p.cluster.Find(source) == nil && !existing.Has(source)
}

// sourceIn returns where a binding looks for the parameters of a namespace's objects.
func (p *policies) sourceIn(b *binding, namespace string) manifest.ID {
	source := b.paramSource()
	isClusterScoped, isBuiltIn := kube.Builtin(source.GroupKind)
	if !isBuiltIn {
		crd, _ := p.cluster.CRD(source.GroupKind)
		isClusterScoped = crd.ClusterScoped
	}
	if source.Namespace == "" && !isClusterScoped {
		source.Namespace = namespace
	}
	return source
}
