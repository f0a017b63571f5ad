package diff

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"platen.dev/platen/internal/manifest"
)

// eachMap visits every map in a value, in a fixed order. Unlike manifest.Walk, it
// names a list item by its name field, so that the path survives a reordering.
func eachMap(value any, at path, visit func(at path, fields map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		visit(at, value)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if isBlock(value[key]) {
				eachMap(value[key], at.key(key), visit)
			}
		}
	case []any:
		for i, item := range value {
			label := cmp.Or(manifest.TextAt(item, "name"), strconv.Itoa(i))
			eachMap(item, at.item(label), visit)
		}
	}
}

// changesSpec reports whether the object is new or its spec changes by more than
// noise. A CRD does not count, because its spec only describes other objects.
func (p *pair) changesSpec() bool {
	if p.after.IsCRD() {
		return false
	}
	return slices.ContainsFunc(p.edits, func(e edit) bool {
		touchesSpec := len(e.path) == 0 || e.path.isBelow("spec")
		return e.noise == "" && touchesSpec
	})
}

// findImages reports the images that an existing object changes or adds.
func (p *pair) findImages() {
	if p.before == nil || !p.changesSpec() {
		return
	}
	before, after := images(p.before), images(p.after)
	var changed, added []string
	for _, at := range slices.Sorted(maps.Keys(after)) {
		old := before[at]
		if old == "" && !strings.HasPrefix(at, mentioned) {
			added = append(added, after[at])
		} else if old != "" && old != after[at] {
			changed = append(changed, old+" → "+withoutRepository(after[at], old))
		}
	}
	p.reportIfDetailed(finding{kind: RiskImage, message: "changes image", details: gained(nil, changed)})
	p.reportIfDetailed(finding{kind: RiskImage, message: "adds image", details: gained(slices.Collect(maps.Values(before)), added)})
}

// images returns an object's images by path. It looks everywhere in the spec,
// because custom kinds keep images in places of their own.
func images(o *Object) map[string]string {
	found := map[string]string{}
	eachMap(o.Fields["spec"], nil, func(at path, fields map[string]any) {
		image := cmp.Or(
			manifest.TextAt(fields, "image"),
			manifest.TextAt(fields, "imageName"),
			manifest.TextAt(fields, "image", "reference"),
			imageInParts(fields["image"]),
		)
		if image != "" {
			found[at.String()] = image
		}
		texts := slices.Concat(manifest.TextsAt(fields, "args"), manifest.TextsAt(fields, "command"), []string{manifest.TextAt(fields, "value")})
		for _, text := range texts {
			if match := mentionedImage().FindStringSubmatch(text); match != nil {
				found[mentioned+at.String()+" "+match[2]] = match[1]
			}
		}
	})
	return found
}

// mentioned starts the key of an image that an argument or a variable names. An
// operator runs such an image in Pods of its own.
const mentioned = "mentioned "

// mentionedImage matches REGISTRY/REPOSITORY:TAG, alone or as the value of a flag.
var mentionedImage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:--?[\w.-]+=)?(((?:[a-z0-9-]+\.)+[a-z]+(?::\d+)?/[a-z0-9._/-]+):[\w.-]+)$`)
})

// imageInParts joins an image's registry, repository, tag and digest, as the
// values of a HelmRelease give them. Any part may be missing.
func imageInParts(parts any) string {
	image := strings.Trim(manifest.TextAt(parts, "registry")+"/"+manifest.TextAt(parts, "repository"), "/")
	for _, part := range []struct{ mark, key string }{{":", "tag"}, {"@", "digest"}} {
		value := manifest.Dig(parts, part.key)
		if value != nil && value != "" && !isBlock(value) {
			image += part.mark + fmt.Sprint(value)
		}
	}
	return strings.TrimLeft(image, ":@")
}

// withoutRepository shortens an image to its tag or digest if other has the same repository.
func withoutRepository(image, other string) string {
	// The search starts after the last slash, because a registry's port has a colon too.
	nameStart := strings.LastIndex(image, "/") + 1
	nameLength := strings.IndexAny(image[nameStart:], ":@")
	if nameLength < 0 {
		return image
	}
	tagStart := nameStart + nameLength + 1
	if !strings.HasPrefix(other, image[:tagStart]) {
		return image
	}
	return image[tagStart:]
}

// findRestart reports a Job that runs again, and Pods that restart. Edits that are
// folded as noise restart Pods too, so the message names them if they are the only cause.
func (p *pair) findRestart() {
	if p.action == Replaced && p.is("batch", "Job") {
		p.report(finding{kind: RiskRestart, message: "runs again"})
	}
	if p.before == nil || !p.rollsOut() {
		return
	}
	causes := map[FoldKind]bool{}
	for _, e := range p.edits {
		hasValue := e.before != nil || e.after != nil // To the server, null is the same as absent.
		if e.path.isBelow("spec", "template") && hasValue {
			causes[e.noise] = true
		}
	}
	switch {
	case causes[""] || causes[FoldOrder]:
		p.report(finding{kind: RiskRestart, message: "Pods restart"})
	case causes[FoldChecksums]:
		p.report(finding{kind: RiskRestart, message: "Pods restart, for a changed checksum"})
	case causes[FoldLabels]:
		p.report(finding{kind: RiskRestart, message: "Pods restart, for version labels alone"})
	}
}

// rollsOut reports whether a new Pod template replaces running Pods.
func (p *pair) rollsOut() bool {
	spec := p.after.Fields["spec"]
	isCustomWorkload := typeOf(p.after) == nil && manifest.ListAt(spec, "template", "spec", "containers") != nil
	if !p.is("apps", "Deployment", "StatefulSet", "DaemonSet") && !isCustomWorkload {
		return false
	}
	waitsForDeletion := manifest.TextAt(spec, "updateStrategy", "type") == "OnDelete"
	isPaused := manifest.Dig(spec, "paused") == true
	hasNoPods := manifest.Dig(spec, "replicas") == int64(0)
	return !waitsForDeletion && !isPaused && !hasNoPods
}
