package check

import "strings"

// The rules in this file agree with apimachinery's validation. They avoid its
// regular expressions, because a large render checks millions of names.

// nameRule is one of Kubernetes' rules for names. Its String method gives a hint.
type nameRule int

const (
	dnsSubdomain nameRule = iota
	dnsLabel
	letterLabel
	pathSegment
	qualifiedName
	labelValue
	portName
	dataKey
)

// allows reports whether name follows the rule.
func (rule nameRule) allows(name string) bool {
	switch rule {
	case dnsSubdomain:
		for part := range strings.SplitSeq(name, ".") {
			if !isWord(part, "-", false) {
				return false
			}
		}
		return len(name) <= 253
	case dnsLabel:
		return len(name) <= 63 && isWord(name, "-", false)
	case letterLabel:
		return dnsLabel.allows(name) && name[0] >= 'a'
	case pathSegment:
		return name != "." && name != ".." && !strings.ContainsAny(name, "/%")
	case qualifiedName:
		if prefix, rest, ok := strings.Cut(name, "/"); ok {
			return dnsSubdomain.allows(prefix) && rest != "" && labelValue.allows(rest)
		}
		return name != "" && labelValue.allows(name)
	case labelValue:
		if name == "" {
			return true
		}
		return len(name) <= 63 && isWord(name, "-_.", true)
	case portName:
		hasLetter := strings.Trim(name, "0123456789-") != ""
		return len(name) <= 15 && isWord(name, "-", false) && hasLetter && !strings.Contains(name, "--")
	}
	// The remaining rule is dataKey. A key becomes the name of a file in a volume.
	if name == "" || name == "." || strings.HasPrefix(name, "..") {
		return false
	}
	// A key may start or end with punctuation, so it is tested between two letters.
	return len(name) <= 253 && isWord("a"+name+"a", "-_.", true)
}

func (rule nameRule) String() string {
	return [...]string{
		dnsSubdomain:  "use at most 253 lower-case letters, digits, - and ., with a letter or digit at each end",
		dnsLabel:      "use at most 63 lower-case letters, digits and -, with a letter or digit at each end",
		letterLabel:   "use at most 63 lower-case letters, digits and -, with a letter first and no - last",
		pathSegment:   "use neither / nor %",
		qualifiedName: "use at most 63 letters, digits, -, _ and ., with a letter or digit at each end, after an optional prefix such as example.com/",
		labelValue:    "use at most 63 letters, digits, -, _ and ., with a letter or digit at each end",
		portName:      "use at most 15 lower-case letters, digits and -, with at least one letter; write a port's number without quotes",
		dataKey:       "use at most 253 letters, digits, -, _ and .",
	}[rule]
}

// isWord reports whether text consists of letters and digits. The characters in
// punctuation are allowed too, except at either end.
func isWord(text, punctuation string, allowUpper bool) bool {
	for i := range len(text) {
		c := text[i]
		switch {
		case 'a' <= c && c <= 'z':
		case '0' <= c && c <= '9':
		case allowUpper && 'A' <= c && c <= 'Z':
		case i == 0 || i == len(text)-1:
			return false
		case strings.IndexByte(punctuation, c) < 0:
			return false
		}
	}
	return text != ""
}
