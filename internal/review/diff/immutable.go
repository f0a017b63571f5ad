package diff

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

// fixedFields returns the fields of a built-in kind that no update may change,
// and the exceptions below them. Both are lists of paths, separated by spaces.
func fixedFields(p *pair) (fixed, except string) {
	switch p.id.GroupKind.String() {
	case "Deployment.apps", "DaemonSet.apps", "ReplicaSet.apps":
		return "spec.selector", ""
	case "StatefulSet.apps":
		return "spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates", ""
	case "Job.batch":
		return "spec.template spec.selector spec.completions spec.completionMode spec.podFailurePolicy spec.backoffLimitPerIndex spec.successPolicy spec.managedBy", ""
	case "Pod":
		return "spec", "spec.containers.image spec.initContainers.image spec.tolerations spec.activeDeadlineSeconds spec.schedulingGates"
	case "Service":
		return "spec.clusterIP spec.loadBalancerClass", ""
	case "PersistentVolumeClaim":
		return "spec", "spec.volumeAttributesClassName"
	case "PersistentVolume":
		return "spec", "spec.capacity spec.accessModes spec.claimRef spec.persistentVolumeReclaimPolicy spec.storageClassName spec.mountOptions spec.volumeAttributesClassName"
	case "Secret", "ConfigMap":
		if p.before.Fields["immutable"] == true {
			return "type immutable data stringData binaryData", ""
		}
		return "type", ""
	case "ResourceQuota":
		return "spec.scopes", ""
	case "RoleBinding." + rbacGroup, "ClusterRoleBinding." + rbacGroup:
		return "roleRef.kind roleRef.name", ""
	case "StorageClass.storage.k8s.io":
		return "provisioner parameters reclaimPolicy volumeBindingMode", ""
	case "CSIDriver.storage.k8s.io":
		return "spec.attachRequired spec.volumeLifecycleModes", ""
	case "PriorityClass.scheduling.k8s.io":
		return "value preemptionPolicy", ""
	case "IngressClass.networking.k8s.io":
		return "spec.controller", ""
	case "RuntimeClass.node.k8s.io":
		return "handler", ""
	case "EndpointSlice.discovery.k8s.io":
		return "addressType", ""
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return "spec.scope spec.names.kind", ""
	}
	return "", ""
}

// findImmutable reports changes to immutable fields, which either block Flux or
// make it recreate the object.
func (c *comparison) findImmutable(p *pair) {
	if p.action != Changed && p.action != Moved {
		return
	}
	var fields []string
	for i, e := range p.edits {
		if field := c.immutableField(p, e); field != "" {
			fields = append(fields, field)
			// An edit that blocks Flux is never noise, not even a version label in a claim template.
			p.edits[i].noise = ""
		}
	}
	f := finding{
		kind: RiskImmutable, message: "Flux cannot apply a change to", details: slices.Compact(fields),
		hint: "it blocks the whole stage; undo it, give the object a new name, or have Flux delete and recreate it with the annotation `" + flux.DirectivePrefix + "force: enabled`",
	}
	if p.is("", "PersistentVolumeClaim", "PersistentVolume") || p.after.IsCRD() {
		f.hint = "it blocks the whole stage; undo it, since recreating the object would lose data"
	}
	if len(fields) > 0 && flux.RunsAgainInPlace(p.after.Object) {
		p.report(finding{kind: RiskRestart, message: "runs again"})
		return
	}
	if c.isForced(p) {
		f.kind = RiskRecreate
		f.message = "deleted and recreated by Flux" + alsoLost(p) + ", to force a change to"
		f.hint = ""
	}
	p.reportIfDetailed(f)
}

// isForced reports whether the object or its Kustomization tells Flux to
// recreate the object when an immutable field changes.
func (c *comparison) isForced(p *pair) bool {
	if flux.Directs(p.after.Fields, "force", "enabled") {
		return true
	}
	kustomization := c.newOwners[p.owner]
	return kustomization != nil && manifest.Dig(kustomization.Fields, "spec", "force") == true
}

// immutableField returns the immutable field that an edit changes, or "".
func (c *comparison) immutableField(p *pair, e edit) string {
	fixed, except := fixedFields(p)
	if fixed == "" {
		return c.immutableByRule(p, e)
	}
	within := func(field string) bool { return e.path.isBelow(strings.Split(field, ".")...) }
	fields := strings.Fields(fixed)
	i := slices.IndexFunc(fields, within)
	if i < 0 {
		return ""
	}
	isException := slices.ContainsFunc(strings.Fields(except), within)
	if isException || isDefaulted(e) || isAllowed(p, e) {
		return ""
	}
	// "spec" alone says too little, so name the field within it.
	if fields[i] == "spec" {
		return e.path[:min(len(e.path), 2)].String()
	}
	return fields[i]
}

// isDefaulted reports whether both sides are the same once the server has filled in defaults.
func isDefaulted(e edit) bool {
	defaults := map[string]any{
		"type": "Opaque", "podManagementPolicy": "OrderedReady", "volumeMode": "Filesystem", "reclaimPolicy": "Delete",
		"volumeBindingMode": "Immediate", "preemptionPolicy": "PreemptLowerPriority", "completionMode": "NonIndexed",
		"attachRequired": true, "apiVersion": "v1", "kind": "PersistentVolumeClaim", "protocol": "TCP",
	}
	isDefault := func(value any) bool {
		switch value.(type) {
		case map[string]any, []any:
			return !isBlock(value)
		}
		return value == nil || value == defaults[e.path.fromEnd(0)]
	}
	return isDefault(e.before) && isDefault(e.after)
}

// isAllowed reports whether the API server accepts this particular edit to a
// field that is otherwise immutable.
func isAllowed(p *pair, e edit) bool {
	before, _ := e.before.(string)
	after, _ := e.after.(string)
	oldSize, oldErr := resource.ParseQuantity(before)
	newSize, newErr := resource.ParseQuantity(after)
	key := e.path.fromEnd(0)
	isSize := key == "storage" && oldErr == nil && newErr == nil
	isClaim := p.is("", "PersistentVolumeClaim")
	isService := p.is("", "Service")
	oldType, newType := p.before.Text("spec", "type"), p.after.Text("spec", "type")
	switch {
	case isClaim && isSize: // A claim can grow.
		return newSize.Cmp(oldSize) >= 0
	case isSize: // The same size can be written in another unit.
		return newSize.Cmp(oldSize) == 0
	case isClaim && key == "volumeName": // A claim's volume can be set once.
		return before == ""
	case isService && key == "loadBalancerClass":
		return oldType != newType
	case isService && key == "clusterIP":
		// The server keeps the address when the manifest stops naming it.
		keepsAddress := after == "" && before != "None"
		return keepsAddress || oldType == "ExternalName" || newType == "ExternalName"
	}
	return false
}

// immutableByRule returns the field of a custom kind that makes an edit fail, or "".
// That is a field on the edit's path which the CRD guards with self == oldSelf.
func (c *comparison) immutableByRule(p *pair, e edit) string {
	crd := c.definitions[clusterKind{p.id.cluster, p.id.GroupKind}]
	if crd.Definition == nil || e.path.isBelow("metadata") {
		return ""
	}
	definition, err := crd.Definition()
	if err != nil {
		return "" // Rendering has already reported the broken CRD.
	}
	var schema any
	for _, version := range manifest.ListAt(definition.Fields, "spec", "versions") {
		if manifest.TextAt(version, "name") == p.after.Version() {
			schema = manifest.Dig(version, "schema", schemaKey)
		}
	}
	for i, s := range e.path {
		if s.isItem {
			schema = manifest.Dig(schema, "items")
		} else {
			schema = manifest.Dig(schema, "properties", s.text)
		}
		// The server skips a rule with oldSelf for a field that is added or removed.
		isOnBothSides := i < len(e.path)-1 || e.action == Changed
		if isOnBothSides && slices.ContainsFunc(manifest.ListAt(schema, "x-kubernetes-validations"), forbidsChange) {
			return e.path[:i+1].String()
		}
	}
	return ""
}

func forbidsChange(validation any) bool {
	rule := strings.Join(strings.Fields(manifest.TextAt(validation, "rule")), "")
	return rule == "self==oldSelf" || rule == "oldSelf==self"
}
