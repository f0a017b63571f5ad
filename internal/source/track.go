package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"platen.dev/platen/internal/parallel"
)

// access is one use of a file or folder: the letter of an operation, then the path.
type access string

const (
	opRead = "r"
	opList = "l"
	opStat = "s"
	opPeek = "p" // FS.Lacks
	opRaw  = "b" // FS.ReadRaw, beside opRead
	// Only FS.Everything has these two. Their paths have no links on the way.
	opFolder = "f" // a listing in which links are not followed
	opLink   = "k" // the target of a link
)

// Accesses are looks at the repository. They are text so that they can be
// stored, and so that the many instances of a component can share one digest.
// Two sets are joined by adding them.
type Accesses string

func (a Accesses) all() iter.Seq[string] {
	return strings.FieldsFuncSeq(string(a), func(r rune) bool { return r == 0 })
}

// Files returns the paths that were read.
func (a Accesses) Files() []string {
	var names []string
	for item := range a.all() {
		if name, ok := strings.CutPrefix(item, opRead); ok {
			names = append(names, name)
		}
	}
	return names
}

// Digest is a SHA-256 hash.
type Digest = [sha256.Size]byte

// accessLog records the accesses of one tracked view. A nil log records nothing.
type accessLog struct {
	mu  sync.Mutex
	own map[access]bool
	// ownText caches own as text. It is "" whenever own has changed.
	ownText Accesses
	// shared are the logs of the Memo results that the view has used.
	shared []*accessLog
	// gaps are those that the view's own accesses ran into.
	gaps []Gap
}

// add records an access, whose outcome was err.
func (l *accessLog) add(op, name string, err error) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.own == nil {
		l.own = map[access]bool{}
	}
	l.own[access(op+name)] = true
	l.ownText = ""
	if gap, ok := errors.AsType[*Gap](err); ok {
		l.gaps = append(l.gaps, *gap)
	}
}

// allGaps returns the gaps of the view and of the work that it shared, sorted, each once.
func (l *accessLog) allGaps() []Gap {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	gaps := slices.Clone(l.gaps)
	for _, shared := range l.shared {
		gaps = append(gaps, shared.allGaps()...)
	}
	slices.SortFunc(gaps, func(a, b Gap) int { return strings.Compare(a.Error(), b.Error()) })
	return slices.Compact(gaps)
}

func (l *accessLog) include(other *accessLog) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.shared, other) {
		l.shared = append(l.shared, other)
	}
}

func (l *accessLog) text() Accesses {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ownText == "" {
		var own strings.Builder
		for _, item := range slices.Sorted(maps.Keys(l.own)) {
			own.WriteString(string(item) + "\x00")
		}
		l.ownText = Accesses(own.String())
	}
	text := l.ownText
	for _, shared := range l.shared {
		text += shared.text()
	}
	return text
}

// Tracked returns a view of the same files that records its own accesses.
func (f *FS) Tracked() *FS { return &FS{store: f.store, log: &accessLog{}} }

// Accesses is a set of reads, listings and stats, each followed by a NUL byte. The
// set is a string so that it can be stored and be a map key: the many instances of
// a component then share one digest. Two sets are joined with +.
func (f *FS) Accesses() Accesses { return f.log.text() }

// Repeat records accesses as if this view had made them. It is for a result that
// comes from a cache, in place of the work that made them.
func (f *FS) Repeat(accesses Accesses) {
	for item := range accesses.all() {
		f.log.add(item[:1], item[1:], nil)
	}
}

// Everything returns the accesses of all views of these files so far, tracked or not.
// While their Digest stays the same, so does every answer that any view has given.
func (f *FS) Everything() Accesses {
	var items []string
	for op, names := range map[string][]string{opRead: f.store.files.Keys(), opFolder: f.store.folders.Keys(), opLink: f.store.targets.Keys()} {
		for _, name := range names {
			items = append(items, op+name+"\x00")
		}
	}
	slices.Sort(items)
	return Accesses(strings.Join(items, ""))
}

// Digest hashes what the accesses find in this run.
func (f *FS) Digest(accesses Accesses) Digest {
	return f.store.totals.Do(accesses, func() Digest {
		hash := sha256.New()
		for item := range accesses.all() {
			digest := f.store.digest(access(item))
			hash.Write(digest[:])
		}
		return Digest(hash.Sum(nil))
	})
}

// Prefetch does the reading for a Digest of many accesses on all cores.
func (f *FS) Prefetch(ctx context.Context, accesses Accesses) {
	items := slices.Collect(accesses.all())
	// After an interruption, Digest reads the rest.
	_ = parallel.Each(ctx, 0, len(items), func(i int) error {
		f.store.digest(access(items[i]))
		return nil
	})
}

// Memo shares work that reads sources, such as loading a chart, between the
// instances that need it. The files that the work read count as accesses of
// every such instance. The zero value is ready for use.
type Memo[K comparable, V any] struct{ results parallel.Once[K, memoized[V]] }

type memoized[V any] struct {
	value V
	log   *accessLog
}

// Do returns the value for key, and calls load only the first time for each key.
func (m *Memo[K, V]) Do(files *FS, key K, load func(*FS) V) V {
	result := m.results.Do(key, func() memoized[V] {
		view := files.Tracked()
		return memoized[V]{value: load(view), log: view.log}
	})
	files.log.include(result.log)
	return result.value
}
