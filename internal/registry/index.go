package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/source"
)

// listing is one version of a chart in an index.
type listing struct {
	Version string   `json:"version" yaml:"version"`
	Digest  string   `json:"digest"  yaml:"digest"`
	URLs    []string `json:"urls"    yaml:"urls"`
}

// index is a repository's index.yaml. Parsing 30 MB of YAML takes seconds, so
// the text is cut into one section for each chart. Only the sections that are
// asked for are parsed.
type index struct {
	// sections is nil if the text is not laid out the way tools write it.
	sections map[string][]byte
	// whole parses the entire text, on its first call.
	whole func() (map[string][]listing, error)
}

var errNoIndex = errors.New("it is not the index of a Helm repository")

func newIndex(text []byte) *index {
	text = source.TrimBOM(text)
	return &index{
		sections: cutSections(text),
		whole:    sync.OnceValues(func() (map[string][]listing, error) { return parseIndex(text) }),
	}
}

// listings returns the versions of a chart, which are none if the index lacks it.
func (x *index) listings(name string) ([]listing, error) {
	if x.sections != nil {
		var entry map[string][]listing
		// A section that refers to an anchor in another section cannot be parsed alone.
		if yaml.Unmarshal(x.sections[name], &entry) == nil {
			return entry[name], nil
		}
	}
	entries, err := x.whole()
	return entries[name], err
}

// names returns the names of all charts, in no order.
func (x *index) names() []string {
	if x.sections != nil {
		return slices.Collect(maps.Keys(x.sections))
	}
	entries, _ := x.whole()
	return slices.Collect(maps.Keys(entries))
}

// parseIndex reads a whole index, which Helm accepts as JSON or as YAML.
func parseIndex(text []byte) (map[string][]listing, error) {
	var file struct {
		APIVersion string               `json:"apiVersion" yaml:"apiVersion"`
		Entries    map[string][]listing `json:"entries"    yaml:"entries"`
	}
	parsed := json.Unmarshal(text, &file) == nil || yaml.Unmarshal(text, &file) == nil
	hasIndexFields := file.APIVersion != "" || file.Entries != nil
	if !parsed || !hasIndexFields {
		return nil, errNoIndex
	}
	return file.Entries, nil
}

// cutSections splits the mapping under `entries:` into the text of each chart,
// going by indentation alone. It returns nil for any layout that needs a real parser.
func cutSections(text []byte) map[string][]byte {
	// YAML also ends a line at a lone CR, which bytes.Lines does not.
	if bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n")) {
		return nil
	}
	body, found := afterEntriesLine(text)
	if !found {
		return nil
	}
	sections := map[string][]byte{}
	var (
		name       string // the chart whose section is being read
		start      int    // where that section starts in body
		nameIndent int    // how far the names of charts are indented
		lineEnd    int
	)
	for line := range bytes.Lines(body) {
		lineStart := lineEnd
		lineEnd += len(line)
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		inSection := name != ""
		if inSection && indent > nameIndent {
			continue
		}
		content := bytes.TrimSpace(line)
		if len(content) == 0 || content[0] == '#' {
			continue
		}
		// YAML lets a list's items be indented as far as the key that holds the list.
		isListItem := string(content) == "-" || bytes.HasPrefix(content, []byte("- "))
		if inSection && indent == nameIndent && isListItem {
			continue
		}
		key, value, ok := cutPlainKey(string(content))
		if !ok {
			return nil
		}
		if inSection {
			sections[name] = body[start:lineStart]
		}
		if indent == 0 {
			return sections // The next top-level key ends the entries.
		}
		hasInlineValue := value != "" && value != " []"
		isRepeated := sections[key] != nil
		if hasInlineValue || isRepeated || indent < nameIndent {
			return nil
		}
		name = key
		start = lineStart
		nameIndent = indent
	}
	if name != "" {
		sections[name] = body[start:]
	}
	return sections
}

// afterEntriesLine returns the text that follows the top-level line `entries:`.
func afterEntriesLine(text []byte) (rest []byte, found bool) {
	rest = text
	for line := range bytes.Lines(text) {
		rest = rest[len(line):]
		if line[0] != ' ' && string(bytes.TrimSpace(line)) == "entries:" {
			return rest, true
		}
	}
	return nil, false
}

// cutPlainKey splits a line at its first colon. ok is false unless the key,
// without its quotes, has only characters that mean nothing special to YAML.
func cutPlainKey(line string) (key, value string, ok bool) {
	const plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"
	key, value, hasColon := strings.Cut(line, ":")
	if isQuoted(key) {
		key = key[1 : len(key)-1]
	}
	isPlain := key != "" && strings.Trim(key, plainCharacters) == ""
	return key, value, hasColon && isPlain
}

func isQuoted(text string) bool {
	if len(text) <= 2 || text[0] != text[len(text)-1] {
		return false
	}
	return text[0] == '"' || text[0] == '\''
}
