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

// podRules are the rules for a Pod's volumes and scheduling.
func (r *report) podRules(typeName string, fields map[string]any) {
	switch typeName {
	case "core.v1.PodSpec":
		r.labels(fields, "nodeSelector")
		r.named(fields, "serviceAccountName", dnsSubdomain)
		if r.object.Kind() != "StatefulSet" { // which adds volumes of its own
			r.mounts(r.path, fields, nil)
		}
	case "core.v1.Volume":
		r.named(fields, "name", dnsLabel)
		if len(fields) > 2 {
			r.exclusive(fields, slices.Sorted(maps.Keys(manifest.Without(fields, "name")))...)
		}
	case "core.v1.ConfigMapVolumeSource", "core.v1.SecretVolumeSource", "core.v1.ProjectedVolumeSource", "core.v1.DownwardAPIVolumeSource":
		r.fileMode(fields, "defaultMode")
	case "core.v1.KeyToPath":
		r.fileMode(fields, "mode")
	case "core.v1.Toleration":
		r.named(fields, "key", qualifiedName)
		if exists := fields["operator"] == "Exists"; exists && !isEmpty(fields["value"]) {
			r.invalid(r.at("value"), "cannot be set when operator is Exists")
		} else if !exists && isEmpty(fields["key"]) {
			r.invalid(r.at(), "needs a key, or operator Exists")
		}
	case "core.v1.PreferredSchedulingTerm", "core.v1.WeightedPodAffinityTerm":
		r.within(fields, "weight", 1, 100)
	}
}

// containerRules are the rules for a container and its parts.
func (r *report) containerRules(typeName string, fields map[string]any) {
	switch typeName {
	case "core.v1.Container":
		r.named(fields, "name", dnsLabel)
		r.resources(fields)
		if ports := listOf(fields, "ports"); len(ports) > 1 {
			r.distinct(r.at("ports"), ports, []string{"name"})
		}
	case "core.v1.ContainerPort":
		r.named(fields, "name", portName)
		r.within(fields, "containerPort", 1, math.MaxUint16)
	case "core.v1.HTTPGetAction", "core.v1.TCPSocketAction", "core.v1.GRPCAction":
		r.port(fields, "port", 1)
	case "core.v1.Probe":
		r.oneField(fields, "exec", "grpc", "httpGet", "tcpSocket")
	case "core.v1.EnvVar":
		r.exclusive(fields, "value", "valueFrom")
	case "core.v1.EnvVarSource":
		r.oneField(fields, "configMapKeyRef", "fieldRef", "fileKeyRef", "resourceFieldRef", "secretKeyRef")
	case "core.v1.EnvFromSource":
		r.oneField(fields, "configMapRef", "secretRef")
	case "core.v1.ConfigMapKeySelector", "core.v1.SecretKeySelector":
		r.named(fields, "name", dnsSubdomain)
		r.named(fields, "key", dataKey)
	}
}

func (r *report) fileMode(fields map[string]any, key string) {
	if mode, _ := fields[key].(int64); mode < 0 || mode > 0o777 {
		r.invalid(r.at(key), "is not a file mode: %d", mode).hint("write it in octal: 0644 in YAML, 0o644 in CUE")
	}
}

// mounts checks that containers mount only volumes that their Pod has.
func (r *report) mounts(podPath manifest.Path, pod any, claims []any) {
	var volumes []string
	for _, volume := range listOf(pod, "volumes") {
		name, _ := manifest.Dig(volume, "name").(string)
		volumes = append(volumes, name)
	}
	for _, claim := range claims {
		name, _ := manifest.Dig(claim, "metadata", "name").(string)
		volumes = append(volumes, name)
	}
	for _, group := range []string{"initContainers", "containers"} {
		for i, container := range listOf(pod, group) {
			for j, mount := range listOf(container, "volumeMounts") {
				if name, _ := manifest.Dig(mount, "name").(string); !slices.Contains(volumes, name) {
					path := podPath.Key(group).Index(i).Key("volumeMounts").Index(j)
					r.errorf(path.Key("name"), "%s names the volume %q, which the Pod lacks", path, name).
						hint("%s", diag.Suggest(name, volumes, "add it to "+podPath.Key("volumes").String()))
				}
			}
		}
	}
}

// resources checks that a container asks for real resources, within its limits.
func (r *report) resources(container map[string]any) {
	resources, _ := container["resources"].(map[string]any)
	for _, key := range []string{"limits", "requests"} {
		amounts, _ := resources[key].(map[string]any)
		for name := range amounts {
			standard := []string{"cpu", "ephemeral-storage", "memory"}
			if !slices.Contains(standard, name) && !strings.Contains(name, "/") && !strings.HasPrefix(name, "hugepages-") {
				r.invalid(r.at("resources", key, name), "is not a resource of containers").
					hint("%s", diag.Suggest(name, standard, "use cpu, memory, ephemeral-storage or a name such as example.com/gpu"))
			}
		}
	}
	requests, _ := resources["requests"].(map[string]any)
	for name, request := range requests {
		limit := manifest.Dig(resources, "limits", name)
		if request == nil || limit == nil || request == limit {
			continue
		}
		if asked := quantity(request); asked.Cmp(quantity(limit)) > 0 {
			r.invalid(r.at("resources", "requests", name), "is %v, which is more than its limit of %v", request, limit)
		}
	}
}

// quantity reads a value that has been found to be one.
func quantity(value any) resource.Quantity {
	q, _ := resource.ParseQuantity(strings.TrimSpace(fmt.Sprint(value)))
	return q
}
