package check

import (
	"slices"
	"strings"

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

// labelTypes is all that is checked of an unchecked object's metadata.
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
		r.errorf(r.at("metadata", "name"), "the name is not valid for this kind").hint("%s", rule)
	} else if limit > 0 && len(name) > limit {
		r.errorf(r.at("metadata", "name"), "the name has %d characters, and this kind allows %d", len(name), limit)
	}
	if namespace := r.object.ID().Namespace; namespace != "" && !dnsLabel.allows(namespace) && !r.isCiphertext(namespace) {
		r.invalid(r.at("metadata", "namespace"), "is not a valid name: %q", namespace).hint("%s", dnsLabel)
	}
}

// nameRule returns what the kind's names must be, and a limit beyond that or 0.
func (r *report) nameRule() (nameRule, int) {
	const relaxedServiceNames, strictStatefulSetNames = 36, 27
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
		return dnsSubdomain, 52
	case "Job":
		if manifest.Dig(r.object.Fields, "spec", "manualSelector") != true {
			return dnsSubdomain, 63 // it becomes a label of the Pods
		}
	case "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "APIService", "CertificateSigningRequest",
		"ClusterTrustBundle", "CSIDriver", "Event", "IPAddress", "LeaseCandidate", "PodDisruptionBudget", "StorageVersion":
		return pathSegment, 0
	}
	return dnsSubdomain, 0
}

func (r *report) objectMeta(meta map[string]any) {
	before := len(r.findings)
	for i, finalizer := range listOf(meta, "finalizers") {
		if name, _ := finalizer.(string); !qualifiedName.allows(name) {
			r.invalid(r.at("finalizers").Index(i), "is not a valid name: %q", name).hint("%s", qualifiedName)
		}
	}
	r.labels(meta, "labels")
	annotations, _ := meta["annotations"].(map[string]any)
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
	// The server takes these templates as they are, and only what is made from them fails.
	deferred := len(r.path) > 1 && !slices.Contains([]string{"template", "volumeClaimTemplate"}, r.path[len(r.path)-2].Key)
	for _, f := range r.findings[before:] {
		f.warnIf(deferred)
	}
}

// labels checks the map of labels in a field of the current struct.
func (r *report) labels(fields map[string]any, field string) {
	labels, _ := fields[field].(map[string]any)
	for key, value := range labels {
		if !qualifiedName.allows(key) {
			r.invalid(r.at(field, key), "is not a valid label key").hint("%s", qualifiedName)
		} else if text, _ := value.(string); !labelValue.allows(text) {
			r.invalid(r.at(field, key), "is not a valid label value: %q", text).hint("%s", labelValue)
		}
	}
}
