package kustomize

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/hasher"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// hashSuffix matches the end of a name to which Kustomize has added a hash.
var hashSuffix = regexp.MustCompile(`-([2456789bcdfghkmt]{10})$`)

// generatedBy describes the object with the given name that a generator step made.
func generatedBy(s *step, name string) *manifest.Generated {
	generated := &manifest.Generated{
		Name: cmp.Or(manifest.TextAt(s.value, "name"), manifest.TextAt(s.plugin, "name"), manifest.TextAt(s.plugin, "metadata", "name")),
	}
	if match := hashSuffix.FindStringSubmatch(name); match != nil && !strings.HasSuffix(generated.Name, match[0]) {
		generated.Hash = match[1]
	}
	return generated
}

const hashStep = "hash of the patched content"

// Rehash renames each generated object whose content has changed since Kustomize
// hashed it, and writes the new name wherever the old one stands. An overlay would
// have hashed last. With the old name, Pods would run on with the old content.
func Rehash(objects []*manifest.Object, edition spec.Edition) ([]*manifest.Object, diag.List) {
	var problems diag.List
	renamed := slices.Clone(objects)
	for i, o := range objects {
		hash, changedField := newHash(o)
		if hash == "" {
			continue
		}
		if !edition.Has(code.StaleHash) {
			problems.Add(o.Warnf(code.StaleHash, changedField, "%s is changed after its name was hashed, so its Pods do not restart when the change does", o).
				WithHint("edition 2 takes the hash last, which renames the object once"))
			continue
		}
		name := strings.Replace(o.Name(), o.Generated.Hash, hash, 1)
		// A namesake in another namespace keeps the references of that namespace.
		var namesakes []string
		for _, other := range objects {
			if other != o && other.Name() == o.Name() {
				namesakes = append(namesakes, other.Namespace())
			}
		}
		for j, referrer := range renamed {
			if referrer.Namespace() == o.Namespace() || !slices.Contains(namesakes, referrer.Namespace()) {
				renamed[j] = withTextReplaced(referrer, o.Name(), name)
			}
		}
		renamed[i].Generated = &manifest.Generated{Name: o.Generated.Name, Hash: hash}
	}
	return renamed, problems
}

// newHash returns the hash that an object's name should have, and a field that
// made it change. It returns "" if the name is right as it is.
func newHash(o *manifest.Object) (hash string, changedField manifest.Path) {
	isHashed := o.Generated != nil && o.Generated.Hash != "" && strings.Contains(o.Name(), o.Generated.Hash)
	if !isHashed || len(o.Steps) == 0 {
		return "", nil
	}
	before := hashedFields(o.Steps[0].Before)
	after := hashedFields(o.Fields)
	if manifest.Equal(before, after) {
		return "", nil
	}
	// Kustomize's libraries fail only on malformed content, which the checks report.
	node, err := yaml.Parse(string(manifest.AppendYAML(nil, after)))
	if err != nil {
		return "", nil
	}
	hash, _ = new(hasher.Hasher).Hash(node)
	if hash == o.Generated.Hash {
		return "", nil
	}
	return hash, firstDifference(before, after)
}

// hashedFields returns the fields of a ConfigMap or Secret that Kustomize hashes.
func hashedFields(fields map[string]any) map[string]any {
	hashed := map[string]any{}
	for _, key := range []string{"kind", "type", "data", "binaryData", "stringData"} {
		if fields[key] != nil {
			hashed[key] = fields[key]
		}
	}
	return hashed
}

// withTextReplaced replaces a hashed name in every string of an object. No other
// text holds the hash by chance, and vars and replacements can copy it anywhere.
func withTextReplaced(o *manifest.Object, oldName, newName string) *manifest.Object {
	fields := o.Fields
	isChanged := false
	manifest.Walk(o.Fields, func(at manifest.Path, value any) {
		if text := manifest.TextAt(value); strings.Contains(text, oldName) {
			fields = at.With(fields, strings.ReplaceAll(text, oldName, newName))
			isChanged = true
		}
	})
	if !isChanged {
		return o
	}
	return o.Changed(fields, hashStep, nil)
}
