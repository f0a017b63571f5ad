package check

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// pemKey matches a private key in PEM format. The pattern requires the start of
// the key's body, so that a placeholder or a comment about keys passes.
var pemKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`-----BEGIN (RSA |EC |DSA |OPENSSH )?PRIVATE KEY-----(\s|\\n)*[A-Za-z0-9+/]{60}`)
})

func holdsPrivateKey(value any) bool {
	switch value := value.(type) {
	case string:
		// The cheap tests spare nearly every string the regular expression.
		return len(value) > 80 && strings.Contains(value, "PRIVATE KEY-----") && pemKey().MatchString(value)
	case []any:
		return slices.ContainsFunc(value, holdsPrivateKey)
	case map[string]any:
		for _, inner := range value {
			if holdsPrivateKey(inner) {
				return true
			}
		}
	}
	return false
}

// privateKeys refuses a private key in an object that is not a Secret. CRDs are
// exempt, because a key in a CRD is an example in its documentation.
func (r *report) privateKeys(s Subject) {
	o := r.object
	if o.IsCRD() || !holdsPrivateKey(o.Fields) || isAllowedSecret(s, o) {
		return
	}
	var first manifest.Path
	manifest.Walk(o.Fields, func(at manifest.Path, value any) {
		text, isText := value.(string)
		if !isText || !holdsPrivateKey(text) {
			return
		}
		if first == nil || at.String() < first.String() {
			first = slices.Clone(at)
		}
	})
	r.errorf(code.PlainSecret, first, "%s holds a private key, which would be committed to git", first).
		hint("supply it in a Secret, from a SOPS file or a secrets operator,\n"+
			"or add %q to the component's allowSecrets if the key is no secret", o.Name())
}

// isAllowedSecret reports whether the component's allowSecrets names the object.
func isAllowedSecret(s Subject, o *manifest.Object) bool {
	return slices.ContainsFunc(s.Component.AllowSecrets, func(pattern string) bool { return manifest.Wildcard(pattern, o.Name()) })
}
