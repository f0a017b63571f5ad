package kustomize

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// checkMatches reports the steps that Kustomize lets match nothing. A Component
// is exempt, since it is written to fit many bases. Where the results do not
// show that a step matched, one more run finds out.
func (p *plan) checkMatches(results []built) {
	for _, s := range p.steps {
		switch {
		case s.layer.component:
		case s.target != nil && !p.optionalPatches:
			if !p.plainlySelects(s, results) && !p.probeTarget(s) {
				p.problems.Add(p.unmatched(s, targetOf(s.target)))
			}
		case s.field == "images" && s.layer.file == "":
			p.checkImage(s, results)
		case s.field == "replacements" && s.layer.file == "":
			p.checkReplacement(s, results)
		}
	}
}

func targetOf(s *types.Selector) manifest.Target {
	target := manifest.Target{Group: s.Group, Version: s.Version, Kind: s.Kind, Name: s.Name, Namespace: s.Namespace}
	target.Labels, _ = manifest.ParseSelector(s.LabelSelector)
	target.Annotations, _ = manifest.ParseSelector(s.AnnotationSelector)
	return target
}

// checkReplacement knows an object as it was at the start and as it is now.
func (p *plan) checkReplacement(s *step, results []built) {
	objects := slices.Clone(p.inputs)
	for _, result := range results {
		objects = append(objects, result.object())
	}
	for i, entry := range asList(asMap(s.value)["targets"]) {
		selector := selectorOf(asMap(entry)["select"])
		if selector == nil {
			continue
		}
		target := targetOf(selector)
		selects := func(object *manifest.Object) bool { return matchesIn(p.namespace, target, object) }
		if slices.ContainsFunc(objects, selects) {
			continue
		}
		// A generated name has no hash yet, and a name from further down may be gone.
		if p.probeSelector(s, asMap(entry)["select"]) {
			continue
		}
		at := s.at.key("targets").index(i)
		target.Position = at.position()
		problem := target.Unmatched(at.path.String(), objects)
		problem.Hint, _, _ = strings.Cut(problem.Hint, ", or set optional")
		p.problems.Add(problem)
	}
}

// probeSelector runs the plan up to a replacement that marks what it selects.
func (p *plan) probeSelector(s *step, selector any) bool {
	target := map[string]any{"select": selector, "fieldPaths": []any{probeMark}, "options": map[string]any{"create": true}}
	return p.leavesMark(s, map[string]any{"sourceValue": probeMark, "targets": []any{target}})
}

// leavesMark reports whether a probe in the place of a step reaches an object.
// One that cannot be run gets the benefit of the doubt.
func (p *plan) leavesMark(s *step, probe any) bool {
	results, err := p.results(variant{steps: s.index + 1, last: probe})
	return err != nil || slices.ContainsFunc(results, func(result built) bool {
		return bytes.Contains(manifest.AppendYAML(nil, result.fields), []byte(probeMark))
	})
}

func (p *plan) unmatched(s *step, target manifest.Target) diag.Problem {
	target.Position = s.at.position()
	if s.target != nil {
		target.Position = s.at.key("target").position()
	}
	problem := target.Unmatched(s.label(), p.inputs[s.layer.inputs.start:s.layer.inputs.end])
	remedy := "correct the target, or set optionalPatches: true on the base"
	switch {
	case s.target == nil:
		remedy = "a patch without a target needs the object's apiVersion, kind, name and namespace"
	case p.lastStep:
		remedy = "correct the target, or move the patch to the component's patches, where it can be optional"
	}
	if before, _, ok := strings.Cut(problem.Hint, "correct the target"); ok {
		problem.Hint = before + remedy
	}
	return problem
}

// plainlySelects reports whether the target picks an object by what was true of
// it from start to end.
func (p *plan) plainlySelects(s *step, results []built) bool {
	selector, err := types.NewSelectorRegex(s.target)
	if err != nil || s.target.LabelSelector != "" || s.target.AnnotationSelector != "" {
		return false
	}
	return slices.ContainsFunc(results, func(result built) bool {
		i, ok := result.input()
		if !ok || !s.layer.inputs.holds(i) {
			return false
		}
		input := p.inputs[i]
		return selector.MatchName(input.Name()) && (s.target.Namespace == "" || input.Namespace() != "" && selector.MatchNamespace(input.Namespace())) &&
			selector.MatchGvk(gvkOf(input)) && gvkOf(input) == gvkOf(result.object())
	})
}

func gvkOf(object *manifest.Object) resid.Gvk {
	return resid.Gvk{Group: object.GroupKind().Group, Version: object.Version(), Kind: object.Kind()}
}

// probeMark is in no real object.
const probeMark = "platen-probe"

// probeTarget runs the plan up to a patch, in place of which stands one that
// fails on any object.
func (p *plan) probeTarget(s *step) bool {
	failing := p.attachValues("the patch", []any{map[string]any{"op": "remove", "path": "/" + probeMark}})
	var probe any = manifest.With(asMap(s.value), failing, "path")
	if s.plugin != nil {
		probe = p.attachValues("the configuration", manifest.With(s.plugin, failing, "path"))
	}
	_, err := p.results(variant{steps: s.index + 1, last: probe})
	return isProbeHit(err)
}

func isProbeHit(err error) bool { return err != nil && strings.Contains(err.Error(), probeMark) }

func (p *plan) checkImage(s *step, results []built) {
	entry := asMap(s.value)
	name := asText(entry["name"])
	if len(entry) < 2 {
		p.problems.Add(s.at.errorf("%s changes nothing", s.label()).WithHint("give name, and newName, newTag or digest"))
		return
	}
	var names []string
	for _, result := range results {
		i, ok := result.input()
		if !ok || p.inputs[i].IsCRD() {
			continue
		}
		before, after := imagesOf(p.inputs[i].Fields, nil), imagesOf(result.fields, nil)
		for j := range min(len(before), len(after)) {
			if names = append(names, imageName(before[j])); imageName(before[j]) == name && before[j] != after[j] && p.onlyImageStep(s) {
				return
			}
		}
	}
	if !p.leavesMark(s, map[string]any{"name": name, "newName": probeMark}) {
		p.problems.Add(s.at.errorf("%s matches no image named %q", s.label(), name).WithHint("%s", imageHint(name, names)))
	}
}

// onlyImageStep reports whether no step before this one can have changed its image's name.
func (p *plan) onlyImageStep(s *step) bool {
	return !slices.ContainsFunc(p.steps[:s.index], func(earlier *step) bool {
		other := asMap(earlier.value)
		return earlier.patch != nil || earlier.plugin != nil || earlier.field == "replacements" ||
			earlier.field == "images" && other["newName"] != nil && imageMatches(asText(other["name"]), asText(asMap(s.value)["name"]))
	})
}

func imageMatches(pattern, name string) bool {
	matches, _ := regexp.MatchString("^"+pattern+"$", name)
	return matches || imageName(pattern) == name
}

func imageHint(name string, names []string) string {
	slices.Sort(names)
	if names = slices.Compact(names); len(names) == 0 {
		return "no object has a container; remove the entry"
	}
	if slices.Contains(names, name) {
		return "an earlier step renames it; use the new name"
	}
	return diag.Suggest(name, names, "give the name in full, without a tag; there is "+diag.Enumerate(names, 5))
}

// imagesOf appends the images of all containers within value, in a fixed order.
func imagesOf(value any, images []string) []string {
	fields := asMap(value)
	for _, key := range sortedKeys(fields) {
		for _, item := range asList(fields[key]) {
			if image := asText(asMap(item)["image"]); image != "" && isContainerList(key) {
				images = append(images, image)
			}
			images = imagesOf(item, images)
		}
		if inner := asMap(fields[key]); inner != nil {
			images = imagesOf(inner, images)
		}
	}
	return images
}

// imageName returns an image reference without its tag and digest.
func imageName(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}
