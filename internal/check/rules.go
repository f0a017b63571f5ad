package check

import (
	"encoding/base64"
	"math"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// rules checks what the API server asks of a struct beyond its schema. The rules
// cover the mistakes that people often make, not all that the server refuses.
func (r *report) rules(typeName string, fields map[string]any) {
	switch typeName {
	case objectMeta:
		r.objectMeta(fields)
	case "meta.v1.LabelSelector":
		r.labels(fields, "matchLabels")
	case "meta.v1.LabelSelectorRequirement":
		r.among(fields, "operator", "DoesNotExist", "Exists", "In", "NotIn")
		r.requirement(fields)
	case "core.v1.NodeSelectorRequirement":
		r.requirement(fields)
	case "core.v1.PersistentVolumeClaimSpec":
		if manifest.Dig(fields, "resources", "requests", "storage") == nil {
			r.required(r.at("resources", "requests", "storage"))
		}
	case "rbac.v1.PolicyRule":
		for _, key := range []string{"apiGroups", "resources"} {
			if isEmpty(fields[key]) && isEmpty(fields["nonResourceURLs"]) {
				r.required(r.at(key))
			}
		}
	case "core.v1.ConfigMap":
		r.dataKeys(fields, "data", "binaryData")
	case "core.v1.Secret":
		r.dataKeys(fields, "stringData", "data")
	case "rbac.v1.RoleRef":
		r.among(fields, "kind", "ClusterRole", "Role")
		r.among(fields, "apiGroup", "rbac.authorization.k8s.io")
	case "rbac.v1.Subject":
		r.among(fields, "kind", "Group", "ServiceAccount", "User")
		if fields["kind"] == "ServiceAccount" && r.object.Kind() == "ClusterRoleBinding" && isEmpty(fields["namespace"]) {
			r.required(r.at("namespace"))
		}
	case "apiextensions.v1.CustomResourceDefinitionSpec":
		r.definition(fields)
	default:
		r.networkRules(typeName, fields)
		r.workloadRules(typeName, fields)
		r.podRules(typeName, fields)
		r.containerRules(typeName, fields)
	}
}

// requirement checks an item of matchExpressions.
func (r *report) requirement(fields map[string]any) {
	r.named(fields, "key", qualifiedName)
	operator := fields["operator"]
	needsValues := operator == "In" || operator == "NotIn"
	forbidsValues := operator == "Exists" || operator == "DoesNotExist"
	hasValues := !isEmpty(fields["values"])
	switch {
	case needsValues && !hasValues:
		r.required(r.at("values"))
	case forbidsValues && hasValues:
		r.invalid(r.at("values"), "cannot be set when operator is %s", operator)
	}
}

// port checks a field that holds a port's number or name.
func (r *report) port(fields map[string]any, key string, least int64) {
	r.named(fields, key, portName)
	r.inRange(fields, key, least, math.MaxUint16)
}

// exactlyOne checks that a struct sets exactly one of the fields.
func (r *report) exactlyOne(fields map[string]any, keys ...string) {
	r.atMostOne(fields, keys...)
	if !slices.ContainsFunc(keys, func(key string) bool { return !isEmpty(fields[key]) }) {
		r.invalid(r.at(), "needs one of %s", oneOf(keys))
	}
}

// named checks a field of the current struct that holds a name, if it is set.
func (r *report) named(fields map[string]any, key string, rule nameRule) {
	name := manifest.TextAt(fields, key)
	if name != "" && !rule.allows(name) {
		r.invalid(r.at(key), "is not a valid name: %q", name).hint("%s", rule)
	}
}

// among checks a field that takes few values, if it is set.
func (r *report) among(fields map[string]any, key string, choices ...string) {
	text := manifest.TextAt(fields, key)
	if text != "" && !slices.Contains(choices, text) {
		r.notAmong(r.at(key), text, choices)
	}
}

// inRange checks the range of a field, if it holds a number.
func (r *report) inRange(fields map[string]any, key string, least, most int64) {
	number, isNumber := fields[key].(int64)
	if !isNumber {
		return
	}
	if number < least {
		r.invalid(r.at(key), "must be at least %d, not %d", least, number)
	} else if number > most {
		r.invalid(r.at(key), "must be at most %d, not %d", most, number)
	}
}

// percentages checks fields that hold a count or a text such as 25%.
func (r *report) percentages(fields map[string]any, keys ...string) {
	for _, key := range keys {
		r.inRange(fields, key, 0, math.MaxInt32)
		text, isText := fields[key].(string)
		if isText && !isPercentage(text) {
			r.invalid(r.at(key), "cannot be %q", text).hint("write a number without quotes, or a percentage such as 25%%")
		}
	}
}

func isPercentage(text string) bool {
	digits, hasSign := strings.CutSuffix(text, "%")
	return hasSign && digits != "" && strings.Trim(digits, "0123456789") == ""
}

// atMostOne reports a struct that sets more than one of the fields.
func (r *report) atMostOne(fields map[string]any, keys ...string) {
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

// dataKeys checks the keys and size of a ConfigMap or Secret. The field named
// plain holds text, and the field named encoded holds base64.
func (r *report) dataKeys(fields map[string]any, plain, encoded string) {
	const maxData = 1 << 20
	sizes := map[string]int{}
	for _, field := range []string{encoded, plain} {
		data := manifest.MapAt(fields, field)
		for key, value := range data {
			text, _ := value.(string)
			sizes[key] = len(text)
			if field == encoded {
				digits := len(text) - strings.Count(text, "=") - strings.Count(text, "\n")
				sizes[key] = base64.RawStdEncoding.DecodedLen(digits)
			}
			// The message leaves out the key, because a typo can put a secret value into it.
			if !dataKey.allows(key) {
				r.errorf(code.InvalidField, r.at(field, key), "%s has a key that is not valid", field).hint("%s", dataKey)
			}
		}
	}
	size := 0
	for _, n := range sizes {
		size += n
	}
	if size > maxData {
		r.errorf(code.InvalidField, r.at("data"), "it holds %d bytes, and Kubernetes allows %d", size, maxData).hint("split it, or put the data in an image or a volume")
	}
}
