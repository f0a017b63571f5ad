package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/config"

	"platen.dev/platen/internal/source"
)

// checkoutState is what one repository, the root's or a submodule's, knows about its files
// that the disk may not show. Its paths start from the root.
type checkoutState struct {
	// gap is set if none of the checkout's files are there.
	gap *source.Gap
	// dir is the first folder of the checkout: "." or a submodule.
	dir string
	// repo and attributes are nil for files that were copied out of their repository.
	repo       *Repo
	attributes *attributes
	// filters returns the names of the filters that are set up in the clone.
	filters func() map[string]bool

	submodules map[string]bool
	// skipped holds the paths that a sparse checkout leaves out.
	skipped map[string]bool
	// expected holds, by folder and name, the type of each skipped path and each
	// submodule, and of the folders above them.
	expected map[string]map[string]fs.FileMode
	// links holds the name of each link's blob.
	links        map[string]string
	linksAreText bool
}

func (w *workTreeFS) onDisk(name string) string {
	return filepath.Join(w.root, filepath.FromSlash(name))
}

// readSubmodule returns the checkout of a submodule of outer.
func (w *workTreeFS) readSubmodule(dir string, outer *checkoutState) *checkoutState {
	entries, _ := os.ReadDir(w.onDisk(dir)) // A folder that is missing counts as empty.
	hasFiles := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != ".git" })
	// In a work tree, files without a .git are strays. In a copy they are all that one can expect.
	isStray := outer.repo != nil && !exists(filepath.Join(w.onDisk(dir), ".git"))
	if hasFiles && !isStray {
		return w.readCheckout(dir)
	}
	return &checkoutState{gap: &source.Gap{
		Reason: "a git submodule that is not checked out",
		Hint:   "run `git submodule update --init --recursive`, or turn on submodules in the CI job's checkout",
	}}
}

// readCheckout reads the index of the repository whose work tree holds dir.
func (w *workTreeFS) readCheckout(dir string) *checkoutState {
	c := &checkoutState{
		dir:        dir,
		submodules: map[string]bool{},
		skipped:    map[string]bool{},
		expected:   map[string]map[string]fs.FileMode{},
		links:      map[string]string{},
	}
	// Open would refuse some repositories, such as those with SHA-256, whose index git can list.
	repo := &Repo{opts: w.opts}
	if err := repo.locate(w.onDisk(dir)); err != nil {
		c.addListedSubmodules(readRegularFile(w.onDisk(path.Join(dir, ".gitmodules"))))
		return c
	}
	repo.config = config.New()
	_ = repo.readConfig()
	c.repo = repo
	c.attributes = &attributes{repo: repo}
	c.filters = sync.OnceValue(func() map[string]bool { return repo.configuredFilters(w.ctx) })
	c.linksAreText = repo.config.Section("core").Option("symlinks") == "false"
	for _, entry := range repo.unusualEntries(w.ctx) {
		c.add(entry)
	}
	return c
}

// addListedSubmodules adds the submodules that a .gitmodules names. An export by
// `git archive` has that file, and an empty folder for each submodule.
func (c *checkoutState) addListedSubmodules(gitmodules []byte) {
	listed := config.New()
	// The sections before a line that go-git rejects still count.
	_ = config.NewDecoder(bytes.NewReader(source.TrimBOM(gitmodules))).Decode(listed)
	for _, submodule := range listed.Section("submodule").Subsections {
		c.submodules[path.Join(c.dir, submodule.Option("path"))] = true
	}
}

func (c *checkoutState) add(entry indexEntry) {
	name := path.Join(c.dir, entry.path)
	var mode fs.FileMode
	switch entry.mode {
	case filemode.Submodule:
		mode = fs.ModeDir
		c.submodules[name] = true
	case filemode.Symlink:
		mode = fs.ModeSymlink
		c.links[name] = entry.blob
	case filemode.Dir:
		mode = fs.ModeDir
	}
	if entry.isSkipped {
		c.skipped[name] = true
	}
	if entry.isSkipped || entry.mode == filemode.Submodule {
		c.expect(name, mode)
	}
}

// expect adds a path, and the folders above it, to c.expected.
func (c *checkoutState) expect(name string, mode fs.FileMode) {
	dir := path.Dir(name)
	if c.expected[dir] == nil {
		c.expected[dir] = map[string]fs.FileMode{}
		if dir != c.dir {
			c.expect(dir, fs.ModeDir)
		}
	}
	c.expected[dir][path.Base(name)] = mode
}

// fromTop turns a path from the root into one from the top of the checkout's repository.
func (c *checkoutState) fromTop(name string) string {
	return c.repo.fromTop(strings.TrimPrefix(name, c.dir+"/"))
}

// configuredFilters returns the names of the filters in git's configuration.
func (r *Repo) configuredFilters(ctx context.Context) map[string]bool {
	filters := map[string]bool{}
	for _, filter := range r.config.Section("filter").Subsections {
		filters[filter.Name] = true
	}
	// If git cannot list its other files, the repository's own have to do.
	values, _ := r.configValues(ctx)
	for key := range values {
		// The key is filter.NAME.SETTING.
		if rest, ok := strings.CutPrefix(key, "filter."); ok {
			filters[strings.TrimSuffix(rest, path.Ext(rest))] = true
		}
	}
	return filters
}

// indexEntry is an entry of git's index, by its path from the repository's prefix.
type indexEntry struct {
	path      string
	mode      filemode.FileMode
	blob      string
	isSkipped bool
}

// unusualEntries returns the links, submodules and skipped paths in the index.
func (r *Repo) unusualEntries(ctx context.Context) []indexEntry {
	// The system's git reads every form of index. But it may be missing, or refuse a
	// repository that another user owns, as in many CI containers.
	entries, err := r.unusualEntriesFromGit(ctx)
	if err == nil {
		return entries
	}
	// go-git has read all entries by the time that it rejects an extension, such
	// as that of a sparse index.
	decoded, _ := r.readIndex()
	for _, entry := range decoded.Entries {
		name, isBelow := strings.CutPrefix(entry.Name, r.prefix+"/")
		isUnusual := entry.SkipWorktree || entry.Mode == filemode.Symlink || entry.Mode == filemode.Submodule
		if isUnusual && (isBelow || r.prefix == ".") && filepath.IsLocal(name) {
			entries = append(entries, indexEntry{path: name, mode: entry.Mode, blob: entry.Hash.String(), isSkipped: entry.SkipWorktree})
		}
	}
	return entries
}

func (r *Repo) unusualEntriesFromGit(ctx context.Context) ([]indexEntry, error) {
	// A render starts no file monitor, and fetches nothing for a partial clone.
	listing, err := r.git(ctx, "", "-c", "core.fsmonitor=", "-c", "protocol.allow=never", "-C", r.prefix, "ls-files", "-t", "--stage", "-z")
	if err != nil {
		return nil, err
	}
	var entries []indexEntry
	for _, line := range splitAtNUL(listing) {
		// A line is "TAG MODE BLOB STAGE\tPATH". Nearly all are plain files that are checked out.
		if strings.HasPrefix(line, "H 100") {
			continue
		}
		details, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(details)
		if len(fields) != 4 || !filepath.IsLocal(name) {
			return nil, errors.New("git lists the index in an unknown form")
		}
		mode, err := filemode.New(fields[1])
		if err != nil {
			return nil, err
		}
		entries = append(entries, indexEntry{path: name, mode: mode, blob: fields[2], isSkipped: fields[0] == "S"})
	}
	return entries, nil
}

// readRegularFile returns the contents of a file, or nil. It follows no link, as git
// follows none to its own files in a work tree, and it does not wait for a pipe.
func readRegularFile(name string) []byte {
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > source.MaxFileSize {
		return nil
	}
	data, _ := os.ReadFile(name)
	return data
}
