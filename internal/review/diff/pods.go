package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// eachMap visits every map in a value, in a fixed order. Items go by name where they have one.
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
			eachMap(item, at.item(cmp.Or(textAt(item, "name"), strconv.Itoa(i))), visit)
		}
	}
}

// changesSpec reports whether more than noise changes where an object could describe Pods.
func (p *pair) changesSpec() bool {
	return !p.after.IsCRD() && slices.ContainsFunc(p.edits, func(e edit) bool {
		return e.noise == "" && (len(e.path) == 0 || e.path.isBelow("spec"))
	})
}

func (p *pair) findImages() {
	if p.before == nil || !p.changesSpec() {
		return
	}
	before, after := images(p.before), images(p.after)
	var changed, added []string
	for _, at := range slices.Sorted(maps.Keys(after)) {
		if old := before[at]; old == "" {
			added = append(added, after[at])
		} else if old != after[at] {
			changed = append(changed, old+" → "+withoutRepository(after[at], old))
		}
	}
	p.reportAny(finding{kind: RiskImage, message: "changes image", details: gained(nil, changed)})
	p.reportAny(finding{kind: RiskImage, message: "adds image", details: gained(slices.Collect(maps.Values(before)), added)})
}

// images finds every field of that name, since custom kinds have them too.
func images(o *Object) map[string]string {
	found := map[string]string{}
	eachMap(o.Fields["spec"], nil, func(at path, fields map[string]any) {
		image := cmp.Or(textAt(fields, "image"), textAt(fields, "imageName"), textAt(fields, "image", "reference"))
		if image = cmp.Or(image, imageInParts(fields["image"])); image != "" {
			found[at.String()] = image
		}
	})
	return found
}

// imageInParts reads an image as charts' values give it, where any part may be left to the chart.
func imageInParts(parts any) string {
	image := strings.Trim(textAt(parts, "registry")+"/"+textAt(parts, "repository"), "/")
	for _, part := range []struct{ mark, key string }{{":", "tag"}, {"@", "digest"}} {
		if value := manifest.Dig(parts, part.key); value != nil && value != "" && !isBlock(value) {
			image += part.mark + fmt.Sprint(value)
		}
	}
	return strings.TrimLeft(image, ":@")
}

// withoutRepository shortens an image to its tag if that alone sets it apart from other.
func withoutRepository(image, other string) string {
	start := strings.LastIndex(image, "/") + 1
	if end := strings.IndexAny(image[start:], ":@"); end >= 0 && strings.HasPrefix(other, image[:start+end+1]) {
		return image[start+end+1:]
	}
	return image
}

func (p *pair) findRestart() {
	if p.action == Replaced && p.is("batch", "Job") {
		p.report(finding{kind: RiskRestart, message: "runs again"})
	}
	if p.before == nil || !p.rollsOut() {
		return
	}
	causes := map[FoldKind]bool{}
	for _, e := range p.edits {
		if e.path.isBelow("spec", "template") && (e.before != nil || e.after != nil) {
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
	isWorkload := p.is("apps", "Deployment", "StatefulSet", "DaemonSet") || typeOf(p.after) == nil && listAt(spec, "template", "spec", "containers") != nil
	return isWorkload && textAt(spec, "updateStrategy", "type") != "OnDelete" &&
		manifest.Dig(spec, "paused") != true && manifest.Dig(spec, "replicas") != int64(0)
}

// posture is what the Pods of an object may do, and what holds them back.
type posture struct {
	powers, guards []string
	// unguarded are the guards that its containers could have and do not.
	unguarded []string
}

func (p *pair) findPrivileges() {
	before, after := p.sides()
	if p.after.IsNamespace() {
		p.findLoweredEnforcement(before, after)
	}
	if !p.changesSpec() {
		return
	}
	old, fresh := postureOf(before), postureOf(after)
	p.reportAny(finding{kind: RiskPrivilege, message: "gains", details: gained(old.powers, fresh.powers)})
	lost := slices.DeleteFunc(old.guards, func(guard string) bool { return !slices.Contains(fresh.unguarded, guard) })
	p.reportAny(finding{kind: RiskPrivilege, message: "loses", details: lost})
}

func (p *pair) findLoweredEnforcement(before, after map[string]any) {
	const key = "pod-security.kubernetes.io/enforce"
	levels := []string{"privileged", "", "baseline", "restricted"}
	old, fresh := textAt(before, "metadata", "labels", key), textAt(after, "metadata", "labels", key)
	if slices.Index(levels, fresh) < slices.Index(levels, old) {
		p.report(finding{kind: RiskPrivilege, message: "lowers Pod Security", details: []string{cmp.Or(old, "unset") + " → " + cmp.Or(fresh, "unset")}})
	}
}

func postureOf(object map[string]any) *posture {
	found := &posture{}
	eachMap(object["spec"], path{{text: "spec"}}, func(at path, fields map[string]any) {
		for _, key := range []string{"hostNetwork", "hostPID", "hostIPC"} {
			found.power(fields[key] == true, key)
		}
		// As in a PersistentVolume. Those of Pods follow.
		if dir := textAt(fields, "hostPath", "path"); dir != "" && !at[len(at)-1].isItem {
			found.power(true, "hostPath "+dir)
		}
		hostPaths := map[string]string{}
		for _, volume := range listAt(fields, "volumes") {
			if dir := textAt(volume, "hostPath", "path"); dir != "" {
				hostPaths[textAt(volume, "name")] = dir
				found.power(true, "hostPath "+dir)
			}
		}
		containers := slices.Concat(listAt(fields, "initContainers"), listAt(fields, "containers"))
		for _, container := range containers {
			found.addContainer(textAt(container, "name"), fields, container, hostPaths)
		}
		// Custom kinds keep security contexts elsewhere too, as Argo does in a template's container.
		isListed := at.fromEnd(1) == "containers" || at.fromEnd(1) == "initContainers"
		isCarrier := fields["securityContext"] != nil || textAt(fields, "image") != ""
		if isCarrier && !isListed && len(containers) == 0 {
			found.addContainer(at.String(), nil, fields, nil)
		}
	})
	return found
}

func (s *posture) power(has bool, text string) {
	if has {
		s.powers = append(s.powers, text)
	}
}

func (s *posture) guard(has bool, text string) {
	if has {
		s.guards = append(s.guards, text)
	} else {
		s.unguarded = append(s.unguarded, text)
	}
}

func (s *posture) addContainer(name string, pod map[string]any, container any, hostPaths map[string]string) {
	in := " in " + name
	setting := func(keys ...string) any {
		if own := manifest.Dig(manifest.Dig(container, "securityContext"), keys...); own != nil {
			return own
		}
		return manifest.Dig(pod["securityContext"], keys...)
	}
	s.power(setting("privileged") == true, "privileged"+in)
	s.power(setting("windowsOptions", "hostProcess") == true, "hostProcess"+in)
	s.power(setting("allowPrivilegeEscalation") == true, "allowPrivilegeEscalation"+in)
	s.power(setting("runAsUser") == int64(0), "runAsUser 0"+in)
	s.power(setting("procMount") == "Unmasked", "procMount Unmasked"+in)
	for _, profile := range []string{"seccompProfile", "appArmorProfile"} {
		s.power(setting(profile, "type") == "Unconfined", profile+" Unconfined"+in)
	}
	for _, capability := range textsAt(container, "securityContext", "capabilities", "add") {
		s.power(true, "capability "+capability+in)
	}
	for _, port := range listAt(container, "ports") {
		number, _ := manifest.Dig(port, "hostPort").(int64)
		s.power(number != 0, fmt.Sprint("hostPort ", number))
	}
	for _, mount := range listAt(container, "volumeMounts") {
		dir, isHost := hostPaths[textAt(mount, "name")]
		s.power(isHost && manifest.Dig(mount, "readOnly") != true, "write access to the host's "+dir+in)
	}
	s.guard(setting("runAsNonRoot") == true, "runAsNonRoot"+in)
	if profile := setting("seccompProfile", "type"); profile != "Unconfined" {
		s.guard(profile != nil, "seccompProfile"+in)
	}
	if escalates := setting("allowPrivilegeEscalation"); escalates != true {
		s.guard(escalates == false, "allowPrivilegeEscalation: false"+in)
	}
	s.guard(slices.Contains(textsAt(container, "securityContext", "capabilities", "drop"), "ALL"), "drop: ALL"+in)
}
