package kustomize

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// checkMatches reports steps that match nothing, which Kustomize lets pass. If
// the results do not show that a step matched, a probe finds out: a further run
// in which the step is replaced by a step whose effect is easy to see.
func (p *plan) checkMatches(results []built) {
	for _, s := range p.steps {
		inLastStep := s.layer.file == ""
		switch {
		case s.layer.component:
		// A Component is written to fit many bases, so its steps may match nothing.
		case s.target != nil && !p.optionalPatches:
			if !p.plainlySelects(s, results) && !p.probeTarget(s) {
				p.problems.Add(p.unmatched(s, targetOf(s.target)))
			}
		case s.field == "images" && inLastStep:
			p.checkImage(s, results)
		case s.field == "replacements" && inLastStep:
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

// checkReplacement reports each target of a replacement that selects no object.
// It first tries the objects as they were before all steps and as they are after.
func (p *plan) checkReplacement(s *step, results []built) {
	objects := slices.Clone(p.inputs)
	for _, result := range results {
		objects = append(objects, result.object())
	}
	for i, entry := range manifest.ListAt(s.value, "targets") {
		selector := selectorOf(manifest.MapAt(entry)["select"])
		if selector == nil {
			continue
		}
		target := targetOf(selector)
		selects := func(object *manifest.Object) bool { return matchesIn(p.namespace, target, object) }
		if slices.ContainsFunc(objects, selects) {
			continue
		}
		// When the replacement runs, an object may have a third name: a generated
		// name without its hash, or a name that an included layer gave.
		if p.probeSelector(s, manifest.MapAt(entry)["select"]) {
			continue
		}
		at := s.at.key("targets").index(i)
		target.Position = at.position()
		problem := target.Unmatched(at.path.String(), objects)
		problem.Hint = target.Hint(objects, "correct the target")
		p.problems.Add(problem)
	}
}

// probeSelector runs the plan up to a replacement that marks what it selects.
func (p *plan) probeSelector(s *step, selector any) bool {
	target := map[string]any{"select": selector, "fieldPaths": []any{probeMark}, "options": map[string]any{"create": true}}
	return p.leavesMark(s, map[string]any{"sourceValue": probeMark, "targets": []any{target}})
}

// leavesMark reports whether a probe in the place of a step writes probeMark into
// an object. A probe that fails counts as a match, so that no false error is reported.
func (p *plan) leavesMark(s *step, probe any) bool {
	results, err := p.results(variant{steps: s.index + 1, last: probe})
	hasMark := func(result built) bool {
		return bytes.Contains(manifest.AppendYAML(nil, result.fields), []byte(probeMark))
	}
	return err != nil || slices.ContainsFunc(results, hasMark)
}

// unmatched returns the error for a patch that matches no object.
func (p *plan) unmatched(s *step, target manifest.Target) diag.Problem {
	target.Position = s.at.position()
	if s.target != nil {
		target.Position = s.at.key("target").position()
	}
	remedy := "correct the target, or set optionalPatches: true on the base"
	switch {
	case s.target == nil:
		remedy = "a patch without a target needs the object's apiVersion, kind, name and namespace"
	case p.lastStep:
		remedy = "correct the target, or move the patch to the component's patches, where it can be optional"
	}
	objects := p.inputs[s.layer.inputs.start:s.layer.inputs.end]
	problem := target.Unmatched(s.label(), objects)
	problem.Hint = target.Hint(objects, remedy)
	return problem
}

// plainlySelects reports whether the step's target is sure to pick an object, so
// that no probe is needed. Kustomize matches an object by its original name and
// namespace too. Labels and annotations may have changed, so they need a probe.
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
		if !selector.MatchName(input.Name()) || !selector.MatchGvk(gvkOf(input)) {
			return false
		}
		keptKind := gvkOf(input) == gvkOf(result.object())
		inNamespace := input.Namespace() != "" && selector.MatchNamespace(input.Namespace())
		return keptKind && (s.target.Namespace == "" || inNamespace)
	})
}

func gvkOf(object *manifest.Object) resid.Gvk {
	return resid.Gvk{Group: object.GroupKind().Group, Version: object.Version(), Kind: object.Kind()}
}

// probeMark is the text that a probe leaves in objects or errors. No real object has it.
const probeMark = "platen-probe"

// probeTarget reports whether a patch's target picks an object. It replaces the
// patch with a patch that fails on any object, and looks for that failure.
func (p *plan) probeTarget(s *step) bool {
	failing := p.attachValues("the patch", []any{map[string]any{"op": "remove", "path": "/" + probeMark}})
	var probe any = manifest.With(manifest.MapAt(s.value), failing, "path")
	if s.plugin != nil {
		probe = p.attachValues("the configuration", manifest.With(s.plugin, failing, "path"))
	}
	_, err := p.results(variant{steps: s.index + 1, last: probe})
	return isProbeHit(err)
}

func isProbeHit(err error) bool { return err != nil && strings.Contains(err.Error(), probeMark) }

// checkImage reports an entry of images that changes nothing or matches no image.
func (p *plan) checkImage(s *step, results []built) {
	entry := manifest.MapAt(s.value)
	name := manifest.TextAt(entry, "name")
	if len(entry) < 2 {
		p.problems.Add(s.at.errorf(code.UnmatchedTarget, "%s changes nothing", s.label()).WithHint("give name, and newName, newTag or digest"))
		return
	}
	var names []string
	for _, result := range results {
		i, ok := result.input()
		if !ok || p.inputs[i].IsCRD() {
			continue
		}
		before := imagesOf(p.inputs[i].Fields, nil)
		after := imagesOf(result.fields, nil)
		for j := range min(len(before), len(after)) {
			names = append(names, imageName(before[j]))
			wasChanged := imageName(before[j]) == name && before[j] != after[j]
			if wasChanged && !p.mayRenameImageBefore(s, name) {
				return // The entry matched, so no probe is needed.
			}
		}
	}
	if !p.leavesMark(s, map[string]any{"name": name, "newName": probeMark}) {
		p.problems.Add(s.at.errorf(code.UnmatchedTarget, "%s matches no image named %q", s.label(), name).WithHint("%s", imageHint(name, names)))
	}
}

// mayRenameImageBefore reports whether a step before s may have renamed an image.
func (p *plan) mayRenameImageBefore(s *step, name string) bool {
	for _, earlier := range p.steps[:s.index] {
		canChangeAnyField := earlier.patch != nil || earlier.plugin != nil || earlier.field == "replacements"
		if canChangeAnyField {
			return true
		}
		entry := manifest.MapAt(earlier.value)
		renamesImages := earlier.field == "images" && entry["newName"] != nil
		if renamesImages && imageMatches(manifest.TextAt(entry, "name"), name) {
			return true
		}
	}
	return false
}

// imageMatches reports whether an entry of images may apply to an image name.
// Kustomize reads the entry's name as a regular expression.
func imageMatches(pattern, name string) bool {
	matches, _ := regexp.MatchString("^"+pattern+"$", name)
	return matches || imageName(pattern) == name
}

// imageHint returns the hint for an image name that matched none of names.
func imageHint(name string, names []string) string {
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) == 0 {
		return "no object has a container; remove the entry"
	}
	if slices.Contains(names, name) {
		return "an earlier step renames it; use the new name"
	}
	return diag.Suggest(name, names, "give the name in full, without a tag; there is "+diag.Enumerate(names, 5))
}

// imagesOf appends the images of all containers within value, in a fixed order.
func imagesOf(value any, images []string) []string {
	fields := manifest.MapAt(value)
	for _, key := range sortedKeys(fields) {
		for _, item := range manifest.ListAt(fields, key) {
			if image := manifest.TextAt(item, "image"); image != "" && isContainerList(key) {
				images = append(images, image)
			}
			images = imagesOf(item, images)
		}
		if inner := manifest.MapAt(fields, key); inner != nil {
			images = imagesOf(inner, images)
		}
	}
	return images
}

// imageName returns an image reference without its tag and digest.
func imageName(image string) string {
	image, _, _ = strings.Cut(image, "@")
	// A colon before the last slash starts the registry's port, not a tag.
	colon := strings.LastIndex(image, ":")
	if colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}
