package admission

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// A view is an object as a policy reads it: with the server's defaults, without the
// empty values that the server drops, and with the marks of unknown.go for the rest.

const namespaceNameLabel = corev1.LabelMetadataName

// viewOf returns the view of a rendered object, or nil if nothing is known of it.
func viewOf(o *cross.Object, kinds *kinds) any {
	sent := &manifest.Object{Fields: applied(o)}
	metadata := normalized[metav1.ObjectMeta](manifest.MapAt(sent.Fields, "metadata"))
	if metadata == nil {
		return nil
	}
	completeMetadata(metadata, o.ID.Namespace)
	var view map[string]any
	if _, isBuiltIn := kube.Builtin(o.ID.GroupKind); isBuiltIn {
		view = builtInView(sent)
	} else {
		view = kinds.withSchemaDefaults(sent)
	}
	if view == nil {
		// Without the kind's defaults, any field outside the metadata may differ from the file.
		open(metadata, "finalizers")
		return openMap{"apiVersion": sent.APIVersion(), "kind": sent.Kind(), "metadata": metadata}
	}
	view["metadata"] = metadata
	view["status"] = unknown{}
	completeKind(o.ID, view)
	return view
}

// completeMetadata marks the fields that the server sets in every object.
func completeMetadata(metadata map[string]any, namespace string) {
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		metadata[key] = unknown{}
	}
	if namespace == "" {
		delete(metadata, "namespace")
	} else {
		metadata["namespace"] = namespace
	}
}

// builtInView returns an object with its defaults, or nil for a kind whose defaults
// are not in defaults.go.
func builtInView(o *manifest.Object) map[string]any {
	fields := o.Fields
	if o.IsSecret() {
		// The values of a Secret must reach no message, and they may be encrypted.
		fields = maps.Clone(fields)
		maps.DeleteFunc(fields, func(key string, _ any) bool { return manifest.IsSecretField(key) })
	}
	normalize := normalizerOf(o.APIVersion() + " " + o.Kind())
	if normalize == nil {
		return nil
	}
	view := normalize(fields)
	for _, api := range kube.Versions(o.GroupKind()) {
		if view != nil && api.APIVersion == o.APIVersion() {
			setDefaults(view, api.Type())
		}
	}
	return view
}

// normalizerOf returns normalized for a kind's Go type. A kind belongs here only once
// defaults.go has all of its defaults, which the end-to-end tests compare with the server.
func normalizerOf(kind string) func(map[string]any) map[string]any {
	return map[string]func(map[string]any) map[string]any{
		"v1 ConfigMap":                                    normalized[corev1.ConfigMap],
		"v1 Namespace":                                    normalized[corev1.Namespace],
		"v1 PersistentVolumeClaim":                        normalized[corev1.PersistentVolumeClaim],
		"v1 ResourceQuota":                                normalized[corev1.ResourceQuota],
		"v1 Secret":                                       normalized[corev1.Secret],
		"v1 Service":                                      normalized[corev1.Service],
		"v1 ServiceAccount":                               normalized[corev1.ServiceAccount],
		"apps/v1 DaemonSet":                               normalized[appsv1.DaemonSet],
		"apps/v1 Deployment":                              normalized[appsv1.Deployment],
		"apps/v1 ReplicaSet":                              normalized[appsv1.ReplicaSet],
		"apps/v1 StatefulSet":                             normalized[appsv1.StatefulSet],
		"autoscaling/v2 HorizontalPodAutoscaler":          normalized[autoscalingv2.HorizontalPodAutoscaler],
		"batch/v1 CronJob":                                normalized[batchv1.CronJob],
		"batch/v1 Job":                                    normalized[batchv1.Job],
		"networking.k8s.io/v1 Ingress":                    normalized[networkingv1.Ingress],
		"networking.k8s.io/v1 NetworkPolicy":              normalized[networkingv1.NetworkPolicy],
		"policy/v1 PodDisruptionBudget":                   normalized[policyv1.PodDisruptionBudget],
		"rbac.authorization.k8s.io/v1 ClusterRole":        normalized[rbacv1.ClusterRole],
		"rbac.authorization.k8s.io/v1 ClusterRoleBinding": normalized[rbacv1.ClusterRoleBinding],
		"rbac.authorization.k8s.io/v1 Role":               normalized[rbacv1.Role],
		"rbac.authorization.k8s.io/v1 RoleBinding":        normalized[rbacv1.RoleBinding],
		"scheduling.k8s.io/v1 PriorityClass":              normalized[schedulingv1.PriorityClass],
		"storage.k8s.io/v1 StorageClass":                  normalized[storagev1.StorageClass],
	}[kind]
}

// normalized passes fields through a Go type, as the server does. That drops values
// such as `hostNetwork: false`, and turns `cpu: 0.5` into "500m". The result is the
// caller's to change. It is nil if the fields do not fit the type.
func normalized[T any](fields map[string]any) map[string]any {
	typed := decode[T](fields)
	if typed == nil {
		return nil
	}
	return encode(typed)
}

// encode returns one of Kubernetes' Go types as manifest data.
func encode[T any](typed *T) map[string]any {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		panic(err) // Every type of the API can be encoded.
	}
	return fields
}

// completeKind adds what the server does to a new object of one kind, beyond the
// defaults of the types within it.
func completeKind(id manifest.ID, view map[string]any) {
	metadata, spec := manifest.MapAt(view, "metadata"), manifest.MapAt(view, "spec")
	switch id.GroupKind.String() {
	case "Namespace":
		innerMap(metadata, "labels")[namespaceNameLabel] = id.Name
		open(spec, "finalizers")
	case "Secret":
		view["data"], view["stringData"] = unknown{}, unknown{}
	case "PersistentVolumeClaim":
		open(metadata, "finalizers")
		setMissing(spec, map[string]any{"storageClassName": unknown{}})
	case "DaemonSet.apps":
		setMissing(innerMap(metadata, "annotations"), map[string]any{appsv1.DeprecatedTemplateGeneration: "1"})
	case "Job.batch":
		completeJob(spec)
	}
}

// completeJob adds the defaults that a Job gets and a CronJob's template does not.
func completeJob(spec map[string]any) {
	if spec["parallelism"] == nil {
		setMissing(spec, map[string]any{"completions": int64(1)})
	}
	if spec["backoffLimitPerIndex"] != nil {
		setMissing(spec, map[string]any{"backoffLimit": unknown{}})
	}
	setMissing(spec, map[string]any{
		"parallelism": int64(1), "backoffLimit": int64(6), "completionMode": "NonIndexed", "suspend": false,
		"manualSelector": unknown{}, "podReplacementPolicy": unknown{},
	})
	spec["selector"] = unknown{}
	labels := innerMap(innerMap(innerMap(spec, "template"), "metadata"), "labels")
	markControllerLabels(labels, "Job")
}
