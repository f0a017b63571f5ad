package admission

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// podView returns the view of a Pod, after its controller and the server's own
// admission plugins have added to it.
func podView(p *pod, ns *namespace) any {
	view := encode(p.Pod)
	view["apiVersion"], view["kind"], view["status"] = "v1", "Pod", unknown{}
	metadata, spec := innerMap(view, "metadata"), innerMap(view, "spec")
	spec["serviceAccountName"] = cmp.Or(p.Spec.ServiceAccountName, manifest.TextAt(spec, "serviceAccount"), "default")
	setDefaults(view, kube.TypeNamed("core.v1.Pod"))
	completeMetadata(metadata, ns.name)
	if !p.isBare() {
		markControllerFields(p.owner.ID.GroupKind, metadata, spec)
	}
	markPluginFields(p, spec)
	if len(ns.limitRanges) > 0 || ns.hasUnseenDefaults {
		markAnnotation(metadata, "kubernetes.io/limit-ranger")
	}
	return view
}

// markControllerFields marks what a workload's controller adds to its template.
func markControllerFields(owner manifest.GroupKind, metadata, spec map[string]any) {
	for _, key := range []string{"name", "generateName", "ownerReferences", "finalizers"} {
		metadata[key] = unknown{}
	}
	markControllerLabels(innerMap(metadata, "labels"), owner.Kind)
	switch owner.Kind {
	case "StatefulSet":
		spec["hostname"], spec["subdomain"] = unknown{}, unknown{}
	case "DaemonSet":
		spec["affinity"] = unknown{}
	case "Job", "CronJob":
		// The Pods of an indexed Job are told their index in all of these ways.
		spec["hostname"] = unknown{}
		markAnnotation(metadata, batchv1.JobCompletionIndexAnnotation)
		for _, c := range containerViews(spec) {
			open(c, "env")
		}
	}
	// The controller of a custom kind, such as a Rollout, has labels and annotations of its own.
	if strings.Contains(owner.Group, ".") {
		metadata["labels"] = openMap(manifest.MapAt(metadata, "labels"))
		metadata["annotations"] = openMap(manifest.MapAt(metadata, "annotations"))
	}
}

func markControllerLabels(labels map[string]any, kind string) {
	var keys []string
	switch kind {
	case "Deployment":
		keys = []string{appsv1.DefaultDeploymentUniqueLabelKey}
	case "StatefulSet":
		keys = []string{appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel}
	case "DaemonSet":
		keys = []string{appsv1.ControllerRevisionHashLabelKey, "pod-template-generation"}
	case "Job", "CronJob":
		keys = []string{"job-name", "controller-uid", batchv1.JobNameLabel, batchv1.ControllerUidLabel, batchv1.JobCompletionIndexAnnotation}
	}
	for _, key := range keys {
		labels[key] = unknown{}
	}
}

// markAnnotation marks one annotation as unknown. If there is no other, so is whether the Pod has any.
func markAnnotation(metadata map[string]any, key string) {
	if annotations := manifest.MapAt(metadata, "annotations"); annotations != nil {
		annotations[key] = unknown{}
	} else {
		metadata["annotations"] = unknown{}
	}
}

// markPluginFields marks what the server adds to a Pod from its ServiceAccount,
// PriorityClass and RuntimeClass, and from its own settings.
func markPluginFields(p *pod, spec map[string]any) {
	setMissing(spec, map[string]any{
		"enableServiceLinks": true, "imagePullSecrets": unknown{},
		"priority": unknown{}, "priorityClassName": unknown{}, "preemptionPolicy": unknown{},
	})
	open(spec, "volumes")
	open(spec, "tolerations")
	if p.Spec.RuntimeClassName != nil {
		spec["nodeSelector"], spec["overhead"] = unknown{}, unknown{}
	}
	if p.Spec.Resources != nil {
		spec["resources"] = unknown{}
	}
	// The server turns matchLabelKeys into selectors.
	if slices.ContainsFunc(affinityTerms(p.Spec.Affinity), func(t corev1.PodAffinityTerm) bool { return len(t.MatchLabelKeys)+len(t.MismatchLabelKeys) > 0 }) {
		spec["affinity"] = unknown{}
	}
	if slices.ContainsFunc(p.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return len(c.MatchLabelKeys) > 0 }) {
		spec["topologySpreadConstraints"] = unknown{}
	}
	// The server copies an AppArmor annotation into the container's securityContext.
	hasProfileAnnotation := slices.ContainsFunc(slices.Collect(maps.Keys(p.Annotations)), func(key string) bool {
		return strings.HasPrefix(key, "container.apparmor.security.beta.kubernetes.io/")
	})
	for _, c := range containerViews(spec) {
		open(c, "volumeMounts")
		if !p.hasKnownResources {
			c["resources"] = unknown{}
		}
		if hasProfileAnnotation {
			c["securityContext"] = unknown{}
		}
	}
}

// containerViews returns the init containers and the containers in the view of a Pod's spec.
func containerViews(spec map[string]any) []map[string]any {
	var containers []map[string]any
	for _, item := range slices.Concat(manifest.ListAt(spec, "initContainers"), manifest.ListAt(spec, "containers")) {
		containers = append(containers, manifest.MapAt(item))
	}
	return containers
}
