package kustomize

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// build carries out the plan. It returns nil if the plan has or meets an error.
func (p *plan) build() []*manifest.Object {
	if p.problems.HasErrors() {
		return nil
	}
	p.checkLocalConfig()
	p.findEmptyKeys()
	if p.onlyImages() {
		p.checkRepeats()
	}
	results, err := p.results(variant{steps: len(p.steps)})
	if err != nil {
		p.problems.Add(p.blame(err))
		return nil
	}
	p.reportEmptyKeys(results)
	p.expandVars(results)
	p.checkMatches(results)
	p.clearClusterNamespaces(results)
	objects := make([]*manifest.Object, len(results))
	for i, result := range results {
		objects[i] = p.finished(result)
	}
	if p.problems.HasErrors() {
		return nil
	}
	return objects
}

// checkLocalConfig refuses an object of the component that Kustomize would drop
// without a word.
func (p *plan) checkLocalConfig() {
	for _, object := range p.inputs[:p.given] {
		if isLocalConfig(object) {
			p.problems.Add(diag.Errorf(code.LocalConfig, object.Position(), "%s is marked as local-config, so Kustomize would drop it", object).
				WithHint("remove the annotation; or, for an object that only feeds replacements, list its file under kustomization.resources"))
		}
	}
}

// results runs a variant in the quickest way that gives Kustomize's result.
func (p *plan) results(v variant) ([]built, error) {
	if p.onlyImages() {
		return p.withImages(v), nil
	}
	if results, err := p.inBatches(v); !errors.Is(err, errNeedsWholeBuild) {
		return results, err
	}
	return p.run(v)
}

// checkRepeats reports objects that are in the plan twice. Kustomize checks this
// itself, but does not run for a plan that only sets images.
func (p *plan) checkRepeats() {
	seen := make(map[manifest.ID]*manifest.Object, len(p.inputs))
	for _, object := range p.inputs {
		if first, repeated := seen[object.ID()]; repeated {
			p.problems.Add(repeatedObject(object, first))
		}
		seen[object.ID()] = object
	}
}

func repeatedObject(object, first *manifest.Object) diag.Problem {
	return diag.Errorf(code.DuplicateObject, object.Position(), "%s is in the kustomization twice; it is also at %s", object, first.Position()).
		WithHint("remove or rename one; to change an object, use a patch").
		Naming(first.Position())
}

// clearClusterNamespaces takes back the namespace that Kustomize gives to a
// custom kind that a CRD among the objects declares cluster-scoped.
func (p *plan) clearClusterNamespaces(results []built) {
	clusterScoped := map[manifest.GroupKind]bool{}
	for _, object := range p.inputs {
		if object.IsCRD() {
			crd := object.Defines()
			clusterScoped[crd.GroupKind] = crd.ClusterScoped
		}
	}
	for i, result := range results {
		object := result.object()
		input, ok := result.input()
		gainedNamespace := ok && p.inputs[input].Namespace() == "" && object.Namespace() != ""
		if gainedNamespace && clusterScoped[object.GroupKind()] {
			results[i].fields = manifest.Without(result.fields, "metadata", "namespace")
		}
	}
}

// finished turns a result into an object. A result that was an input keeps the
// input's source and history. Any other result points at its generator.
func (p *plan) finished(result built) *manifest.Object {
	locate := func(path manifest.Path) diag.Position { return p.locate(result, path) }
	input, ok := result.input()
	if !ok {
		origin := p.root.at
		var generated *manifest.Generated
		if s := p.generator(result); s != nil {
			origin = s.at
			generated = generatedBy(s, result.object().Name())
		}
		position := origin.position()
		return &manifest.Object{
			Fields:    result.fields,
			Source:    cmp.Or(position.File, p.root.dir.Path),
			Origin:    manifest.Fixed(position),
			Generated: generated,
		}
	}
	name := "kustomization"
	if p.root.file != "" {
		name += " " + p.root.dir.Path
	}
	object, problems := changed(p.inputs[input], result.fields, name, locate)
	p.problems.Add(problems...)
	return object
}

// generator returns the step that made a result, or nil.
func (p *plan) generator(result built) *step {
	number, generated := strings.CutPrefix(result.token, generatedPrefix)
	if !generated {
		return nil
	}
	i, err := strconv.Atoi(number)
	if err != nil || i < 0 || i >= len(p.steps) {
		return nil
	}
	return p.steps[i]
}
