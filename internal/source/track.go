package source

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"

	"platen.dev/platen/internal/parallel"
)

// Op is a way of looking at a path.
type Op byte

// A path can be read, listed, or asked whether it exists.
const (
	OpRead Op = 'r'
	OpList Op = 'l'
	OpStat Op = 's'
)

// Access is one look at the repository.
type Access struct {
	Op   Op
	Path string
}

// Digest is a SHA-256 hash.
type Digest = [sha256.Size]byte

// accessLog records for one view. A nil log records nothing.
type accessLog struct {
	mu       sync.Mutex
	accesses map[Access]struct{}
	shared   []*accessLog
}

func (l *accessLog) add(access Access) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accesses == nil {
		l.accesses = map[Access]struct{}{}
	}
	l.accesses[access] = struct{}{}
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

func (l *accessLog) collect(into map[Access]struct{}) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.Copy(into, l.accesses)
	for _, other := range l.shared {
		other.collect(into)
	}
}

// Tracked returns a view of the same files that records its own accesses.
func (f *FS) Tracked() *FS { return &FS{store: f.store, log: &accessLog{}} }

// Accesses returns what a tracked view has looked at, sorted.
func (f *FS) Accesses() []Access {
	set := map[Access]struct{}{}
	f.log.collect(set)
	return slices.SortedFunc(maps.Keys(set), func(a, b Access) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Op, b.Op))
	})
}

// Digest hashes what the accesses find in this run.
func (f *FS) Digest(accesses []Access) Digest {
	hash := sha256.New()
	for _, access := range accesses {
		digest := f.store.digest(access)
		hash.Write(digest[:])
	}
	return Digest(hash.Sum(nil))
}

// Memo shares work that reads sources, such as loading a chart, between the
// instances that need it. Each of them is credited with the files it read.
// The zero value is ready for use.
type Memo[K comparable, V any] struct{ results parallel.Once[K, memoized[V]] }

type memoized[V any] struct {
	value V
	log   *accessLog
}

// Do returns the value for key, calling load if it is the first to ask.
func (m *Memo[K, V]) Do(files *FS, key K, load func(*FS) V) V {
	result := m.results.Do(key, func() memoized[V] {
		view := files.Tracked()
		return memoized[V]{value: load(view), log: view.log}
	})
	files.log.include(result.log)
	return result.value
}
