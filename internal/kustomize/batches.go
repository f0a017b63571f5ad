package kustomize

import (
	"cmp"
	"errors"
	"slices"

	"platen.dev/platen/internal/manifest"
)

// batchSize is about how many objects a batch is built for. Several of Kustomize's
// steps take quadratic time, so many small runs are faster than a large run.
const batchSize = 24

var errNeedsWholeBuild = errors.New("the plan cannot be built in parts")

// batch is one run of Kustomize on a part of a plan.
type batch struct {
	// own are the families whose results count.
	own map[*family]bool
	// present also has the families that those mention. Kustomize needs them to
	// follow a rename, and their results are dropped.
	present map[*family]bool
}

// inBatches builds a large plan in several runs. It returns errNeedsWholeBuild
// wherever the parts might differ from a single run, and after any error.
func (p *plan) inBatches(v variant) ([]built, error) {
	if len(p.inputs) < 2*batchSize || !p.relatesOnlyByName() {
		return nil, errNeedsWholeBuild
	}
	f := p.findFamilies()
	batches := f.batches()
	// Such a step would run in no batch, and its error would be lost.
	lacksSubject := func(s *step) bool { return s.subject != "" && f.byName[s.subject] == nil }
	if f.hasHiddenNames || slices.ContainsFunc(p.steps, lacksSubject) || !savesWork(batches) {
		return nil, errNeedsWholeBuild
	}
	var results []built
	for _, b := range batches {
		v.names = func(name string) bool { return b.present[f.byName[name]] }
		part, err := p.run(v)
		if isProbeHit(err) {
			// A match in one batch is all that probeTarget wants to know.
			return nil, err
		}
		if err != nil {
			return nil, errNeedsWholeBuild
		}
		for _, result := range part {
			o, isKnown := p.originOf(result)
			if !isKnown || !f.foresees(o, result.object().Name()) {
				return nil, errNeedsWholeBuild
			}
			if b.own[f.byName[o.name]] {
				results = append(results, result)
			}
		}
	}
	if p.hasAmbiguousNamespace(results) {
		return nil, errNeedsWholeBuild
	}
	slices.SortFunc(results, p.compareOrder)
	return results, nil
}

// relatesOnlyByName reports whether a step's effect on one object can depend on
// another object only through that object's name.
func (p *plan) relatesOnlyByName() bool {
	if p.schemaUse == replacesSchema {
		return false
	}
	// A configuration can put a prefix into any field, which then spells another name.
	isConfigured := slices.ContainsFunc(p.layers, func(l *layer) bool {
		return l.settings["configurations"] != nil || l.settings["crds"] != nil
	})
	for _, s := range p.steps {
		treatsObjectsAlone := s.early || slices.Contains([]string{"patches", "labels", "commonAnnotations", "replicas", "images"}, s.field)
		givesNames := s.renames() || s.generates()
		if !treatsObjectsAlone && (!givesNames || isConfigured) {
			return false
		}
	}
	return true
}

// batches puts each family into the own of one batch.
func (f *families) batches() []batch {
	var batches []batch
	size := batchSize
	for _, next := range f.inOrder {
		if size >= batchSize {
			batches = append(batches, batch{own: map[*family]bool{}, present: map[*family]bool{}})
			batches[len(batches)-1].include(f.mentionedEverywhere...)
			size = 0
		}
		b := batches[len(batches)-1]
		b.own[next] = true
		b.include(next)
		b.include(next.mentions...)
		size += next.size
	}
	return batches
}

func (b batch) include(all ...*family) {
	for _, f := range all {
		b.present[f] = true
	}
}

// savesWork reports whether the batches are cheaper than a single run, at a cost
// of the square of the objects. They are not if most objects mention most others.
func savesWork(batches []batch) bool {
	var objects, cost int
	for _, b := range batches {
		present := 0
		for f := range b.present {
			present += f.size
			if b.own[f] {
				objects += f.size
			}
		}
		cost += present * present
	}
	return cost < objects*objects
}

// originOf returns where a result came from, if that is certain.
func (p *plan) originOf(result built) (origin, bool) {
	if result.isGuessed {
		return origin{}, false
	}
	if input, ok := result.input(); ok {
		return origin{input: input, name: p.inputs[input].Name()}, true
	}
	s := p.generator(result)
	if s == nil {
		return origin{}, false
	}
	return origin{input: -1, generator: s, name: s.subject}, true
}

// hashLength is the length of what a generator appends to a name: a hyphen and ten characters.
const hashLength = 11

// foresees reports whether an object's final name is one of its family's, with or
// without a hash. Otherwise a patch has renamed it, which may concern other batches.
func (f *families) foresees(o origin, name string) bool {
	if found := f.byName[name]; found != nil || len(name) <= hashLength || o.generator == nil {
		return found == f.byName[o.name]
	}
	return f.byName[name[:len(name)-hashLength]] == f.byName[o.name]
}

// hasAmbiguousNamespace reports whether a result refers to a namespace that some objects
// start in and others are moved into. Kustomize looks for the target among the moved
// objects only if it sees none of the others, and a batch sees fewer than a single run.
func (p *plan) hasAmbiguousNamespace(results []built) bool {
	isStart := map[string]bool{}
	for _, o := range p.origins() {
		isStart[p.firstNamespace(o)] = true
	}
	isAmbiguous := map[string]bool{}
	for _, result := range results {
		o, _ := p.originOf(result)
		// restore has taken the instance's namespace out again.
		last := cmp.Or(result.object().Namespace(), p.namespace, "default")
		if last != p.firstNamespace(o) && isStart[last] {
			isAmbiguous[last] = true
		}
	}
	if len(isAmbiguous) == 0 {
		return false
	}
	found := false
	for _, result := range results {
		manifest.Walk(manifest.Without(result.fields, "metadata"), func(_ manifest.Path, value any) {
			found = found || isAmbiguous[manifest.TextAt(value, "namespace")]
		})
	}
	return found
}

// firstNamespace returns the namespace in which Kustomize first sees an object.
func (p *plan) firstNamespace(o origin) string {
	if o.generator != nil {
		return cmp.Or(manifest.TextAt(o.generator.value, "namespace"), "default")
	}
	return cmp.Or(p.inputs[o.input].Namespace(), p.namespace, "default")
}

// compareOrder orders results as a single run does: as they entered the build.
func (p *plan) compareOrder(a, b built) int {
	place := func(result built) []int {
		o, _ := p.originOf(result)
		if o.generator != nil {
			return []int{o.generator.inputsBefore, o.generator.index}
		}
		return []int{o.input, len(p.steps)}
	}
	return slices.Compare(place(a), place(b))
}
