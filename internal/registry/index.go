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
)

// listing is one version of a chart in an index.
type listing struct {
	Version string   `json:"version" yaml:"version"`
	Digest  string   `json:"digest"  yaml:"digest"`
	URLs    []string `json:"urls"    yaml:"urls"`
}

// index is a repository's index.yaml. Parsing 30 MB of YAML takes seconds, so
// it is cut into one section a chart, and only those asked for are parsed.
type index struct {
	// sections is nil if the text is not laid out the way tools write it.
	sections map[string][]byte
	whole    func() (map[string][]listing, error)
}

var errNoIndex = errors.New("it is not the index of a Helm repository")

func newIndex(text []byte) *index {
	text = bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
	return &index{
		sections: cutSections(text),
		whole:    sync.OnceValues(func() (map[string][]listing, error) { return parseIndex(text) }),
	}
}

// listings returns the versions of a chart, which are none if the index lacks it.
func (x *index) listings(name string) ([]listing, error) {
	if x.sections != nil {
		var entry map[string][]listing
		// A section fails alone if it refers to an anchor in another.
		if yaml.Unmarshal(x.sections[name], &entry) == nil {
			return entry[name], nil
		}
	}
	entries, err := x.whole()
	return entries[name], err
}

func (x *index) names() []string {
	if x.sections != nil {
		return slices.Collect(maps.Keys(x.sections))
	}
	entries, _ := x.whole()
	return slices.Collect(maps.Keys(entries))
}

func parseIndex(text []byte) (map[string][]listing, error) {
	var file struct {
		APIVersion string               `json:"apiVersion" yaml:"apiVersion"`
		Entries    map[string][]listing `json:"entries"    yaml:"entries"`
	}
	if json.Unmarshal(text, &file) != nil && yaml.Unmarshal(text, &file) != nil || file.APIVersion == "" && file.Entries == nil {
		return nil, errNoIndex
	}
	return file.Entries, nil
}

// cutSections finds the keys under `entries:` by their indentation. It returns
// nil as soon as it meets anything that it is not sure of.
func cutSections(text []byte) map[string][]byte {
	var (
		sections      map[string][]byte
		name          string
		start, offset int
		depth         int
	)
	for line := range bytes.Lines(text) {
		here := offset
		offset += len(line)
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		if depth > 0 && indent > depth {
			continue
		}
		switch content = bytes.TrimSpace(content); {
		case sections == nil && indent == 0 && string(content) == "entries:":
			sections = map[string][]byte{}
		case sections == nil || len(content) == 0 || content[0] == '#':
		case indent == depth && name != "" && (string(content) == "-" || bytes.HasPrefix(content, []byte("- "))):
		default:
			key, ok := plainKey(string(content), indent == 0)
			if !ok || indent != 0 && indent < depth || indent != 0 && (key == name || sections[key] != nil) {
				return nil
			}
			if name != "" {
				sections[name] = text[start:here]
			}
			if indent == 0 {
				return sections
			}
			name, start, depth = key, here, indent
		}
	}
	if name != "" {
		sections[name] = text[start:]
	}
	return sections
}

// plainKey reads a line that starts with a simple key. Only at the top level may
// anything but an empty list follow it.
func plainKey(line string, top bool) (string, bool) {
	key, value, ok := strings.Cut(line, ":")
	if len(key) > 2 && key[0] == key[len(key)-1] && (key[0] == '"' || key[0] == '\'') {
		key = key[1 : len(key)-1]
	}
	const simple = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"
	return key, ok && key != "" && strings.Trim(key, simple) == "" && (top || value == "" || value == " []")
}
