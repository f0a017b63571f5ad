package releases

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// AddInputs keeps a set of inputs in memory, and returns its ID.
func (s *Store) AddInputs(snapshot source.Snapshot, tags []string) string {
	inputs := Inputs{Format: format, Files: map[string]string{}, Folders: snapshot.Folders, Tags: tags}
	for name, data := range snapshot.Files {
		inputs.Files[name] = ID(data)
		// Nil contents would mean a removal in Changes.
		s.added[contentFile(inputs.Files[name])] = append([]byte{}, data...)
	}
	data := encode(inputs)
	s.added[inputsFile(ID(data))] = data
	return ID(data)
}

// AddRelease keeps a release in memory, and returns its ID.
func (s *Store) AddRelease(inputs string, settings map[string]json.RawMessage) string {
	data := encode(Release{Format: format, Inputs: inputs, Settings: settings})
	s.added[ReleaseFile(ID(data))] = data
	return ID(data)
}

// Changes holds the new contents of files by their paths from the root. Nil contents
// remove a file.
type Changes map[string][]byte

// Changes returns what makes the store hold exactly these records, and the objects
// that they need.
func (s *Store) Changes(records map[spec.Address]Record) (Changes, error) {
	changes := Changes{}
	for address := range s.Records {
		if _, stays := records[address]; !stays {
			changes[RecordFile(address)] = nil
		}
	}
	needed := map[string]bool{}
	for address, record := range records {
		record.Format = format
		s.want(changes, RecordFile(address), encode(record))
		for _, state := range record.States() {
			if err := s.markNeeded(needed, state.Release); err != nil {
				return nil, err
			}
		}
	}
	for name := range needed {
		if data, isAdded := s.added[name]; isAdded {
			s.want(changes, name, data)
		}
	}
	for _, dir := range []string{releasesDir, inputsDir, filesDir} {
		names, err := s.list(dir)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			isObject := idPattern.MatchString(strings.TrimSuffix(name, ".json"))
			if isObject && !needed[dir+"/"+name] {
				changes[dir+"/"+name] = nil
			}
		}
	}
	for name, text := range gitFiles() {
		if _, err := s.files.Stat(name); err != nil && len(records) > 0 {
			changes[name] = []byte(text)
		}
	}
	return changes, nil
}

// want adds a file to the changes, unless it has these contents already.
func (s *Store) want(changes Changes, name string, data []byte) {
	raw, err := s.files.ReadRaw(name)
	text, _ := s.files.ReadFile(name)
	isThere := err == nil && (bytes.Equal(raw, data) || bytes.Equal(text, data))
	if !isThere {
		changes[name] = data
	}
}

// markNeeded adds the paths of a release's objects to needed.
func (s *Store) markNeeded(needed map[string]bool, id string) error {
	needed[ReleaseFile(id)] = true
	release, err := s.Release(id)
	if err != nil || needed[inputsFile(release.Inputs)] {
		return err
	}
	needed[inputsFile(release.Inputs)] = true
	inputs, err := s.Inputs(release.Inputs)
	if err != nil {
		return err
	}
	for _, content := range inputs.Files {
		needed[contentFile(content)] = true
	}
	return nil
}

// Write makes the changes below the folder root. Objects come before the records that
// name them and go after, so the store is whole even if the process is killed. If a
// change fails, those before it are undone.
func (c Changes) Write(ctx context.Context, root string) error {
	names := slices.Sorted(maps.Keys(c))
	slices.SortStableFunc(names, func(a, b string) int { return c.turn(a) - c.turn(b) })
	return tree.ReplaceFiles(ctx, root, names, c)
}

// turn orders the changes: new objects, then records, then the removal of objects.
func (c Changes) turn(name string) int {
	switch {
	case strings.HasPrefix(name, recordsDir+"/"):
		return 1
	case c[name] == nil:
		return 2
	}
	return 0
}
