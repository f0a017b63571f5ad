package diff

import (
	"cmp"
	"fmt"
	"slices"

	"platen.dev/platen/internal/manifest"
)

// posture is the security settings of an object's Pods, as texts for the report.
type posture struct {
	// powers are the settings that allow more than the default, such as hostNetwork.
	powers []string
	// guards are the settings that allow less than the default, such as runAsNonRoot.
	guards []string
	// unguarded are the guards that a container lacks.
	unguarded []string
}

// findPrivileges reports the powers that Pods gain and the guards that they lose.
func (p *pair) findPrivileges() {
	before, after := p.sides()
	if p.after.IsNamespace() {
		p.findLoweredEnforcement(before, after)
	}
	if !p.changesSpec() {
		return
	}
	oldPosture, newPosture := postureOf(before), postureOf(after)
	p.reportIfDetailed(finding{kind: RiskPrivilege, message: "gains", details: gained(oldPosture.powers, newPosture.powers)})
	// A guard is lost only if its container still exists and now lacks it.
	lost := slices.DeleteFunc(oldPosture.guards, func(guard string) bool { return !slices.Contains(newPosture.unguarded, guard) })
	p.reportIfDetailed(finding{kind: RiskPrivilege, message: "loses", details: lost})
}

// findLoweredEnforcement reports a Namespace whose Pod Security level drops.
func (p *pair) findLoweredEnforcement(before, after map[string]any) {
	const key = "pod-security.kubernetes.io/enforce"
	// Without the label, the cluster's default applies, which may be stricter than privileged.
	levels := []string{"privileged", "", "baseline", "restricted"}
	oldLevel := manifest.TextAt(before, "metadata", "labels", key)
	newLevel := manifest.TextAt(after, "metadata", "labels", key)
	if slices.Index(levels, newLevel) < slices.Index(levels, oldLevel) {
		change := cmp.Or(oldLevel, "unset") + " → " + cmp.Or(newLevel, "unset")
		p.report(finding{kind: RiskPrivilege, message: "lowers Pod Security", details: []string{change}})
	}
}

// postureOf collects the security settings anywhere in an object's spec.
func postureOf(object map[string]any) *posture {
	found := &posture{}
	eachMap(object["spec"], path{{text: "spec"}}, func(at path, fields map[string]any) {
		for _, key := range []string{"hostNetwork", "hostPID", "hostIPC"} {
			found.power(fields[key] == true, key)
		}
		// A PersistentVolume has its hostPath outside any list. A Pod's volumes are read below.
		inList := at[len(at)-1].isItem
		if dir := manifest.TextAt(fields, "hostPath", "path"); dir != "" && !inList {
			found.power(true, "hostPath "+dir)
		}
		hostPaths := map[string]string{}
		for _, volume := range manifest.ListAt(fields, "volumes") {
			if dir := manifest.TextAt(volume, "hostPath", "path"); dir != "" {
				hostPaths[manifest.TextAt(volume, "name")] = dir
				found.power(true, "hostPath "+dir)
			}
		}
		containers := slices.Concat(manifest.ListAt(fields, "initContainers"), manifest.ListAt(fields, "containers"))
		for _, container := range containers {
			found.addContainer(manifest.TextAt(container, "name"), fields, container, hostPaths)
		}
		// Custom kinds keep security contexts elsewhere too, as Argo does in a template's container.
		isListed := at.fromEnd(1) == "containers" || at.fromEnd(1) == "initContainers"
		looksLikeContainer := fields["securityContext"] != nil || manifest.TextAt(fields, "image") != ""
		if looksLikeContainer && !isListed && len(containers) == 0 {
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
	// A container's own security context overrides that of its Pod.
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
	for _, capability := range manifest.TextsAt(container, "securityContext", "capabilities", "add") {
		s.power(true, "capability "+capability+in)
	}
	for _, port := range manifest.ListAt(container, "ports") {
		number, _ := manifest.Dig(port, "hostPort").(int64)
		s.power(number != 0, fmt.Sprint("hostPort ", number))
	}
	for _, mount := range manifest.ListAt(container, "volumeMounts") {
		dir, isHost := hostPaths[manifest.TextAt(mount, "name")]
		s.power(isHost && manifest.Dig(mount, "readOnly") != true, "write access to the host's "+dir+in)
	}
	s.guard(setting("runAsNonRoot") == true, "runAsNonRoot"+in)
	// Unconfined and allowed escalation are listed as powers above, so they are not lost guards too.
	if profile := setting("seccompProfile", "type"); profile != "Unconfined" {
		s.guard(profile != nil, "seccompProfile"+in)
	}
	if escalates := setting("allowPrivilegeEscalation"); escalates != true {
		s.guard(escalates == false, "allowPrivilegeEscalation: false"+in)
	}
	s.guard(slices.Contains(manifest.TextsAt(container, "securityContext", "capabilities", "drop"), "ALL"), "drop: ALL"+in)
}
