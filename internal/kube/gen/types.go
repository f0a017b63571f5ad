package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// typeTable holds the fields of every type that a kind reaches in any release.
type typeTable map[string]*structType

type structType struct {
	fields map[string]*field
	exists span
}

// field is a struct's field, as the newest release with that field describes it.
// The newest wins because descriptions get corrected more often than the server changes.
type field struct {
	goType   string
	exists   span
	required bool
	keys     string
	enum     []string
}

// add records the types that a release's kinds use. Releases must be added oldest first.
func (t typeTable) add(r *release) {
	byName := map[string]*definition{}
	for name, d := range r.spec.Definitions {
		byName[typeName(name)] = d
	}
	kindTypes := r.spec.kindTypes()
	for _, e := range r.spec.endpoints() {
		if !e.subresource {
			t.reach(r, byName, kindTypes[e.apiVersion+"/"+e.kind])
		}
	}
}

// reach adds a named type and those it uses, and returns how to refer to it.
func (t typeTable) reach(r *release, byName map[string]*definition, name string) string {
	d := byName[name]
	isFreeForm := d.Type == "" || strings.HasSuffix(name, ".RawExtension") || strings.HasSuffix(name, ".FieldsV1")
	switch {
	case strings.HasSuffix(name, ".Quantity"):
		return "quantity"
	case d.Type == "string":
		return t.describe(r, byName, d)
	case d.Properties == nil && isFreeForm:
		return "any"
	case t[name] == nil:
		t[name] = &structType{fields: map[string]*field{}}
	case t[name].exists.last == r.minor:
		return name // This release has reached the type already, and types can be recursive.
	}
	s := t[name]
	s.exists.extend(r.minor)
	for key, property := range d.Properties {
		if s.fields[key] == nil {
			s.fields[key] = &field{}
		}
		f := s.fields[key]
		f.exists.extend(r.minor)
		f.goType = t.describe(r, byName, property)
		f.required = isRequired(name, key, d)
		f.keys = listKeys(property)
		if values := r.enums[name+"."+key]; values != nil {
			f.enum = append(f.enum, values...)
		} else {
			f.enum = nil // An older release may have marked a type that takes any value.
		}
	}
	return name
}

// isRequired reports whether the server refuses an object in which the field is
// missing or empty. The OpenAPI document says so for most fields; where it and a
// real server were seen to disagree, the server wins.
func isRequired(owner, key string, d *definition) bool {
	structName := owner[strings.LastIndex(owner, ".")+1:]
	switch structName + "." + key {
	case "CSIDriver.spec", "CSINode.spec", "CSINodeSpec.drivers", "CustomResourceDefinitionVersion.served",
		"CustomResourceDefinitionVersion.storage", "EndpointSlice.endpoints", "Event.involvedObject", "GroupResource.group",
		"HTTPHeader.value", "ISCSIPersistentVolumeSource.lun", "ISCSIVolumeSource.lun", "LimitRangeSpec.limits",
		"PodFailurePolicy.rules", "PreferredSchedulingTerm.preference", "ResourcePool.generation", "RoleRef.apiGroup",
		"ScaleIOPersistentVolumeSource.secretRef", "ScaleIOVolumeSource.secretRef", "SleepAction.seconds", "Sysctl.value",
		"PriorityClass.value", "TokenRequest.audience", "TypedLocalObjectReference.kind", "TypedLocalObjectReference.name":
		return false
	case "ConfigMapEnvSource.name", "ConfigMapKeySelector.name", "ConfigMapVolumeSource.name", "Container.image",
		"Ingress.spec", "Job.spec", "JobTemplateSpec.spec", "PersistentVolume.spec", "PersistentVolumeClaim.spec",
		"PersistentVolumeClaimSpec.accessModes", "PersistentVolumeClaimSpec.resources", "PersistentVolumeSpec.accessModes",
		"PersistentVolumeSpec.capacity", "Pod.spec", "PodTemplateSpec.spec", "SecretEnvSource.name", "SecretKeySelector.name",
		"SecretVolumeSource.secretName", "Service.spec", "EphemeralVolumeSource.volumeClaimTemplate", "ExecAction.command",
		"IngressClass.spec", "IngressClassSpec.controller", "IngressServiceBackend.port", "RuleWithOperations.apiGroups",
		"RuleWithOperations.apiVersions", "RuleWithOperations.operations", "RuleWithOperations.resources", "VolumeNodeAffinity.required":
		return true
	}
	return slices.Contains(d.Required, key)
}

// describe returns a type as types.txt writes it, and adds the structs that it uses.
func (t typeTable) describe(r *release, byName map[string]*definition, d *definition) string {
	switch {
	case d.Ref != "":
		return t.reach(r, byName, typeName(d.Ref))
	case d.Items != nil:
		return "[]" + t.describe(r, byName, d.Items)
	case d.AdditionalProperties != nil:
		return "{}" + t.describe(r, byName, d.AdditionalProperties)
	case d.Type == "integer":
		return d.Format
	case d.Type == "string" && d.Format != "":
		return d.Format
	}
	return d.Type
}

// listKeys names the fields that tell a list's items apart under server-side
// apply, or "." where the items themselves must differ.
func listKeys(d *definition) string {
	switch {
	case d.Items == nil || d.ListType == "atomic":
		return ""
	case d.ListType == "set":
		return "."
	case d.ListType == "map":
		return strings.Join(d.ListKeys, ",")
	}
	return d.MergeKey
}

func (t typeTable) String() string {
	var b strings.Builder
	b.WriteString("# A type, then for each field: name, type, the versions that have it (if not all that have the type), rules\n")
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintln(&b, name)
		s := t[name]
		for _, key := range slices.Sorted(maps.Keys(s.fields)) {
			fmt.Fprintf(&b, "\t%s\t%s\n", key, s.fields[key].format(s.exists))
		}
	}
	return b.String()
}

// format writes a field's type and rules. owner are the versions that have the field's struct.
func (f *field) format(owner span) string {
	words := []string{f.goType}
	if f.exists.first != owner.first {
		words = append(words, fmt.Sprint("since=", f.exists.first))
	}
	if f.exists.last != owner.last {
		words = append(words, fmt.Sprint("until=", f.exists.last))
	}
	if f.required {
		words = append(words, "required")
	}
	if f.keys != "" {
		words = append(words, "keys="+f.keys)
	}
	if len(f.enum) > 0 {
		sorted := slices.Sorted(slices.Values(f.enum))
		words = append(words, "enum="+strings.Join(slices.Compact(sorted), ","))
	}
	return strings.Join(words, "\t")
}
