package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// isVersionUnknown reports whether platen has no data on the cluster's version of
// Kubernetes. A field or API that looks unknown may then be real.
func (r *report) isVersionUnknown() bool { return r.minor > kube.Newest || r.minor < kube.Oldest }

// kubeVersion warns if platen has no data on the cluster's version.
func (r *report) kubeVersion() {
	const format = "kubeVersion 1.%d is %s than this platen knows, so objects are checked as for 1.%d"
	const effect = "unknown fields and APIs are only warnings"
	pos := r.cluster.KubeVersion.Position
	switch {
	case r.minor > kube.Newest:
		r.general.Add(diag.Warnf(code.UnknownKubeVersion, pos, format, r.minor, "newer", kube.Newest).WithHint("upgrade platen; until then, " + effect))
	case r.minor < kube.Oldest:
		r.general.Add(diag.Warnf(code.UnknownKubeVersion, pos, format, r.minor, "older", kube.Oldest).WithHint(effect))
	}
}

// builtin checks an object of a built-in kind. The versions are all those in
// which Kubernetes has ever had the kind.
func (r *report) builtin(versions []*kube.API) {
	apiVersion := r.object.APIVersion()
	var api *kube.API
	if i := slices.IndexFunc(versions, func(a *kube.API) bool { return a.APIVersion == apiVersion }); i >= 0 {
		api = versions[i]
	}
	switch {
	case api != nil && (api.Default.Has(r.minor) || r.isAPIDeclared()):
		r.name()
		r.fields(api.Type(), r.object.Fields)
	case r.isAPIDeclared():
		r.metadata()
	default:
		// A removed API does not come back, so a newer Kubernetes lacks it too.
		mayBeServed := api == nil || api.Exists.Has(r.minor) || r.minor < kube.Oldest
		r.unserved(api, versions).warnIf(r.isVersionUnknown() && mayBeServed)
		r.metadata()
	}
}

// isAPIDeclared reports whether the cluster's apiVersions list the object's API.
func (r *report) isAPIDeclared() bool {
	apiVersion := r.object.APIVersion()
	return slices.Contains(r.cluster.APIVersions, apiVersion) ||
		slices.Contains(r.cluster.APIVersions, apiVersion+"/"+r.object.Kind())
}

// unserved reports why the cluster does not serve the object's API. The api is
// nil if no version of Kubernetes has had the kind under that apiVersion.
func (r *report) unserved(api *kube.API, versions []*kube.API) *finding {
	path := manifest.Keys("apiVersion")
	kind := r.object.Kind()
	apiVersion := r.object.APIVersion()
	var hints []string
	if served := r.replacement(versions); served != "" {
		hints = append(hints, "use apiVersion "+served)
	}
	var f *finding
	switch {
	case api == nil:
		f = r.errorf(code.UnknownAPI, path, "Kubernetes has no %s in %s", kind, apiVersion)
	case api.Exists.Has(r.minor):
		f = r.errorf(code.UnknownAPI, path, "%s is switched off by default in Kubernetes 1.%d", apiVersion, r.minor)
		hints = append(hints, fmt.Sprintf("add %q to the cluster's apiVersions if it is switched on there", apiVersion))
	case api.Exists.First > r.minor:
		f = r.errorf(code.UnknownAPI, path, "%s has no %s before Kubernetes 1.%d, and kubeVersion is 1.%d", apiVersion, kind, api.Exists.First, r.minor)
		hints = append(hints, "raise kubeVersion once the cluster is upgraded")
	default:
		removed := api.Exists.Last + 1
		if api.Exists.First == kube.Oldest && api.Default == (kube.Span{}) {
			// The API was already switched off in the oldest known version,
			// although its code stayed for longer.
			removed = kube.Oldest
		}
		f = r.errorf(code.UnknownAPI, path, "%s %s was removed in Kubernetes 1.%d", apiVersion, kind, removed)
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
		if !api.Default.Has(r.minor) {
			continue
		}
		if best == "" || version.CompareKubeAwareVersionStrings(v, bestVersion) > 0 {
			best = api.APIVersion
			bestVersion = v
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
	var siblings []string     // the built-in kinds in the object's group
	var namesakes []*kube.API // the built-in kinds of the same name in other groups
	for _, api := range kube.APIs() {
		if api.Group == gk.Group {
			siblings = append(siblings, api.Kind)
		} else if api.Kind == gk.Kind {
			namesakes = append(namesakes, api)
		}
	}
	// Kubernetes requires a dot in the group of a CRD.
	isCustom := siblings == nil && strings.Contains(gk.Group, ".")
	mayBeNewBuiltin := r.isAPIDeclared() && r.isVersionUnknown()
	if isCustom || mayBeNewBuiltin {
		r.unknown = append(r.unknown, gk)
		warning := r.object.Warnf(code.NoCRD, manifest.Keys("kind"), "no CRD for %s, so its objects are not checked and a missing namespace is filled in by guess", gk).
			WithHint("%s", noCRDHint(gk))
		warning.Once = true
		r.general.Add(warning)
		return
	}
	path := manifest.Keys("kind")
	hint := diag.Suggest(gk.Kind, siblings, "if a CRD defines it, list that in the cluster's crds")
	if served := r.replacement(namesakes); served != "" {
		path = manifest.Keys("apiVersion")
		hint = "use apiVersion " + served
	}
	r.errorf(code.UnknownAPI, path, "Kubernetes has no %s in %s", gk.Kind, r.object.APIVersion()).hint("%s", hint).warnIf(r.isVersionUnknown())
}
