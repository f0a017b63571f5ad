package repair

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// dropExportedMetadata removes what a cluster wrote into an object that was saved
// from it, as by `kubectl get -o yaml`.
func dropExportedMetadata(s Subject, o *manifest.Object) (*manifest.Object, diag.List) {
	exported := slices.DeleteFunc(clusterWrittenFields(o), func(keys []string) bool {
		value := manifest.Dig(o.Fields, keys...)
		return value == nil || value == ""
	})
	if len(exported) == 0 {
		return o, nil
	}
	fields := o.Fields
	for _, keys := range exported {
		fields = withoutField(fields, keys)
	}
	// These do no harm, but they mean nothing without the others.
	for _, key := range []string{"creationTimestamp", "generation", "selfLink"} {
		fields = manifest.Without(fields, "metadata", key)
	}
	return s.correct(o, correction{
		code: code.ExportedMetadata, step: "metadata that the cluster writes", fields: fields,
		warn: func() diag.Problem {
			var names []string
			for _, keys := range exported {
				names = append(names, manifest.Keys(keys...).String())
			}
			return o.Warnf(code.ExportedMetadata, manifest.Keys(exported[0]...),
				"%s has fields that only a cluster may write, so Flux will fail to apply it or will change it at every reconcile", o).
				WithHint("remove %s", diag.Enumerate(names, len(names)))
		},
	})
}

// clusterWrittenFields returns the keys of each field that does harm if Flux applies it.
func clusterWrittenFields(o *manifest.Object) [][]string {
	annotation := func(key string) []string { return []string{"metadata", "annotations", key} }
	written := [][]string{
		// The server takes the first two as conditions of the apply, and refuses the others.
		{"metadata", "uid"},
		{"metadata", "resourceVersion"},
		{"metadata", "managedFields"},
		{"metadata", "deletionTimestamp"},
		{"metadata", "deletionGracePeriodSeconds"},
		// Flux removes this annotation from the live object, and then applies it again.
		annotation(manifest.LastApplied),
	}
	switch o.GroupKind().String() {
	case "Deployment.apps":
		written = append(written, annotation("deployment.kubernetes.io/revision"))
	case "DaemonSet.apps":
		written = append(written, annotation("deprecated.daemonset.template.generation"))
	case "PersistentVolumeClaim":
		// With this annotation, a new claim counts as one that has lost its volume.
		written = append(written, annotation("pv.kubernetes.io/bind-completed"))
	}
	if workload.IsJob(o) && manifest.Dig(o.Fields, "spec", "manualSelector") != true {
		// The server refuses a Job that selects its Pods by the uid of another Job.
		for _, label := range []string{"batch.kubernetes.io/controller-uid", "controller-uid"} {
			written = append(written,
				[]string{"metadata", "labels", label},
				[]string{"spec", "selector", "matchLabels", label},
				[]string{"spec", "template", "metadata", "labels", label})
		}
	}
	return written
}

// withoutField removes a field, and the maps above it that this leaves empty.
func withoutField(fields map[string]any, keys []string) map[string]any {
	fields = manifest.Without(fields, keys...)
	parent := keys[:len(keys)-1]
	if len(parent) > 0 && len(manifest.MapAt(fields, parent...)) == 0 {
		return withoutField(fields, parent)
	}
	return fields
}

// warnOfExportedOwner finds an object that names its owner's uid. There is no repair,
// because the owner may be what makes the object, which should then not be rendered.
func warnOfExportedOwner(_ Subject, o *manifest.Object) (*manifest.Object, diag.List) {
	if len(manifest.ListAt(o.Fields, "metadata", "ownerReferences")) == 0 {
		return o, nil
	}
	return o, diag.List{o.Warnf(code.ExportedMetadata, manifest.Keys("metadata", "ownerReferences"),
		"%s names the uid of an owner; a cluster without that owner deletes the object each time that Flux creates it", o).
		WithHint("exclude it if its owner makes it; if not, remove metadata.ownerReferences")}
}
