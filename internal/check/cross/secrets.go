package cross

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// This file knows the Secrets and ConfigMaps that well-known operators make, and their keys.

func (f *Facts) gatherExternalSecret(o *manifest.Object) {
	spec := manifest.MapAt(o.Fields, "spec")
	id, _ := workload.MadeSecret(o)
	f.addExternal(id, spec, asksForCopies(manifest.MapAt(spec, "target", "template", "metadata", "annotations")))
}

func (f *Facts) gatherClusterExternalSecret(o *manifest.Object) {
	spec := manifest.MapAt(o.Fields, "spec", "externalSecretSpec")
	name := cmp.Or(manifest.TextAt(spec, "target", "name"), o.Text("spec", "externalSecretName"), o.Name())
	f.addExternal(coreID("Secret", "", name), spec, true)
}

// addExternal records what the spec of an ExternalSecret makes.
func (f *Facts) addExternal(id manifest.ID, spec map[string]any, isEverywhere bool) {
	target := made{ID: id, Content: content{IsEverywhere: isEverywhere}}
	if manifest.TextAt(spec, "target", "manifest", "kind") == "ConfigMap" {
		target.ID.Kind = "ConfigMap"
	}
	switch manifest.TextAt(spec, "target", "creationPolicy") {
	case "None":
		return
	case "Merge":
		// The Secret comes from elsewhere, with keys of its own.
	default:
		target.Content.Keys = externalKeys(spec)
	}
	f.Makes = append(f.Makes, target)
}

// externalKeys returns the keys that an ExternalSecret writes, or nil if its store decides them.
func externalKeys(spec map[string]any) []string {
	template := manifest.MapAt(spec, "target", "template")
	keys := keysOf(template, "data")
	isTemplate := func(key string) bool { return strings.Contains(key, "{{") }
	if len(manifest.ListAt(template, "templateFrom")) > 0 || slices.ContainsFunc(keys, isTemplate) {
		return nil
	}
	// The keys of a template replace the fetched ones, unless it says to merge them.
	if len(keys) > 0 && template["mergePolicy"] != "Merge" {
		return keys
	}
	if len(manifest.ListAt(spec, "dataFrom")) > 0 {
		return nil
	}
	for _, item := range manifest.ListAt(spec, "data") {
		keys = append(keys, manifest.TextAt(item, "secretKey"))
	}
	return keys
}

func (f *Facts) gatherSealedSecret(o *manifest.Object) {
	spec := manifest.MapAt(o.Fields, "spec")
	template := manifest.MapAt(spec, "template")
	annotations := manifest.MapAt(template, "metadata", "annotations")
	secret := made{Content: content{IsEverywhere: asksForCopies(annotations)}}
	secret.ID, _ = workload.MadeSecret(o)
	const patch = "sealedsecrets.bitnami.com/patch"
	addsToOtherKeys := o.Annotation(patch) == "true" || annotations[patch] == "true"
	if !addsToOtherKeys {
		secret.Content.Keys = slices.Concat(keysOf(spec, "encryptedData"), keysOf(template, "data"))
	}
	f.Makes = append(f.Makes, secret)
}

func (f *Facts) gatherCertificate(o *manifest.Object) {
	id, ok := workload.MadeSecret(o)
	if !ok {
		return
	}
	spec := manifest.MapAt(o.Fields, "spec")
	// Not every issuer gives ca.crt, but platen cannot tell which does.
	keys := []string{"ca.crt", "tls.crt", "tls.key"}
	if manifest.MapAt(spec, "keystores", "jks") != nil {
		keys = append(keys, "keystore.jks", "truststore.jks")
	}
	if manifest.MapAt(spec, "keystores", "pkcs12") != nil {
		keys = append(keys, "keystore.p12", "truststore.p12")
	}
	for _, format := range manifest.ListAt(spec, "additionalOutputFormats") {
		switch manifest.TextAt(format, "type") {
		case "DER":
			keys = append(keys, "key.der")
		case "CombinedPEM":
			keys = append(keys, "tls-combined.pem")
		}
	}
	isEverywhere := asksForCopies(manifest.MapAt(spec, "secretTemplate", "annotations"))
	f.Makes = append(f.Makes, made{ID: id, Content: content{Keys: keys, IsEverywhere: isEverywhere}})
}

// gatherTLSSecret records the Secret that an Ingress or a Gateway serves. cert-manager
// makes that Secret if the object names an issuer.
func (f *Facts) gatherTLSSecret(o *manifest.Object, name field, namespace string) {
	r := referenceAt(name, manifest.SecretKind(), namespace)
	r.Need = expected
	f.refer(r)
	annotations := manifest.MapAt(o.Fields, "metadata", "annotations")
	if r.To.Name != "" && hasKeyStarting(annotations, "cert-manager.io/issuer", "cert-manager.io/cluster-issuer", "kubernetes.io/tls-acme") {
		f.Makes = append(f.Makes, made{ID: r.To})
	}
}

// gatherBundle records what trust-manager writes to the namespaces that a Bundle selects.
func (f *Facts) gatherBundle(o *manifest.Object) {
	for _, target := range []struct{ key, kind string }{{"configMap", "ConfigMap"}, {"secret", "Secret"}} {
		if manifest.MapAt(o.Fields, "spec", "target", target.key) != nil {
			f.Makes = append(f.Makes, made{ID: coreID(target.kind, "", o.Name()), Content: content{IsEverywhere: true}})
		}
	}
}

// gatherCertificateJob records the Secret that kube-webhook-certgen makes. Many charts
// run that program in a hook, to give their webhook a certificate.
func (f *Facts) gatherCertificateJob(o *manifest.Object) {
	template, _ := workload.TemplateOf(o)
	for _, container := range template.Containers() {
		args := manifest.TextsAt(container.Fields, "args")
		if !strings.Contains(manifest.TextAt(container.Fields, "image"), "certgen") || !slices.Contains(args, "create") {
			continue
		}
		for _, arg := range args {
			if name, ok := strings.CutPrefix(arg, "--secret-name="); ok {
				f.Makes = append(f.Makes, made{ID: coreID("Secret", o.Namespace(), name)})
			}
		}
	}
}
