package diff

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// immutableByRules returns the fields of a custom kind that change although
// its CRD guards them with self == oldSelf.
func (c *comparison) immutableByRules(p *pair) []string {
	crd := c.definitions[clusterKind{p.id.cluster, p.id.GroupKind}]
	if crd.Definition == nil || !p.isUpdate() {
		return nil
	}
	definition, err := crd.Definition()
	if err != nil {
		return nil // Rendering has already reported the broken CRD.
	}
	var schema any
	for _, version := range manifest.ListAt(definition.Fields, "spec", "versions") {
		if manifest.TextAt(version, "name") == p.after.Version() {
			schema = manifest.Dig(version, "schema", schemaKey)
		}
	}
	var fields []string
	for _, e := range p.edits {
		if field := guardedField(schema, e); field != "" {
			fields = append(fields, field)
		}
	}
	return slices.Compact(fields)
}

// guardedField returns the field on an edit's path that the schema forbids to change, or "".
func guardedField(schema any, e edit) string {
	if e.path.isBelow("metadata") {
		return ""
	}
	guarded := ""
	isOnBothSides := true
	for i, s := range e.path {
		if s.isItem {
			schema = manifest.Dig(schema, "items")
		} else {
			schema = manifest.Dig(schema, "properties", s.text)
		}
		if i == len(e.path)-1 && e.action != Changed {
			// A field with a default is there even where the manifest leaves it out.
			isOnBothSides = manifest.Dig(schema, "default") != nil
		}
		// The server skips a rule with oldSelf for a field that is added or removed.
		if guarded == "" && isOnBothSides && slices.ContainsFunc(manifest.ListAt(schema, "x-kubernetes-validations"), forbidsChange) {
			guarded = e.path[:i+1].String()
		}
	}
	orDefault := func(value any) any {
		if value == nil {
			return manifest.Dig(schema, "default")
		}
		return value
	}
	listType := manifest.TextAt(schema, "x-kubernetes-list-type")
	isUnordered := listType == "set" || listType == "map"
	onlyReorders := e.action == Reordered && isUnordered
	if onlyReorders || manifest.Equal(orDefault(e.before), orDefault(e.after)) {
		return ""
	}
	return guarded
}

func forbidsChange(validation any) bool {
	rule := strings.Join(strings.Fields(manifest.TextAt(validation, "rule")), "")
	return rule == "self==oldSelf" || rule == "oldSelf==self"
}
