package kustomize

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"platen.dev/platen/internal/manifest"
)

// tokenKey is an annotation that says what an object was before Kustomize
// renamed it. Kustomize keeps keys with this prefix through JSON patches.
const tokenKey = "internal.config.kubernetes.io/platen-origin"

const generatedPrefix = "step-"

func generatedToken(step int) string { return generatedPrefix + strconv.Itoa(step) }

// built is an object that came out of Kustomize.
type built struct {
	fields map[string]any
	// token is the number of an input, a generatedToken, or "" if unknown.
	token string
}

func (b built) object() *manifest.Object { return &manifest.Object{Fields: b.fields} }

// input returns the index of the input that the object was, if it was one.
func (b built) input() (int, bool) {
	i, err := strconv.Atoi(b.token)
	return i, err == nil
}

func (p *plan) collect(resources resmap.ResMap) ([]built, error) {
	objects := make([]built, resources.Size())
	claims := map[string]int{}
	for i, resource := range resources.Resources() {
		value, err := fromNode(resource.YNode())
		if err != nil {
			return nil, fmt.Errorf("%s/%s: %w", resource.GetKind(), resource.GetName(), err)
		}
		objects[i] = built{fields: asMap(value), token: resource.GetAnnotations(tokenKey)[tokenKey]}
		if input, ok := objects[i].input(); ok && (input < 0 || input >= len(p.inputs)) {
			objects[i].token = ""
		}
		claims[objects[i].token]++
	}
	for i := range objects {
		// A step may have cleared the annotations, or copied them from another object.
		if token := objects[i].token; token == "" || claims[token] > 1 {
			objects[i].token = p.recognize(objects[i].object(), claims)
		}
		if metadata := asMap(objects[i].fields["metadata"]); len(asMap(metadata["annotations"])) == 0 {
			delete(metadata, "annotations")
		}
		if input, ok := objects[i].input(); ok {
			objects[i].fields = p.restore(objects[i].fields, p.inputs[input])
		}
	}
	return objects, nil
}

// recognize finds the unclaimed input whose name makes up most of the object's.
func (p *plan) recognize(object *manifest.Object, claims map[string]int) (token string) {
	best := 0
	for i, input := range p.inputs {
		if claims[strconv.Itoa(i)] == 1 || input.GroupKind() != object.GroupKind() || !strings.Contains(object.Name(), input.Name()) {
			continue
		}
		score := 2 * len(input.Name())
		if input.Namespace() == object.Namespace() {
			score++
		}
		if score > best {
			best, token = score, strconv.Itoa(i)
		}
	}
	if token != "" {
		claims[token] = 1
	}
	return token
}

// restore undoes what staging did to an input, and what Kustomize does to any
// object on its way through.
func (p *plan) restore(fields map[string]any, input *manifest.Object) map[string]any {
	if items, ok := fields[hiddenItems]; ok {
		fields["items"] = items
		delete(fields, hiddenItems)
	}
	metadata, before := asMap(fields["metadata"]), asMap(input.Fields["metadata"])
	if input.Namespace() == "" && (input.ClusterScoped || p.namespace != "" && metadata["namespace"] == p.namespace) {
		restoreKey(metadata, before, "namespace")
	}
	annotations := asMap(metadata["annotations"])
	for key, value := range asMap(before["annotations"]) {
		if _, isText := value.(string); !isText && annotations[key] == annotationText(value) {
			annotations[key] = value
		}
	}
	if len(annotations)+len(asMap(before["annotations"])) == 0 {
		restoreKey(metadata, before, "annotations")
	}
	return asMap(withExactIntegers(fields, input.Fields))
}

func restoreKey(fields, before map[string]any, key string) {
	if value, ok := before[key]; ok {
		fields[key] = value
	} else {
		delete(fields, key)
	}
}

// annotationText returns the text that Kustomize makes of a value that is none.
func annotationText(value any) string {
	if len(asMap(value))+len(asList(value)) > 0 {
		return ""
	}
	return strings.Trim(string(manifest.AppendYAML(nil, value)), "{}[]\n")
}

// withExactIntegers puts back the integers that a JSON patch elsewhere in the
// object made Kustomize round. It changes value.
func withExactIntegers(value, before any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = withExactIntegers(inner, asMap(before)[key])
		}
	case []any:
		for i := range min(len(value), len(asList(before))) {
			value[i] = withExactIntegers(value[i], asList(before)[i])
		}
	case int64, float64:
		if was, ok := before.(int64); ok && value == manifest.Number(float64(was)) {
			return was
		}
	}
	return value
}

// fromNode reads manifest data from kyaml's tree, leaving out tokens.
func fromNode(node *yaml.Node) (any, error) {
	var err error
	switch node.Kind {
	case yaml.DocumentNode:
		return fromNode(node.Content[0])
	case yaml.AliasNode:
		return nil, fmt.Errorf("unexpected YAML alias")
	case yaml.MappingNode:
		fields := make(map[string]any, len(node.Content)/2)
		for i := 0; i < len(node.Content) && err == nil; i += 2 {
			if key := unshield(node.Content[i].Value); key != tokenKey {
				fields[key], err = fromNode(node.Content[i+1])
			}
		}
		return fields, err
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = fromNode(node.Content[i])
		}
		return list, err
	}
	return fromScalar(node)
}

func fromScalar(node *yaml.Node) (any, error) {
	if tag := node.ShortTag(); tag == yaml.NodeTagString || tag == "!!timestamp" || tag == yaml.MergeTag {
		return unshield(node.Value), nil
	}
	var value any
	if node.Decode(&value) != nil {
		return nil, fmt.Errorf("a value does not fit the type %s of the field that it replaces", strings.TrimPrefix(node.ShortTag(), "!!"))
	}
	switch value := value.(type) {
	case int:
		return int64(value), nil
	case uint64:
		return float64(value), nil
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return nil, fmt.Errorf("a number is not finite")
		}
		return manifest.Number(value), nil
	}
	return value, nil
}
