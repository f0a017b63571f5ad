package repair

import (
	"encoding/base64"
	"encoding/pem"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

// dropPlaceholderCABundles removes each caBundle that something in the cluster is to
// write. Flux would put the rendered one back, and a hook Job never corrects it again.
func dropPlaceholderCABundles(s Subject, o *manifest.Object) (*manifest.Object, diag.List) {
	placeholders := slices.DeleteFunc(caBundles(o), func(path manifest.Path) bool {
		return !isPlaceholderBundle(o, path) || flux.LeavesAlone(s.Flux, o, path)
	})
	if len(placeholders) == 0 {
		return o, nil
	}
	fields := manifest.Clone(o.Fields)
	for _, path := range placeholders {
		parent, _ := path[:len(path)-1].Get(fields)
		delete(manifest.MapAt(parent), "caBundle")
	}
	return s.correct(o, correction{
		code: code.PlaceholderOverwrites, step: "caBundle that is written in the cluster", fields: fields,
		warn: func() diag.Problem {
			return o.Warnf(code.PlaceholderOverwrites, placeholders[0],
				"%s has a placeholder in %s, which Flux will write over the real certificate", o, placeholders[0]).
				WithHint("remove the caBundle")
		},
	})
}

// caBundles returns the paths at which an object's kind can have a caBundle.
func caBundles(o *manifest.Object) []manifest.Path {
	switch {
	case o.IsCRD():
		return []manifest.Path{manifest.Keys("spec", "conversion", "webhook", "clientConfig", "caBundle")}
	case o.IsAPIService():
		return []manifest.Path{manifest.Keys("spec", "caBundle")}
	case !o.IsWebhookConfiguration():
		return nil
	}
	var paths []manifest.Path
	for i := range manifest.ListAt(o.Fields, "webhooks") {
		paths = append(paths, manifest.Keys("webhooks").Index(i).Key("clientConfig").Key("caBundle"))
	}
	return paths
}

// isPlaceholderBundle reports whether the caBundle at path holds no certificate, or
// is one that an injector replaces.
func isPlaceholderBundle(o *manifest.Object, path manifest.Path) bool {
	value, _ := path.Get(o.Fields)
	text, isText := value.(string)
	if !isText {
		return false
	}
	if text == "" && o.IsWebhookConfiguration() {
		// Flux leaves an empty caBundle out of this kind by itself.
		return false
	}
	bundle, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		// This may be a certificate that was not encoded, which the checks report.
		return false
	}
	block, _ := pem.Decode(bundle)
	return block == nil || asksForInjection(o)
}

// asksForInjection reports whether cert-manager or OpenShift writes the object's caBundle.
func asksForInjection(o *manifest.Object) bool {
	return o.Annotation("cert-manager.io/inject-ca-from") != "" ||
		o.Annotation("cert-manager.io/inject-ca-from-secret") != "" ||
		o.Annotation("cert-manager.io/inject-apiserver-ca") == "true" ||
		o.Annotation("service.beta.openshift.io/inject-cabundle") == "true"
}
