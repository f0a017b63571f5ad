package flux

import (
	"cmp"
	"maps"
	"slices"

	"platen.dev/platen/internal/diag"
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
				problems.Add(diag.Warnf(job.Locate(ref.path), "%s runs in the pre stage but needs %s/%s, which comes only in the %s stage", job, ref.kind, ref.name, maker.Stage).
					WithHint("on a new cluster the Job would never start; add stages: pre: [{kind: %q, name: %q}]", maker.Kind(), maker.Name()))
			}
		}
	}
	return problems
}

// createdAfterPre includes the Secrets that well-known operators make from an object.
func createdAfterPre(staged []Staged) map[manifest.ID]Staged {
	later := map[manifest.ID]Staged{}
	for _, s := range staged {
		if s.Stage <= spec.Pre {
			continue
		}
		secret := manifest.ID{GroupKind: manifest.GroupKind{Kind: "Secret"}, Namespace: s.Namespace()}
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

type reference struct {
	kind, name string
	path       manifest.Path
}

// references finds what a Pod's spec cannot start without. key is the field that holds value.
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
			if name, ok := value[inner].(string); !ok {
				found = append(found, references(value[inner], at.Key(inner), inner)...)
			} else if kind := referredKind(key, inner); kind != "" {
				found = append(found, reference{kind: kind, name: name, path: at.Key(inner)})
			}
		}
	}
	return found
}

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
