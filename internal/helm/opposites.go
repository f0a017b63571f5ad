package helm

import (
	"slices"
	"strings"
	"unicode"
)

// opposites lists pairs of words that are spelt alike and mean different things.
func opposites() [][2]string {
	return [][2]string{
		{"min", "max"}, {"minimum", "maximum"}, {"lower", "upper"}, {"pre", "post"}, {"up", "down"}, {"in", "out"}, {"on", "off"},
		{"enable", "disable"}, {"enabled", "disabled"}, {"allow", "deny"}, {"allowed", "denied"}, {"white", "black"},
		{"whitelist", "blacklist"}, {"allowlist", "denylist"}, {"include", "exclude"}, {"included", "excluded"},
		{"ingress", "egress"}, {"internal", "external"}, {"inbound", "outbound"}, {"input", "output"}, {"import", "export"},
		{"read", "write"}, {"start", "stop"}, {"encrypt", "decrypt"}, {"liveness", "readiness"},
		{"tcp", "udp"}, {"http", "https"}, {"ipv4", "ipv6"}, {"uid", "gid"},
	}
}

// areOpposites reports whether one key has a word where the other has its opposite,
// as minAvailable and maxUnavailable do. To take one for a misspelling of the other
// would turn the user's meaning around.
func areOpposites(a, b string) bool {
	wordsOfA := wordsOf(a)
	wordsOfB := wordsOf(b)
	if len(wordsOfA) != len(wordsOfB) {
		return false
	}
	for i := range wordsOfA {
		if isOppositeOf(wordsOfA[i], wordsOfB[i]) || isOppositeOf(wordsOfB[i], wordsOfA[i]) {
			return true
		}
	}
	return false
}

func isOppositeOf(word, other string) bool {
	prefix, endsAlike := strings.CutSuffix(word, other)
	isNegation := endsAlike && slices.Contains([]string{"un", "in", "dis", "no", "non"}, prefix)
	return isNegation || slices.Contains(opposites(), [2]string{word, other})
}

// wordsOf splits a key in camelCase, snake_case or kebab-case into lower-case words.
func wordsOf(key string) []string {
	var spaced strings.Builder
	followsLowerCase := false
	for _, r := range key {
		if followsLowerCase && unicode.IsUpper(r) {
			spaced.WriteByte('_')
		}
		spaced.WriteRune(unicode.ToLower(r))
		followsLowerCase = unicode.IsLower(r) || unicode.IsDigit(r)
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return r == '_' || r == '-' })
}
