package diff

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"platen.dev/platen/internal/manifest"
)

// fixedFields returns the fields of a built-in kind that the API server lets
// no update change, and the exceptions below them.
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

func (c *comparison) findImmutable(p *pair) {
	if p.action != Changed && p.action != Moved {
		return
	}
	var fields []string
	for i, e := range p.edits {
		if field := c.immutableField(p, e); field != "" {
			// A version label is no noise where it stops Flux, as in a claim template.
			fields, p.edits[i].noise = append(fields, field), ""
		}
	}
	f := finding{
		kind: RiskImmutable, message: "Flux cannot apply a change to", details: slices.Compact(fields),
		hint: "it blocks the whole stage; undo it, give the object a new name, or have Flux delete and recreate it with the annotation `" + fluxKeys + "force: enabled`",
	}
	if p.is("", "PersistentVolumeClaim", "PersistentVolume") || p.after.IsCRD() {
		f.hint = "it blocks the whole stage; undo it, since recreating the object would lose data"
	}
	if k := c.newOwners[p.owner]; p.after.tellsFlux("force", "enabled") || k != nil && manifest.Dig(k.Fields, "spec", "force") == true {
		f.kind, f.message, f.hint = RiskRecreate, "deleted and recreated by Flux"+alsoLost(p)+", to force a change to", ""
	}
	p.reportAny(f)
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
	switch {
	case i < 0 || slices.ContainsFunc(strings.Fields(except), within) || isDefaulted(e) || isAllowed(p, e):
		return ""
	case fields[i] == "spec":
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

// isAllowed knows the changes that are let through to fields that are otherwise fixed.
func isAllowed(p *pair, e edit) bool {
	before, _ := e.before.(string)
	after, _ := e.after.(string)
	oldSize, oldErr := resource.ParseQuantity(before)
	newSize, newErr := resource.ParseQuantity(after)
	isSize := e.path.fromEnd(0) == "storage" && oldErr == nil && newErr == nil
	switch {
	case p.is("", "PersistentVolumeClaim") && isSize:
		return newSize.Cmp(oldSize) >= 0
	case isSize:
		return newSize.Cmp(oldSize) == 0
	case p.is("", "PersistentVolumeClaim") && e.path.fromEnd(0) == "volumeName":
		return before == ""
	case p.is("", "Service") && p.before.Text("spec", "type") != p.after.Text("spec", "type") && e.path.fromEnd(0) == "loadBalancerClass":
		return true
	case p.is("", "Service") && e.path.fromEnd(0) == "clusterIP":
		// The server keeps an address that is no longer named.
		return after == "" && before != "None" || p.before.Text("spec", "type") == "ExternalName" || p.after.Text("spec", "type") == "ExternalName"
	}
	return false
}

// immutableByRule finds a field on the way to an edit that the kind's CRD guards with self == oldSelf.
func (c *comparison) immutableByRule(p *pair, e edit) string {
	crd := c.definitions[clusterKind{p.id.cluster, p.id.GroupKind}]
	if crd.Definition == nil || e.path.isBelow("metadata") {
		return ""
	}
	definition, err := crd.Definition()
	if err != nil {
		return "" // The render that has checked this object has reported that.
	}
	var schema any
	for _, version := range listAt(definition.Fields, "spec", "versions") {
		if textAt(version, "name") == p.after.Version() {
			schema = manifest.Dig(version, "schema", schemaKey)
		}
	}
	for i, s := range e.path {
		if s.isItem {
			schema = manifest.Dig(schema, "items")
		} else {
			schema = manifest.Dig(schema, "properties", s.text)
		}
		// Such a rule is not run for a field that comes or goes.
		isOnBothSides := i < len(e.path)-1 || e.action == Changed
		if isOnBothSides && slices.ContainsFunc(listAt(schema, "x-kubernetes-validations"), forbidsChange) {
			return e.path[:i+1].String()
		}
	}
	return ""
}

func forbidsChange(validation any) bool {
	rule := strings.Join(strings.Fields(textAt(validation, "rule")), "")
	return rule == "self==oldSelf" || rule == "oldSelf==self"
}
