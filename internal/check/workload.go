package check

import (
	"math"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// workloadRules are the rules for what makes, scales and protects Pods.
func (r *report) workloadRules(typeName string, fields map[string]any) {
	switch typeName {
	case "apps.v1.DeploymentSpec", "apps.v1.StatefulSetSpec", "apps.v1.DaemonSetSpec", "apps.v1.ReplicaSetSpec":
		r.inRange(fields, "replicas", 0, math.MaxInt32)
		r.selectsTemplate(fields)
		r.restartPolicy(fields, "Always")
		if typeName == "apps.v1.StatefulSetSpec" {
			r.mounts(r.at("template", "spec"), manifest.Dig(fields, "template", "spec"), manifest.ListAt(fields, "volumeClaimTemplates"))
		}
	case "apps.v1.DeploymentStrategy":
		if fields["type"] == "Recreate" && fields["rollingUpdate"] != nil {
			r.invalid(r.at("rollingUpdate"), "cannot be set when type is Recreate").hint("a patch removes a field by setting it to null")
		}
	case "apps.v1.RollingUpdateDeployment", "apps.v1.RollingUpdateDaemonSet":
		r.percentages(fields, "maxSurge", "maxUnavailable")
	case "batch.v1.JobSpec":
		r.restartPolicy(fields, "Never", "OnFailure")
	case "batch.v1.CronJobSpec":
		schedule := manifest.TextAt(fields, "schedule")
		count := len(strings.Fields(schedule))
		isMacro := strings.HasPrefix(schedule, "@") // such as @daily
		hasTimeZone := strings.Contains(schedule, "TZ=")
		if count != 5 && !isMacro && !hasTimeZone {
			r.invalid(r.at("schedule"), "has %d fields, not 5", count).hint("write minute, hour, day, month and weekday, as in \"30 2 * * *\"")
		}
	case "policy.v1.PodDisruptionBudgetSpec":
		r.atMostOne(fields, "minAvailable", "maxUnavailable")
		r.percentages(fields, "minAvailable", "maxUnavailable")
	case "autoscaling.v1.HorizontalPodAutoscalerSpec", "autoscaling.v2.HorizontalPodAutoscalerSpec":
		least, _ := fields["minReplicas"].(int64)
		r.inRange(fields, "maxReplicas", max(least, 1), math.MaxInt32)
	case "autoscaling.v2.MetricSpec":
		r.metric(fields)
	case "autoscaling.v2.MetricTarget":
		r.among(fields, "type", "AverageValue", "Utilization", "Value")
		if fields["averageUtilization"] == nil && fields["averageValue"] == nil && fields["value"] == nil {
			r.invalid(r.at(), "needs one of averageUtilization, averageValue or value")
		}
	}
}

// metric checks that an autoscaler's metric has the field that its type names.
func (r *report) metric(fields map[string]any) {
	types := []string{"ContainerResource", "External", "Object", "Pods", "Resource"}
	r.among(fields, "type", types...)
	name := manifest.TextAt(fields, "type")
	if !slices.Contains(types, name) {
		return
	}
	key := strings.ToLower(name[:1]) + name[1:]
	if fields[key] == nil {
		r.required(r.at(key))
	}
}

// selectsTemplate checks that a workload would own the Pods that it makes.
func (r *report) selectsTemplate(spec map[string]any) {
	wanted := manifest.MapAt(spec, "selector", "matchLabels")
	if len(wanted) == 0 && len(manifest.ListAt(spec, "selector", "matchExpressions")) == 0 {
		r.invalid(r.at("selector"), "must not be empty").hint("set matchLabels to labels of the Pod template")
	}
	labels := manifest.MapAt(spec, "template", "metadata", "labels")
	for key, value := range wanted {
		want, _ := value.(string)
		label, present := labels[key]
		have, _ := label.(string)
		if !present || have != want {
			r.errorf(code.InvalidField, r.at("template", "metadata", "labels", key), "%s asks for the label %s=%s, which the Pod template lacks", r.at("selector"), key, want).
				hint("%s must include every label of the selector", r.at("template", "metadata", "labels"))
		}
	}
}

// restartPolicy checks that a workload's Pod template has one of the allowed policies.
func (r *report) restartPolicy(spec map[string]any, allowed ...string) {
	policy := manifest.TextAt(spec, "template", "spec", "restartPolicy")
	if policy == "" {
		policy = "Always"
	}
	if !slices.Contains(allowed, policy) {
		r.invalid(r.at("template", "spec", "restartPolicy"), "must be %s in a %s", oneOf(allowed), r.object.Kind())
	}
}
