package check

import (
	"encoding/json"
	"slices"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// maxStored is the largest request that etcd takes by default, in bytes.
const maxStored = 3 << 19

// size warns of an object that etcd would refuse. A dry run does not find that.
func (r *report) size(sizes *manifest.CRDMemo[int]) {
	o := r.object
	// Ciphertext is longer than its plain text. ConfigMaps and Secrets have a lower limit of their own.
	if o.Encrypted != nil || o.IsSecret() || o.GroupKind() == (manifest.GroupKind{Kind: "ConfigMap"}) {
		return
	}
	size := sizes.Do(o, func() int { return storedSize(o) })
	if size <= maxStored {
		return
	}
	r.warnf(code.ObjectTooLarge, nil, "it takes %d bytes to store, and etcd by default allows %d", size, maxStored).
		hint("split it, or put the data in an image or a volume;\n"+
			"if the cluster's etcd allows more, add accept: %q: [%s]", code.ObjectTooLarge, manifest.Target{Kind: o.Kind(), Name: o.Name()})
}

// storedSize returns the least that the API server would store for an object, or 0
// if that is surely within the limit. It leaves out the metadata that the server adds.
func storedSize(o *manifest.Object) int {
	// Flux does not apply a status.
	fields := o.Fields
	if fields["status"] != nil {
		fields = manifest.Without(fields, "status")
	}
	text, asJSON := measure(fields)
	if asJSON <= maxStored {
		return 0
	}
	_, isBuiltIn := kube.Builtin(o.GroupKind())
	if o.IsCRD() {
		fields = withSharedSchemaOnce(fields)
	} else if isBuiltIn {
		// Protocol buffers hold the text, but not the names of fields.
		return text
	}
	data, err := json.Marshal(fields)
	if err != nil {
		return text
	}
	return len(data)
}

// measure returns the bytes of the strings within a value, and the most that the
// value can take as JSON, with a comma after it.
func measure(value any) (text, asJSON int) {
	const longestNumber = len("-0.0000012345678901234567,")
	switch value := value.(type) {
	case string:
		return len(value), quotedSize(value) + len(",")
	case map[string]any:
		for key, inner := range value {
			innerText, innerJSON := measure(inner)
			text += innerText
			asJSON += quotedSize(key) + len(":") + innerJSON
		}
	case []any:
		for _, item := range value {
			itemText, itemJSON := measure(item)
			text += itemText
			asJSON += itemJSON
		}
	default:
		return 0, longestNumber
	}
	return text, asJSON + len("{},")
}

// quotedSize returns the most that text can take as a JSON string.
func quotedSize(text string) int {
	size := len(text) + len(`""`)
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			size += len(`\u003c`) - 1
		}
	}
	return size
}

// withSharedSchemaOnce keeps only a CRD's first version if all have the same schema,
// because the API server then stores that schema once.
func withSharedSchemaOnce(crd map[string]any) map[string]any {
	versions := manifest.ListAt(crd, "spec", "versions")
	differs := func(version any) bool {
		return !manifest.Equal(manifest.Dig(version, "schema"), manifest.Dig(versions[0], "schema"))
	}
	if len(versions) == 0 || slices.ContainsFunc(versions, differs) {
		return crd
	}
	return manifest.With(crd, versions[:1], "spec", "versions")
}
