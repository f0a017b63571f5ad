// Package charts turns a reference to a Helm chart into the chart's files. It
// reads local charts, and pulls remote ones at the digest that platen.lock holds.
package charts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"platen.dev/platen/internal/diag"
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
	// Offline forbids requests. It implies Locked.
	Offline bool
	// Locked makes a chart that platen.lock lacks an error.
	Locked bool
	// Getenv reads the environment. If it is nil, the environment is empty.
	Getenv func(string) string
	// Progress, if set, hears of downloads. It is called from many goroutines.
	Progress func(Event)
}

// Event is a step of a download.
type Event struct {
	Kind EventKind
	// Subject is what is fetched, such as "web 1.2.3". It holds no credential.
	Subject string
	// Reason says why a download is tried again.
	Reason string
}

// EventKind says how far a download has come.
type EventKind int

// Every download starts, is retried some times or never, and ends.
const (
	Started EventKind = iota
	Retrying
	Ended
)

// Chart is a chart with its dependencies and patches. Callers share it, and
// must not change it.
type Chart struct {
	// Files are sorted by name. Every subchart is a folder under charts/.
	Files []File
	// Dir is the path from the root if the chart is a folder, and else empty.
	Dir string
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
type Pin struct {
	Repo, Name string
	// Version is the version or range as it was asked for.
	Version string
	// Resolved is the version that was chosen, and Digest that of its archive.
	Resolved, Digest string
}

// Store loads the charts of one run. It is safe for concurrent use.
type Store struct {
	opts   Options
	charts source.Memo[string, loaded]
}

type loaded struct {
	chart    *Chart
	problems diag.List
}

// Open returns the store for a run.
func Open(opts Options) (*Store, diag.List) { return &Store{opts: opts}, nil }

// Load returns the chart that ref names, or nil and at least one error. Each
// chart is loaded once, and every caller's files are credited with its reads.
func (s *Store) Load(ctx context.Context, files *source.FS, ref spec.Chart) (*Chart, diag.List) {
	if ref.Path.Value == "" || len(ref.Patches) > 0 {
		return nil, diag.List{diag.Errorf(ref.Position, "remote charts and chart patches are not supported yet")}
	}
	result := s.charts.Do(files, ref.Path.Value, func(files *source.FS) loaded {
		a := &assembly{files: files}
		root := a.local(ref.Path.Value, 0)
		if a.problems.HasErrors() {
			return loaded{problems: a.problems}
		}
		all := root.flatten()
		return loaded{&Chart{Files: all, Dir: root.dir, Digest: digestFiles(all)}, a.problems}
	})
	if len(result.problems) == 0 {
		return result.chart, nil
	}
	return result.chart, diag.From(result.problems, ref.Path.Position.Or(ref.Position))
}

// Holds reports whether platen.lock has exactly this entry, which then counts as used.
func (s *Store) Holds(Pin) bool { return false }

// Lock returns the platen.lock that this run wants, and whether it differs from
// the one that was read. Write it only if it does.
func (s *Store) Lock(dropUnused bool) (data []byte, changed bool) { return nil, false }

func digestFiles(files []File) string {
	hash := sha256.New()
	for _, f := range files {
		fmt.Fprintf(hash, "%d %s %d ", len(f.Name), f.Name, len(f.Data))
		hash.Write(f.Data)
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}
