package kustomize

import (
	"maps"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/api/filters/imagetag"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"platen.dev/platen/internal/manifest"
)

// onlyImages reports whether the plan has no steps but images, the commonest step.
// Such a plan needs no run of Kustomize, because only image references change.
func (p *plan) onlyImages() bool {
	for _, l := range p.layers {
		// A Component reaches the objects of other layers, and configurations can
		// name further fields that hold images.
		if l.component || l.settings["configurations"] != nil {
			return false
		}
	}
	for _, s := range p.steps {
		if s.field != "images" || manifest.Dig(s.value, "tagSuffix") != nil {
			return false
		}
	}
	return true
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
				results[i].fields = replaceImageVolumes(manifest.MapAt(fields), replace)
			}
		}
	}
	return slices.DeleteFunc(results, func(result built) bool { return isLocalConfig(result.object()) })
}

// imageReplacer returns a function that applies an entry of images to one image
// reference. The function runs Kustomize's own filter on a minimal Pod, once for
// each distinct reference.
func imageReplacer(entry any) func(string) string {
	var filter imagetag.LegacyFilter
	_ = decodeInto(&filter.ImageTag, entry) // conform has checked the entry.
	known := map[string]string{}
	return func(image string) string {
		if replaced, ok := known[image]; ok {
			return replaced
		}
		imageNode := yaml.NewStringRNode(image).YNode()
		pod := yaml.MustParse("{kind: Pod, containers: [{image: a}]}")
		// The Content of a map holds keys and values in turn.
		containers := pod.YNode().Content[3]
		containers.Content[0].Content[1] = imageNode
		_, _ = filter.Filter([]*yaml.RNode{pod}) // The filter cannot fail on a Pod of this shape.
		known[image] = imageNode.Value
		return imageNode.Value
	}
}

// replaceImages returns value with the image of every container replaced, and
// reports whether any image changed. key is the map key that holds value. Only
// the maps and lists on the way to a changed image are copied.
func replaceImages(value any, key string, replace func(string) string) (any, bool) {
	switch value := value.(type) {
	case map[string]any:
		var copied map[string]any
		for key, inner := range value {
			replaced, differs := replaceImages(inner, key, replace)
			if !differs {
				continue
			}
			if copied == nil {
				copied = maps.Clone(value)
			}
			copied[key] = replaced
		}
		if copied != nil {
			return copied, true
		}
	case []any:
		var copied []any
		for i, item := range value {
			replaced, differs := replaceImages(item, "", replace)
			image := manifest.TextAt(item, "image")
			isContainer := image != "" && isContainerList(key)
			if isContainer && replace(image) != image {
				replaced = manifest.With(manifest.MapAt(replaced), replace(image), "image")
				differs = true
			}
			if !differs {
				continue
			}
			if copied == nil {
				copied = slices.Clone(value)
			}
			copied[i] = replaced
		}
		if copied != nil {
			return copied, true
		}
	}
	return value, false
}

func isContainerList(key string) bool { return key == "containers" || key == "initContainers" }

// replaceImageVolumes returns fields with the reference of every image volume replaced.
func replaceImageVolumes(fields map[string]any, replace func(string) string) map[string]any {
	for _, keys := range [][]string{
		{"spec", "volumes"},
		{"spec", "template", "spec", "volumes"},
		{"spec", "jobTemplate", "spec", "template", "spec", "volumes"},
	} {
		for i, volume := range manifest.ListAt(fields, keys...) {
			image := manifest.TextAt(volume, "image", "reference")
			if image != "" && replace(image) != image {
				volumes := slices.Clone(manifest.ListAt(fields, keys...))
				volumes[i] = manifest.With(manifest.MapAt(volume), replace(image), "image", "reference")
				fields = manifest.With(fields, volumes, keys...)
			}
		}
	}
	return fields
}
