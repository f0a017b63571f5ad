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

// tokenKey is the annotation that holds an object's token. A token says which
// input or generator the object came from, even after Kustomize has renamed the
// object. Kustomize keeps keys with this prefix through JSON patches.
const tokenKey = "internal.config.kubernetes.io/platen-origin"

const generatedPrefix = "step-"

// generatedToken returns the token for the objects that a generator step makes.
func generatedToken(step int) string { return generatedPrefix + strconv.Itoa(step) }

// built is an object that came out of Kustomize.
type built struct {
	fields map[string]any
	// token is the number of an input, a generatedToken, or "" if unknown.
	token string
	// isGuessed is set if the object had lost its token.
	isGuessed bool
}

func (b built) object() *manifest.Object { return &manifest.Object{Fields: b.fields} }

// input returns the index of the input that the object was, if it was one.
func (b built) input() (int, bool) {
	i, err := strconv.Atoi(b.token)
	return i, err == nil
}

// collect turns Kustomize's output into manifest data, and ties each object to
// its input by its token.
func (p *plan) collect(resources resmap.ResMap) ([]built, error) {
	objects := make([]built, resources.Size())
	claims := map[string]int{} // How many objects carry each token.
	for i, resource := range resources.Resources() {
		value, err := fromNode(resource.YNode())
		if err != nil {
			return nil, fmt.Errorf("%s/%s: %w", resource.GetKind(), resource.GetName(), err)
		}
		objects[i] = built{fields: manifest.MapAt(value), token: resource.GetAnnotations(tokenKey)[tokenKey]}
		// A user's patch can write any text into the annotation.
		input, isNumber := objects[i].input()
		if isNumber && (input < 0 || input >= len(p.inputs)) {
			objects[i].token = ""
		}
		claims[objects[i].token]++
	}
	for i := range objects {
		// A step may have cleared the annotations, or copied them from another object.
		if token := objects[i].token; token == "" || claims[token] > 1 {
			objects[i].token = p.recognize(objects[i].object(), claims)
			objects[i].isGuessed = true
		}
		// The token may have been the only annotation.
		metadata := manifest.MapAt(objects[i].fields, "metadata")
		if len(manifest.MapAt(metadata, "annotations")) == 0 {
			delete(metadata, "annotations")
		}
		if input, ok := objects[i].input(); ok {
			objects[i].fields = p.restore(objects[i].fields, p.inputs[input])
		}
	}
	return objects, nil
}

// recognize guesses the token of an object that lost its own, and claims that
// token. It picks the unclaimed input of the same kind whose name makes up most
// of the object's name. It returns "" if no input fits.
func (p *plan) recognize(object *manifest.Object, claims map[string]int) (token string) {
	best := 0
	for i, input := range p.inputs {
		isClaimed := claims[strconv.Itoa(i)] == 1
		if isClaimed || input.GroupKind() != object.GroupKind() || !strings.Contains(object.Name(), input.Name()) {
			continue
		}
		// The namespace only decides between names of equal length.
		score := 2 * len(input.Name())
		if input.Namespace() == object.Namespace() {
			score++
		}
		if score > best {
			best = score
			token = strconv.Itoa(i)
		}
	}
	if token != "" {
		claims[token] = 1
	}
	return token
}

// restore undoes the changes that no step asked for: those of plan.staged, and
// those that Kustomize makes to every object. It changes fields in place.
func (p *plan) restore(fields map[string]any, input *manifest.Object) map[string]any {
	if items, ok := fields[hiddenItems]; ok {
		fields["items"] = items
		delete(fields, hiddenItems)
	}
	metadata := manifest.MapAt(fields, "metadata")
	before := manifest.MapAt(input.Fields, "metadata")
	hasStagedNamespace := p.namespace != "" && metadata["namespace"] == p.namespace
	if input.Namespace() == "" && (input.ClusterScoped || hasStagedNamespace) {
		restoreKey(metadata, before, "namespace")
	}
	// Kustomize turns every annotation into a string. The checks must see the original.
	annotations := manifest.MapAt(metadata, "annotations")
	for key, value := range manifest.MapAt(before, "annotations") {
		if _, isText := value.(string); !isText && annotations[key] == annotationText(value) {
			annotations[key] = value
		}
	}
	// Kustomize drops an empty or null annotations field.
	if len(annotations) == 0 && len(manifest.MapAt(before, "annotations")) == 0 {
		restoreKey(metadata, before, "annotations")
	}
	return manifest.MapAt(withExactIntegers(fields, input.Fields))
}

// restoreKey gives key the value that it has in before, or deletes the key.
func restoreKey(fields, before map[string]any, key string) {
	if value, ok := before[key]; ok {
		fields[key] = value
	} else {
		delete(fields, key)
	}
}

// annotationText returns the string into which Kustomize turns an annotation
// that is not a string.
func annotationText(value any) string {
	if len(manifest.MapAt(value)) > 0 || len(manifest.ListAt(value)) > 0 {
		return ""
	}
	return strings.Trim(string(manifest.AppendYAML(nil, value)), "{}[]\n")
}

// withExactIntegers puts back large integers from before. Kustomize rounds them
// to float64 when it applies any JSON patch to the object. value changes in place.
func withExactIntegers(value, before any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = withExactIntegers(inner, manifest.MapAt(before)[key])
		}
	case []any:
		for i := range min(len(value), len(manifest.ListAt(before))) {
			value[i] = withExactIntegers(value[i], manifest.ListAt(before)[i])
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
	switch node.Kind {
	case yaml.DocumentNode:
		return fromNode(node.Content[0])
	case yaml.AliasNode:
		return nil, fmt.Errorf("unexpected YAML alias")
	case yaml.MappingNode:
		// Content holds keys and values in turn.
		fields := make(map[string]any, len(node.Content)/2)
		for i := 0; i < len(node.Content); i += 2 {
			key := unshield(node.Content[i].Value)
			if key == tokenKey {
				continue
			}
			value, err := fromNode(node.Content[i+1])
			if err != nil {
				return nil, err
			}
			fields[key] = value
		}
		return fields, nil
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			value, err := fromNode(item)
			if err != nil {
				return nil, err
			}
			list[i] = value
		}
		return list, nil
	}
	return fromScalar(node)
}

func fromScalar(node *yaml.Node) (any, error) {
	switch node.ShortTag() {
	case yaml.NodeTagString, "!!timestamp", yaml.MergeTag:
		// To Kubernetes, a date and "<<" are plain strings.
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
