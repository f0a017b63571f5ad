package admission

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

// applied returns the fields of an object as Flux sends them to the API server.
// It returns nil if Flux does not send the object, or if the file does not tell
// what the server would then hold.
func applied(o *cross.Object) map[string]any {
	if rewritesObjects(o.Instance.Flux) {
		return nil
	}
	loaded := o.Load()
	isSkipped := flux.Directs(loaded.Fields, "ssa", "ignore") || flux.Directs(loaded.Fields, "reconcile", "disabled")
	// No check reads the values of a Secret, so its ciphertext does no harm.
	isEncrypted := loaded.HasSOPS() && !loaded.IsSecret()
	if isSkipped || isEncrypted || isPartial(loaded) {
		return nil
	}
	owner := map[string]any{
		flux.DirectivePrefix + "name":      o.Instance.Address.FluxName(o.Stage),
		flux.DirectivePrefix + "namespace": o.Instance.Flux.Namespace,
	}
	added := manifest.Merge(commonMetadata(o), map[string]any{"labels": owner})
	return manifest.Merge(loaded.Fields, map[string]any{"metadata": added})
}

func commonMetadata(o *cross.Object) map[string]any {
	return manifest.MapAt(o.Instance.Flux.Spec.Fields, "commonMetadata")
}

// rewritesObjects reports whether Flux changes an instance's objects in ways that
// their files do not show.
func rewritesObjects(settings spec.Flux) bool {
	rewriting := []string{"patches", "images", "components", "targetNamespace", "namePrefix", "nameSuffix", "buildMetadata"}
	return slices.ContainsFunc(rewriting, func(key string) bool { return settings.Spec.Fields[key] != nil })
}

// isPartial reports whether an object is a workload that could not be created as it
// is. Flux merges such an object into a live one, which has the rest of the fields.
func isPartial(o *manifest.Object) bool {
	template, ok := workload.TemplateOf(o)
	if !ok {
		return o.GroupKind().Group == "apps" && o.Kind() != "ControllerRevision"
	}
	containers := template.Containers()
	lacksImage := func(c workload.Container) bool { return manifest.TextAt(c.Fields, "image") == "" }
	return len(containers) == 0 || slices.ContainsFunc(containers, lacksImage)
}

// digest is like cross.Digest, but also covers the Flux settings that applied reads.
func digest(objects ...*cross.Object) string {
	text := []byte(cross.Digest(objects...))
	var last *cross.Instance
	for _, o := range objects {
		if o.Instance == last {
			continue
		}
		last = o.Instance
		text = append(text, "\x00"+last.Flux.Namespace+"\x00"...)
		if rewritesObjects(last.Flux) {
			text = append(text, "rewritten"...)
		}
		if metadata := commonMetadata(o); metadata != nil {
			text = manifest.AppendYAML(text, metadata)
		}
	}
	return string(text)
}

// decode returns fields as one of Kubernetes' Go types. It returns nil for no fields,
// and for fields that do not fit the type, which the checks of single objects report.
func decode[T any](fields map[string]any) *T {
	if fields == nil {
		return nil
	}
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, typed); err != nil {
		return nil
	}
	return typed
}
