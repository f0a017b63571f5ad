package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// beyondData reports whether the cluster's version is one that platen does not
// know, so that what looks unknown may be real.
func (r *report) beyondData() bool { return r.minor > kube.Newest || r.minor < kube.Oldest }

func (r *report) kubeVersion() {
	const format = "kubeVersion 1.%d is %s than this platen knows, so objects are checked as for 1.%d"
	const effect = "unknown fields and APIs are only warnings"
	switch pos := r.cluster.KubeVersion.Position; {
	case r.minor > kube.Newest:
		r.general.Add(diag.Warnf(pos, format, r.minor, "newer", kube.Newest).WithHint("upgrade platen; until then, " + effect))
	case r.minor < kube.Oldest:
		r.general.Add(diag.Warnf(pos, format, r.minor, "older", kube.Oldest).WithHint(effect))
	}
}

// builtin checks an object of a built-in kind that has had these versions.
func (r *report) builtin(versions []*kube.API) {
	apiVersion := r.object.APIVersion()
	var api *kube.API
	if i := slices.IndexFunc(versions, func(a *kube.API) bool { return a.APIVersion == apiVersion }); i >= 0 {
		api = versions[i]
	}
	switch {
	case api != nil && (api.Default.Has(r.minor) || r.declared()):
		r.name()
		r.fields(api.Type(), r.object.Fields)
	case r.declared():
		r.metadata()
	default:
		r.unserved(api, versions).warnIf(r.beyondData() && (api == nil || api.Exists.Has(r.minor) || r.minor < kube.Oldest))
		r.metadata()
	}
}

// declared reports whether the cluster's apiVersions list the object's API.
func (r *report) declared() bool {
	apiVersion := r.object.APIVersion()
	return slices.Contains(r.cluster.APIVersions, apiVersion) ||
		slices.Contains(r.cluster.APIVersions, apiVersion+"/"+r.object.Kind())
}

// unserved says why the cluster lacks an API, which is nil if none ever had it.
func (r *report) unserved(api *kube.API, versions []*kube.API) *finding {
	path, kind, apiVersion := manifest.Keys("apiVersion"), r.object.Kind(), r.object.APIVersion()
	var hints []string
	if served := r.replacement(versions); served != "" {
		hints = append(hints, "use apiVersion "+served)
	}
	var f *finding
	switch {
	case api == nil:
		f = r.errorf(path, "Kubernetes has no %s in %s", kind, apiVersion)
	case api.Exists.Has(r.minor):
		f = r.errorf(path, "%s is switched off by default in Kubernetes 1.%d", apiVersion, r.minor)
		hints = append(hints, fmt.Sprintf("add %q to the cluster's apiVersions if it is switched on there", apiVersion))
	case api.Exists.First > r.minor:
		f = r.errorf(path, "%s has no %s before Kubernetes 1.%d, and kubeVersion is 1.%d", apiVersion, kind, api.Exists.First, r.minor)
		hints = append(hints, "raise kubeVersion once the cluster is upgraded")
	default:
		removed := api.Exists.Last + 1
		if api.Exists.First == kube.Oldest && api.Default == (kube.Span{}) {
			removed = kube.Oldest // it lingered behind a flag
		}
		f = r.errorf(path, "%s %s was removed in Kubernetes 1.%d", apiVersion, kind, removed)
	}
	if hints == nil {
		hints = []string{"no version of " + kind + " is served; leave the object out, with a chart value or exclude"}
	}
	return f.hint("%s", strings.Join(hints, ", or "))
}

// replacement returns the most stable apiVersion in which the cluster serves
// the kind, following it into another group if it moved.
func (r *report) replacement(versions []*kube.API) string {
	candidates := slices.Clone(versions)
	for _, api := range versions {
		if group, _ := manifest.SplitAPIVersion(api.Replacement); group != "" {
			candidates = append(candidates, kube.Versions(manifest.GroupKind{Group: group, Kind: api.Kind})...)
		}
	}
	var best, bestVersion string
	for _, api := range candidates {
		_, v := manifest.SplitAPIVersion(api.APIVersion)
		if api.Default.Has(r.minor) && (best == "" || version.CompareKubeAwareVersionStrings(v, bestVersion) > 0) {
			best, bestVersion = api.APIVersion, v
		}
	}
	return best
}

// unknownKind reports an object that is neither built in nor described by a CRD.
func (r *report) unknownKind() {
	gk := r.object.GroupKind()
	if slices.Contains(r.unknown, gk) {
		return
	}
	var siblings []string
	var namesakes []*kube.API
	for _, api := range kube.APIs() {
		if api.Group == gk.Group {
			siblings = append(siblings, api.Kind)
		} else if api.Kind == gk.Kind {
			namesakes = append(namesakes, api)
		}
	}
	// The group of a CRD has a dot.
	if custom := siblings == nil && strings.Contains(gk.Group, "."); custom || r.declared() && r.beyondData() {
		r.unknown = append(r.unknown, gk)
		warning := diag.Warnf(r.object.Locate(manifest.Keys("kind")), "no CRD for %s, so its objects are not checked and a missing namespace is filled in by guess", gk).
			WithHint("render the CRD in this cluster or list its file in the cluster's crds;\n"+
				"else declare scopes: %q: %s: \"Namespaced\" (or \"Cluster\") there, or list the kind in the component's unchecked", gk.Group, gk.Kind)
		warning.Once = true
		r.general.Add(warning)
		return
	}
	path, hint := manifest.Keys("kind"), diag.Suggest(gk.Kind, siblings, "if a CRD defines it, list that in the cluster's crds")
	if served := r.replacement(namesakes); served != "" {
		path, hint = manifest.Keys("apiVersion"), "use apiVersion "+served
	}
	r.errorf(path, "Kubernetes has no %s in %s", gk.Kind, r.object.APIVersion()).hint("%s", hint).warnIf(r.beyondData())
}
