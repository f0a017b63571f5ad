package tree

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// maxStem leaves room for folders within the 260 characters of a Windows path.
const maxStem = 120

// FileName returns kind_name[_namespace][_group].yaml for an object. The
// namespace appears unless it is the instance's, the group unless the kind is
// built in. If that name would be unsafe, too long or ambiguous, it is made safe
// and ends in a hash of the identity.
func FileName(id manifest.ID, instanceNamespace string, builtIn bool) string {
	parts := []string{strings.ToLower(id.Kind), id.Name}
	// exact stays true as long as no other object can have the same parts.
	exact := true
	if id.Namespace != "" && id.Namespace != instanceNamespace {
		parts = append(parts, id.Namespace)
		exact = spec.IsLabel(id.Namespace)
	}
	repeatsBuiltInKinds := id.Group == "events.k8s.io" || id.Group == "extensions"
	if !builtIn || repeatsBuiltInKinds {
		parts = append(parts, id.Group)
		// The dot is what tells a group from a namespace.
		exact = exact && strings.Contains(id.Group, ".")
	}
	exact = exact && spec.IsLabel(parts[0])
	for i, part := range parts {
		parts[i] = strings.Map(portable, part)
		exact = exact && part != "" && parts[i] == part
	}
	// Windows reserves names such as aux, whatever follows their first dot.
	parts[0] = strings.ReplaceAll(parts[0], ".", "-")
	stem := strings.Join(parts, "_")
	if exact && len(stem) <= maxStem {
		return stem + ".yaml"
	}
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", id.Group, id.Kind, id.Namespace, id.Name))
	suffix := fmt.Sprintf("__%x", hash[:5])
	stem = stem[:min(len(stem), maxStem-len(suffix))]
	return stem + suffix + ".yaml"
}

// portable maps a character to one that is safe in a file name on every system.
// Upper case is lowered because some file systems ignore case.
func portable(r rune) rune {
	switch {
	case r >= 'a' && r <= 'z', r >= '0' && r <= '9', r == '-', r == '.':
		return r
	case r >= 'A' && r <= 'Z':
		return r - 'A' + 'a'
	}
	return '-'
}
