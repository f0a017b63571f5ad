package helmfile

import (
	"slices"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/manifest"
)

// minWord is the length from which a word that git lacks counts, whatever its key.
const minWord = 6

// findUnwritten returns the path of a value that is not made of words in git, or "". Such a value comes from the
// environment, a command, a secret store or an encrypted file. A template that only joins words of git passes.
func (h *Helmfile) findUnwritten(values map[string]any) string {
	found := ""
	plan.Scalars(values, func(at manifest.Path, text string, isSuspect bool) {
		isUnwritten := func(word string) bool { return (isSuspect || len(word) >= minWord) && !h.isWritten(word) }
		if found == "" && slices.ContainsFunc(plan.Words(text), isUnwritten) {
			found = at.String()
		}
	})
	return found
}

func (h *Helmfile) isWritten(word string) bool {
	if h.trackedWords == nil {
		h.trackedWords = map[string]bool{}
		names, _ := h.Files.Glob("**/*")
		for _, name := range slices.DeleteFunc(names, h.IsUntracked) {
			data, _ := h.Files.ReadFile(name)
			for _, w := range plan.Words(string(data)) {
				h.trackedWords[w] = true
			}
		}
	}
	return h.trackedWords[word]
}
