package manifest

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/diag"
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
	stream := ParseStream(file, data)
	return stream.Documents, stream.Problems
}

// Stream is the result of reading a YAML or JSON stream.
type Stream struct {
	// Documents is nil if there is an error.
	Documents []Document
	// Problems holds any warnings, and then at most one error.
	Problems diag.List
	// Reason is the bare cause of that error, for a caller that words its own message.
	Reason string
}

// ParseStream is Parse, with the reason for an error beside the problems.
func ParseStream(file string, data []byte) Stream {
	if fields, ok := readCanonical(data); ok {
		return Stream{Documents: []Document{{Value: fields, Locate: locator(file, data, 0)}}}
	}
	return parseYAML(file, data)
}

func parseYAML(file string, data []byte) Stream {
	data = withYAMLEscapes(data)
	var documents []Document
	reader := &nodeReader{file: file}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for index := 0; !reader.failed(); index++ {
		var node yaml.Node
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			return Stream{Documents: documents, Problems: reader.warnings}
		}
		if err != nil {
			reader.fail(parserFault(file, data, err))
			break
		}
		root := node.Content[0]
		value := reader.value(root, 0)
		if value != nil {
			documents = append(documents, Document{Value: value, Locate: locator(file, data, index), SecondObject: reader.secondObject(root)})
		}
	}
	return Stream{Problems: append(reader.warnings, reader.fault.problem()), Reason: reader.fault.reason}
}

// locator returns the Locator of a stream's document number index. It parses the
// stream again when asked, so that no syntax tree stays in memory.
func locator(file string, data []byte, index int) Locator {
	return func(path Path) diag.Position {
		var document yaml.Node
		decoder := yaml.NewDecoder(bytes.NewReader(data))
		for range index + 1 {
			if err := decoder.Decode(&document); err != nil {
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
