package ignore

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"platen.dev/platen/internal/tree"
)

// Artifact tells which files of a git repository Flux leaves out of its artifact.
type Artifact struct {
	files fluxMatcher
	// given holds the patterns of the GitRepository's spec.ignore, which come last.
	given []gitignore.Pattern
}

// NewArtifact reads the .sourceignore files of top. given is the GitRepository's spec.ignore.
func NewArtifact(top fs.FS, given string) *Artifact {
	return &Artifact{
		files: fluxMatcher{repository: newRepository(top, ".", &tree.Tree{}), folders: map[string][]*fluxRule{}},
		given: sourceignore.ReadPatterns(strings.NewReader(given), nil),
	}
}

// Hides reports whether a file never reaches Flux. It is not safe for concurrent use.
func (a *Artifact) Hides(name string) bool {
	var patterns []gitignore.Pattern
	for _, r := range a.files.rules(path.Dir(name)) {
		patterns = append(patterns, r.pattern)
	}
	patterns = slices.Concat(patterns, a.given)
	// Flux's default patterns, such as .sops.yaml and .github/, count only if there are no others.
	if len(patterns) == 0 {
		patterns = sourceignore.DefaultPatterns(nil)
	}
	return sourceignore.NewMatcher(patterns).Match(strings.Split(name, "/"), false)
}

// IsHiddenBySpec reports whether spec.ignore alone hides a file, so that no .sourceignore can bring it back.
func (a *Artifact) IsHiddenBySpec(name string) bool {
	return sourceignore.NewMatcher(a.given).Match(strings.Split(name, "/"), false)
}
