package kustomize

import (
	"cmp"
	"errors"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// build carries out the plan. It returns nil after an error.
func (p *plan) build() []*manifest.Object {
	if p.problems.HasErrors() {
		return nil
	}
	p.checkLocalConfig()
	if p.onlyImages() {
		p.checkRepeats()
	}
	results, err := p.results(variant{steps: len(p.steps)})
	if err != nil {
		p.problems.Add(p.blame(err))
		return nil
	}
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

func (p *plan) checkLocalConfig() {
	for _, object := range p.inputs[:p.given] {
		if isLocalConfig(object) {
			p.problems.Add(diag.Errorf(object.Position(), "%s is marked as local-config, so Kustomize would drop it", object).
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

// checkRepeats stands in for Kustomize's own check, where it does not run.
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
	return diag.Errorf(object.Position(), "%s is in the kustomization twice; it is also at %s", object, first.Position()).
		WithHint("remove or rename one; to change an object, use a patch")
}

// batchSize keeps the steps of Kustomize that take quadratic time short.
const batchSize = 48

var errNeedsWholeBuild = errors.New("the plan cannot be built in parts")

// inBatches builds a large plan in parts, where each step treats every object
// by itself. Objects of one name share a part. It gives up on an error or a
// rename, which may concern objects in other parts.
func (p *plan) inBatches(v variant) ([]built, error) {
	count := uint32(len(p.inputs) / batchSize)
	if count < 2 || p.schemaUse == replacesSchema || slices.ContainsFunc(p.steps, (*step).relatesObjects) {
		return nil, errNeedsWholeBuild
	}
	var results []built
	for batch := range count {
		v.names = func(name string) bool {
			hash := fnv.New32a()
			hash.Write([]byte(name))
			return hash.Sum32()%count == batch
		}
		part, err := p.run(v)
		if isProbeHit(err) {
			return nil, err
		}
		if err != nil || slices.ContainsFunc(part, p.renamed) {
			return nil, errNeedsWholeBuild
		}
		results = append(results, part...)
	}
	slices.SortFunc(results, func(a, b built) int {
		i, _ := a.input()
		j, _ := b.input()
		return cmp.Compare(i, j)
	})
	return results, nil
}

func (s *step) relatesObjects() bool {
	return !s.early && !slices.Contains([]string{"patches", "labels", "commonAnnotations", "replicas", "images"}, s.field)
}

func (p *plan) renamed(result built) bool {
	input, ok := result.input()
	return !ok || result.object().ID() != (&manifest.Object{Fields: p.inputs[input].Fields}).ID()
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
		if input, ok := result.input(); ok && clusterScoped[object.GroupKind()] && p.inputs[input].Namespace() == "" && object.Namespace() != "" {
			results[i].fields = manifest.Without(result.fields, "metadata", "namespace")
		}
	}
}

// finished gives a result the story of the object that it was.
func (p *plan) finished(result built) *manifest.Object {
	locate := func(path manifest.Path) diag.Position { return p.locate(result, path) }
	input, ok := result.input()
	if !ok {
		origin := p.root.at
		if s := p.generator(result); s != nil {
			origin = s.at
		}
		return &manifest.Object{Fields: result.fields, Source: cmp.Or(origin.position().File, p.root.dir), Origin: manifest.Fixed(origin.position())}
	}
	name := "kustomization"
	if p.root.file != "" {
		name += " " + p.root.dir
	}
	object, problems := changed(p.inputs[input], result.fields, name, locate)
	p.problems.Add(problems...)
	return object
}

// generator returns the step that made a result, or nil.
func (p *plan) generator(result built) *step {
	number, generated := strings.CutPrefix(result.token, generatedPrefix)
	if i, err := strconv.Atoi(number); generated && err == nil && i >= 0 && i < len(p.steps) {
		return p.steps[i]
	}
	return nil
}
