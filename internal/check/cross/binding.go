package cross

import (
	"cmp"

	"platen.dev/platen/internal/manifest"
)

const rbacGroup = "rbac.authorization.k8s.io"

// gatherBinding records a binding's role and ServiceAccounts. Users and groups are no objects.
func (f *Facts) gatherBinding(o *manifest.Object, root field) {
	role := root.key("roleRef")
	kind := manifest.GroupKind{Group: rbacGroup, Kind: role.text("kind")}
	if kind.Kind == "Role" {
		f.refer(referenceAt(role.key("name"), kind, o.Namespace()))
	} else {
		f.refer(referenceAt(role.key("name"), kind, ""))
	}
	for _, subject := range root.items("subjects") {
		if subject.text("kind") == "ServiceAccount" {
			namespace := cmp.Or(subject.text("namespace"), o.Namespace())
			f.refer(referenceAt(subject.key("name"), manifest.GroupKind{Kind: "ServiceAccount"}, namespace))
		}
	}
}
