package kustomize

import (
	"errors"
	"fmt"
	"regexp"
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
func (b *Builder) CheckFluxBuild(objects []*manifest.Object) diag.List {
	var problems diag.List
	for _, o := range objects {
		if o.Encrypted != nil {
			continue
		}
		traits := b.traits.Do(o, func() []trait { return riskyTraits(o) })
		if len(traits) == 0 {
			continue
		}
		if err := buildAsFlux(o); err != nil {
			problems.Add(buildFailure(o, traits[0], err))
		} else {
			problems.Add(checkNextLine(o)...)
		}
	}
	return problems
}

// checkNextLine warns of U+0085 in a value. That control character passes the
// build, but comes out of it as a space.
func checkNextLine(o *manifest.Object) diag.List {
	var problems diag.List
	manifest.Walk(o.Fields, func(at manifest.Path, value any) {
		if len(problems) == 0 && strings.Contains(manifest.TextAt(value), "\u0085") {
			problems.Add(o.Warnf(code.LineEnds, at, "Flux's build would turn the control character U+0085 in %s into a space", o).
				WithHint("remove it, or encode the text as base64"))
		}
	})
	return problems
}

// buildFailure does not repeat Kustomize's error, which may quote the whole object.
func buildFailure(o *manifest.Object, cause trait, err error) diag.Problem {
	if match := refusedField.FindStringSubmatch(err.Error()); match != nil {
		cause = namesakeTrait(o, manifest.Keys(strings.Split(match[1], "/")...))
	}
	accept := manifest.Target{Kind: o.Kind(), Name: o.Name()}
	return o.Warnf(code.FluxBuildFails, cause.path, "Flux cannot build %s: %s", o, cause.reason).
		WithHint("%s;\nif your Flux can build it, add accept: %q: [%s]", cause.hint, code.FluxBuildFails, accept)
}

// refusedField finds the field in the error for a reference that Kustomize could not follow.
var refusedField = regexp.MustCompile(`^updating name reference in '([^']*)'`)

// trait is something in an object that may fail a build.
type trait struct {
	path         manifest.Path
	reason, hint string
}

// riskyTraits returns the object's traits, the most certain to fail a build first.
func riskyTraits(o *manifest.Object) []trait {
	var traits []trait
	if _, hasItems := o.Fields["items"]; hasItems {
		traits = append(traits, trait{
			path:   manifest.Keys("items"),
			reason: "it takes an object with items for a list of objects",
			hint:   "leave items out, or apply the object by other means",
		})
	}
	if path, found := findFragileText(o.Fields); found {
		traits = append(traits, trait{
			path:   path,
			reason: "Kustomize cannot write a control character or a very long key",
			hint:   "remove it, or encode the text as base64",
		})
	}
	for _, key := range sortedKeys(manifest.MapAt(o.Fields, "metadata", "annotations")) {
		if strings.HasPrefix(key, "internal.config.kubernetes.io/") {
			traits = append(traits, trait{
				path:   manifest.Keys("metadata", "annotations", key),
				reason: "Kustomize keeps its own notes in the annotation " + key,
				hint:   "remove the annotation",
			})
		}
		if text := o.Annotation(key); strings.HasPrefix(text, "\t") && strings.Contains(text, "\n") {
			traits = append(traits, trait{
				path:   manifest.Keys("metadata", "annotations", key),
				reason: "Kustomize cannot write an annotation of several lines that starts with a tab",
				hint:   "remove the tab",
			})
		}
	}
	// A built-in kind is checked against its schema, which is the shape that Kustomize expects.
	if _, isBuiltIn := kube.Builtin(o.GroupKind()); !isBuiltIn && builtInKindNames()[o.Kind()] {
		traits = append(traits, namesakeTrait(o, manifest.Keys("kind")))
	}
	return traits
}

// namesakeTrait is that of a custom kind with the name of a built-in one.
func namesakeTrait(o *manifest.Object, field manifest.Path) trait {
	return trait{
		path:   field,
		reason: fmt.Sprintf("Kustomize takes it for Kubernetes' own %s, and fails to read %s", o.Kind(), field),
		hint:   "leave that part out, or apply the object by other means",
	}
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
