package check

import "strings"

// These say what apimachinery's validation says, without its regular
// expressions: they run some millions of times in a large render.

// nameRule is a sort of name, and how to describe it in a hint.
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
		return name == "" || len(name) <= 63 && isWord(name, "-_.", true)
	case portName:
		return len(name) <= 15 && isWord(name, "-", false) && !strings.Contains(name, "--") && strings.Trim(name, "0123456789-") != ""
	}
	return name != "" && len(name) <= 253 && isWord("a"+name+"a", "-_.", true) && name != "." && !strings.HasPrefix(name, "..")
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

// isWord reports whether text is letters and digits, with any of inner between them.
func isWord(text, inner string, upper bool) bool {
	for i := range len(text) {
		c := text[i]
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || upper && 'A' <= c && c <= 'Z' {
			continue
		}
		if i == 0 || i == len(text)-1 || strings.IndexByte(inner, c) < 0 {
			return false
		}
	}
	return text != ""
}
