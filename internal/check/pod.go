package check

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// podRules are the rules for a Pod's volumes and scheduling.
func (r *report) podRules(typeName string, fields map[string]any) {
	switch typeName {
	case "core.v1.PodSpec":
		r.labels(fields, "nodeSelector")
		r.named(fields, "serviceAccountName", dnsSubdomain)
		// A StatefulSet's claim templates are volumes too, so workloadRules checks its mounts.
		if r.object.Kind() != "StatefulSet" {
			r.mounts(r.path, fields, nil)
		}
	case "core.v1.Volume":
		r.named(fields, "name", dnsLabel)
		// A volume has a name and one source, such as configMap or emptyDir.
		if len(fields) > 2 {
			sources := slices.Sorted(maps.Keys(manifest.Without(fields, "name")))
			r.atMostOne(fields, sources...)
		}
	case "core.v1.ConfigMapVolumeSource", "core.v1.SecretVolumeSource", "core.v1.ProjectedVolumeSource", "core.v1.DownwardAPIVolumeSource":
		r.fileMode(fields, "defaultMode")
	case "core.v1.KeyToPath":
		r.fileMode(fields, "mode")
	case "core.v1.Toleration":
		r.named(fields, "key", qualifiedName)
		exists := fields["operator"] == "Exists"
		if exists && !isEmpty(fields["value"]) {
			r.invalid(r.at("value"), "cannot be set when operator is Exists")
		} else if !exists && isEmpty(fields["key"]) {
			r.invalid(r.at(), "needs a key, or operator Exists")
		}
	case "core.v1.PreferredSchedulingTerm", "core.v1.WeightedPodAffinityTerm":
		r.inRange(fields, "weight", 1, 100)
	}
}

// containerRules are the rules for a container and its parts.
func (r *report) containerRules(typeName string, fields map[string]any) {
	switch typeName {
	case "core.v1.Container":
		r.named(fields, "name", dnsLabel)
		r.resources(fields)
		if ports := manifest.ListAt(fields, "ports"); len(ports) > 1 {
			r.distinct(r.at("ports"), ports, []string{"name"})
		}
	case "core.v1.ContainerPort":
		r.named(fields, "name", portName)
		r.inRange(fields, "containerPort", 1, math.MaxUint16)
	case "core.v1.HTTPGetAction", "core.v1.TCPSocketAction", "core.v1.GRPCAction":
		r.port(fields, "port", 1)
	case "core.v1.Probe":
		r.exactlyOne(fields, "exec", "grpc", "httpGet", "tcpSocket")
	case "core.v1.EnvVar":
		r.atMostOne(fields, "value", "valueFrom")
	case "core.v1.EnvVarSource":
		r.exactlyOne(fields, "configMapKeyRef", "fieldRef", "fileKeyRef", "resourceFieldRef", "secretKeyRef")
	case "core.v1.EnvFromSource":
		r.exactlyOne(fields, "configMapRef", "secretRef")
	case "core.v1.ConfigMapKeySelector", "core.v1.SecretKeySelector":
		r.named(fields, "name", dnsSubdomain)
		r.named(fields, "key", dataKey)
	}
}

// fileMode checks a field that holds the permissions of a file.
func (r *report) fileMode(fields map[string]any, key string) {
	mode, _ := fields[key].(int64)
	if mode < 0 || mode > 0o777 {
		r.invalid(r.at(key), "is not a file mode: %d", mode).hint("write it in octal: 0644 in YAML, 0o644 in CUE")
	}
}

// mounts checks that containers mount only volumes that their Pod has.
func (r *report) mounts(podPath manifest.Path, pod any, claims []any) {
	var volumes []string
	for _, volume := range manifest.ListAt(pod, "volumes") {
		volumes = append(volumes, manifest.TextAt(volume, "name"))
	}
	for _, claim := range claims {
		volumes = append(volumes, manifest.TextAt(claim, "metadata", "name"))
	}
	for _, group := range []string{"initContainers", "containers"} {
		for i, container := range manifest.ListAt(pod, group) {
			for j, mount := range manifest.ListAt(container, "volumeMounts") {
				name := manifest.TextAt(mount, "name")
				if !slices.Contains(volumes, name) {
					path := podPath.Key(group).Index(i).Key("volumeMounts").Index(j)
					r.errorf(code.InvalidField, path.Key("name"), "%s names the volume %q, which the Pod lacks", path, name).
						hint("%s", diag.Suggest(name, volumes, "add it to "+podPath.Key("volumes").String()))
				}
			}
		}
	}
}

// resources checks that a container asks for real resources, within its limits.
func (r *report) resources(container map[string]any) {
	resources := manifest.MapAt(container, "resources")
	for _, key := range []string{"limits", "requests"} {
		amounts := manifest.MapAt(resources, key)
		for name := range amounts {
			standard := []string{"cpu", "ephemeral-storage", "memory"}
			isExtended := strings.Contains(name, "/")
			isResource := slices.Contains(standard, name) || isExtended || strings.HasPrefix(name, "hugepages-")
			if !isResource {
				r.invalid(r.at("resources", key, name), "is not a resource of containers").
					hint("%s", diag.Suggest(name, standard, "use cpu, memory, ephemeral-storage or a name such as example.com/gpu"))
			}
		}
	}
	requests := manifest.MapAt(resources, "requests")
	for name, request := range requests {
		limit := manifest.Dig(resources, "limits", name)
		if request == nil || limit == nil || request == limit {
			continue
		}
		asked := quantity(request)
		if asked.Cmp(quantity(limit)) > 0 {
			r.invalid(r.at("resources", "requests", name), "is %v, which is more than its limit of %v", request, limit)
		}
	}
}

// quantity parses a value that has already passed the check for quantities.
func quantity(value any) resource.Quantity {
	q, _ := resource.ParseQuantity(strings.TrimSpace(fmt.Sprint(value)))
	return q
}
