package check

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// workloadRules are the rules for Pods and for what makes them.
func (r *report) workloadRules(typeName string, fields map[string]any) {
	switch typeName {
	case "apps.v1.DeploymentSpec", "apps.v1.StatefulSetSpec", "apps.v1.DaemonSetSpec", "apps.v1.ReplicaSetSpec":
		r.within(fields, "replicas", 0, math.MaxInt32)
		r.selectsTemplate(fields)
		r.restartPolicy(fields, "Always")
	case "apps.v1.DeploymentStrategy":
		if fields["type"] == "Recreate" && fields["rollingUpdate"] != nil {
			r.invalid(r.at("rollingUpdate"), "cannot be set when type is Recreate").hint("a patch removes a field by setting it to null")
		}
	case "apps.v1.RollingUpdateDeployment", "apps.v1.RollingUpdateDaemonSet":
		r.percentages(fields, "maxSurge", "maxUnavailable")
	case "batch.v1.JobSpec":
		r.restartPolicy(fields, "Never", "OnFailure")
	case "batch.v1.CronJobSpec":
		schedule, _ := fields["schedule"].(string)
		if n := len(strings.Fields(schedule)); n != 5 && !strings.HasPrefix(schedule, "@") && !strings.Contains(schedule, "TZ=") {
			r.invalid(r.at("schedule"), "has %d fields, not 5", n).hint("write minute, hour, day, month and weekday, as in \"30 2 * * *\"")
		}
	case "core.v1.PodSpec":
		r.labels(fields, "nodeSelector")
		r.named(fields, "serviceAccountName", dnsSubdomain)
		r.mounts(fields)
	case "core.v1.Container":
		r.named(fields, "name", dnsLabel)
		if ports := listOf(fields, "ports"); len(ports) > 1 {
			r.distinct(r.at("ports"), ports, []string{"name"})
		}
	case "core.v1.Volume":
		r.named(fields, "name", dnsLabel)
		if len(fields) > 2 {
			r.exclusive(fields, slices.Sorted(maps.Keys(manifest.Without(fields, "name")))...)
		}
	case "core.v1.ContainerPort":
		r.named(fields, "name", portName)
		r.within(fields, "containerPort", 1, math.MaxUint16)
	case "core.v1.HTTPGetAction", "core.v1.TCPSocketAction":
		r.named(fields, "port", portName)
		r.within(fields, "port", 1, math.MaxUint16)
	case "core.v1.Probe":
		r.probe(fields)
	case "core.v1.EnvVar":
		r.exclusive(fields, "value", "valueFrom")
	case "core.v1.ResourceRequirements":
		r.requests(fields)
	}
}

// selectsTemplate checks that a workload would own the Pods that it makes.
func (r *report) selectsTemplate(spec map[string]any) {
	wanted, _ := manifest.Dig(spec, "selector", "matchLabels").(map[string]any)
	if len(wanted) == 0 && len(listOf(spec, "selector", "matchExpressions")) == 0 {
		r.invalid(r.at("selector"), "must not be empty").hint("set matchLabels to labels of the Pod template")
	}
	labels, _ := manifest.Dig(spec, "template", "metadata", "labels").(map[string]any)
	for key, value := range wanted {
		want, _ := value.(string)
		label, present := labels[key]
		if have, _ := label.(string); !present || have != want {
			r.errorf(r.at("template", "metadata", "labels", key), "%s asks for the label %s=%s, which the Pod template lacks", r.at("selector"), key, want).
				hint("%s must include every label of the selector", r.at("template", "metadata", "labels"))
		}
	}
}

func (r *report) restartPolicy(spec map[string]any, allowed ...string) {
	policy, _ := manifest.Dig(spec, "template", "spec", "restartPolicy").(string)
	if policy == "" {
		policy = "Always"
	}
	if !slices.Contains(allowed, policy) {
		r.invalid(r.at("template", "spec", "restartPolicy"), "must be %s in a %s", oneOf(allowed), r.object.Kind())
	}
}

// mounts checks that containers mount only volumes that their Pod has.
func (r *report) mounts(pod map[string]any) {
	var volumes []string
	for _, volume := range listOf(pod, "volumes") {
		name, _ := manifest.Dig(volume, "name").(string)
		volumes = append(volumes, name)
	}
	for _, claim := range listOf(r.object.Fields, "spec", "volumeClaimTemplates") {
		name, _ := manifest.Dig(claim, "metadata", "name").(string)
		volumes = append(volumes, name)
	}
	for _, group := range []string{"initContainers", "containers"} {
		for i, container := range listOf(pod, group) {
			for j, mount := range listOf(container, "volumeMounts") {
				if name, _ := manifest.Dig(mount, "name").(string); !slices.Contains(volumes, name) {
					path := r.at(group).Index(i).Key("volumeMounts").Index(j)
					r.errorf(path.Key("name"), "%s names the volume %q, which the Pod lacks", path, name).
						hint("%s", diag.Suggest(name, volumes, "add it to "+r.at("volumes").String()))
				}
			}
		}
	}
}

func (r *report) probe(probe map[string]any) {
	handlers := []string{"exec", "grpc", "httpGet", "tcpSocket"}
	r.exclusive(probe, handlers...)
	if !slices.ContainsFunc(handlers, func(key string) bool { return probe[key] != nil }) {
		r.invalid(r.at(), "needs one of %s", oneOf(handlers))
	}
}

// requests checks that a container asks for no more than its limits.
func (r *report) requests(resources map[string]any) {
	requests, _ := resources["requests"].(map[string]any)
	for name, request := range requests {
		limit := manifest.Dig(resources, "limits", name)
		if request == nil || limit == nil || request == limit {
			continue
		}
		if asked := quantity(request); asked.Cmp(quantity(limit)) > 0 {
			r.invalid(r.at("requests", name), "is %v, which is more than its limit of %v", request, limit)
		}
	}
}

// quantity reads a value that has been found to be one.
func quantity(value any) resource.Quantity {
	q, _ := resource.ParseQuantity(strings.TrimSpace(fmt.Sprint(value)))
	return q
}
