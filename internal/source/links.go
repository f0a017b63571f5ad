package source

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks bounds the links followed for one path, which also ends loops.
const maxLinks = 16

// resolve follows the links in name, and returns the real path and its type. Each
// segment is looked up in a listing, so that a name in the wrong case also fails
// on a file system that ignores case.
func (s *store) resolve(name string) (resolved string, mode fs.FileMode, err error) {
	if !fs.ValidPath(name) {
		return "", 0, failure(name, errors.New("the path leaves the repository"))
	}
	r := resolver{store: s}
	_, inner := CutModule(name)
	resolved, mode, err = r.walk(topOf(name), inner)
	if err != nil {
		return "", 0, failure(name, err)
	}
	return resolved, mode, nil
}

// resolver is one call of resolve.
type resolver struct {
	*store
	// followed counts the links so far.
	followed int
}

// walk resolves a relative path from a folder whose own path has no links.
func (r *resolver) walk(from, relative string) (resolved string, mode fs.FileMode, err error) {
	resolved = from
	mode = fs.ModeDir
	for segment := range strings.SplitSeq(relative, "/") {
		if segment == ".." && resolved == "." {
			return "", 0, errors.New("a link leads out of the repository")
		}
		if segment == "." || segment == ".." || segment == "" {
			resolved = path.Join(resolved, segment)
			continue
		}
		if !mode.IsDir() {
			return "", 0, fs.ErrNotExist
		}
		mode, err = r.lookup(resolved, segment)
		resolved = path.Join(resolved, segment)
		if err == nil && isLink(mode) {
			resolved, mode, err = r.follow(resolved)
		}
		if err != nil {
			return "", 0, err
		}
	}
	return resolved, mode, nil
}

// follow resolves the target of a link. A link that cannot be followed is a Gap,
// because nothing says what should be behind it.
func (r *resolver) follow(link string) (resolved string, mode fs.FileMode, err error) {
	if module, _ := CutModule(link); module != "" {
		return "", 0, &Gap{Path: link, Reason: "a link, which a CUE module cannot hold", Hint: "fetch the module again"}
	}
	r.followed++
	target := r.target(link)
	switch {
	case target.err != nil:
		err = target.err
	case r.followed > maxLinks:
		err = errors.New("links form a loop")
	case path.IsAbs(target.path) || filepath.IsAbs(target.path):
		err = errors.New("a link has an absolute target, which other checkouts do not have")
	default:
		resolved, mode, err = r.walk(path.Dir(link), filepath.ToSlash(target.path))
	}
	// Emacs marks a file that is being edited with a link that leads nowhere.
	isEditorLock := strings.HasPrefix(path.Base(link), ".#")
	if err == nil || isEditorLock || IsGap(err) {
		return resolved, mode, err
	}
	gap := &Gap{Path: link, Reason: err.Error(), Hint: "point the link at a file or folder of the repository, or delete it"}
	if errors.Is(err, fs.ErrNotExist) {
		gap.Reason = "a link to " + target.path + ", which does not exist"
	}
	return "", 0, gap
}

// linkTarget is the result of reading a link.
type linkTarget struct {
	path string
	err  error
}

func (s *store) target(link string) linkTarget {
	return s.targets.Do(link, func() linkTarget {
		target, err := fs.ReadLink(s.fsys, link)
		if err != nil {
			return linkTarget{err: failure(link, err)}
		}
		return linkTarget{path: target}
	})
}

func isLink(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 }

// followLinks returns the entries of the folder name, in which each link has the type
// of its target. A link stays a link if it cannot be followed, or if it leads back to
// a folder on the way to name: a walk through such a link would never end.
func (s *store) followLinks(name string, listed []entry) []entry {
	if !slices.ContainsFunc(listed, func(e entry) bool { return isLink(e.mode) }) {
		return listed
	}
	onTheWay := s.foldersOnTheWay(name)
	entries := slices.Clone(listed)
	for i, e := range entries {
		if !isLink(e.mode) {
			continue
		}
		target, mode, err := s.resolve(path.Join(name, e.name))
		if err == nil && !onTheWay[target] {
			entries[i].mode = mode
		}
	}
	return entries
}

// foldersOnTheWay returns the real paths of name and of each folder above it in
// name, and of the folders that hold those.
func (s *store) foldersOnTheWay(name string) map[string]bool {
	folders := map[string]bool{".": true}
	for prefix := name; prefix != "."; prefix = path.Dir(prefix) {
		dir, _, err := s.resolve(prefix)
		for err == nil && !folders[dir] {
			folders[dir] = true
			dir = path.Dir(dir)
		}
	}
	return folders
}

// LoopAt returns the error for a walk that meets a link which ReadDir did not follow,
// although the link leads to a folder.
func LoopAt(link string) error {
	return &Gap{Path: link, Reason: "a link back to a folder that leads to it, so the folders have no end", Hint: "delete the link, or keep patterns and charts out of it"}
}

// RealPath returns name with its links resolved, or name itself if that fails. It
// lets a walk see that it has reached one folder by two ways.
func (f *FS) RealPath(name string) string {
	resolved, _, err := f.store.resolve(name)
	if err != nil {
		return name
	}
	return resolved
}
