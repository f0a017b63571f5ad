package diff

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/resource"

	"platen.dev/platen/internal/manifest"
)

// verdict is what the API server is expected to say of an update.
type verdict struct {
	// immutable are the fields that change and may not.
	immutable []string
	// condition says when that holds, if it depends on the live object.
	condition string
	// strategy is a new update strategy that clashes with the server's default rollingUpdate.
	strategy string
}

// judgeBuiltin returns the verdict on a change to an object of a built-in kind.
// It compares the values of Secrets, and gives only the names of fields.
func judgeBuiltin(p *pair) verdict {
	judge := judgeOf(p.id.GroupKind)
	if judge == nil || !p.isUpdate() {
		return verdict{}
	}
	u := updateOf(p)
	v := judge(u)
	if len(v.immutable) > 0 && len(judge(u.allowing(gatedFields()...)).immutable) == 0 {
		v.condition = "if the cluster's feature gates let it store that field"
	}
	return v
}

// gatedFields are the fields that a server drops unless a feature gate is on, by
// the defaults of Kubernetes 1.34. A change to a dropped field is no change.
func gatedFields() []string {
	inPod := []string{
		"hostnameOverride", "containers.restartPolicy",
		"volumes.projected.sources.clusterTrustBundle", "volumes.projected.sources.podCertificate",
	}
	for _, list := range []string{"containers", "initContainers"} {
		inPod = append(inPod, list+".lifecycle.stopSignal", list+".restartPolicyRules", list+".env.valueFrom.fileKeyRef")
	}
	fields := []string{"spec.devices.requests.exactly.capacity", "spec.spec.devices.requests.exactly.capacity"}
	for _, field := range inPod {
		fields = append(fields, "spec."+field, "spec.template.spec."+field)
	}
	return fields
}

// isUpdate reports whether the same object is there before and after.
func (p *pair) isUpdate() bool { return p.action == Changed || p.action == Moved }

// judgeOf returns the rules for updates of a built-in kind, or nil if it has none.
func judgeOf(kind manifest.GroupKind) func(update) verdict {
	switch kind.String() {
	case "Deployment.apps":
		return judgeDeployment
	case "StatefulSet.apps":
		return judgeStatefulSet
	case "DaemonSet.apps", "ReplicaSet.apps":
		return fixed("spec.selector")
	case "Job.batch":
		return judgeJob
	case "Pod":
		return judgePod
	case "Service":
		return judgeService
	case "PersistentVolumeClaim":
		return judgeClaim
	case "PersistentVolume":
		return judgeVolume
	case "Secret", "ConfigMap":
		return judgeData
	case "ResourceQuota":
		return judgeQuota
	case "RoleBinding." + rbacGroup, "ClusterRoleBinding." + rbacGroup:
		return fixed("roleRef.kind", "roleRef.name")
	case "StorageClass.storage.k8s.io":
		return fixed("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode")
	case "VolumeAttributesClass.storage.k8s.io":
		return fixed("driverName", "parameters")
	case "CSIDriver.storage.k8s.io":
		return fixed("spec.attachRequired", "spec.volumeLifecycleModes")
	case "CSIStorageCapacity.storage.k8s.io":
		return fixed("storageClassName", "nodeTopology")
	case "ResourceClaim.resource.k8s.io", "ResourceClaimTemplate.resource.k8s.io", "VolumeAttachment.storage.k8s.io":
		return fixed("spec")
	case "PriorityClass.scheduling.k8s.io":
		return fixed("value", "preemptionPolicy")
	case "IngressClass.networking.k8s.io":
		return fixed("spec.controller")
	case "RuntimeClass.node.k8s.io":
		return fixed("handler")
	case "EndpointSlice.discovery.k8s.io":
		return fixed("addressType")
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return judgeCRD
	}
	return nil
}

// fixed returns the rules of a kind in which the fields can never change.
func fixed(fields ...string) func(update) verdict {
	return func(u update) verdict { return verdict{immutable: u.changed(fields...)} }
}

func judgeDeployment(u update) verdict {
	return verdict{immutable: u.changed("spec.selector"), strategy: clashingStrategy(u, "spec.strategy")}
}

func judgeStatefulSet(u update) verdict {
	return verdict{
		immutable: u.changed("spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"),
		strategy:  clashingStrategy(u, "spec.updateStrategy"),
	}
}

// clashingStrategy returns the field and its new type if that type forbids the
// rollingUpdate which stays beside it. Otherwise it returns "".
func clashingStrategy(u update, field string) string {
	_, strategy := u.values(field)
	name := manifest.TextAt(strategy, "type")
	forbidsRolling := name == "Recreate" || name == "OnDelete"
	if forbidsRolling && u.changes(field+".type") && manifest.Dig(strategy, "rollingUpdate") != nil {
		return field + ".type: " + name
	}
	return ""
}

func judgeJob(u update) verdict {
	spec := manifest.MapAt(u.next, "spec")
	isElastic := spec["completionMode"] == "Indexed" && manifest.Equal(spec["completions"], spec["parallelism"])
	if isElastic {
		u = u.allowing("spec.completions")
	}
	fields := []string{
		"spec.template", "spec.selector", "spec.completions", "spec.completionMode",
		"spec.podFailurePolicy", "spec.backoffLimitPerIndex", "spec.successPolicy", "spec.managedBy",
	}
	v := verdict{immutable: u.changed(fields...)}
	// Until a suspended Job first starts, it can be told where to run.
	placed := u.allowing(
		"spec.template.metadata.labels", "spec.template.metadata.annotations", "spec.template.spec.nodeSelector",
		"spec.template.spec.affinity.nodeAffinity", "spec.template.spec.tolerations", "spec.template.spec.schedulingGates",
	)
	if manifest.Dig(u.old, "spec", "suspend") == true && len(placed.changed(fields...)) == 0 {
		v.condition = "if the Job has ever started"
	}
	return v
}

func judgePod(u update) verdict {
	u = u.allowing("spec.containers.image", "spec.initContainers.image", "spec.tolerations.tolerationSeconds")
	if old, next := u.values("spec.tolerations"); containsAll(next, old) {
		u = u.allowing("spec.tolerations")
	}
	oldGates, nextGates := u.values("spec.schedulingGates")
	if containsAll(oldGates, nextGates) {
		u = u.allowing("spec.schedulingGates")
	}
	if oldGates != nil {
		// A Pod that waits at a gate can narrow where it runs.
		u = u.allowing("spec.nodeSelector", "spec.affinity.nodeAffinity")
	}
	oldDeadline, hadDeadline := manifest.Dig(u.old, "spec", "activeDeadlineSeconds").(int64)
	deadline, hasDeadline := manifest.Dig(u.next, "spec", "activeDeadlineSeconds").(int64)
	isSooner := hasDeadline && deadline < oldDeadline
	if !hadDeadline || isSooner {
		u = u.allowing("spec.activeDeadlineSeconds")
	}
	return verdict{immutable: u.changedInSpec()}
}

// containsAll reports whether a list has every item of another.
func containsAll(list, other any) bool {
	return len(gained(sortedTexts(manifest.ListAt(list)), sortedTexts(manifest.ListAt(other)))) == 0
}

func judgeService(u update) verdict {
	old, next := manifest.MapAt(u.old, "spec"), manifest.MapAt(u.next, "spec")
	if old["type"] == "ExternalName" || next["type"] == "ExternalName" {
		return verdict{}
	}
	staysBalanced := old["type"] == "LoadBalancer" && next["type"] == "LoadBalancer"
	staysLocal := old["externalTrafficPolicy"] == "Local" && next["externalTrafficPolicy"] == "Local"

	var v verdict
	if staysBalanced {
		v.immutable = u.changed("spec.loadBalancerClass")
	}
	// The server chooses these values if the manifest names none, and keeps them
	// if the manifest stops naming them.
	var guessed []string
	compare := func(field string, oldValue, value any) {
		switch {
		case value == nil || manifest.Equal(oldValue, value):
		case oldValue == nil && value != "None":
			guessed = append(guessed, field)
		default:
			v.immutable = append(v.immutable, field)
		}
	}
	compare("spec.clusterIP", clusterIP(old), clusterIP(next))
	if staysBalanced && staysLocal {
		compare("spec.healthCheckNodePort", old["healthCheckNodePort"], next["healthCheckNodePort"])
	}
	// A first family is left alone, since it nearly always is the cluster's own.
	if oldFamily := firstItem(old["ipFamilies"]); oldFamily != nil && clusterIP(old) != "None" {
		compare("spec.ipFamilies", oldFamily, firstItem(next["ipFamilies"]))
	}
	needsAddress := next["type"] != "ClusterIP"
	if clusterIP(old) == "None" && clusterIP(next) == nil && needsAddress {
		v.immutable = append(v.immutable, "spec.clusterIP")
	}
	if len(v.immutable) == 0 {
		return verdict{immutable: guessed, condition: "unless the server had chosen the same value"}
	}
	return v
}

// clusterIP returns the address that a Service's spec names, or nil.
func clusterIP(spec any) any {
	address := cmp.Or(manifest.TextAt(spec, "clusterIP"), manifest.TextAt(firstItem(manifest.Dig(spec, "clusterIPs"))))
	if address == "" {
		return nil
	}
	return address
}

func firstItem(list any) any {
	if items := manifest.ListAt(list); len(items) > 0 {
		return items[0]
	}
	return nil
}

func judgeClaim(u update) verdict {
	const size = "spec.resources.requests.storage"
	if !shrinks(u.values(size)) {
		u = u.allowing(size)
	}
	u = u.allowing("spec.volumeAttributesClassName").allowingFirst("spec.volumeName")
	v := verdict{immutable: u.changedInSpec()}
	if len(u.allowingFirst("spec.storageClassName").changedInSpec()) == 0 {
		v.condition = "if the claim was given another class as its default"
	}
	return v
}

func shrinks(old, next any) bool {
	oldSize, oldErr := resource.ParseQuantity(manifest.TextAt(old))
	size, err := resource.ParseQuantity(manifest.TextAt(next))
	return oldErr == nil && err == nil && size.Cmp(oldSize) < 0
}

func judgeVolume(u update) verdict {
	u = u.allowing(
		"spec.capacity", "spec.accessModes", "spec.claimRef", "spec.persistentVolumeReclaimPolicy",
		"spec.storageClassName", "spec.mountOptions", "spec.volumeAttributesClassName",
	)
	u = u.allowingFirst("spec.nodeAffinity", "spec.csi.controllerExpandSecretRef")
	return verdict{immutable: u.changedInSpec()}
}

// judgeData judges a Secret or a ConfigMap.
func judgeData(u update) verdict {
	if u.old["immutable"] == true {
		return verdict{immutable: u.changed("type", "immutable", "data", "stringData", "binaryData")}
	}
	return verdict{immutable: u.changed("type")}
}

func judgeQuota(u update) verdict {
	old, next := u.values("spec.scopes")
	if containsAll(old, next) && containsAll(next, old) {
		return verdict{}
	}
	return verdict{immutable: []string{"spec.scopes"}}
}

func judgeCRD(u update) verdict {
	return verdict{immutable: u.changed("spec.scope", "spec.names.kind")}
}
