// Package gitrepo reads and writes the git repository around a platen root. It
// never walks the work tree, so the files that lie there cost nothing.
package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// ErrNoRepository means that the root is not within a git work tree.
var ErrNoRepository = errors.New("not in a git repository")

// Options are the surroundings of a Repo.
type Options struct {
	// Env is the environment of the system's git, as KEY=value.
	Env []string
	// Offline keeps a partial clone from fetching the objects that it lacks.
	Offline bool
}

// Repo is a git repository. Its file systems are safe for concurrent use.
type Repo struct {
	opts Options
	// top is the top folder of the work tree.
	top string
	// prefix is the slash-separated path from top to platen's root, or ".".
	prefix string
	// gitDir and commonDir differ in a linked worktree.
	gitDir, commonDir string
	config            *config.Config
	// storage serves references. Objects are read through objects.
	storage *filesystem.Storage
	objects *objectStore
}

// Open opens the repository whose work tree holds the folder root. It uses go-git's
// storage directly, because a go-git Repository refuses harmless extensions.
func Open(root string, opts Options) (*Repo, error) {
	r := &Repo{opts: opts}
	if err := r.locate(root); err != nil {
		return nil, err
	}
	if err := r.readConfig(); err != nil {
		return nil, err
	}
	files := dotgit.NewRepositoryFilesystem(osfs.New(r.gitDir), osfs.New(r.commonDir))
	r.storage = filesystem.NewStorage(files, cache.NewObjectLRUDefault())
	r.objects = newObjectStore(filepath.Join(r.commonDir, "objects"))
	return r, nil
}

// Close releases the repository's open files.
func (r *Repo) Close() { r.objects.reset() }

// locate finds the work tree and git's folders, by going up from root.
func (r *Repo) locate(root string) error {
	root, err := filepath.Abs(root)
	if err != nil {
		return err
	}
	root, err = filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	r.top = root
	for {
		r.gitDir = filepath.Join(r.top, ".git")
		if linked, ok := readPointer(r.gitDir, "gitdir: "); ok {
			r.gitDir = linked
			if !exists(filepath.Join(linked, "HEAD")) {
				return errors.New("the .git file points to a repository that is not there")
			}
		}
		if exists(filepath.Join(r.gitDir, "HEAD")) {
			break
		}
		if filepath.Dir(r.top) == r.top {
			return ErrNoRepository
		}
		r.top = filepath.Dir(r.top)
	}
	r.commonDir = r.gitDir
	if common, ok := readPointer(filepath.Join(r.gitDir, "commondir"), ""); ok {
		r.commonDir = common
	}
	prefix, err := filepath.Rel(r.top, root)
	r.prefix = filepath.ToSlash(prefix)
	return err
}

// readPointer reads a file that holds the path of a folder.
func readPointer(file, label string) (string, bool) {
	data, err := os.ReadFile(file)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), label)
	return resolvePath(filepath.Dir(file), target), ok && err == nil
}

func resolvePath(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func (r *Repo) readConfig() error {
	data, err := os.ReadFile(filepath.Join(r.commonDir, "config"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("cannot read git's configuration: %w", err)
	}
	// go-git's parser rejects some files that git takes. Its error is ignored, and
	// the settings before the rejected line are used: reading works without the rest.
	r.config = config.New()
	_ = config.NewDecoder(bytes.NewReader(data)).Decode(r.config)
	extensions := r.config.Section("extensions")
	if format := extensions.Option("objectFormat"); format != "" && format != "sha1" {
		return fmt.Errorf("the git repository names its objects by %s, and platen reads only sha1", format)
	}
	if format := extensions.Option("refStorage"); format != "" && format != "files" {
		return fmt.Errorf("the git repository keeps its references as %s, which platen cannot read; `git refs migrate --ref-format=files` converts them", format)
	}
	return nil
}

// IsShallow reports whether the clone's history is cut off.
func (r *Repo) IsShallow() bool { return exists(filepath.Join(r.commonDir, "shallow")) }
