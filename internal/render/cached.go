package render

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render/cache"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/tree"
)

// entry is a cached output. What is known before rendering is in its key; what
// only rendering finds out is listed here, and checked on every hit: the files
// that were looked at, the locked charts and, in Output, the CRDs.
type entry struct {
	Accesses source.Accesses
	Digest   []byte
	Pins     []charts.Pin
	Output   *output
	// Files follow the JSON, raw and in this order.
	Files []cachedFile
}

type cachedFile struct {
	Path string
	Size int
}

// sharedKey is the part of the key that all instances have in common.
func (r *run) sharedKey() []byte {
	key := fmt.Appendf(nil, "%q %q\n", r.opts.Getenv("CUE_EXPERIMENT"), r.opts.Getenv("CUE_DEBUG"))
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
	return cache.Key(hash.Sum(nil))
}

// restore gives the job its output from the cache, if that is still right.
func (r *run) restore(j *job) bool {
	if r.cache == nil || r.inspecting {
		return false
	}
	defer j.timing.measure(StepCache)()
	header, files, ok := bytes.Cut(r.cache.Get(r.key(j)), []byte("\n"))
	var e entry
	if !ok || json.Unmarshal(header, &e) != nil {
		return false
	}
	if digest := r.Files.Digest(e.Accesses); !bytes.Equal(digest[:], e.Digest) {
		return false
	}
	if slices.ContainsFunc(e.Pins, func(pin charts.Pin) bool { return !r.Charts.Holds(pin) }) {
		return false
	}
	e.Output.Files = make(tree.Files, len(e.Files))
	for _, file := range e.Files {
		e.Output.Files[file.Path], files = files[:file.Size:file.Size], files[file.Size:]
	}
	for _, d := range e.Output.CRDs {
		d.attach(e.Output.Files[d.File])
	}
	j.out, j.timing.Cached = e.Output, true
	return true
}

func (r *run) store(j *job, d *draft) {
	j.timing.Cached = false
	if r.cache == nil || j.out.Problems.HasErrors() {
		return
	}
	defer j.timing.measure(StepCache)()
	e := entry{Accesses: d.files.Accesses(), Pins: d.pins, Output: j.out}
	// The key has no positions, so that adding a line to the platform keeps the
	// other instances cached. A warning that points there does depend on them.
	if len(j.out.Problems) > 0 {
		if platform := r.platformFiles.Accesses(); pointsInto(j.out.Problems, platform) {
			e.Accesses += platform
		}
	}
	digest := r.Files.Digest(e.Accesses)
	e.Digest = digest[:]
	parts := make([][]byte, 1, 1+len(j.out.Files))
	for name, data := range j.out.Files {
		e.Files, parts = append(e.Files, cachedFile{Path: name, Size: len(data)}), append(parts, data)
	}
	if header, err := json.Marshal(e); err == nil {
		parts[0] = append(header, '\n')
		r.cache.Put(r.key(j), parts...)
	}
}

func pointsInto(problems diag.List, accesses source.Accesses) bool {
	text := problems.Error()
	return slices.ContainsFunc(accesses.Files(), func(name string) bool { return strings.Contains(text, name) })
}
