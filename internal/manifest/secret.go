package manifest

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"slices"
	"strings"
)

// This file is the one place that says which parts of an object are secret.

// LastApplied is the annotation in which kubectl keeps a copy of the object.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// rancherApplied is the annotation in which Rancher keeps a copy, zipped and in base64.
const rancherApplied = "objectset.rio.cattle.io/applied"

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
	return []string{LastApplied, "kapp.k14s.io/original", rancherApplied}
}

// IsCopyAnnotation reports whether key is one of CopyAnnotations.
func IsCopyAnnotation(key string) bool { return slices.Contains(CopyAnnotations(), key) }

// copiedValues matches one of SecretFields with at least one key, in JSON.
var copiedValues = regexp.MustCompile(`"(` + strings.Join(SecretFields(), "|") + `)"\s*:\s*\{\s*"`)

// AnnotationWithSecretValues returns the key of the annotation in which a Secret
// that was exported from a cluster repeats its values, or "".
func (o *Object) AnnotationWithSecretValues() string {
	for _, key := range CopyAnnotations() {
		copied := o.Annotation(key)
		if copiedValues.MatchString(copied) || key == rancherApplied && copiedValues.Match(unpack(copied)) {
			return key
		}
	}
	return ""
}

// unpack returns as much of a zipped text in base64 as can be read.
func unpack(text string) []byte {
	const largestObject = 4 << 20
	unpadded := strings.NewReader(strings.TrimRight(text, "=\n"))
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.RawStdEncoding, unpadded))
	if err != nil {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(unzipped, largestObject))
	return data
}

// MayHoldSecret reports whether messages must leave out the value at the path,
// because one of its keys suggests a secret.
func (p Path) MayHoldSecret() bool {
	return slices.ContainsFunc(p, func(segment Segment) bool { return suggestsSecret(segment.Key) })
}

var (
	// secretWords may stand anywhere in a key, since keys such as PGPASSWORD do not
	// mark where a word begins. A URL can hold a login.
	secretWords = regexp.MustCompile(`pass|pwd|secret|string.?data|token|key|credential|auth|dsn|url|uri`)
	// harmlessWords are common in Kubernetes, and only happen to contain one of secretWords.
	harmlessWords = regexp.MustCompile(`security|during|keycloak|passthrough`)
)

func suggestsSecret(key string) bool {
	if IsCopyAnnotation(key) {
		return true
	}
	key = harmlessWords.ReplaceAllString(strings.ToLower(key), " ")
	return secretWords.MatchString(key)
}
