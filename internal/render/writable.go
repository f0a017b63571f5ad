package render

import (
	"bytes"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

// checkIdentity refuses an object that lacks the kind and name that its file is
// named after, or that no cluster would take. It reports whether the object passes.
func checkIdentity(o *manifest.Object) (diag.Problem, bool) {
	at := func(keys ...string) diag.Position { return o.Locate(manifest.Keys(keys...)) }
	metadata := manifest.MapAt(o.Fields, "metadata")
	switch {
	case o.GroupKind().Group == "kustomize.config.k8s.io":
		return diag.Errorf(code.NotAnObject, o.Position(), "this file is an input of Kustomize, not an object of a cluster").
			WithHint(`build its folder with kustomize: NAME: path: "FOLDER"`), false
	case manifest.IsCiphertext(o.Kind()) || manifest.IsCiphertext(o.Name()):
		return diag.Errorf(code.EncryptedFile, o.Position(), "SOPS has encrypted the object's kind or name, which Flux cannot read").
			WithHint("encrypt it with --encrypted-regex '^(data|stringData)$'"), false
	case o.Kind() == "" || o.APIVersion() == "":
		return diag.Errorf(code.NotAnObject, at("kind"), "an object has lost its kind or apiVersion"), false
	case o.Name() == "" && metadata["generateName"] != nil:
		return diag.Errorf(code.NotAnObject, at("metadata", "generateName"), "%s has generateName and no name, which Flux cannot apply", o).
			WithHint("give it metadata.name, at its source or with a patch, or exclude it"), false
	case o.Name() == "" && (metadata["name"] == nil || metadata["name"] == ""):
		return diag.Errorf(code.NotAnObject, at("metadata", "name"), "%s has no metadata.name", o).WithHint("give it one, or exclude it"), false
	}
	for _, key := range []string{"name", "namespace"} {
		_, isText := metadata[key].(string)
		if !isText && metadata[key] != nil {
			return diag.Errorf(code.NotAnObject, at("metadata", key), "%s: metadata.%s must be a string, not %s", o, key, manifest.TypeName(metadata[key])).
				WithHint("put it in quotes"), false
		}
	}
	return diag.Problem{}, true
}

// checkEncrypted refuses any change to the objects of a SOPS file, except to their
// namespace. Flux might not be able to decrypt the result.
func checkEncrypted(staged []flux.Staged) diag.List {
	var problems diag.List
	remaining := map[*manifest.EncryptedFile][]flux.Staged{}
	for _, s := range staged {
		if s.Encrypted == nil {
			if s.HasSOPS() {
				problems.Add(diag.Errorf(code.EncryptedFile, s.Position(), "%s is SOPS-encrypted, and only survives as a file of its own", s).
					WithHint("list the encrypted file under files"))
			}
			continue
		}
		remaining[s.Encrypted] = append(remaining[s.Encrypted], s)
		step, isRefused := refusedStep(s.Object)
		if !isRefused {
			continue
		}
		problem := diag.Errorf(code.EncryptedFile, s.Position(), "%s is SOPS-encrypted and must stay as it is, but it needs a change: %s", s, step)
		if step == namespaceStep {
			problem.Message = s.String() + " is SOPS-encrypted and has no namespace, which platen cannot add because SOPS would encrypt it"
		}
		problems.Add(problem.WithHint("make that change in the file itself, with `sops edit`"))
	}
	for file, objects := range remaining {
		isPartlyExcluded := len(objects) != file.Objects
		spansStages := slices.ContainsFunc(objects, func(s flux.Staged) bool { return s.Stage != objects[0].Stage })
		if isPartlyExcluded || spansStages {
			problems.Add(diag.Errorf(code.EncryptedFile, objects[0].Position(), "the objects of this SOPS file cannot be excluded or staged one by one").
				WithHint("give each object a file of its own"))
		}
	}
	return problems
}

// refusedStep returns the name of the last step that an encrypted object cannot take.
func refusedStep(o *manifest.Object) (name string, found bool) {
	after := o.Fields
	for _, step := range slices.Backward(o.Steps) {
		before := manifest.Object{Fields: step.Before}
		if !before.CanChangeEncrypted(after) {
			return step.Name, true
		}
		after = step.Before
	}
	return "", false
}

// checkMergeKey refuses the map key "<<". Flux's parser takes it for a YAML merge,
// however it is quoted, and drops it.
func checkMergeKey(o *manifest.Object, encoded []byte) diag.List {
	if !bytes.Contains(encoded, []byte(`<<":`)) {
		return nil
	}
	var problems diag.List
	manifest.Walk(o.Fields, func(at manifest.Path, _ any) {
		if len(at) > 0 && at[len(at)-1].Key == "<<" {
			problems.Add(diag.Errorf(code.InvalidYAML, o.Locate(at), "%s: Flux would silently drop the key at %s", o, at).
				WithHint("rename the key; for a YAML merge, leave << without quotes"))
		}
	})
	return problems
}
