package kustomize

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// CheckFluxBuild warns of the objects that do not survive the Kustomize build which
// Flux runs on every folder. One object that fails the build stops its whole stage.
//
// A build takes far longer than the rest of an object's render. So only an object with
// a trait that Kustomize is known to trip over is built, and the build has the last word.
func CheckFluxBuild(objects []*manifest.Object) diag.List {
	var problems diag.List
	for _, o := range objects {
		if o.Encrypted != nil {
			continue
		}
		trait, found := riskyTrait(o)
		if !found {
			continue
		}
		if err := buildAsFlux(o); err != nil {
			accept := manifest.Target{Kind: o.Kind(), Name: o.Name()}
			problems.Add(o.Warnf(code.FluxBuildFails, trait.path, "Flux cannot build %s: %s", o, reasonOf(o, err)).
				WithHint("%s;\nif your Flux can build it, add accept: %q: [%s]", trait.hint, code.FluxBuildFails, accept))
		}
	}
	return problems
}

// reasonOf shortens Kustomize's error, which may quote any part of the object.
func reasonOf(o *manifest.Object, err error) string {
	if manifest.HoldsSecrets(o.Fields) {
		return "Kustomize refuses it"
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	// These parts repeat the field and the object's name.
	if before, after, found := strings.Cut(first, " of object "); found {
		_, field, _ := strings.Cut(before, "considering field ")
		_, cause, _ := strings.Cut(after, ": ")
		first = "at " + field + ": " + cause
	}
	return fmt.Sprintf("%.200s", first)
}

// trait is something in an object that may fail a build.
type trait struct {
	path manifest.Path
	hint string
}

func riskyTrait(o *manifest.Object) (trait, bool) {
	if _, hasItems := o.Fields["items"]; hasItems {
		return trait{manifest.Keys("items"), "Flux takes an object with items for a list of objects; leave the field out"}, true
	}
	if path, found := findFragileText(o.Fields); found {
		return trait{path, "Kustomize cannot write a control character or a key of over 1,000 characters; binary data belongs in base64"}, true
	}
	for _, key := range sortedKeys(manifest.MapAt(o.Fields, "metadata", "annotations")) {
		if strings.HasPrefix(key, "internal.config.kubernetes.io/") {
			return trait{manifest.Keys("metadata", "annotations", key), "Kustomize reads this annotation as a note of its own; remove it"}, true
		}
	}
	// The checks have compared a built-in kind with its schema, which is the shape that Kustomize expects.
	if _, isBuiltIn := kube.Builtin(o.GroupKind()); !isBuiltIn && builtInKindNames()[o.Kind()] {
		return trait{nil, "Kustomize takes any kind named " + o.Kind() + " for Kubernetes' own; leave that field out, or apply the object by other means"}, true
	}
	return trait{}, false
}

var builtInKindNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, api := range kube.APIs() {
		names[api.Kind] = true
	}
	return names
})

// findFragileText returns the path of the first key or string that YAML cannot read
// from JSON, which is how Kustomize writes its output.
func findFragileText(fields map[string]any) (manifest.Path, bool) {
	// Walk sorts the keys of every map, so it runs only if there is something to find.
	if !hasFragileText(fields) {
		return nil, false
	}
	var first manifest.Path
	manifest.Walk(fields, func(at manifest.Path, value any) {
		if first != nil || len(at) == 0 {
			return
		}
		text, _ := value.(string)
		if isFragileKey(at[len(at)-1].Key) || isFragile(text) {
			first = append(first, at...)
		}
	})
	return first, true
}

func hasFragileText(value any) bool {
	switch value := value.(type) {
	case string:
		return isFragile(value)
	case map[string]any:
		for key, inner := range value {
			if isFragileKey(key) || hasFragileText(inner) {
				return true
			}
		}
	case []any:
		for _, item := range value {
			if hasFragileText(item) {
				return true
			}
		}
	}
	return false
}

// isFragileKey is generous with the length: YAML's limit of 1,024 counts escapes too.
func isFragileKey(key string) bool { return len(key) > 1024/6 || isFragile(key) }

// isFragile reports whether text has a character that JSON leaves bare and YAML does not take.
func isFragile(text string) bool {
	for _, r := range text {
		if r >= 0x7f && r <= 0x9f || r == 0xfffe || r == 0xffff {
			return true
		}
	}
	return false
}

// buildAsFlux builds a folder that holds only the object, and writes the result as Flux does.
func buildAsFlux(o *manifest.Object) (err error) {
	if _, isList := o.Fields["items"].([]any); isList {
		// Flux does this after the build, whatever the kind.
		return errors.New("it would apply the items in place of the object")
	}
	folder := filesys.MakeFsInMemory()
	err = errors.Join(
		folder.WriteFile("/kustomization.yaml", []byte("resources: [object.yaml]\n")),
		folder.WriteFile("/object.yaml", manifest.AppendYAML(nil, o.Fields)),
	)
	if err != nil {
		return err
	}
	withSchema(readsScopes, func() {
		defer recoverInto(&err)
		err = buildOneObject(folder)
	})
	return err
}

func buildOneObject(folder filesys.FileSystem) error {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(folder, "/")
	if err != nil {
		return err
	}
	if resources.Size() == 0 {
		return errors.New("it would leave the object out")
	}
	_, err = resources.AsYaml()
	return err
}
