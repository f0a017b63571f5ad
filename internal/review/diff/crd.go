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

// schemaDepth returns how many steps of a path in a CRD lead to a schema.
// It returns 0 unless the path ends inside a schema.
func schemaDepth(at path) int {
	depth := slices.Index(at, step{text: schemaKey}) + 1
	if depth == len(at) {
		return 0
	}
	return depth
}

// withoutSchemas returns a part of a CRD with each schema replaced by its number
// of fields. It counts those fields as folded.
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
		inSchema := leading(edits, func(e edit) bool { return slices.Equal(e.path[:schemaDepth(e.path)], schema) })
		edits = edits[len(inSchema):]
		summary, short := summariseSchema(inSchema, len(schema))
		fields = append(fields, Field{Path: schema.String(), Action: Changed, Summary: summary, shortSummary: short})
	}
	return fields
}

// summariseSchema gives "removed spec.a; added spec.b; 2 descriptions". The short
// form names only what is removed. The first depth steps of each edit's path lead
// to the schema.
func summariseSchema(edits []edit, depth int) (summary, short string) {
	properties := map[Action][]string{}
	keywords := map[string][]string{} // the keywords that change, by property
	descriptions := 0
	for _, e := range edits {
		name, keyword := propertyAt(e.path[depth:])
		switch keyword {
		case "description":
			descriptions++
		case "":
			properties[e.action] = append(properties[e.action], name)
		default:
			keywords[name] = append(keywords[name], keyword)
			properties[Changed] = append(properties[Changed], name)
		}
	}
	var parts, shortParts []string
	for _, action := range []Action{Removed, Changed, Added} {
		names := gained(nil, properties[action])
		for i, name := range names {
			if action == Changed && len(keywords[name]) > 0 {
				names[i] = strings.TrimSpace(name + " (" + strings.Join(gained(nil, keywords[name]), ", ") + ")")
			}
		}
		if len(names) == 0 {
			continue
		}
		named := string(action) + " " + diag.Enumerate(names, namedProperties)
		parts = append(parts, named)
		if action == Removed {
			shortParts = append(shortParts, named)
		} else {
			shortParts = append(shortParts, diag.Count(len(names), "field")+" "+string(action))
		}
	}
	if descriptions > 0 {
		parts = append(parts, diag.Count(descriptions, "description"))
		shortParts = append(shortParts, diag.Count(descriptions, "description"))
	}
	return strings.Join(parts, "; "), strings.Join(shortParts, "; ")
}

// propertyAt translates a path in a schema. For properties.spec.properties.size.type,
// it returns the name "spec.size" and the keyword "type". The keyword is "" if
// the path ends at the property itself.
func propertyAt(at path) (name, keyword string) {
	var names []string
	for len(at) > 0 {
		key := at[0].text
		goesOn := len(at) > 1
		switch {
		case goesOn && key == "properties":
			names = append(names, at[1].text)
			at = at[2:]
		case goesOn && (key == "items" || key == "additionalProperties"):
			at = at[1:]
		default:
			return strings.Join(names, "."), key
		}
	}
	return strings.Join(names, "."), ""
}

// findDroppedVersions reports the versions that a CRD drops or stops serving.
func (p *pair) findDroppedVersions() {
	if p.before == nil || !p.after.IsCRD() {
		return
	}
	served := map[string]bool{}
	for _, version := range manifest.ListAt(p.after.Fields, "spec", "versions") {
		served[manifest.TextAt(version, "name")] = manifest.Dig(version, "served") == true
	}
	var dropped, unserved []string
	for _, version := range manifest.ListAt(p.before.Fields, "spec", "versions") {
		name := manifest.TextAt(version, "name")
		isServed, stays := served[name]
		if !stays {
			dropped = append(dropped, name)
		} else if !isServed && manifest.Dig(version, "served") == true {
			unserved = append(unserved, name)
		}
	}
	p.reportIfDetailed(finding{
		kind: RiskCRDVersion, message: "drops the version", details: dropped,
		hint: "whatever still uses that version fails, and the API server refuses the change while `status.storedVersions` lists it",
	})
	p.reportIfDetailed(finding{kind: RiskCRDVersion, message: "stops serving the version", details: unserved, hint: "whatever still uses that version fails"})
}
