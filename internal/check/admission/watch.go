package admission

import (
	"maps"
	"reflect"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"platen.dev/platen/internal/manifest"
)

// watch hands data to one run of a CEL expression, and notes what the run reads.
// A run that read nothing unknown has the same result on the server.
type watch struct {
	hasReadUnknown bool
	// lastRead is the last field of the judged object that the run asked for. It is
	// usually the one that settled the result.
	lastRead manifest.Path
}

// place says where a value is.
type place struct {
	path manifest.Path
	// isJudged is set within the judged object, and not in a parameter or a Namespace.
	isJudged bool
}

func (p place) key(key string) place { return place{path: p.path.Key(key), isJudged: p.isJudged} }

func (p place) index(i int) place { return place{path: p.path.Index(i), isJudged: p.isJudged} }

// value returns data as a CEL value.
func (w *watch) value(data any, at place) ref.Val {
	switch data := data.(type) {
	case map[string]any:
		return &watchedMap{Mapper: types.NewStringInterfaceMap(w, data), watch: w, at: at, fields: data}
	case openMap:
		return &watchedMap{Mapper: types.NewStringInterfaceMap(w, data), watch: w, at: at, fields: data, isOpen: true}
	case []any:
		return w.list(data, at)
	case openList:
		return &watchedList{known: w.list(data, at), watch: w}
	}
	if isUnknown(data) {
		return w.unknown()
	}
	return types.DefaultTypeAdapter.NativeToValue(data)
}

// NativeToValue lets CEL's own maps convert what they hold.
func (w *watch) NativeToValue(data any) ref.Val { return w.value(data, place{}) }

func (w *watch) list(data []any, at place) traits.Lister {
	items := make([]ref.Val, len(data))
	for i, item := range data {
		items[i] = w.value(item, at.index(i))
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}

// unknown notes that the run has read something unknown, and returns a stand-in for it.
func (w *watch) unknown() ref.Val {
	w.hasReadUnknown = true
	return types.NewErr("only the cluster knows this value")
}

// watchedMap is a CEL map that reports to a watch.
type watchedMap struct {
	traits.Mapper
	watch  *watch
	at     place
	fields map[string]any
	isOpen bool
}

func (m *watchedMap) Find(key ref.Val) (ref.Val, bool) {
	name, ok := key.(types.String)
	if !ok {
		return m.watch.unknown(), true
	}
	at := m.at.key(string(name))
	if at.isJudged {
		m.watch.lastRead = at.path
	}
	value, ok := m.fields[string(name)]
	if !ok && !m.isOpen {
		return nil, false
	}
	return m.watch.value(value, at), true
}

func (m *watchedMap) Get(key ref.Val) ref.Val {
	if value, ok := m.Find(key); ok {
		return value
	}
	return types.NewErr("%s: %v", noSuchKey, key)
}

func (m *watchedMap) Contains(key ref.Val) ref.Val {
	_, ok := m.Find(key)
	return types.Bool(ok)
}

func (m *watchedMap) Size() ref.Val {
	// CEL asks for the size to count the cost of a test such as `params != null`.
	// No policy depends on how many fields a whole object has.
	if len(m.at.path) > 0 {
		m.readKeys()
	}
	return m.Mapper.Size()
}

func (m *watchedMap) IsZeroValue() bool { return m.Size() == types.IntZero }

// Iterator sorts the keys, so that every render reaches the same verdict.
func (m *watchedMap) Iterator() traits.Iterator {
	m.readKeys()
	return types.NewStringList(types.DefaultTypeAdapter, slices.Sorted(maps.Keys(m.fields))).Iterator()
}

func (m *watchedMap) Equal(other ref.Val) ref.Val {
	m.readAll()
	return m.Mapper.Equal(other)
}

func (m *watchedMap) Value() any {
	m.readAll()
	return m.Mapper.Value()
}

func (m *watchedMap) ConvertToNative(to reflect.Type) (any, error) {
	m.readAll()
	return m.Mapper.ConvertToNative(to)
}

func (m *watchedMap) readKeys() {
	mayBeMissing := func(value any) bool { return value == nil || value == unknown{} }
	if m.isOpen || slices.ContainsFunc(slices.Collect(maps.Values(m.fields)), mayBeMissing) {
		m.watch.unknown()
	}
}

func (m *watchedMap) readAll() {
	if m.isOpen || holdsUnknown(m.fields) {
		m.watch.unknown()
	}
}

// watchedList is an openList as a CEL value. The only thing that it can settle is a
// loop that stops early, as all() does at the first item that fails.
type watchedList struct {
	known traits.Lister
	watch *watch
}

func (l *watchedList) Iterator() traits.Iterator {
	return &openIterator{Iterator: l.known.Iterator(), watch: l.watch}
}

func (l *watchedList) Type() ref.Type                 { return types.ListType }
func (l *watchedList) Add(ref.Val) ref.Val            { return l.watch.unknown() }
func (l *watchedList) Contains(ref.Val) ref.Val       { return l.watch.unknown() }
func (l *watchedList) Get(ref.Val) ref.Val            { return l.watch.unknown() }
func (l *watchedList) Equal(ref.Val) ref.Val          { return l.watch.unknown() }
func (l *watchedList) ConvertToType(ref.Type) ref.Val { return l.watch.unknown() }
func (l *watchedList) Value() any                     { return l.watch.unknown() }

func (l *watchedList) Size() ref.Val {
	l.watch.unknown()
	return l.known.Size()
}

func (l *watchedList) ConvertToNative(to reflect.Type) (any, error) {
	l.watch.unknown()
	return l.known.ConvertToNative(to)
}

// openIterator gives the known items, and then one stand-in for the rest. CEL takes
// the next item before it asks whether to stop, so taking the stand-in reads nothing
// yet. Going on after it does.
type openIterator struct {
	traits.Iterator
	watch       *watch
	isExhausted bool
}

func (it *openIterator) HasNext() ref.Val {
	if it.isExhausted {
		it.watch.unknown()
	}
	return types.Bool(!it.isExhausted)
}

func (it *openIterator) Next() ref.Val {
	if it.Iterator.HasNext() == types.True {
		return it.Iterator.Next()
	}
	it.isExhausted = true
	return it.watch.value(openMap{}, place{})
}
