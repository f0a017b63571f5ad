package flux

import (
	"cmp"
	"maps"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// checkPrerequisites warns of a pre-stage Job that cannot start on a new
// cluster, because what its Pod needs comes only once the Job has finished.
func checkPrerequisites(staged []Staged) diag.List {
	var (
		problems diag.List
		later    map[manifest.ID]Staged
	)
	for _, job := range staged {
		if job.Stage != spec.Pre || !isJob(job.Object) {
			continue
		}
		if later == nil {
			later = createdAfterPre(staged)
		}
		podPath := manifest.Keys("spec", "template", "spec")
		pod, _ := podPath.Get(job.Fields)
		for _, ref := range references(pod, podPath, "") {
			id := manifest.ID{GroupKind: manifest.GroupKind{Kind: ref.kind}, Namespace: job.Namespace(), Name: ref.name}
			if maker, ok := later[id]; ok {
				delete(later, id)
				problems.Add(job.Warnf(code.HookPrerequisite, ref.path, "%s runs in the pre stage but needs %s/%s, which comes only in the %s stage", job, ref.kind, ref.name, maker.Stage).
					WithHint("on a new cluster the Job would never start; add stages: pre: [{kind: %q, name: %q}]", maker.Kind(), maker.Name()))
			}
		}
	}
	return problems
}

// createdAfterPre maps each object that exists only after the pre stage to the
// object that makes it. That is the object itself, or the custom resource from
// which a well-known operator makes a Secret.
func createdAfterPre(staged []Staged) map[manifest.ID]Staged {
	later := map[manifest.ID]Staged{}
	for _, s := range staged {
		if s.Stage <= spec.Pre {
			continue
		}
		secret := manifest.ID{GroupKind: manifest.SecretKind(), Namespace: s.Namespace()}
		switch s.GroupKind().String() {
		case "ExternalSecret.external-secrets.io":
			secret.Name = cmp.Or(s.Text("spec", "target", "name"), s.Name())
		case "SealedSecret.bitnami.com":
			secret.Name = s.Name()
		case "Certificate.cert-manager.io":
			secret.Name = s.Text("spec", "secretName")
		default:
			secret = s.ID()
		}
		later[secret] = s
	}
	return later
}

// reference is the name of another object, at a path in a Pod's spec.
type reference struct {
	kind, name string
	path       manifest.Path
}

// references finds the objects that a Pod cannot start without, within value.
// Value is at the given path in the Pod's owner, under the given key.
func references(value any, at manifest.Path, key string) []reference {
	var found []reference
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			found = append(found, references(item, at.Index(i), key)...)
		}
	case map[string]any:
		if value["optional"] == true {
			return nil
		}
		for _, inner := range slices.Sorted(maps.Keys(value)) {
			name, isText := value[inner].(string)
			if !isText {
				found = append(found, references(value[inner], at.Key(inner), inner)...)
				continue
			}
			if kind := referredKind(key, inner); kind != "" {
				found = append(found, reference{kind: kind, name: name, path: at.Key(inner)})
			}
		}
	}
	return found
}

// referredKind returns the kind of object that a key under parent names, or "".
func referredKind(parent, key string) string {
	switch parent + "." + key {
	case ".serviceAccountName", ".serviceAccount":
		return "ServiceAccount"
	case "secret.secretName", "secret.name", "secretRef.name", "secretKeyRef.name", "imagePullSecrets.name":
		return "Secret"
	case "configMap.name", "configMapRef.name", "configMapKeyRef.name":
		return "ConfigMap"
	case "persistentVolumeClaim.claimName":
		return "PersistentVolumeClaim"
	}
	return ""
}
