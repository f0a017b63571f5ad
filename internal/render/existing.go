package render

import (
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// keptOutput returns the output of an instance whose files stay as they are. Parsing them
// is slow, so it first looks for a cache entry with the very same files. Whether that
// entry's sources have changed does not matter, since only its files are described.
func (r *run) keptOutput(j *job) *output {
	if r.cache == nil || j.state != skipped && j.state != frozen {
		return readExisting(j)
	}
	e := r.reading(j.instance).readEntry(j)
	if e == nil || !e.Output.isAsExisting || e.Output.NeedsParsing {
		return readExisting(j)
	}
	out := &output{Files: e.Output.Files, Objects: e.Output.Objects, CRDs: e.Output.CRDs}
	// What follows leaves nothing that the files do not tell.
	slices.SortFunc(out.Objects, func(a, b member) int { return strings.Compare(a.File, b.File) })
	slices.SortFunc(out.CRDs, func(a, b *definition) int { return strings.Compare(a.File, b.File) })
	for i, m := range out.Objects {
		out.Objects[i].GivenName = flux.NameWithoutRun(m.ID)
	}
	return out
}

// readExisting reads the output of an instance from rendered/, in place of rendering it.
func readExisting(j *job) *output {
	if j.state == absent || j.state == generated {
		return nil
	}
	files := j.cluster.existing[j.instance.Address]
	out := &output{Files: files, Objects: make([]member, 0, len(files))}
	hint := "render " + j.instance.Address.String() + " as well"
	if j.state == frozen {
		hint = "the instance is frozen: restore its files, or delete its folder to render it afresh"
	}
	if !isWhole(j.instance.Address, out.Files) {
		out.Problems.Add(diag.Errorf(code.DamagedOutput, diag.Position{File: tree.Dir + "/" + tree.InstanceDir(j.instance.Address)}, "these files are not as platen wrote them").WithHint("%s", hint))
	}
	for _, name := range out.Files.Paths() {
		place, _ := tree.PlaceOf(name)
		if place.IsIndex {
			continue
		}
		objects, problems := manifest.Decode(tree.Dir+"/"+name, out.Files[name])
		for _, problem := range problems {
			out.Problems.Add(problem.WithHint("%s", hint))
		}
		for _, o := range objects {
			out.record(flux.Staged{Object: o, Stage: place.Stage, GivenName: flux.NameWithoutRun(o.ID())}, name)
			// The files stay, but the instance's Kustomization is written from today's
			// platform, which may have dropped decryption since.
			if o.HasSOPS() && j.state != orphaned && j.instance.Flux.Spec.Fields["decryption"] == nil {
				out.Problems.Add(diag.Errorf(code.NoDecryption, j.instance.Position, "%s is SOPS-encrypted, but the instance has no flux.decryption", o).
					WithHint("Flux would apply the ciphertext in the files that this render keeps; set it again"))
			}
		}
	}
	return out
}

// isWhole reports whether an instance's indexes are unedited, and its files are
// exactly those that the indexes list.
func isWhole(address spec.Address, files tree.Files) bool {
	listed := 0
	for name, data := range files {
		if path.Base(name) != tree.IndexName {
			continue
		}
		if !tree.IsIndexIntact(data) {
			return false
		}
		listed++
		for _, base := range tree.Listed(data) {
			listed++
			if files[path.Dir(name)+"/"+base] == nil {
				return false
			}
		}
	}
	hasMainIndex := files[tree.InstanceDir(address)+"/"+tree.IndexName] != nil
	return listed == len(files) && hasMainIndex
}
