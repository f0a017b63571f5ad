package diff

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

const (
	schemaKey = "openAPIV3Schema"
	// namedProperties is how many properties a schema's summary names for each action.
	namedProperties = 5
)

// schemaDepth returns how many steps of a path in a CRD lead to a schema that
// the path goes on into, or 0.
func schemaDepth(at path) int {
	depth := slices.Index(at, step{text: schemaKey}) + 1
	if depth == len(at) {
		return 0
	}
	return depth
}

// withoutSchemas replaces the schemas in a part of a CRD by their size, and counts them.
func (p *pair) withoutSchemas(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, inner := range value {
			if key != schemaKey {
				copied[key] = p.withoutSchemas(inner)
				continue
			}
			size := countFields(inner)
			p.folded[FoldSchemas] += size
			copied[key] = fmt.Sprintf("(%d folded)", size)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = p.withoutSchemas(item)
		}
		return copied
	}
	return value
}

// summariseSchemas gives one field for each schema that the edits are in.
func summariseSchemas(edits []edit) []Field {
	var fields []Field
	for len(edits) > 0 {
		schema := edits[0].path[:schemaDepth(edits[0].path)]
		count := slices.IndexFunc(edits, func(e edit) bool { return !slices.Equal(e.path[:schemaDepth(e.path)], schema) })
		if count < 0 {
			count = len(edits)
		}
		fields = append(fields, Field{Path: schema.String(), Action: Changed, Summary: summariseSchema(edits[:count], len(schema))})
		edits = edits[count:]
	}
	return fields
}

func summariseSchema(edits []edit, depth int) string {
	properties, descriptions := map[Action][]string{}, 0
	for _, e := range edits {
		switch name, keyword := propertyAt(e.path[depth:]); keyword {
		case "description":
			descriptions++
		case "":
			properties[e.action] = append(properties[e.action], name)
		default:
			properties[Changed] = append(properties[Changed], strings.TrimSpace(name+" ("+keyword+")"))
		}
	}
	var parts []string
	for _, action := range []Action{Removed, Changed, Added} {
		if names := slices.Compact(properties[action]); len(names) > 0 {
			parts = append(parts, string(action)+" "+diag.Enumerate(names, namedProperties))
		}
	}
	if descriptions == 1 {
		parts = append(parts, "1 description")
	} else if descriptions > 1 {
		parts = append(parts, fmt.Sprintf("%d descriptions", descriptions))
	}
	return strings.Join(parts, "; ")
}

// propertyAt reads a path in a schema as the name of a property, such as
// spec.size, and the keyword of it that the path goes on into.
func propertyAt(at path) (name, keyword string) {
	var names []string
	for ; len(at) > 0; at = at[1:] {
		if at[0].text == "properties" && len(at) > 1 {
			at = at[1:]
			names = append(names, at[0].text)
		} else if len(at) == 1 || at[0].text != "items" && at[0].text != "additionalProperties" {
			return strings.Join(names, "."), at[0].text
		}
	}
	return strings.Join(names, "."), ""
}

func (p *pair) findDroppedVersions() {
	if p.before == nil || !p.after.IsCRD() {
		return
	}
	served := map[string]bool{}
	for _, version := range listAt(p.after.Fields, "spec", "versions") {
		served[textAt(version, "name")] = manifest.Dig(version, "served") == true
	}
	var dropped, unserved []string
	for _, version := range listAt(p.before.Fields, "spec", "versions") {
		name := textAt(version, "name")
		if isServed, stays := served[name]; !stays {
			dropped = append(dropped, name)
		} else if !isServed && manifest.Dig(version, "served") == true {
			unserved = append(unserved, name)
		}
	}
	p.reportAny(finding{
		kind: RiskCRDVersion, message: "drops the version", details: dropped,
		hint: "whatever still uses that version fails, and the API server refuses the change while `status.storedVersions` lists it",
	})
	p.reportAny(finding{kind: RiskCRDVersion, message: "stops serving the version", details: unserved, hint: "whatever still uses that version fails"})
}
