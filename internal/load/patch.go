package load

import (
	"strings"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

func (d *decoder) targets(n *node) []manifest.Target {
	var targets []manifest.Target
	for _, item := range n.items() {
		targets = append(targets, d.target(item))
	}
	return targets
}

func (d *decoder) target(n *node) manifest.Target {
	target := manifest.Target{
		Group:       n.get("group").text(),
		Version:     d.pattern(n.get("version")),
		Kind:        d.pattern(n.get("kind")),
		Name:        d.pattern(n.get("name")),
		Namespace:   d.pattern(n.get("namespace")),
		Labels:      d.selector(n.get("labelSelector")),
		Annotations: d.selector(n.get("annotationSelector")),
		Optional:    n.get("optional").flag(false),
		Position:    n.position(),
	}
	// An unset group matches every group, but group: "" means the core group.
	if n.get("group") != nil && target.Group == "" {
		target.Group = manifest.CoreGroup
	}
	return target
}

// pattern returns a field of a target. It refuses "", which may come from an empty
// setting and would match everything.
func (d *decoder) pattern(n *node) string {
	if n != nil && n.text() == "" {
		d.problems.Add(n.errorf(code.InvalidSetting, "%s is empty", n.shortPath()).WithHint("leave the field out to match everything"))
	}
	return n.text()
}

func (d *decoder) selector(n *node) manifest.Selector {
	if n == nil {
		return manifest.Selector{}
	}
	selector, err := manifest.ParseSelector(d.pattern(n))
	if err != nil {
		d.problems.Add(n.errorf(code.InvalidSetting, "%q is not a label selector", n.text()).WithHint(`write it as for kubectl: "app=web,tier in (a, b)"`))
	}
	return selector
}

func (d *decoder) patches(n *node) []spec.Patch {
	var patches []spec.Patch
	for _, item := range n.sorted() {
		patch := spec.Patch{
			Name:     item.key,
			Target:   d.target(item.get("target")),
			Merge:    item.get("merge").data(),
			Position: item.position(),
		}
		if item.get("optional").flag(false) {
			patch.Target.Optional = true
		}
		hasMerge := item.get("merge") != nil
		hasJSON := item.get("json") != nil
		if hasMerge == hasJSON {
			d.problems.Add(item.errorf(code.InvalidSetting, "the patch %q must have either merge or json", item.key).
				WithHint("make two patches of it to use both"))
		}
		for _, operation := range item.get("json").items() {
			patch.JSON = append(patch.JSON, d.operation(operation))
		}
		patches = append(patches, patch)
	}
	return patches
}

// operation decodes one operation of a JSON patch (RFC 6902).
func (d *decoder) operation(n *node) spec.Operation {
	op := n.get("op").text()
	var needs string
	switch op {
	case "add", "replace", "test":
		needs = "value"
	case "move", "copy":
		needs = "from"
	}
	for _, field := range []string{"value", "from"} {
		given := n.get(field) != nil
		if given && field != needs {
			d.problems.Add(n.get(field).errorf(code.InvalidSetting, "the operation %s takes no %s", op, field))
		} else if !given && field == needs {
			d.problems.Add(n.errorf(code.InvalidSetting, "the operation %s lacks its %s", op, field))
		}
	}
	for _, pointer := range []*node{n.get("path"), n.get("from")} {
		if pointer != nil && !strings.HasPrefix(pointer.text(), "/") {
			d.problems.Add(pointer.errorf(code.InvalidSetting, "%q is not a JSON pointer", pointer.text()).WithHint("write it as /spec/ports/0/name"))
		}
	}
	return spec.Operation{
		Op:       op,
		Path:     n.get("path").text(),
		From:     n.get("from").text(),
		Value:    n.get("value").plain(),
		Position: n.position(),
	}
}
