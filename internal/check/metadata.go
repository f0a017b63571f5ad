package check

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

const (
	objectMeta = "meta.v1.ObjectMeta"
	// maxAnnotations is the API server's limit on an object's annotations, in bytes.
	maxAnnotations = 256 << 10
)

// metadata checks what all kinds have in common.
func (r *report) metadata() {
	r.name()
	r.push("metadata")
	r.value(kube.TypeNamed(objectMeta), r.object.Fields["metadata"])
	r.pop()
}

// labelTypes checks that labels and annotations are strings. Even an unchecked
// object needs this check, because Flux drops them all if one is not a string.
func (r *report) labelTypes() {
	for _, key := range []string{"labels", "annotations"} {
		r.path = append(r.path, manifest.Keys("metadata", key)...)
		r.value(kube.TypeNamed(objectMeta).Field(key).Type, manifest.Dig(r.object.Fields, "metadata", key))
		r.path = r.path[:0]
	}
}

// name checks the object's name and namespace.
func (r *report) name() {
	rule, limit := r.nameRule()
	name := r.object.Name()
	if !rule.allows(name) && !r.isCiphertext(name) {
		r.errorf(code.InvalidField, r.at("metadata", "name"), "the name is not valid for this kind").hint("%s", rule)
	} else if limit > 0 && len(name) > limit {
		r.errorf(code.InvalidField, r.at("metadata", "name"), "the name has %d characters, and this kind allows %d", len(name), limit)
	}
	namespace := r.object.ID().Namespace
	if namespace != "" && !dnsLabel.allows(namespace) && !r.isCiphertext(namespace) {
		r.invalid(r.at("metadata", "namespace"), "is not a valid name: %q", namespace).hint("%s", dnsLabel)
	}
}

// nameRule returns the rule for names of the object's kind. It also returns the
// greatest length if the kind allows less than the rule does, or else 0.
func (r *report) nameRule() (nameRule, int) {
	// The minor versions of Kubernetes in which the rule for a kind changed.
	const (
		strictStatefulSetNames = 27
		relaxedServiceNames    = 36
	)
	gk := r.object.GroupKind()
	if _, builtin := kube.Builtin(gk); !builtin {
		return dnsSubdomain, 0
	}
	switch gk.Kind {
	case "Namespace":
		return dnsLabel, 0
	case "Service":
		if r.minor < relaxedServiceNames {
			return letterLabel, 0
		}
		return dnsLabel, 0
	case "StatefulSet":
		if r.minor >= strictStatefulSetNames {
			return dnsLabel, 0
		}
	case "CronJob":
		return dnsSubdomain, 52 // The names of a CronJob's Jobs are 11 characters longer.
	case "Job":
		if manifest.Dig(r.object.Fields, "spec", "manualSelector") != true {
			return dnsSubdomain, 63 // The Job's name becomes a label of its Pods.
		}
	case "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "APIService", "CertificateSigningRequest",
		"ClusterTrustBundle", "CSIDriver", "Event", "IPAddress", "LeaseCandidate", "PodDisruptionBudget", "StorageVersion":
		return pathSegment, 0
	}
	return dnsSubdomain, 0
}

// objectMeta checks the metadata of an object, or of a template within an object.
func (r *report) objectMeta(meta map[string]any) {
	before := len(r.findings)
	for i, finalizer := range manifest.ListAt(meta, "finalizers") {
		name, _ := finalizer.(string)
		if !qualifiedName.allows(name) {
			r.invalid(r.at("finalizers").Index(i), "is not a valid name: %q", name).hint("%s", qualifiedName)
		}
	}
	r.labels(meta, "labels")
	annotations := manifest.MapAt(meta, "annotations")
	size := 0
	for key, value := range annotations {
		text, _ := value.(string)
		size += len(key) + len(text)
		if !qualifiedName.allows(strings.ToLower(key)) {
			r.invalid(r.at("annotations", key), "is not a valid annotation key").hint("%s", qualifiedName)
		}
	}
	if size > maxAnnotations {
		r.invalid(r.at("annotations"), "hold %d bytes, and Kubernetes allows %d", size, maxAnnotations)
	}
	// The server validates the metadata of an object, and of the two templates
	// named here. It accepts any other nested metadata, and only the objects made
	// from that template fail later. Findings there are therefore warnings.
	isNested := len(r.path) > 1
	failsLater := isNested && !slices.Contains([]string{"template", "volumeClaimTemplate"}, r.path[len(r.path)-2].Key)
	for _, f := range r.findings[before:] {
		f.warnIf(failsLater)
	}
}

// labels checks the map of labels in a field of the current struct.
func (r *report) labels(fields map[string]any, field string) {
	labels := manifest.MapAt(fields, field)
	for key, value := range labels {
		text, _ := value.(string)
		if !qualifiedName.allows(key) {
			r.invalid(r.at(field, key), "is not a valid label key").hint("%s", qualifiedName)
		} else if !labelValue.allows(text) {
			r.invalid(r.at(field, key), "is not a valid label value: %q", text).hint("%s", labelValue)
		}
	}
}
