package manifest

import (
	"regexp"
	"slices"
)

// CanChangeEncrypted reports whether Flux could still decrypt an encrypted object that
// had these fields. Only its namespace may differ, and only if SOPS leaves that in
// plain text. Flux does not check the file's MAC, because its own build sets namespaces too.
func (o *Object) CanChangeEncrypted(fields map[string]any) bool {
	if Equal(o.Fields, fields) {
		return true
	}
	differsOtherwise := !Equal(Without(o.Fields, "metadata", "namespace"), Without(fields, "metadata", "namespace"))
	return !differsOtherwise && !o.encryptsNamespace()
}

// encryptsNamespace reports whether the object's SOPS rules expect ciphertext at
// metadata.namespace. A rule applies if it matches any key on the way to a value.
func (o *Object) encryptsNamespace() bool {
	matches := func(pattern string) bool {
		rule, err := regexp.Compile(pattern)
		return err == nil && slices.ContainsFunc([]string{"metadata", "namespace"}, rule.MatchString)
	}
	if pattern := o.Text("sops", "encrypted_regex"); pattern != "" {
		return matches(pattern)
	}
	if pattern := o.Text("sops", "unencrypted_regex"); pattern != "" {
		return !matches(pattern)
	}
	return IsCiphertext(o.Namespace())
}
