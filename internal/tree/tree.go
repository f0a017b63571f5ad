// Package tree knows the layout of rendered/, and reads, compares and writes it.
package tree

import (
	"bytes"
	"maps"
	"slices"
	"strings"
)

// Files holds the files that platen owns, by their path below rendered/.
type Files map[string][]byte

// Paths returns the paths in order.
func (f Files) Paths() []string { return slices.Sorted(maps.Keys(f)) }

// Tree is a rendered/ as it exists, on disk or in a commit. The zero value
// stands for a rendered/ that does not exist yet.
type Tree struct {
	Files Files
	// Foreign holds everything else, which platen leaves alone.
	Foreign map[string]Foreign
	// Dirs holds the folders that exist.
	Dirs map[string]bool
	// Interrupted is set if a writer was stopped before it had cleaned up.
	Interrupted bool
}

// Foreign is a file or link that platen did not write.
type Foreign struct {
	IsLink bool
	// IsListed marks a file that platen's index lists. It may have lost its
	// header, so it can be written again, but it is never pruned.
	IsListed bool
	// Data is set only at a path where platen could have written a file.
	Data []byte
}

// Action is what happens to a file.
type Action string

// A file is added, changed or removed.
const (
	Added   Action = "added"
	Changed Action = "changed"
	Removed Action = "removed"
)

// Change is one step from an existing tree to a wanted one.
type Change struct {
	Path   string
	Action Action
	// Data is the new contents, or the old contents of a removed file.
	Data []byte
}

// Compare returns the changes that turn old into wanted, sorted by path. Line
// ends do not count, since git may have changed them on checkout.
func Compare(old, wanted Files) []Change {
	var changes []Change
	for name, data := range wanted {
		if before, ok := old[name]; !ok {
			changes = append(changes, Change{Path: name, Action: Added, Data: data})
		} else if !sameText(before, data) {
			changes = append(changes, Change{Path: name, Action: Changed, Data: data})
		}
	}
	for name, data := range old {
		if _, ok := wanted[name]; !ok {
			changes = append(changes, Change{Path: name, Action: Removed, Data: data})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

// sameText reports whether two files are equal apart from their line ends.
func sameText(a, b []byte) bool { return bytes.Equal(a, b) || bytes.Equal(withLF(a), withLF(b)) }

func withLF(data []byte) []byte {
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}
