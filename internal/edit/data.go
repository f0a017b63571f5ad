package edit

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/load"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
)

// dataLiterals returns the scalars of a YAML or JSON file that stand on one line.
func dataLiterals(data []byte) []load.Literal {
	text := source.TrimBOM(data)
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil {
		return nil
	}
	f := dataFile{text: string(data), lineStarts: []int{len(data) - len(text)}}
	for i, b := range data {
		if b == '\n' {
			f.lineStarts = append(f.lineStarts, i+1)
		}
	}
	f.collect(&document, nil)
	return f.literals
}

// dataFile is a file whose literals are being collected.
type dataFile struct {
	text string
	// lineStarts holds the offset of each line.
	lineStarts []int
	literals   []load.Literal
}

func (f *dataFile) collect(n *yaml.Node, keys []string) {
	switch n.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			f.collect(pair[1], append(slices.Clip(keys), pair[0].Value))
		}
	case yaml.ScalarNode:
		f.add(n, keys)
	default:
		for _, child := range n.Content {
			f.collect(child, keys)
		}
	}
}

var (
	// anchorPattern matches the anchor in front of a scalar, if it has one.
	anchorPattern = regexp.MustCompile(`^(&\S+\s+)?`)
	quotedPattern = regexp.MustCompile(`^("(\\.|[^"\\])*"|'(''|[^'])*')`)
)

func (f *dataFile) add(n *yaml.Node, keys []string) {
	var plain any
	if n.Decode(&plain) != nil || n.Line > len(f.lineStarts) {
		return
	}
	switch number := plain.(type) {
	case int:
		plain = int64(number)
	case float64:
		plain = manifest.Number(number)
	}
	lineStart := f.lineStarts[n.Line-1]
	line, _, _ := strings.Cut(f.text[lineStart:], "\n")
	// YAML counts columns in characters.
	characters := []rune(line)
	rest := string(characters[min(n.Column-1, len(characters)):])
	rest = rest[len(anchorPattern.FindString(rest)):]
	spelling := quotedPattern.FindString(rest)
	if n.Style == 0 && strings.HasPrefix(rest, n.Value) {
		spelling = n.Value
	}
	if spelling == "" {
		return
	}
	start := lineStart + len(line) - len(rest)
	f.literals = append(f.literals, load.Literal{Start: start, End: start + len(spelling), Line: n.Line, Value: plain, Keys: keys})
}

// wordPattern matches text that needs no quotes in YAML, unless it is a keyword.
var wordPattern = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9._/@:-]*[A-Za-z0-9])?$`)

// inData returns the value for a YAML or JSON file, in the style of the literal old.
func (v value) inData(old string, isJSON bool) string {
	text, isText := v.plain.(string)
	if !isText {
		return v.spelling
	}
	keywords := []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
	isWord := wordPattern.MatchString(text) && !slices.Contains(keywords, strings.ToLower(text))
	switch {
	case isJSON || old[0] == '"':
	case old[0] != '\'' && isWord:
		return text
	case old[0] == '\'' && !strings.ContainsAny(text, "\r\n"):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always has a JSON form.
	return strings.TrimSpace(quoted.String())
}
