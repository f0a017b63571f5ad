package repair

import (
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// Kustomize knows references from a list of fields of built-in kinds. This file
// knows them by the names that Kubernetes' API conventions give to such fields,
// which custom resources follow too.

// reference is a field that seems to name another object.
type reference struct {
	// path leads to the name.
	path manifest.Path
	name string
	// kinds are the kinds that it may mean.
	kinds []string
	// group is nil unless the reference gives an API group.
	group *string
	// namespace is "" unless the reference gives one.
	namespace string
	// namespacePath leads to the field for a namespace, whether that is set or not.
	namespacePath manifest.Path
	// key is the key of a ConfigMap or Secret that the reference picks, if any.
	key string
	// isGuess marks a field whose name does not settle that it is a reference.
	isGuess bool
	// isSubject marks a subject of a RoleBinding or ClusterRoleBinding.
	isSubject bool
}

// anyKind stands in reference.kinds for a reference that does not tell its kind.
const anyKind = "*"

// mayMean reports whether the reference may be to an object of the kind.
func (r reference) mayMean(kind manifest.GroupKind) bool {
	if r.group != nil && *r.group != kind.Group {
		return false
	}
	return slices.Contains(r.kinds, kind.Kind) || slices.Contains(r.kinds, anyKind)
}

// referenceFinder collects the references of one object.
type referenceFinder struct {
	// wanted reports whether references to a name are of interest.
	wanted   func(name string) bool
	isCustom bool
	found    []reference
}

// findReferences returns an object's references to the wanted names, in a fixed order.
func findReferences(o *manifest.Object, isCustom bool, wanted func(string) bool) []reference {
	f := referenceFinder{wanted: wanted, isCustom: isCustom}
	if o.IsCRD() {
		// The rest of a CRD describes other objects, and is large.
		f.visit(manifest.Dig(o.Fields, "spec", "conversion"), manifest.Keys("spec", "conversion"))
		return f.found
	}
	body := manifest.Without(manifest.Without(o.Fields, "metadata"), "status")
	f.visit(body, nil)
	// Ingress controllers take references in annotations, such as auth-secret.
	if o.Kind() == "Ingress" {
		f.visit(manifest.Dig(o.Fields, "metadata", "annotations"), manifest.Keys("metadata", "annotations"))
	}
	return f.found
}

func (f *referenceFinder) visit(value any, at manifest.Path) {
	for i, item := range manifest.ListAt(value) {
		f.visit(item, at.Index(i))
	}
	fields := manifest.MapAt(value)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if holdsFreeText(key, fields[key]) {
			continue
		}
		f.consider(fields, at, key, fields[key], at.Key(key))
		for i, item := range manifest.ListAt(fields, key) {
			f.consider(fields, at, key, item, at.Key(key).Index(i))
		}
		f.visit(fields[key], at.Key(key))
	}
}

// holdsFreeText reports whether a field is a map whose keys the user chooses, so
// that they say nothing about their values.
func holdsFreeText(key string, value any) bool {
	lower := strings.ToLower(key)
	isFree := strings.HasSuffix(lower, "labels") || strings.HasSuffix(lower, "annotations") ||
		slices.Contains([]string{"selector", "nodeSelector", "data", "stringData", "binaryData"}, key)
	return isFree && manifest.MapAt(value) != nil
}

// consider records value if it is a reference. It stands under key in the map
// owner, or is an item of the list that does.
func (f *referenceFinder) consider(owner map[string]any, ownerPath manifest.Path, key string, value any, path manifest.Path) {
	name, _ := value.(string)
	if name == "" || !f.wanted(name) {
		return
	}
	r := reference{path: path, name: name, isSubject: !f.isCustom && path[0].Key == "subjects"}
	switch key {
	case "name":
		f.describeByOwner(&r, owner, lastKey(ownerPath))
	case "resourceNames":
		r.kinds = kindsOfResources(manifest.TextsAt(owner, "resources"))
	default:
		f.describeByField(&r, key, strings.HasSuffix(key, "Name"))
	}
	if r.kinds == nil {
		return
	}
	// secretName may have a secretNamespace beside it.
	namespaceKey := strings.TrimSuffix(key, "Name") + "Namespace"
	if owner[namespaceKey] == nil {
		namespaceKey = "namespace"
	}
	r.namespace = manifest.TextAt(owner, namespaceKey)
	r.namespacePath = ownerPath.Key(namespaceKey)
	f.found = append(f.found, r)
}

// describeByOwner works out what the key "name" means, from the keys beside it and
// from the field that holds them.
func (f *referenceFinder) describeByOwner(r *reference, owner map[string]any, field string) {
	r.key = manifest.TextAt(owner, "key")
	if kind := manifest.TextAt(owner, "kind"); kind != "" {
		r.kinds = []string{kind}
		r.group = groupOf(owner)
		return
	}
	// The Gateway API, cert-manager and KEDA have a default for the kind.
	defaults := map[string]string{
		"backendRef": "Service", "backendRefs": "Service", "certificateRefs": "Secret", "parentRefs": "Gateway",
		"issuerRef": "Issuer", "scaleTargetRef": "Deployment",
	}
	if kind := defaults[field]; kind != "" {
		r.kinds = []string{kind}
		return
	}
	f.describeByField(r, field, true)
	if r.kinds != nil || !f.isCustom {
		return
	}
	r.isGuess = true
	switch {
	case r.key != "":
		r.kinds = []string{"ConfigMap", "Secret"}
	case strings.HasSuffix(field, "Ref") || strings.HasSuffix(field, "Refs"):
		r.kinds = []string{anyKind}
	}
}

// describeByField takes the kind from the name of a field, such as secretName,
// configMapKeyRef or imagePullSecrets. saysName is set if the field is marked as a name.
func (f *referenceFinder) describeByField(r *reference, field string, saysName bool) {
	word := strings.ToLower(field)
	for _, ending := range []string{"name", "names", "keyref", "keyselector", "ref", "refs", "s"} {
		if stem, ok := strings.CutSuffix(word, ending); ok && !strings.HasSuffix(word, "class") {
			word = stem
			break
		}
	}
	for _, kind := range []string{"ConfigMap", "Secret", "ServiceAccount", "PriorityClass", "RuntimeClass", "StorageClass", "IngressClass", "GatewayClass"} {
		if strings.HasSuffix(word, strings.ToLower(kind)) {
			r.kinds = []string{kind}
			return
		}
	}
	// These words have other uses in custom resources, such as a service's name in traces.
	kinds := map[string]string{
		"service": "Service", "claim": "PersistentVolumeClaim", "volume": "PersistentVolume", "policy": "ValidatingAdmissionPolicy", "credential": "Secret",
	}
	// In a Pod, volumes and claims are lists of its own items.
	isOwnItem := strings.HasSuffix(field, "s")
	if kind := kinds[word]; kind != "" && saysName && !isOwnItem {
		r.kinds = []string{kind}
		r.isGuess = f.isCustom && word != "claim"
	}
}

// kindsOfResources returns the kinds among a rule's resources whose names are followed.
func kindsOfResources(resources []string) (kinds []string) {
	for _, kind := range []string{"ConfigMap", "Secret", "Service", "ServiceAccount", "Deployment", "StatefulSet", "DaemonSet", "PersistentVolume"} {
		if slices.Contains(resources, strings.ToLower(kind)+"s") {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// groupOf returns the API group that a reference gives beside its kind, or nil.
func groupOf(owner map[string]any) *string {
	if apiVersion := manifest.TextAt(owner, "apiVersion"); apiVersion != "" {
		group, _ := manifest.SplitAPIVersion(apiVersion)
		return &group
	}
	for _, key := range []string{"apiGroup", "group"} {
		if group := manifest.TextAt(owner, key); group != "" && group != "core" {
			return &group
		}
	}
	return nil
}

// lastKey returns the last map key of a path, or "".
func lastKey(path manifest.Path) string {
	for _, segment := range slices.Backward(path) {
		if !segment.IsIndex {
			return segment.Key
		}
	}
	return ""
}
