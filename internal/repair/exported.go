package repair

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// dropExportedMetadata removes what `kubectl get -o yaml` adds to an object's metadata.
//
// The server takes a uid or a resourceVersion as a condition of the apply, and
// refuses managedFields outright. One such object stops its whole stage.
func dropExportedMetadata(s Subject, o *manifest.Object) (*manifest.Object, diag.List) {
	refused := firstGiven(manifest.MapAt(o.Fields, "metadata"), "uid", "resourceVersion", "managedFields")
	if refused == "" {
		return o, nil
	}
	fields := o.Fields
	for _, key := range []string{"uid", "resourceVersion", "managedFields", "creationTimestamp", "generation", "selfLink"} {
		fields = manifest.Without(fields, "metadata", key)
	}
	return s.correct(o, correction{
		code: code.ExportedMetadata, step: "metadata that the server writes", fields: fields,
		warn: func() diag.Problem {
			return o.Warnf(code.ExportedMetadata, manifest.Keys("metadata", refused),
				"%s has the metadata.%s of a live object, so the API server will refuse Flux's apply", o, refused).
				WithHint("remove uid, resourceVersion and managedFields")
		},
	})
}

// firstGiven returns the first of the keys whose value is not empty, or "".
func firstGiven(fields map[string]any, keys ...string) string {
	for _, key := range keys {
		if value := fields[key]; value != nil && value != "" {
			return key
		}
	}
	return ""
}
