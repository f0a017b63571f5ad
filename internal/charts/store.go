// Package charts turns a reference to a Helm chart into the chart's files. It
// reads local charts, and pulls remote ones at the digest that platen.lock holds.
// Git trees and files at URLs are locked, cached and vendored by the same store.
package charts

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/fetch"
	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/registry"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Options are the surroundings of one run.
type Options struct {
	// Files is where platen.lock and vendored charts are read.
	Files *source.FS
	// CacheDir is platen's cache folder. If it is empty, nothing is cached.
	CacheDir string
	// Repositories maps the start of a URL to the way of reaching it.
	Repositories map[string]spec.RepositoryAccess
	// AccessNames is what hints call the access settings. The default is CUE's fields.
	AccessNames spec.AccessNames
	// Offline forbids requests. It implies Locked.
	Offline bool
	// Locked makes a chart that platen.lock lacks an error.
	Locked bool
	// Getenv reads the environment. If it is nil, the environment is empty.
	Getenv func(string) string
	// Progress, if set, is called for each step of a download, from many goroutines.
	Progress func(Event)
}

// Event is a step of a download.
type Event = registry.Event

// Every download starts, is retried zero or more times, and ends.
const (
	Started  = registry.Started
	Retrying = registry.Retrying
	Ended    = registry.Ended
)

// Chart is a chart with its dependencies and patches. Callers share it, and
// must not change it.
type Chart struct {
	// Files are sorted by name. Every subchart is a folder under charts/.
	Files []File
	// Dir is the path from the root if the chart is a folder, and else empty.
	Dir string
	// Fetched holds the git tree that the chart is from. It is nil for any other chart.
	Fetched *source.FS
	// Digest identifies Files.
	Digest string
	// Pins are the entries of platen.lock that were used, sorted.
	Pins []Pin
}

// File is a file of a chart, named by its path from the chart's folder.
type File struct {
	Name string
	Data []byte
}

// Pin is an entry of platen.lock.
type Pin = lockfile.Entry

// LockFile is the path of platen.lock from the root.
const LockFile = lockfile.Name

// Store loads the charts of one run. It is safe for concurrent use.
type Store struct {
	opts    Options
	client  *registry.Client
	fetcher *fetch.Client
	cache   cache
	// locked is platen.lock as it was read.
	locked map[lockfile.Key]Pin
	// purpose is set before the first chart is loaded.
	purpose purpose

	// These remember results, so that each piece of work is done once in a run.
	charts    source.Memo[string, loaded]
	pulls     parallel.Once[request, pulled]
	downloads parallel.Once[request, pulled]
	vendored  parallel.Once[string, pulled]
	sources   parallel.Once[Pin, opened]
	offline   parallel.Once[struct{}, *Store]

	mu sync.Mutex
	// used holds the entries that this run needed. mu guards it.
	used map[lockfile.Key]Pin
}

// purpose is how the commands that maintain charts differ from a render.
type purpose struct {
	// refresh chooses the charts whose entries are resolved anew.
	refresh func(lockfile.Key) bool
	// acceptRepublished lets a refreshed chart keep its version and change its digest.
	acceptRepublished bool
	// mendsVendor is true if a missing or damaged vendored archive is not reported.
	mendsVendor bool
}

// Open returns the store for a run. It reads platen.lock and nothing else.
func Open(opts Options) (*Store, diag.List) {
	if opts.Getenv == nil {
		opts.Getenv = func(string) string { return "" }
	}
	s := &Store{
		opts:    opts,
		cache:   newCache(opts.CacheDir),
		used:    map[lockfile.Key]Pin{},
		purpose: purpose{refresh: func(lockfile.Key) bool { return false }},
		client: registry.NewClient(registry.Options{
			AccessNames:  opts.AccessNames,
			Repositories: opts.Repositories,
			ReadFile:     opts.Files.ReadFile,
			Getenv:       opts.Getenv,
			Progress:     opts.Progress,
		}),
	}
	s.fetcher = fetch.NewClient(s.client)
	text, err := opts.Files.ReadFile(LockFile)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return s, diag.From(err, diag.Position{})
	}
	var problems diag.List
	s.locked, problems = lockfile.Parse(text, checkPin)
	return s, problems
}

// Offline returns a second store for the same files, which downloads and locks nothing.
func (s *Store) Offline() *Store {
	return s.offline.Do(struct{}{}, func() *Store {
		opts := s.opts
		opts.Offline = true
		// Opening the first store has reported any problems.
		store, _ := Open(opts)
		return store
	})
}

// Holds reports whether platen.lock has exactly this entry, which then counts
// as used. A render that is answered from the cache calls Holds instead of Load,
// so Holds is also false if Load would object to the vendored archive.
func (s *Store) Holds(pin Pin) bool {
	if locked, found := s.locked[pin.Key()]; !found || locked != pin {
		return false
	}
	if _, err := s.readVendored(pin); err != nil {
		return false
	}
	s.use(pin)
	return true
}

// use records that the run needs pin, and returns the entry for pin's key. If
// the key was recorded before, the earlier entry is kept and returned.
func (s *Store) use(pin Pin) Pin {
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier, found := s.used[pin.Key()]; found {
		return earlier
	}
	s.used[pin.Key()] = pin
	return pin
}

// Lock returns the platen.lock that this run wants, and whether its entries
// differ from those that were read. Write the file only if they differ.
func (s *Store) Lock(dropUnused bool) (data []byte, changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := map[lockfile.Key]Pin{}
	if !dropUnused {
		maps.Copy(wanted, s.locked)
	}
	maps.Copy(wanted, s.used)
	if len(wanted) == 0 && s.locked == nil {
		return nil, false
	}
	data = lockfile.Format(slices.Collect(maps.Values(wanted)))
	return data, !maps.Equal(wanted, s.locked)
}
