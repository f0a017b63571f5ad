package gitrepo

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// objectStore reads objects from any goroutine. go-git's own store is not safe for
// that, and it overlooks the packs of `git maintenance` and most alternates.
type objectStore struct {
	dir string

	mu     sync.RWMutex
	found  func() (*objectFiles, error)
	opened []*pack
}

// objectFiles are the places that hold objects.
type objectFiles struct {
	dirs  []string
	packs []*pack
}

type pack struct {
	mu    sync.Mutex
	index *idxfile.MemoryIndex
	file  *packfile.Packfile
}

func newObjectStore(dir string) *objectStore {
	s := &objectStore{dir: dir}
	s.reset()
	return s
}

// reset closes the packs, so that the next read sees those that arrived since.
func (s *objectStore) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.opened {
		_ = p.file.Close()
	}
	s.opened = nil
	s.found = sync.OnceValues(func() (*objectFiles, error) {
		files := &objectFiles{}
		err := files.add(s.dir)
		s.opened = files.packs
		return files, err
	})
}

// add opens the packs of an object folder, and those of its alternates.
func (f *objectFiles) add(dir string) error {
	if slices.Contains(f.dirs, dir) {
		return nil
	}
	f.dirs = append(f.dirs, dir)
	entries, _ := os.ReadDir(filepath.Join(dir, "pack"))
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), ".idx")
		if !ok {
			continue
		}
		p, err := openPack(filepath.Join(dir, "pack"), name)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return fmt.Errorf("cannot read git's %s: %w", entry.Name(), err)
		}
		f.packs = append(f.packs, p)
	}
	alternates, _ := os.ReadFile(filepath.Join(dir, "info", "alternates"))
	for line := range strings.Lines(string(alternates)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			if err := f.add(resolvePath(dir, line)); err != nil {
				return err
			}
		}
	}
	return nil
}

func openPack(dir, name string) (*pack, error) {
	indexFile, err := os.Open(filepath.Join(dir, name+".idx"))
	if err != nil {
		return nil, err
	}
	defer indexFile.Close()
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(indexFile).Decode(index); err != nil {
		return nil, err
	}
	file, err := osfs.New(dir).Open(name + ".pack")
	if err != nil {
		return nil, err
	}
	return &pack{index: index, file: packfile.NewPackfileWithCache(index, nil, file, cache.NewObjectLRUDefault(), 0)}, nil
}

// read returns an object, or plumbing.ErrObjectNotFound.
func (s *objectStore) read(hash plumbing.Hash) (plumbing.EncodedObject, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	files, err := s.found()
	if err != nil {
		return nil, err
	}
	for _, p := range files.packs {
		object, err := p.read(hash)
		if !errors.Is(err, plumbing.ErrObjectNotFound) {
			return object, err
		}
	}
	for _, dir := range files.dirs {
		object, err := readLoose(loosePath(dir, hash))
		if !errors.Is(err, os.ErrNotExist) {
			return object, err
		}
	}
	return nil, plumbing.ErrObjectNotFound
}

func (s *objectStore) has(hash plumbing.Hash) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	files, _ := s.found()
	return slices.ContainsFunc(files.packs, func(p *pack) bool { return p.has(hash) }) ||
		slices.ContainsFunc(files.dirs, func(dir string) bool { return exists(loosePath(dir, hash)) })
}

// withPrefix returns the objects whose names start with prefix, which has at least two hex digits.
func (s *objectStore) withPrefix(prefix string) map[plumbing.Hash]bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	files, _ := s.found()
	found := map[plumbing.Hash]bool{}
	for _, p := range files.packs {
		p.mu.Lock()
		entries, _ := p.index.Entries()
		for entry, err := entries.Next(); err == nil; entry, err = entries.Next() {
			if strings.HasPrefix(entry.Hash.String(), prefix) {
				found[entry.Hash] = true
			}
		}
		p.mu.Unlock()
	}
	for _, dir := range files.dirs {
		entries, _ := os.ReadDir(filepath.Join(dir, prefix[:2]))
		for _, entry := range entries {
			if name := prefix[:2] + entry.Name(); strings.HasPrefix(name, prefix) {
				found[plumbing.NewHash(name)] = true
			}
		}
	}
	return found
}

func (p *pack) has(hash plumbing.Hash) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	found, _ := p.index.Contains(hash)
	return found
}

func (p *pack) read(hash plumbing.Hash) (plumbing.EncodedObject, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.file.Get(hash)
}

func loosePath(dir string, hash plumbing.Hash) string {
	name := hash.String()
	return filepath.Join(dir, name[:2], name[2:])
}

func readLoose(name string) (plumbing.EncodedObject, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := objfile.NewReader(bufio.NewReader(file))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	kind, _, err := reader.Header()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	object := &plumbing.MemoryObject{}
	object.SetType(kind)
	_, err = object.Write(data)
	return object, err
}

func contents(object plumbing.EncodedObject) ([]byte, error) {
	reader, err := object.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	data := make([]byte, object.Size())
	_, err = io.ReadFull(reader, data)
	return data, err
}
