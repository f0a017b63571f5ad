package kustomize

import (
	"maps"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/api/filters/imagetag"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"platen.dev/platen/internal/manifest"
)

// onlyImages reports whether the plan does nothing, or nothing but set images,
// the commonest step. It then needs no build: only the image references change.
func (p *plan) onlyImages() bool {
	return !slices.ContainsFunc(p.layers, func(l *layer) bool { return l.component || l.settings["configurations"] != nil }) &&
		!slices.ContainsFunc(p.steps, func(s *step) bool { return s.field != "images" || asMap(s.value)["tagSuffix"] != nil })
}

// withImages runs a variant of a plan that has only images.
func (p *plan) withImages(v variant) []built {
	results := make([]built, len(p.inputs))
	for i, object := range p.inputs {
		results[i] = built{fields: object.Fields, token: strconv.Itoa(i)}
	}
	for _, s := range p.steps[:v.steps] {
		replace := imageReplacer(v.valueOf(s))
		for i := s.layer.inputs.start; i < s.layer.inputs.end; i++ {
			if !p.inputs[i].IsCRD() {
				fields, _ := replaceImages(results[i].fields, "", replace)
				results[i].fields = replaceImageVolumes(asMap(fields), replace)
			}
		}
	}
	return slices.DeleteFunc(results, func(result built) bool { return isLocalConfig(result.object()) })
}

// imageReplacer asks Kustomize's own filter what an entry makes of a reference.
func imageReplacer(entry any) func(string) string {
	var filter imagetag.LegacyFilter
	_ = decodeInto(&filter.ImageTag, entry) // conform has checked it
	known := map[string]string{}
	return func(image string) string {
		if _, ok := known[image]; !ok {
			value := yaml.NewStringRNode(image).YNode()
			pod := yaml.MustParse("{kind: Pod, containers: [{image: a}]}")
			pod.YNode().Content[3].Content[0].Content[1] = value
			_, _ = filter.Filter([]*yaml.RNode{pod}) // it fails only on another shape
			known[image] = value.Value
		}
		return known[image]
	}
}

// replaceImages changes the image of every container within value, which stands
// under key, and reports whether any differs.
func replaceImages(value any, key string, replace func(string) string) (any, bool) {
	differs := false
	switch value := value.(type) {
	case map[string]any:
		fields := value
		for key, inner := range value {
			if replaced, ok := replaceImages(inner, key, replace); ok {
				if !differs {
					fields, differs = maps.Clone(value), true
				}
				fields[key] = replaced
			}
		}
		return fields, differs
	case []any:
		list := value
		for i, item := range value {
			replaced, ok := replaceImages(item, "", replace)
			if image := asText(asMap(item)["image"]); image != "" && isContainerList(key) && replace(image) != image {
				replaced, ok = manifest.With(asMap(replaced), replace(image), "image"), true
			}
			if ok {
				if !differs {
					list, differs = slices.Clone(value), true
				}
				list[i] = replaced
			}
		}
		return list, differs
	}
	return value, false
}

func isContainerList(key string) bool { return key == "containers" || key == "initContainers" }

func replaceImageVolumes(fields map[string]any, replace func(string) string) map[string]any {
	for _, keys := range [][]string{
		{"spec", "volumes"}, {"spec", "template", "spec", "volumes"}, {"spec", "jobTemplate", "spec", "template", "spec", "volumes"},
	} {
		for i, volume := range asList(manifest.Dig(fields, keys...)) {
			if image := asText(manifest.Dig(volume, "image", "reference")); image != "" && replace(image) != image {
				volumes := slices.Clone(asList(manifest.Dig(fields, keys...)))
				volumes[i] = manifest.With(asMap(volume), replace(image), "image", "reference")
				fields = manifest.With(fields, volumes, keys...)
			}
		}
	}
	return fields
}
