package check

import (
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// statefulSetName warns of a name that the API server accepts, but with which the
// StatefulSet gets no Pod. Each Pod has a label of that name, a dash and a hash of up
// to ten characters, and a label holds 63.
func (r *report) statefulSetName() {
	const longest = 52
	isStatefulSet := r.object.GroupKind() == manifest.GroupKind{Group: "apps", Kind: "StatefulSet"}
	length := len(r.object.Name())
	if !isStatefulSet || length <= longest {
		return
	}
	r.warnf(code.StatefulSetLongName, r.at("metadata", "name"), "the name has %d characters, and with more than %d its Pods can be refused", length, longest).
		hint("shorten the name, in a chart often with fullnameOverride; a new name also gets new claims")
}
