package render

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render/cache"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/tree"
)

// entry is an instance's output in the cache.
//
// The inputs that are known before rendering make up the entry's key. Other
// inputs are found only by rendering. Those are listed in the entry and checked
// on every hit: the files, the entries of platen.lock, the answers of the cluster's
// existing, and the CRDs in Output.Lookups.
type entry struct {
	// Accesses are the files and folders that the instance looked at.
	Accesses source.Accesses
	// Digest is the hash of what those accesses found.
	Digest []byte
	Pins   []charts.Pin
	// Asked is what the instance asked of its cluster's existing.
	Asked  []existingAnswer
	Output *output
	// Files lists the rendered files. Their bytes follow the entry in this order.
	Files []cachedFile
}

// existingAnswer says whether a cluster's existing gives an object by its very name.
type existingAnswer struct {
	ID      manifest.ID
	IsNamed bool
}

type cachedFile struct {
	Path string
	Size int
}

// sharedKey is the part of the key that all instances have in common.
// Every platform-wide setting that can change an instance's output belongs here.
func (r *run) sharedKey() []byte {
	key := r.loader.Surroundings(r.Files)
	for _, policy := range r.Platform.Policies {
		key = fmt.Appendf(key, "%q %s %q %s %q %s\n", policy.Name, policy.Match, policy.Message, policy.Severity, policy.Except, policy.Digest)
	}
	return key
}

func (r *run) key(j *job) cache.Key {
	hash := sha256.New()
	hash.Write(r.keyPrefix)
	hash.Write(manifest.AppendYAML(nil, j.instance.Flux.Spec.Fields))
	r.loader.WriteInputs(hash, j.instance)
	hash.Write(j.question)
	if held := j.instance.Held; held != nil {
		// A problem may point at the release's file.
		hash.Write([]byte(held.Release))
	}
	return cache.Key(hash.Sum(nil))
}

// restoreFromCache gives the job its output from the cache, if that output is still right.
func (r *run) restoreFromCache(j *job) bool {
	r = r.reading(j.instance)
	if r.cache == nil || r.inspecting {
		return false
	}
	defer j.timing.measure(StepCache)()
	e := r.readEntry(j)
	if e == nil {
		return false
	}
	digest := r.Files.Digest(e.Accesses)
	if !bytes.Equal(digest[:], e.Digest) {
		return false
	}
	if slices.ContainsFunc(e.Pins, func(pin charts.Pin) bool { return !r.Charts.Holds(pin) }) {
		return false
	}
	existing := j.instance.Cluster.Existing
	if slices.ContainsFunc(e.Asked, func(a existingAnswer) bool { return existing.Names(a.ID) != a.IsNamed }) {
		return false
	}
	j.out = e.Output
	j.timing.Cached = true
	return true
}

// readEntry returns what is stored under the job's key, or nil. It checks no input.
func (r *run) readEntry(j *job) *entry {
	var e entry
	rest, found := r.cache.Load(r.key(j), &e)
	if !found {
		return nil
	}
	e.Output.Files = make(tree.Files, len(e.Files))
	for _, file := range e.Files {
		e.Output.Files[file.Path] = rest[:file.Size:file.Size]
		rest = rest[file.Size:]
	}
	j.shareExisting(e.Output)
	for _, d := range e.Output.CRDs {
		d.attach(e.Output.Files[d.File])
	}
	return &e
}

// shareExisting gives out the job's files in rendered/ if they equal its own, so
// that only one copy stays in memory.
func (j *job) shareExisting(out *output) {
	existing := j.cluster.existing[j.instance.Address]
	if maps.EqualFunc(existing, out.Files, bytes.Equal) {
		out.Files = existing
		out.isAsExisting = true
	}
}

func (r *run) storeInCache(j *job, d *draft) {
	r = r.reading(j.instance)
	j.timing.Cached = false
	if r.cache == nil || j.out.Problems.HasErrors() {
		return
	}
	defer j.timing.measure(StepCache)()
	e := entry{Accesses: d.files.Accesses(), Pins: d.pins, Asked: d.asked, Output: j.out}
	// The key holds no positions, so that a new line in the platform keeps the
	// other instances cached. But a warning that points into the platform holds a
	// line number, so its entry must depend on the platform's files.
	if len(j.out.Problems) > 0 {
		platform := r.platformFiles.Accesses()
		if pointsInto(j.out.Problems, platform.Files()) {
			// The platform's files are not among a release's, so they cannot be checked.
			if j.instance.Held != nil {
				return
			}
			e.Accesses += platform
		}
	}
	digest := r.Files.Digest(e.Accesses)
	e.Digest = digest[:]
	var parts [][]byte
	for name, data := range j.out.Files {
		e.Files = append(e.Files, cachedFile{Path: name, Size: len(data)})
		parts = append(parts, data)
	}
	r.cache.Store(r.key(j), e, parts...)
}

// pointsInto reports whether any of the problems names a place in one of the files.
func pointsInto(problems diag.List, files []string) bool {
	isInFiles := func(at diag.Position) bool { return slices.Contains(files, at.File) }
	return slices.ContainsFunc(problems, func(p diag.Problem) bool {
		return isInFiles(p.Position) || slices.ContainsFunc(p.Related, isInFiles)
	})
}
