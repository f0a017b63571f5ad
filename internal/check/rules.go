package check

import (
	"encoding/base64"
	"math"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// rules checks what the API server asks of a struct beyond its schema. They
// cover the mistakes that people often make, not all that the server knows.
func (r *report) rules(typeName string, fields map[string]any) {
	switch typeName {
	case objectMeta:
		r.objectMeta(fields)
	case "meta.v1.LabelSelector":
		r.labels(fields, "matchLabels")
	case "meta.v1.LabelSelectorRequirement":
		r.among(fields, "operator", "DoesNotExist", "Exists", "In", "NotIn")
		r.named(fields, "key", qualifiedName)
	case "core.v1.ConfigMap":
		r.dataKeys(fields, "data", "binaryData")
	case "core.v1.Secret":
		r.dataKeys(fields, "stringData", "data")
	case "core.v1.ServiceSpec":
		r.service(fields)
	case "core.v1.ServicePort":
		r.named(fields, "name", dnsLabel)
		r.within(fields, "port", 1, math.MaxUint16)
		r.within(fields, "nodePort", 0, math.MaxUint16)
		r.within(fields, "targetPort", 0, math.MaxUint16)
		r.named(fields, "targetPort", portName)
	case "networking.v1.HTTPIngressPath":
		if path, _ := fields["path"].(string); !strings.HasPrefix(path, "/") && (path != "" || fields["pathType"] != "ImplementationSpecific") {
			r.invalid(r.at("path"), "must start with /")
		}
	case "networking.v1.IngressRule":
		if host, _ := fields["host"].(string); host != "" && !dnsSubdomain.allows(strings.TrimPrefix(host, "*.")) {
			r.invalid(r.at("host"), "is not a valid host name: %q", host).hint("%s; it may start with *.", dnsSubdomain)
		}
	case "networking.v1.ServiceBackendPort":
		r.within(fields, "number", 0, math.MaxUint16)
		r.named(fields, "name", portName)
	case "policy.v1.PodDisruptionBudgetSpec":
		r.exclusive(fields, "minAvailable", "maxUnavailable")
		r.percentages(fields, "minAvailable", "maxUnavailable")
	case "autoscaling.v1.HorizontalPodAutoscalerSpec", "autoscaling.v2.HorizontalPodAutoscalerSpec":
		least, _ := fields["minReplicas"].(int64)
		r.within(fields, "maxReplicas", max(least, 1), math.MaxInt32)
	case "rbac.v1.RoleRef":
		r.among(fields, "kind", "ClusterRole", "Role")
	case "rbac.v1.Subject":
		r.among(fields, "kind", "Group", "ServiceAccount", "User")
		if fields["kind"] == "ServiceAccount" && r.object.Kind() == "ClusterRoleBinding" && isEmpty(fields["namespace"]) {
			r.required(r.at("namespace"))
		}
	case "apiextensions.v1.CustomResourceDefinitionSpec":
		r.definition(fields)
	default:
		r.workloadRules(typeName, fields)
	}
}

// named checks a field of the current struct that holds a name, if it is set.
func (r *report) named(fields map[string]any, key string, rule nameRule) {
	if name, _ := fields[key].(string); name != "" && !rule.allows(name) {
		r.invalid(r.at(key), "is not a valid name: %q", name).hint("%s", rule)
	}
}

// among checks a field that takes few values, if it is set.
func (r *report) among(fields map[string]any, key string, choices ...string) {
	if text, _ := fields[key].(string); text != "" && !slices.Contains(choices, text) {
		r.notAmong(r.at(key), text, choices)
	}
}

// within checks the range of a field, if it holds a number.
func (r *report) within(fields map[string]any, key string, least, most int64) {
	if number, ok := fields[key].(int64); ok && number < least {
		r.invalid(r.at(key), "must be at least %d, not %d", least, number)
	} else if ok && number > most {
		r.invalid(r.at(key), "must be at most %d, not %d", most, number)
	}
}

// percentages checks fields that hold a count or a text such as 25%.
func (r *report) percentages(fields map[string]any, keys ...string) {
	for _, key := range keys {
		r.within(fields, key, 0, math.MaxInt32)
		text, isText := fields[key].(string)
		if digits, ok := strings.CutSuffix(text, "%"); isText && (!ok || digits == "" || strings.Trim(digits, "0123456789") != "") {
			r.invalid(r.at(key), "cannot be %q", text).hint("write a number without quotes, or a percentage such as 25%%")
		}
	}
}

// exclusive reports a struct that sets more than one of the fields.
func (r *report) exclusive(fields map[string]any, keys ...string) {
	first := ""
	for _, key := range keys {
		switch {
		case isEmpty(fields[key]):
		case first == "":
			first = key
		default:
			r.invalid(r.at(key), "cannot be set together with %s", first).hint("remove one of them; a patch removes a field by setting it to null")
		}
	}
}

// dataKeys checks the keys and size of a ConfigMap or Secret.
func (r *report) dataKeys(fields map[string]any, plain, encoded string) {
	const maxData = 1 << 20
	sizes := map[string]int{}
	for _, field := range []string{encoded, plain} {
		data, _ := fields[field].(map[string]any)
		for key, value := range data {
			text, _ := value.(string)
			sizes[key] = len(text)
			if field == encoded {
				sizes[key] = base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(text, "=\n")) - strings.Count(strings.TrimRight(text, "=\n"), "\n"))
			}
			// A value that has slipped into its key must not be shown either.
			if !dataKey.allows(key) {
				r.errorf(r.at(field, key), "%s has a key that is not valid", field).hint("%s", dataKey)
			}
		}
	}
	size := 0
	for _, n := range sizes {
		size += n
	}
	if size > maxData {
		r.errorf(r.at("data"), "it holds %d bytes, and Kubernetes allows %d", size, maxData).hint("split it, or put the data in an image or a volume")
	}
}

func (r *report) service(spec map[string]any) {
	r.labels(spec, "selector")
	ports, _ := spec["ports"].([]any)
	headless := spec["clusterIP"] == "None" || slices.Contains(listOf(spec, "clusterIPs"), any("None"))
	if len(ports) == 0 && !headless && spec["type"] != "ExternalName" {
		r.required(r.at("ports"))
	}
	for i, port := range ports {
		if len(ports) > 1 && isEmpty(manifest.Dig(port, "name")) {
			r.required(r.at("ports").Index(i).Key("name")).hint("a Service with several ports names each")
		}
		if number, _ := manifest.Dig(port, "nodePort").(int64); number != 0 && (isEmpty(spec["type"]) || spec["type"] == "ClusterIP") {
			r.invalid(r.at("ports").Index(i).Key("nodePort"), "needs a Service of type NodePort or LoadBalancer")
		}
	}
	if len(ports) > 1 {
		r.distinct(r.at("ports"), ports, []string{"name"})
	}
}

// definition checks the outline of a CRD. Its schemas are large, so they are
// only compiled when an object of its kind is checked.
func (r *report) definition(spec map[string]any) {
	r.among(spec, "scope", "Cluster", "Namespaced")
	if want := r.object.Text("spec", "names", "plural") + "." + r.object.Text("spec", "group"); r.object.Name() != want {
		r.errorf(manifest.Keys("metadata", "name"), "the name must be %s, from spec.names.plural and spec.group", want)
	}
	stored := 0
	for i, version := range listOf(spec, "versions") {
		if manifest.Dig(version, "storage") == true {
			stored++
		}
		if manifest.Dig(version, "schema", "openAPIV3Schema") == nil {
			r.required(r.at("versions").Index(i).Key("schema").Key("openAPIV3Schema"))
		}
	}
	if stored != 1 {
		r.invalid(r.at("versions"), "must have exactly one with storage: true, not %d", stored)
	}
}

func listOf(value any, keys ...string) []any {
	list, _ := manifest.Dig(value, keys...).([]any)
	return list
}
