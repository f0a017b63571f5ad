package source

import (
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Place is a file or folder, of the repository or of a source that was fetched.
type Place struct {
	Files *FS
	Path  string
	// Top is the folder that holds all of a fetched source. It is "" in the repository.
	Top string
}

// IsFetched reports whether the place is outside the repository.
func (p Place) IsFetched() bool { return p.Top != "" }

// Join resolves a path relative to the place, which must be a folder.
func (p Place) Join(relative string) (Place, error) {
	joined, err := Join(p.Path, relative)
	if p.IsFetched() && (err != nil || !p.Holds(joined)) {
		return Place{}, diag.Errorf(code.InvalidPath, diag.Position{}, "the path %q leaves %s", relative, p.Top).
			WithHint("what is fetched can name only its own files, and other URLs")
	}
	p.Path = joined
	return p, err
}

// Holds reports whether name is within the fetched source that the place belongs to.
func (p Place) Holds(name string) bool {
	return p.IsFetched() && strings.HasPrefix(name+"/", p.Top+"/")
}

// Claim returns problems, with those in the fetched source moved to the user's line
// at. The user has no such files, so their positions go into the messages.
func (p Place) Claim(problems diag.List, at diag.Position) diag.List {
	claimed := slices.Clone(problems)
	for i, problem := range claimed {
		if p.Holds(problem.Position.File) {
			claimed[i].Message = problem.Position.String() + ": " + problem.Message
			claimed[i].Position = at
		}
	}
	return claimed
}
