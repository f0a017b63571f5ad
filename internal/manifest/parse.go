package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Document is one document of a YAML or JSON stream.
type Document struct {
	Value  any
	Locate Locator
	// SecondObject is set where both kind and metadata come twice, as they do
	// when a --- is missing.
	SecondObject diag.Position
}

// Parse reads a YAML or JSON stream as kubectl and Helm do, leaving out empty
// documents. The name of the file is used for positions only.
func Parse(file string, data []byte) ([]Document, diag.List) {
	data = withYAMLEscapes(data)
	var documents []Document
	reader := &nodeReader{file: file}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for index := 0; !reader.problems.HasErrors(); index++ {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, reader.problems
		} else if err != nil {
			reader.problems.Add(SyntaxProblem(file, data, err))
		} else if value := reader.value(node.Content[0], 0); value != nil {
			documents = append(documents, Document{Value: value, Locate: locator(file, data, index), SecondObject: reader.secondObject(node.Content[0])})
		}
	}
	return nil, reader.problems
}

var (
	syntaxLine    = regexp.MustCompile(`(?s)yaml: line (\d+): (.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// SyntaxProblem turns an error of a go-yaml parser on data into a problem at
// its line. It never repeats the file's text, which may be a password.
func SyntaxProblem(file string, data []byte, err error) diag.Problem {
	pos, message := diag.Position{File: file, Line: 1, Column: 1}, err.Error()
	if _, after, ok := strings.Cut(message, "yaml: "); ok {
		message = after
	}
	if match := syntaxLine.FindStringSubmatch(err.Error()); match != nil {
		pos.Line, _ = strconv.Atoi(match[1])
		message = match[2]
	}
	if match := unknownAnchor.FindStringSubmatch(message); match != nil {
		before, _, _ := bytes.Cut(data, []byte("*"+match[1]))
		pos.Line = 1 + bytes.Count(before, []byte("\n"))
		return diag.Errorf(code.InvalidYAML, pos, "invalid YAML: an alias has no anchor").WithHint("quote a value that starts with *")
	}
	if strings.Contains(message, "exceeded max depth") {
		return tooDeep(pos)
	}
	problem := diag.Errorf(code.InvalidYAML, pos, "invalid YAML: %s", message)
	if bytes.Contains(data, []byte("\n<<<<<<< ")) || bytes.HasPrefix(data, []byte("<<<<<<< ")) {
		return problem.WithHint("the file has an unresolved merge conflict")
	}
	return problem.WithHint("check the indentation (spaces, not tabs) and quotes on and just below this line")
}

// locator parses the stream again when asked, so that no syntax tree stays in memory.
func locator(file string, data []byte, index int) Locator {
	return func(path Path) diag.Position {
		var document yaml.Node
		decoder := yaml.NewDecoder(bytes.NewReader(data))
		for range index + 1 {
			if decoder.Decode(&document) != nil {
				return diag.Position{File: file}
			}
		}
		node, mark := document.Content[0], document.Content[0]
		for _, segment := range path {
			inner, innerMark := child(node, segment)
			if inner == nil {
				break
			}
			node, mark = inner, innerMark
		}
		return diag.Position{File: file, Line: mark.Line, Column: mark.Column}
	}
}

// child returns the node at a segment, and the node to point at: a map's key.
func child(node *yaml.Node, segment Segment) (inner, mark *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch {
	case segment.IsIndex && node.Kind == yaml.SequenceNode && segment.Index < len(node.Content):
		return node.Content[segment.Index], node.Content[segment.Index]
	case !segment.IsIndex && node.Kind == yaml.MappingNode:
		for i := len(node.Content) - 2; i >= 0; i -= 2 {
			if node.Content[i].Value == segment.Key {
				return node.Content[i+1], node.Content[i]
			}
		}
	}
	return nil, nil
}
