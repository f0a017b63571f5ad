package source

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"platen.dev/platen/internal/parallel"
)

// MaxFileSize is the largest source file that is read.
const MaxFileSize = 64 << 20

// store reads each file and folder once.
type store struct {
	fsys fs.FS
	// openModule is nil if there are no modules below ModulesDir.
	openModule OpenModule

	files   parallel.Once[string, *file]
	folders parallel.Once[string, folder]
	targets parallel.Once[string, linkTarget]
	// digests has the hash of each single access, and totals the hash of each set.
	digests parallel.Once[access, Digest]
	totals  parallel.Once[Accesses, Digest]
}

type file struct {
	// raw is the file byte for byte, and clean the result of cleanText.
	raw, clean []byte
	err        error
}

type folder struct {
	entries []entry // sorted by name
	err     error
}

type entry struct {
	name string
	mode fs.FileMode
}

// Error says why a source could not be read, without any path of the machine.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string {
	if errors.Is(e.Err, fs.ErrNotExist) {
		return e.Path + " does not exist"
	}
	return e.Path + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// failure returns a Gap or an Error for name. It drops the path within err, which
// may be a path of the machine.
func failure(name string, err error) error {
	if gap := placed(name, err); gap != nil {
		return gap
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &Error{Path: name, Err: err}
}

// folder lists a folder whose path has no links, leaving out what is not a source.
func (s *store) folder(dir string) folder {
	return s.folders.Do(dir, func() folder {
		listed, err := s.readDir(dir)
		if gap := placed(dir, err); gap != nil {
			return folder{err: gap}
		}
		entries := make([]entry, 0, len(listed))
		for _, e := range listed {
			isOutput := dir == "." && e.Name() == "rendered"
			if e.Name() != ".git" && !isOutput {
				entries = append(entries, entry{name: e.Name(), mode: e.Type()})
			}
		}
		return folder{entries: entries, err: err}
	})
}

// lookup returns the type of the entry name in dir, without following a link.
func (s *store) lookup(dir, name string) (fs.FileMode, error) {
	listing := s.folder(dir)
	if listing.err != nil {
		return 0, listing.err
	}
	i, found := slices.BinarySearchFunc(listing.entries, name, func(e entry, name string) int {
		return strings.Compare(e.name, name)
	})
	if !found {
		return 0, fs.ErrNotExist
	}
	return listing.entries[i].mode, nil
}

// list returns the entries of a folder, giving each link the type of its target.
func (s *store) list(name string) ([]entry, error) {
	dir, mode, err := s.resolve(name)
	if err != nil {
		return nil, err
	}
	if !mode.IsDir() {
		return nil, failure(name, errors.New("not a folder"))
	}
	listing := s.folder(dir)
	if listing.err != nil {
		return nil, failure(name, listing.err)
	}
	return s.followLinks(name, listing.entries), nil
}

func (s *store) file(name string) *file {
	return s.files.Do(name, func() *file {
		resolved, mode, err := s.resolve(name)
		if err != nil {
			return &file{err: err}
		}
		raw, err := s.read(resolved, mode)
		if err == nil {
			err = checkStandIn(raw)
		}
		if err != nil {
			return &file{err: failure(name, err)}
		}
		return &file{raw: raw, clean: cleanText(raw)}
	})
}

func (s *store) read(name string, mode fs.FileMode) ([]byte, error) {
	if mode.IsDir() {
		return nil, errors.New("a folder, where a file is expected")
	}
	if !mode.IsRegular() {
		return nil, errors.New("not a regular file")
	}
	f, err := s.open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	stat, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if stat.Size() > MaxFileSize {
		return nil, fmt.Errorf("larger than the limit of %d MiB", MaxFileSize>>20)
	}
	data := make([]byte, stat.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}

// digest hashes the outcome of an access, which may be a failure.
func (s *store) digest(a access) Digest {
	return s.digests.Do(a, func() Digest {
		op := a[:1]
		name := string(a[1:])
		switch op {
		case opRead, opPeek, opRaw:
			file := s.file(name)
			if file.err == nil {
				return sha256.Sum256(file.raw)
			}
			return sha256.Sum256(fmt.Append([]byte{0}, file.err))
		case opList:
			return digestListing(s.list(name))
		case opFolder:
			listing := s.folder(name)
			return digestListing(listing.entries, listing.err)
		case opLink:
			target := s.target(name)
			return sha256.Sum256(fmt.Appendf(nil, "%q %v", target.path, target.err))
		default: // opStat
			_, mode, err := s.resolve(name)
			return sha256.Sum256(fmt.Append(nil, uint32(mode), err))
		}
	})
}

func digestListing(entries []entry, err error) Digest {
	text := fmt.Append(nil, err)
	for _, e := range entries {
		text = fmt.Append(text, "\x00", e.name, "\x00", uint32(e.mode))
	}
	return sha256.Sum256(text)
}
