package live

import (
	"encoding/base64"

	"platen.dev/platen/internal/manifest"
)

// unknownValue stands for an encrypted value that the cluster does not have yet. It is valid base64.
const unknownValue = "encrypted+by+SOPS+++"

// withLiveSecrets puts the live values in place of a SOPS file's ciphertext, which
// platen cannot read. What is left to compare is the keys and the plain fields.
func withLiveSecrets(o *manifest.Object, live map[string]any) map[string]any {
	fields := manifest.Without(o.Fields, "sops")
	if texts, ok := fields["stringData"].(map[string]any); ok && o.IsSecret() {
		// The server keeps stringData only as data.
		fields = manifest.Without(fields, "stringData")
		for key, value := range texts {
			text, _ := value.(string)
			if !manifest.IsCiphertext(text) {
				value = base64.StdEncoding.EncodeToString([]byte(text))
			}
			fields = manifest.With(fields, value, "data", key)
		}
	}
	fields, _ = fillIn(fields, live).(map[string]any)
	return fields
}

// fillIn replaces each ciphertext in value by what live has at the same path.
func fillIn(value, live any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, inner := range value {
			fields[key] = fillIn(inner, manifest.Dig(live, key))
		}
		return fields
	case []any:
		liveItems, _ := live.([]any)
		items := make([]any, len(value))
		copy(items, liveItems)
		for i, item := range value {
			items[i] = fillIn(item, items[i])
		}
		return items
	case string:
		if !manifest.IsCiphertext(value) {
			return value
		}
		if live == nil {
			return unknownValue
		}
		return live
	}
	return value
}
