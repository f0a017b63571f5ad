package admission

import (
	"cmp"
	"strings"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// The server's defaults are code in k8s.io/kubernetes, which cannot be imported. This
// file lists them for the kinds in normalizerOf. A default that varies with the
// cluster or its version is unknown.

// setDefaults fills in the defaults of a value of the API, and of all within it.
func setDefaults(value any, t *kube.Type) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if t.Shape == kube.List {
				setDefaults(item, t.Elem)
			}
		}
	case map[string]any:
		if t.Shape != kube.Struct {
			return
		}
		setMissing(value, fixedDefaults(t.Name))
		setDerivedDefaults(t.Name, value)
		for key, inner := range value {
			if field := t.Field(key); field != nil {
				setDefaults(inner, field.Type)
			}
		}
	}
}

// fixedDefaults returns the defaults of a type that depend on no other field.
func fixedDefaults(typeName string) map[string]any {
	switch typeName {
	case "meta.v1.ObjectMeta":
		return unknowns("creationTimestamp")

	case "core.v1.PodSpec":
		return map[string]any{
			"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
			"securityContext": map[string]any{}, "terminationGracePeriodSeconds": int64(30),
		}
	case "core.v1.Container":
		return map[string]any{"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
	case "core.v1.ContainerPort", "core.v1.ServicePort", "networking.v1.NetworkPolicyPort":
		return map[string]any{"protocol": "TCP"}
	case "core.v1.Probe":
		return map[string]any{"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1), "failureThreshold": int64(3)}
	case "core.v1.HTTPGetAction":
		return map[string]any{"path": "/", "scheme": "HTTP"}
	case "core.v1.GRPCAction":
		return map[string]any{"service": ""}
	case "core.v1.ObjectFieldSelector":
		return map[string]any{"apiVersion": "v1"}
	case "core.v1.FileKeySelector":
		return map[string]any{"optional": false}

	case "core.v1.SecretVolumeSource", "core.v1.ConfigMapVolumeSource", "core.v1.DownwardAPIVolumeSource", "core.v1.ProjectedVolumeSource":
		return map[string]any{"defaultMode": int64(0o644)}
	case "core.v1.ServiceAccountTokenProjection":
		return map[string]any{"expirationSeconds": int64(3600)}
	case "core.v1.HostPathVolumeSource":
		return map[string]any{"type": ""}
	case "core.v1.PodCertificateProjection":
		return unknowns("maxExpirationSeconds")
	case "core.v1.ImageVolumeSource":
		return unknowns("pullPolicy")
	case "core.v1.ISCSIVolumeSource":
		return unknowns("iscsiInterface")
	case "core.v1.RBDVolumeSource":
		return unknowns("pool", "user", "keyring")
	case "core.v1.AzureDiskVolumeSource":
		return unknowns("cachingMode", "kind", "fsType", "readOnly")
	case "core.v1.ScaleIOVolumeSource":
		return unknowns("storageMode", "fsType")
	case "core.v1.PersistentVolumeClaim":
		return unknowns("apiVersion", "kind")
	case "core.v1.PersistentVolumeClaimSpec":
		return map[string]any{"volumeMode": "Filesystem", "dataSource": unknown{}, "dataSourceRef": unknown{}}
	case "core.v1.PersistentVolumeClaimStatus":
		return unknowns("phase")

	case "apps.v1.DeploymentSpec":
		return map[string]any{"replicas": int64(1), "revisionHistoryLimit": int64(10), "progressDeadlineSeconds": int64(600)}
	case "apps.v1.RollingUpdateDeployment":
		return map[string]any{"maxSurge": "25%", "maxUnavailable": "25%"}
	case "apps.v1.ReplicaSetSpec":
		return map[string]any{"replicas": int64(1)}
	case "apps.v1.DaemonSetSpec":
		return map[string]any{"revisionHistoryLimit": int64(10)}
	case "apps.v1.RollingUpdateDaemonSet":
		return map[string]any{"maxSurge": int64(0), "maxUnavailable": int64(1)}
	case "apps.v1.StatefulSetSpec":
		return map[string]any{
			"replicas": int64(1), "revisionHistoryLimit": int64(10), "podManagementPolicy": "OrderedReady",
			"persistentVolumeClaimRetentionPolicy": map[string]any{},
		}
	case "apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy":
		return map[string]any{"whenDeleted": "Retain", "whenScaled": "Retain"}
	case "apps.v1.StatefulSetUpdateStrategy":
		return map[string]any{"type": "RollingUpdate", "rollingUpdate": unknown{}}
	case "apps.v1.RollingUpdateStatefulSetStrategy":
		return map[string]any{"partition": int64(0), "maxUnavailable": unknown{}}
	case "batch.v1.CronJobSpec":
		return map[string]any{"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": int64(3), "failedJobsHistoryLimit": int64(1)}
	case "batch.v1.PodFailurePolicyOnPodConditionsPattern":
		return unknowns("status")

	case "core.v1.Secret":
		return map[string]any{"type": "Opaque"}
	case "core.v1.ServiceSpec":
		defaults := unknowns("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "internalTrafficPolicy",
			"externalTrafficPolicy", "allocateLoadBalancerNodePorts", "healthCheckNodePort")
		defaults["type"], defaults["sessionAffinity"] = "ClusterIP", "None"
		return defaults
	case "networking.v1.IngressSpec":
		return unknowns("ingressClassName")
	case "networking.v1.NetworkPolicySpec":
		return unknowns("policyTypes")
	case "autoscaling.v2.HorizontalPodAutoscalerSpec":
		return map[string]any{"minReplicas": int64(1), "metrics": unknown{}}
	case "autoscaling.v2.HorizontalPodAutoscalerBehavior":
		return unknowns("scaleUp", "scaleDown")
	case "autoscaling.v2.HPAScalingRules":
		return unknowns("stabilizationWindowSeconds", "selectPolicy", "policies")
	case "rbac.v1.Subject":
		return unknowns("apiGroup")
	case "scheduling.v1.PriorityClass":
		return map[string]any{"preemptionPolicy": "PreemptLowerPriority"}
	case "storage.v1.StorageClass":
		return map[string]any{"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"}
	}
	return nil
}

func unknowns(keys ...string) map[string]any {
	fields := make(map[string]any, len(keys))
	for _, key := range keys {
		fields[key] = unknown{}
	}
	return fields
}

// setDerivedDefaults fills in the defaults of a type that depend on its other fields.
func setDerivedDefaults(typeName string, fields map[string]any) {
	switch typeName {
	case "core.v1.PodSpec":
		setPodSpecDefaults(fields)
	case "core.v1.Container":
		setMissing(fields, map[string]any{"imagePullPolicy": defaultPullPolicy(manifest.TextAt(fields, "image"))})
	case "core.v1.Volume":
		// A volume with nothing but a name has no source.
		if len(fields) == 1 {
			fields["emptyDir"] = map[string]any{}
		}
	case "apps.v1.DeploymentStrategy", "apps.v1.DaemonSetUpdateStrategy":
		setMissing(fields, map[string]any{"type": "RollingUpdate"})
		if fields["type"] == "RollingUpdate" {
			innerMap(fields, "rollingUpdate")
		}
	case "core.v1.ServiceSpec":
		fields["sessionAffinityConfig"] = unknown{}
		if fields["type"] == "NodePort" || fields["type"] == "LoadBalancer" {
			for _, port := range manifest.ListAt(fields, "ports") {
				setMissing(manifest.MapAt(port), unknowns("nodePort"))
			}
		}
	case "core.v1.ServicePort":
		if fields["targetPort"] == int64(0) || fields["targetPort"] == "" {
			fields["targetPort"] = fields["port"]
		}
	case "rbac.v1.RoleRef":
		fields["apiGroup"] = "rbac.authorization.k8s.io"
	}
}

func setPodSpecDefaults(spec map[string]any) {
	// serviceAccount is the old name of serviceAccountName, and the server keeps the two alike.
	if account := cmp.Or(manifest.TextAt(spec, "serviceAccountName"), manifest.TextAt(spec, "serviceAccount")); account != "" {
		spec["serviceAccountName"], spec["serviceAccount"] = account, account
	}
	if spec["hostNetwork"] != true {
		return
	}
	for _, c := range containerViews(spec) {
		for _, port := range manifest.ListAt(c, "ports") {
			setMissing(manifest.MapAt(port), unknowns("hostPort"))
		}
	}
}

// defaultPullPolicy is Always for an image whose tag is latest, whether or not it says so.
func defaultPullPolicy(image string) any {
	if isUnknown(image) {
		return unknown{}
	}
	name, _, hasDigest := strings.Cut(image, "@")
	// A colon before the last slash starts the registry's port.
	_, tag, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || tag == "" && !hasDigest {
		return "Always"
	}
	return "IfNotPresent"
}
