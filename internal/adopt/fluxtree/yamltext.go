package fluxtree

import (
	"bytes"
	"errors"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/manifest"
)

// valuesAsWritten returns spec.values of the HelmRelease in a file that has these values,
// with their comments. It returns nil if they do not stand alone, as with an anchor outside them.
func valuesAsWritten(file []byte, values map[string]any) []byte {
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	for {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return nil
		}
		if len(document.Content) == 0 {
			continue
		}
		node := child(child(document.Content[0], "spec"), "values")
		if node == nil {
			continue
		}
		node.Style = 0
		text, err := printNode(node)
		if err != nil {
			continue
		}
		if read, _ := manifest.Parse("", text); len(read) == 1 && manifest.Equal(read[0].Value, values) {
			return text
		}
	}
}

// child returns the value of a key in a mapping, or nil.
func child(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

func printNode(node *yaml.Node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(node), encoder.Close())
	return text.Bytes(), err
}

// withComponent returns the text of a kustomization with one more entry under components.
// A file without that field keeps every byte.
func withComponent(text []byte, name string) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil || len(document.Content) == 0 {
		return nil, errors.New("it is not a kustomization")
	}
	top := document.Content[0]
	list := child(top, "components")
	if list == nil && top.Style != yaml.FlowStyle {
		lineEnd := "\n"
		if bytes.Contains(text, []byte("\r\n")) {
			lineEnd = "\r\n"
		}
		if !bytes.HasSuffix(text, []byte("\n")) {
			text = append(bytes.Clone(text), lineEnd...)
		}
		return append(bytes.Clone(text), "components: ["+name+"]"+lineEnd...), nil
	}
	if list == nil {
		list = &yaml.Node{}
		top.Content = append(top.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "components"}, list)
	}
	list.Kind = yaml.SequenceNode
	list.Tag = ""
	list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name})
	return printNode(&document)
}
