package render

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/render/cache"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// A render is a function of its options, the sources and rendered/. If all three are
// as a full render left them, the next one would change no file and find the same
// problems. This file records that state, and recognizes it by contents.

// settled is the cache entry of such a state.
type settled struct {
	// Accesses are all that the render read, and Sources is the hash of what it found.
	Accesses source.Accesses
	Sources  source.Digest
	// Tree is the hash of the files that it left in rendered/.
	Tree     source.Digest
	Problems diag.List
	// Selected and Held are those of the Result.
	Selected, Held []spec.Address
}

// maySettle reports whether the request is one that a settled state can answer.
func (r *run) maySettle() bool {
	req := r.req
	return r.cache != nil && req.FilesOnly && req.Selection.IsAll() && len(req.RemoveClusters) == 0
}

// settledKey must hold every option that can change a render's files or problems.
func (r *run) settledKey() cache.Key {
	o := r.opts
	return r.loader.PlatformKey(r.Files, fmt.Sprint("settled ", r.req.Preview, r.req.Thaw, o.Offline, o.Locked, o.HidesNotes, o.AccessNames))
}

// restoreSettled returns what the last render gave, or nil if anything has changed since.
func (r *run) restoreSettled(ctx context.Context) (*Result, diag.List) {
	if !r.maySettle() {
		return nil, nil
	}
	var s settled
	if _, found := r.cache.Load(r.settledKey(), &s); !found {
		return nil, nil
	}
	r.Files.Prefetch(ctx, s.Accesses)
	if r.Files.Digest(s.Accesses) != s.Sources || r.req.Existing.Files.Digest() != s.Tree {
		return nil, nil
	}
	result := &Result{Files: r.req.Existing.Files, Selected: s.Selected, Held: s.Held, Timings: Timings{Load: r.loadTime}}
	for _, address := range s.Selected {
		_, isHeld := slices.BinarySearchFunc(s.Held, address, spec.Address.Compare)
		if !isHeld && address != namespacesAddress(address.Cluster) {
			result.Timings.Instances = append(result.Timings.Instances, InstanceTiming{Address: address, Cached: true})
		}
	}
	return result, s.Problems
}

// storeSettled records the state that the repository is in once the result is written.
func (r *run) storeSettled(result *Result, problems diag.List) {
	if !r.maySettle() || result.LockChanged {
		return
	}
	// The next render starts from other files than this one did, unless none changes.
	if r.dependsOnExisting() && !maps.EqualFunc(r.req.Existing.Files, result.Files, bytes.Equal) {
		return
	}
	s := settled{Accesses: r.Files.Everything(), Tree: result.Files.Digest(), Problems: problems, Selected: result.Selected, Held: result.Held}
	s.Sources = r.Files.Digest(s.Accesses)
	r.cache.Store(r.settledKey(), s)
}

// dependsOnExisting reports whether a full render without errors could have given
// another result on top of its own output. Add here whatever else reads rendered/.
func (r *run) dependsOnExisting() bool {
	hasFrozen := len(r.jobs(func(j *job) bool { return j.instance.Frozen })) > 0
	return hasFrozen || slices.ContainsFunc(r.clusters, func(c *clusterRun) bool { return c.hasShownReplaced })
}
