package diff

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// defaulter does to an object what the API server does before it judges an
// update: it fills in defaults, and reads quantities as numbers. It knows only
// the defaults within fields that an update may not change freely.
type defaulter struct {
	// isPod is set for a Pod, which gets more defaults than a template of one.
	isPod bool
}

// withDefaults returns a copy of an object's fields with their defaults.
func withDefaults(t *kube.Type, fields map[string]any) map[string]any {
	fields = manifest.Clone(fields)
	defaulter{isPod: fields["kind"] == "Pod"}.walk(t, fields)
	return fields
}

// walk changes maps and lists in place, and returns the value to keep.
func (d defaulter) walk(t *kube.Type, value any) any {
	if t == nil {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		d.fillStruct(t.Name, value)
		for key, inner := range value {
			value[key] = d.walk(fieldType(t, key), inner)
		}
	case []any:
		for i, item := range value {
			value[i] = d.walk(t.Elem, item)
		}
	case string:
		if t.Shape == kube.Quantity {
			return plainQuantity(value)
		}
	}
	return value
}

// plainQuantity gives all spellings of a quantity the same text.
func plainQuantity(text string) string {
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return text
	}
	quantity.RoundUp(resource.Milli)
	return resource.NewDecimalQuantity(*quantity.AsDec(), resource.DecimalSI).String()
}

// fill sets each of the defaults that fields has no value for.
func fill(fields, defaults map[string]any) {
	for key, value := range defaults {
		if fields[key] == nil || fields[key] == "" {
			fields[key] = value
		}
	}
}

// fillStruct fills in the defaults of the struct with a name such as "core.v1.Probe".
func (d defaulter) fillStruct(name string, fields map[string]any) {
	name = name[strings.LastIndex(name, ".")+1:]
	switch name {
	case "PodSpec":
		d.fillPodSpec(fields)
	case "Container":
		d.fillContainer(fields)
	case "Volume":
		if len(fields) == 1 { // It has a name and no source.
			fill(fields, map[string]any{"emptyDir": map[string]any{}})
		}
	case "ImageVolumeSource":
		fill(fields, map[string]any{"pullPolicy": pullPolicy(manifest.TextAt(fields, "reference"))})
	case "JobSpec":
		if fields["parallelism"] == nil {
			fill(fields, map[string]any{"completions": int64(1)})
		}
	case "DeploymentStrategy":
		if fields["type"] != "Recreate" {
			fill(fields, map[string]any{"rollingUpdate": map[string]any{}})
		}
	case "StatefulSetUpdateStrategy":
		if fields["type"] == nil {
			fill(fields, map[string]any{"rollingUpdate": map[string]any{}})
		}
	case "PersistentVolumeClaim":
		// The server does not store these two for a claim template.
		delete(fields, "apiVersion")
		delete(fields, "kind")
	case "PersistentVolumeClaimSpec":
		mirrorDataSource(fields)
	case "ExactDeviceRequest", "DeviceSubRequest":
		if fields["allocationMode"] != "All" {
			fill(fields, map[string]any{"allocationMode": "ExactCount", "count": int64(1)})
		}
	}
	fill(fields, constantDefaults(name))
}

// constantDefaults returns the defaults of a struct that depend on no other field.
func constantDefaults(name string) map[string]any {
	switch name {
	case "PodSpec":
		return map[string]any{
			"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
			"securityContext": map[string]any{}, "terminationGracePeriodSeconds": int64(30),
		}
	case "Container":
		return map[string]any{"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
	case "ContainerPort":
		return map[string]any{"protocol": "TCP"}
	case "Probe":
		return map[string]any{"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1), "failureThreshold": int64(3)}
	case "HTTPGetAction":
		return map[string]any{"path": "/", "scheme": "HTTP"}
	case "GRPCAction":
		return map[string]any{"service": ""}
	case "ObjectFieldSelector":
		return map[string]any{"apiVersion": "v1"}
	case "FileKeySelector":
		return map[string]any{"optional": false}
	case "ConfigMapVolumeSource", "SecretVolumeSource", "DownwardAPIVolumeSource", "ProjectedVolumeSource":
		return map[string]any{"defaultMode": int64(0o644)}
	case "ServiceAccountTokenProjection":
		return map[string]any{"expirationSeconds": int64(3600)}
	case "HostPathVolumeSource":
		return map[string]any{"type": ""}
	case "ISCSIVolumeSource", "ISCSIPersistentVolumeSource":
		return map[string]any{"iscsiInterface": "default"}
	case "RBDVolumeSource", "RBDPersistentVolumeSource":
		return map[string]any{"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}
	case "AzureDiskVolumeSource":
		return map[string]any{"cachingMode": "ReadWrite", "kind": "Shared", "fsType": "ext4", "readOnly": false}
	case "ScaleIOVolumeSource", "ScaleIOPersistentVolumeSource":
		return map[string]any{"storageMode": "ThinProvisioned", "fsType": "xfs"}
	case "JobSpec":
		return map[string]any{"completionMode": "NonIndexed", "parallelism": int64(1)}
	case "PodFailurePolicyOnPodConditionsPattern":
		return map[string]any{"status": "True"}
	case "StatefulSetSpec":
		return map[string]any{"podManagementPolicy": "OrderedReady"}
	case "PersistentVolumeClaimSpec", "PersistentVolumeSpec":
		return map[string]any{"volumeMode": "Filesystem"}
	case "PersistentVolumeClaimStatus":
		return map[string]any{"phase": "Pending"}
	case "ServiceSpec":
		return map[string]any{"type": "ClusterIP"}
	case "Secret":
		return map[string]any{"type": "Opaque"}
	case "RoleRef":
		return map[string]any{"apiGroup": rbacGroup}
	case "StorageClass":
		return map[string]any{"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"}
	case "CSIDriverSpec":
		return map[string]any{"attachRequired": true, "volumeLifecycleModes": []any{"Persistent"}}
	case "PriorityClass":
		return map[string]any{"preemptionPolicy": "PreemptLowerPriority"}
	case "DeviceToleration":
		return map[string]any{"operator": "Equal"}
	}
	return nil
}

func (d defaulter) fillPodSpec(spec map[string]any) {
	// serviceAccount is the old name of serviceAccountName, and the server keeps both alike.
	account := cmp.Or(manifest.TextAt(spec, "serviceAccountName"), manifest.TextAt(spec, "serviceAccount"))
	if d.isPod {
		account = cmp.Or(account, "default")
	}
	spec["serviceAccountName"] = account
	spec["serviceAccount"] = account
	if !d.isPod {
		return
	}
	fill(spec, map[string]any{"enableServiceLinks": true, "priority": int64(0), "preemptionPolicy": "PreemptLowerPriority"})
	if spec["hostNetwork"] != true {
		return
	}
	for _, list := range []string{"containers", "initContainers"} {
		for _, container := range manifest.ListAt(spec, list) {
			for _, item := range manifest.ListAt(container, "ports") {
				if port := manifest.MapAt(item); port != nil {
					fill(port, map[string]any{"hostPort": port["containerPort"]})
				}
			}
		}
	}
}

func (d defaulter) fillContainer(container map[string]any) {
	fill(container, map[string]any{"imagePullPolicy": pullPolicy(manifest.TextAt(container, "image"))})
	resources := manifest.MapAt(container, "resources")
	limits := manifest.MapAt(resources, "limits")
	if d.isPod && limits != nil {
		resources["requests"] = manifest.Merge(limits, manifest.MapAt(resources, "requests"))
	}
}

// pullPolicy returns the default for an image, which depends on whether its tag is latest.
func pullPolicy(image string) string {
	reference, _, hasDigest := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(reference[strings.LastIndex(reference, "/")+1:], ":")
	impliesLatest := tag == "" && !hasDigest
	if tag == "latest" || impliesLatest {
		return "Always"
	}
	return "IfNotPresent"
}

// mirrorDataSource gives a claim both of the fields that name its source, if it has one of them.
func mirrorDataSource(spec map[string]any) {
	source := manifest.MapAt(spec, "dataSourceRef")
	if source == nil {
		source = manifest.MapAt(spec, "dataSource")
		// Given alone, a dataSource of any other kind is dropped.
		if source["kind"] != "PersistentVolumeClaim" && source["kind"] != "VolumeSnapshot" {
			delete(spec, "dataSource")
			return
		}
	}
	if source != nil {
		fill(spec, map[string]any{"dataSource": source, "dataSourceRef": source})
	}
}
