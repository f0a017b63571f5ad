package load

import (
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// isSensitive reports whether the fault may be about a secret value, judging by
// the keys in its path.
func (f fault) isSensitive() bool { return withoutAddress(f.path).MayHoldSecret() }

// withoutAddress drops the names of the cluster, project, instance and release
// from the start of a path. A name such as external-secrets says nothing about
// the settings below it.
func withoutAddress(path manifest.Path) manifest.Path {
	namedThings := []string{"clusters", "projects", "components", "helm", "kustomize"}
	for len(path) >= 2 && slices.Contains(namedThings, path[0].Key) {
		path = path[2:]
	}
	return path
}

// withoutValues cuts a message short where CUE starts to quote values.
func withoutValues(message string) string {
	for _, opening := range quotingOpenings() {
		if i := strings.Index(message, opening); i >= 0 {
			return message[:i+len(opening)]
		}
	}
	return message
}

// withoutBodies shortens the structs and lists in a message to {...} and [...].
// They are long, and may hold secrets that the fault's path does not reveal.
func withoutBodies(message string) string {
	var out strings.Builder
	depth := 0
	for message != "" {
		// A piece is one byte, or a whole quoted string, whose brackets do not count.
		piece := message[:1]
		if quoted, err := strconv.QuotedPrefix(message); err == nil {
			piece = quoted
		}
		message = message[len(piece):]
		if (piece == "}" || piece == "]") && depth > 0 {
			depth--
		}
		if depth == 0 {
			out.WriteString(piece)
		}
		if piece == "{" || piece == "[" {
			depth++
			hasContent := message != "" && message[0] != '}' && message[0] != ']'
			if depth == 1 && hasContent {
				out.WriteString("...")
			}
		}
	}
	return out.String()
}
