package manifest

import "slices"

// This file is the one place that says which parts of an object are secret.

// LastApplied is the annotation in which kubectl keeps a copy of the object.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// SecretKind returns the group and kind of Kubernetes' own Secret.
func SecretKind() GroupKind { return GroupKind{Kind: "Secret"} }

// IsSecret reports whether the object is a Secret of Kubernetes' core group.
// To decide whether a value may be shown, use HoldsSecrets.
func (o *Object) IsSecret() bool { return o.GroupKind() == SecretKind() }

// HoldsSecrets reports whether messages must leave out the values of an object
// with these fields. It ignores the API group, so that a Secret with a wrong or
// missing apiVersion is hidden too.
func HoldsSecrets(fields map[string]any) bool { return fields["kind"] == SecretKind().Kind }

// SecretFields returns the keys under which a Secret keeps its values.
func SecretFields() []string { return []string{"data", "stringData"} }

// IsSecretField reports whether key is one of SecretFields.
func IsSecretField(key string) bool { return slices.Contains(SecretFields(), key) }

// CopyAnnotations returns the annotations in which kubectl, kapp and Rancher
// keep a copy of the whole object. On a Secret, they repeat its values.
func CopyAnnotations() []string {
	return []string{LastApplied, "kapp.k14s.io/original", "objectset.rio.cattle.io/applied"}
}

// IsCopyAnnotation reports whether key is one of CopyAnnotations.
func IsCopyAnnotation(key string) bool { return slices.Contains(CopyAnnotations(), key) }
