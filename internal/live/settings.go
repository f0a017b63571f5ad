package live

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

// settings is a rendered Kustomization, which says how Flux applies its objects.
type settings struct {
	reference reference
	spec      map[string]any
}

func newSettings(file []*manifest.Object) *settings {
	if len(file) == 0 {
		return &settings{}
	}
	spec, _ := file[0].Fields["spec"].(map[string]any)
	return &settings{reference: reference{Namespace: file[0].Namespace(), Name: file[0].Name()}, spec: spec}
}

// transformingField names a field by which Flux changes the objects or sends them
// to another cluster, or returns "".
func (s *settings) transformingField() string {
	for _, field := range []string{"kubeConfig", "targetNamespace", "namePrefix", "nameSuffix", "patches", "images", "components", "buildMetadata"} {
		value := s.spec[field]
		isEmpty := value == nil || value == "" || manifest.Equal(value, []any{})
		if !isEmpty {
			return field
		}
	}
	return ""
}

func (s *settings) force() bool { return s.spec["force"] == true }

func (s *settings) commonMetadata() map[string]any {
	metadata, _ := s.spec["commonMetadata"].(map[string]any)
	return manifest.Merge(map[string]any{}, metadata)
}

// substitutes reports whether Flux would replace variables in the object.
func (s *settings) substitutes(fields map[string]any) bool {
	if s.spec["postBuild"] == nil || flux.Directs(fields, "substitute", "disabled") {
		return false
	}
	text, _ := json.Marshal(fields)
	return bytes.Contains(text, []byte("${"))
}

// withoutIgnored takes the fields whose drift Flux leaves alone out of both forms of an object.
func (s *settings) withoutIgnored(live, wanted map[string]any) (map[string]any, map[string]any) {
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, pointer := range flux.IgnoredPaths(manifest.ListAt(s.spec, "ignore"), &manifest.Object{Fields: wanted}) {
		keys := strings.Split(pointer, "/")[1:]
		for i, key := range keys {
			keys[i] = unescape.Replace(key)
		}
		live, _ = without(live, keys).(map[string]any)
		wanted, _ = without(wanted, keys).(map[string]any)
	}
	return live, wanted
}

// without returns value without what the keys of a JSON pointer lead to.
func without(value any, keys []string) any {
	if len(keys) == 0 {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		if inner, ok := value[keys[0]]; ok && len(keys) > 1 {
			return manifest.With(value, without(inner, keys[1:]), keys[0])
		}
		return manifest.Without(value, keys[0])
	case []any:
		i, err := strconv.Atoi(keys[0])
		if err != nil || i < 0 || i >= len(value) {
			return value
		}
		if len(keys) == 1 {
			return slices.Concat(value[:i], value[i+1:])
		}
		return slices.Concat(value[:i], []any{without(value[i], keys[1:])}, value[i+1:])
	}
	return value
}
