package fluxtree

import (
	"path"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/tree"
)

// addRemarks says what becomes of each object that no instance renders as it is.
func (p *planner) addRemarks() {
	result := p.result
	for _, g := range p.groups {
		if g.stays != "" && (g == p.root || g.parent.isConverted()) {
			result.Left = append(result.Left, remark(g.applied, "%s", g.stays))
			for _, fault := range g.faults {
				doubt := remark(g.applied, "it cannot be built: %s", diag.OneLine(fault.Message))
				doubt.Position = fault.Position.Or(doubt.Position)
				result.Doubts = append(result.Doubts, doubt)
			}
		}
		if g.form == literal && p.ofGroup[g] != nil {
			result.Replaced = append(result.Replaced, remark(g.applied, "its objects are written out in CUE, and %s is no longer read. With that folder, %s", g.dir, g.whyForm))
		}
	}
	for _, r := range p.releases {
		if !r.group.isConverted() {
			continue
		}
		if r.stays != "" {
			result.Left = append(result.Left, remark(r.applied, "%s", r.stays))
		}
		if r.isConverted() && p.verifiesChart(r) {
			result.Replaced = append(result.Replaced, remark(r.applied, "platen.lock pins its chart's digest, but nothing verifies the signature any more"))
		}
		if r.isConverted() || r.chart == nil {
			for _, doubt := range r.doubts {
				result.Doubts = append(result.Doubts, remark(r.applied, "%s", doubt))
			}
		}
	}
	if count := len(p.withFate(bootstrapped)); count > 0 && p.root.built != nil {
		result.Left = append(result.Left, remark(p.root.applied, "it starts Flux, and goes on applying %s of %s", diag.Count(count, "object"), p.root.dir))
	}
	if p.root.built == nil {
		result.Left = append(result.Left, remark(p.root.applied, "it starts Flux. It is not in %s, so it is taken to have no patches or variables; the cut-over checks that", p.root.dir))
	}
	if own, _ := p.sourceSpec(p.ownSource); own.Ref.Tag+own.Ref.Semver+own.Ref.Commit != "" {
		result.Doubts = append(result.Doubts, remark(p.objects[p.ownSource], "it follows a tag or a commit, which may not hold the files of this checkout"))
	}
	for _, o := range p.withFate(secret) {
		result.Left = append(result.Left, remark(o, "a Secret in plain text is not copied. It stays in the cluster, but after the cut-over "+
			"Flux applies it only if you encrypt it and take it out of exclude"))
	}
	for _, o := range p.withFate(needless) {
		result.Replaced = append(result.Replaced, remark(o, "only converted releases use it"))
	}
	for _, o := range p.withFate(repeated) {
		first := p.objects[o.ID()]
		if manifest.Equal(first.Fields, o.Fields) {
			result.Replaced = append(result.Replaced, remark(o, "the %s applies the same object", first.group.ID()))
		} else {
			result.Doubts = append(result.Doubts, remark(o, "the %s applies it too, with other contents; that one is kept", first.group.ID()))
		}
	}
	for _, o := range p.withFate(rendered) {
		if o.HasSOPS() && len(o.group.variables) > 0 {
			result.Doubts = append(result.Doubts, remark(o, "Flux replaces variables in it after decrypting. If its values hold a ${ or a $$, give its instance flux: postBuild"))
		}
	}
}

func (p *planner) verifiesChart(r *release) bool {
	return manifest.Dig(r.Fields, "spec", "chart", "spec", "verify") != nil || slices.ContainsFunc(r.sources, func(id manifest.ID) bool {
		return id != p.ownSource && p.objects[id] != nil && manifest.Dig(p.objects[id].Fields, "spec", "verify") != nil
	})
}

// addFiles adds the record for the cut-over, and lets Flux see rendered/.
func (p *planner) addFiles() {
	p.result.Files = map[string][]byte{RecordFile(p.cluster): p.record().encode()}
	sample := path.Join(tree.Dir, tree.FluxDir(p.cluster), "any.yaml")
	given, _ := p.sourceSpec(p.ownSource)
	isCheckedOut := len(given.SparseCheckout) == 0 ||
		slices.ContainsFunc(given.SparseCheckout, func(dir string) bool { return isWithin(sample, CleanPath(dir)) })
	artifact := p.artifactOf(p.ownSource)
	switch {
	case artifact.IsHiddenBySpec(sample) || !isCheckedOut:
		p.result.Doubts = append(p.result.Doubts, remark(p.objects[p.ownSource], "its ignore or sparseCheckout hides %s/ from Flux; change that before the cut-over", tree.Dir))
	case artifact.Hides(sample):
		p.result.Files[path.Join(tree.Dir, ".sourceignore")] = []byte("# Flux must see these files, whatever the .sourceignore above says.\n!*\n")
	}
}
