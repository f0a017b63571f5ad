package source

import (
	"crypto/sha256"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"platen.dev/platen/internal/parallel"
)

// access is one look at the repository: a letter for how, then the path.
type access string

const (
	opRead = "r"
	opList = "l"
	opStat = "s"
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
	for one := range a.all() {
		if name, ok := strings.CutPrefix(one, opRead); ok {
			names = append(names, name)
		}
	}
	return names
}

// Digest is a SHA-256 hash.
type Digest = [sha256.Size]byte

// accessLog records for one view. A nil log records nothing.
type accessLog struct {
	mu  sync.Mutex
	own map[access]bool
	// ownText is own as text, or "" if that has yet to be made.
	ownText Accesses
	shared  []*accessLog
}

func (l *accessLog) add(op, name string) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.own == nil {
		l.own = map[access]bool{}
	}
	l.own[access(op+name)], l.ownText = true, ""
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
		for _, one := range slices.Sorted(maps.Keys(l.own)) {
			own.WriteString(string(one) + "\x00")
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

// Accesses returns what a tracked view has looked at.
func (f *FS) Accesses() Accesses { return f.log.text() }

// Digest hashes what the accesses find in this run.
func (f *FS) Digest(accesses Accesses) Digest {
	return f.store.totals.Do(accesses, func() Digest {
		hash := sha256.New()
		for one := range accesses.all() {
			digest := f.store.digest(access(one))
			hash.Write(digest[:])
		}
		return Digest(hash.Sum(nil))
	})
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
