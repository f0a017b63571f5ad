package source

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// maxLinkedFolders bounds the folders that one pattern reaches through links. Even
// without a loop, each level of links can multiply the ways to a folder.
const maxLinkedFolders = 10000

// Glob returns the files that match a pattern from the root, sorted. Beside
// *, ? and [a-z], ** stands for any folders and {a,b} for either text. As in a
// shell, hidden files such as .sops.yaml match only a pattern that has such a name.
func (f *FS) Glob(pattern string) ([]string, error) {
	view := &globView{FS: f, showsHidden: isHidden(pattern), unfollowed: map[string]bool{}}
	var matches []string
	collect := func(name string, entry fs.DirEntry) error {
		// Join has checked the pattern's text, but not where {a,../b} leads.
		if err := checkSameModule(pattern, name, pattern); err != nil {
			return err
		}
		if view.unfollowed[name] {
			_, err := f.Stat(name)
			return err
		}
		if !entry.IsDir() && view.shows(name) {
			matches = append(matches, name)
		}
		return nil
	}
	// ReadDir has resolved every link that can be followed.
	err := doublestar.GlobWalk(view, pattern, collect, doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
	if errors.Is(err, doublestar.ErrBadPattern) {
		return nil, fmt.Errorf("%q is not a valid pattern", pattern)
	}
	if err != nil {
		return nil, err
	}
	slices.Sort(matches)
	return slices.Compact(matches), nil
}

// QuotePattern returns a pattern that matches name and nothing else.
func QuotePattern(name string) string {
	return strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(name)
}

// isHidden reports whether a segment of name starts with a dot. The folder of a module does not count.
func isHidden(name string) bool {
	module, inner := CutModule(name)
	if module != "" && inner == "." {
		return false
	}
	return strings.Contains("/"+inner, "/.")
}

// globView is the sources as one call of Glob walks them. It lists a link that was
// not followed as a folder, which cannot be listed. So the link is an error exactly
// if the pattern could match something behind it.
type globView struct {
	*FS
	showsHidden bool
	// unfollowed holds the paths of the links that were listed as folders.
	unfollowed map[string]bool
	// linked counts the folders that were listed through a link.
	linked int
}

func (v *globView) shows(name string) bool { return v.showsHidden || !isHidden(name) }

// ReadDir implements fs.ReadDirFS.
func (v *globView) ReadDir(dir string) ([]fs.DirEntry, error) {
	listed, err := v.FS.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if v.unfollowed[dir] {
		return nil, LoopAt(dir)
	}
	if v.RealPath(dir) != dir {
		v.linked++
	}
	if v.linked > maxLinkedFolders {
		return nil, diag.Errorf(code.LimitExceeded, diag.Position{}, "the pattern reaches more than %d folders through links, such as %s", maxLinkedFolders, dir).
			WithHint("look for folders that hold several links to one folder")
	}
	var entries []fs.DirEntry
	for _, entry := range listed {
		name := path.Join(dir, entry.Name())
		switch {
		case !v.shows(name):
			// A hidden folder is not walked, so a gap in it does no harm.
		case isLink(entry.Type()):
			v.unfollowed[name] = true
			entries = append(entries, fs.FileInfoToDirEntry(info{files: v.FS, path: name, mode: fs.ModeDir}))
		default:
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
