package releases

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Store is the platen.releases/ of one state of a repository. Reading is safe for
// concurrent use, but not while objects are being added.
type Store struct {
	// Records holds the record of every instance that has one.
	Records map[spec.Address]Record

	files    *source.FS
	releases parallel.Once[string, outcome[Release]]
	inputs   parallel.Once[string, outcome[Inputs]]
	// added holds the objects that exist only in memory, by their paths.
	added map[string][]byte
}

type outcome[T any] struct {
	value *T
	err   error
}

// Open reads all records. Objects are read, and verified, when they are first needed.
func Open(ctx context.Context, files *source.FS) (*Store, diag.List) {
	s := &Store{Records: map[spec.Address]Record{}, files: files, added: map[string][]byte{}}
	addresses, err := s.recorded()
	if err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	records := make([]Record, len(addresses))
	failures := make([]error, len(addresses))
	err = parallel.Each(ctx, 0, len(addresses), func(i int) error {
		records[i], failures[i] = s.readRecord(RecordFile(addresses[i]))
		return nil
	})
	problems := diag.From(err, diag.Position{})
	for i, address := range addresses {
		s.Records[address] = records[i]
		problems.Add(diag.From(failures[i], diag.Position{})...)
	}
	return s, problems
}

// recorded returns the addresses that have a record.
func (s *Store) recorded() ([]spec.Address, error) {
	clusters, err := s.list(recordsDir)
	if err != nil {
		return nil, err
	}
	var addresses []spec.Address
	for _, cluster := range clusters {
		names, err := s.list(path.Join(recordsDir, cluster))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if address, isRecord := addressOf(cluster, name); isRecord {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses, nil
}

// list returns the visible names in a folder, which may be missing.
func (s *Store) list(dir string) ([]string, error) {
	entries, err := s.files.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (s *Store) readRecord(name string) (Record, error) {
	var record Record
	data, err := s.files.ReadFile(name)
	if err == nil {
		err = decode(name, data, &record)
	}
	for _, state := range record.States() {
		if err == nil && !idPattern.MatchString(state.Release) {
			err = damaged(name, "the file is damaged: a release is named by 64 hexadecimal digits")
		}
	}
	if err == nil && record.Current.Release != "" {
		// Reading the release here spreads that work over the cores. Its error is kept for Release.
		_, _ = s.Release(record.Current.Release)
	}
	return record, err
}

// States returns the current and the previous state, as far as they have a release.
func (r Record) States() []State {
	var states []State
	if r.Current.Release != "" {
		states = append(states, r.Current)
	}
	if r.Previous != nil && r.Previous.Release != "" {
		states = append(states, *r.Previous)
	}
	return states
}

// Release returns the release with an ID.
func (s *Store) Release(id string) (*Release, error) {
	return readJSON(s, &s.releases, ReleaseFile(id), id)
}

// Inputs returns the set of inputs with an ID.
func (s *Store) Inputs(id string) (*Inputs, error) {
	inputs, err := readJSON(s, &s.inputs, inputsFile(id), id)
	if err != nil {
		return nil, err
	}
	for name := range inputs.Files {
		if !fs.ValidPath(name) {
			return nil, damaged(inputsFile(id), "the file is damaged: it has a path that leaves the repository")
		}
	}
	return inputs, nil
}

func readJSON[T any](s *Store, known *parallel.Once[string, outcome[T]], name, id string) (*T, error) {
	result := known.Do(id, func() outcome[T] {
		data, err := s.object(name, id)
		if err != nil {
			return outcome[T]{err: err}
		}
		value := new(T)
		return outcome[T]{value: value, err: decode(name, data, value)}
	})
	return result.value, result.err
}

// object returns the contents of an object, if they match its ID.
func (s *Store) object(name, id string) ([]byte, error) {
	if data, isAdded := s.added[name]; isAdded {
		return data, nil
	}
	raw, err := s.files.ReadRaw(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(name, "the file is missing")
	}
	if err != nil || ID(raw) == id {
		return raw, err
	}
	// A checkout may have converted the line ends in spite of .gitattributes.
	if text, _ := s.files.ReadFile(name); ID(text) == id {
		return text, nil
	}
	return nil, damaged(name, "the file was changed: its contents do not match its name")
}

// Loaders returns the files of a set of inputs, for source.Assemble. A file that is
// missing or changed is a source.Gap, so that no reader can pass over it.
func (s *Store) Loaders(inputs *Inputs) map[string]source.Loader {
	loaders := make(map[string]source.Loader, len(inputs.Files))
	for name, id := range inputs.Files {
		loaders[name] = func() ([]byte, error) {
			data, err := s.object(contentFile(id), id)
			if err != nil {
				return nil, &source.Gap{Path: contentFile(id), Reason: "a release's copy of " + name + " is missing or changed", Hint: restoreHint}
			}
			return data, nil
		}
	}
	return loaders
}
