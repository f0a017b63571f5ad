package check

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// droppedByFlux reports an object that Flux would leave out and still be Ready.
func (r *report) droppedByFlux() {
	const localConfig = "config.kubernetes.io/local-config"
	annotations := manifest.MapAt(r.object.Fields, "metadata", "annotations")
	value, isSet := annotations[localConfig]
	if isSet && value != "false" && value != false {
		r.errorf(code.LocalConfig, r.at("metadata", "annotations", localConfig), "Flux would silently leave it out, because of the annotation %s", localConfig).
			hint("remove the annotation, or exclude the object")
	}
}

// isCiphertext reports whether SOPS has put text in place of a value.
func (r *report) isCiphertext(text string) bool {
	return r.object.Encrypted != nil && manifest.IsCiphertext(text)
}

// secrets refuses plain text in a Secret, and ciphertext that nothing decrypts.
func (r *report) secrets(s Subject) {
	o := r.object
	if o.Encrypted != nil && s.Instance.Flux.Spec.Fields["decryption"] == nil {
		r.errorf(code.NoDecryption, r.at("sops"), "it is encrypted with SOPS, but its Flux Kustomization has no decryption").
			hint("set flux: decryption: secretRef: name: \"sops-keys\" on the instance, the cluster or the platform;\n" +
				"without it, Flux applies the ciphertext as the value")
	}
	if !o.IsSecret() {
		r.privateKeys(s)
		return
	}
	path := r.plainText()
	if path == nil || isAllowedSecret(s, o) {
		return
	}
	if path[0].Key == "metadata" {
		r.errorf(code.PlainSecret, path, "the annotation %s repeats its values in plain text", path[2].Key).hint("remove the annotation")
		return
	}
	if o.Encrypted != nil {
		r.errorf(code.PlainSecret, path, "SOPS has left a value of %s in plain text", path[0].Key).
			hint("encrypt the file again with encrypted_regex: ^(data|stringData)$,\n"+
				"or add %q to the component's allowSecrets if the value is not secret", o.Name())
		return
	}
	f := r.errorf(code.PlainSecret, path[:1], "its plain text would be committed to git").
		hint("%s from a SOPS file or a secrets operator,\n"+
			"or add %q to the component's allowSecrets if it holds nothing secret", howToReplace(s, o), o.Name())
	if closest := diag.Closest(o.Name(), s.Component.AllowSecrets); closest != "" {
		f.problem.Hint += "; allowSecrets has \"" + closest + "\""
	}
}

// howToReplace starts the hint for a Secret in plain text, with its chart's own value if there is one.
func howToReplace(s Subject, secret *manifest.Object) string {
	if s.SecretAdvice != nil {
		if advice := s.SecretAdvice(secret); advice != "" {
			return advice + "\nsupply that Secret"
		}
	}
	return "exclude it and supply it"
}

// plainText returns the path of a Secret's first readable value, or nil.
func (r *report) plainText() manifest.Path {
	readable := func(value any) bool {
		text, _ := value.(string)
		return !isEmpty(value) && !r.isCiphertext(text)
	}
	for _, field := range manifest.SecretFields() {
		data, isMap := r.object.Fields[field].(map[string]any)
		if !isMap && readable(r.object.Fields[field]) {
			return r.at(field)
		}
		var keys []string
		for key, value := range data {
			if readable(value) {
				keys = append(keys, key)
			}
		}
		if keys != nil {
			return r.at(field, slices.Min(keys))
		}
	}
	if key := r.object.AnnotationWithSecretValues(); key != "" {
		return r.at("metadata", "annotations", key)
	}
	return nil
}

// confinement keeps a project's components in its namespace.
func (r *report) confinement(instance *spec.Instance) {
	o := r.object
	isConfined := instance.Address.Project != "" && !instance.Address.IsSetup()
	if !isConfined {
		return
	}
	if o.ID().Namespace == instance.ProjectNamespace || matchesAny(instance.Grants, o) {
		return
	}
	const hint = "the platform can allow it on the project: grants: [%s]"
	grant := manifest.Target{Kind: o.Kind(), Name: o.Name(), Namespace: o.ID().Namespace}
	if o.ClusterScoped {
		r.errorf(code.OutsideProject, r.at("kind"), "a project's component cannot render a cluster-scoped object").hint(hint, grant)
		return
	}
	r.errorf(code.OutsideProject, r.at("metadata", "namespace"), "it is in the namespace %q, outside the project's %q", o.Namespace(), instance.ProjectNamespace).
		hint(hint, grant)
}
