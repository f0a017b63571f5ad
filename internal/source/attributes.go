package source

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Attributes are the lines of .gitattributes files. A later line wins, so the lines of
// a folder go after those of the folders above it.
type Attributes []attributeRule

// attributeRule is a line of an attributes file.
type attributeRule struct {
	// dir is the folder that the pattern is relative to.
	dir     string
	pattern string
	// settings are the words after the pattern, such as filter=lfs and -text.
	settings []string
}

// macroPrefix starts a line that gives a name to a list of settings.
const macroPrefix = "[attr]"

// ParseAttributes returns the lines of an attributes file in the folder dir.
func ParseAttributes(dir string, data []byte) Attributes {
	var rules Attributes
	for line := range strings.Lines(string(TrimBOM(data))) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		words := strings.Fields(line)
		rule := attributeRule{dir: dir, pattern: words[0], settings: words[1:]}
		if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
			rule.pattern, _ = strconv.Unquote(quoted)
			rule.settings = strings.Fields(line[len(quoted):])
		}
		rules = append(rules, rule)
	}
	return rules
}

// Setting returns the word that decides an attribute of a file, such as filter=lfs
// or -text, or "" if there is none. The lines must be from the folders above the file.
func (a Attributes) Setting(name, attribute string) string {
	for _, rule := range slices.Backward(a) {
		if !rule.matches(name) {
			continue
		}
		if setting := a.lastSetting(rule.settings, attribute, map[string]bool{}); setting != "" {
			return setting
		}
	}
	return ""
}

// lastSetting returns the last of the settings that is about the attribute. It expands
// each macro that is not in expanded yet, so macros that name each other come to an end.
func (a Attributes) lastSetting(settings []string, attribute string, expanded map[string]bool) string {
	for _, setting := range slices.Backward(settings) {
		about, _, _ := strings.Cut(strings.TrimLeft(setting, "-!"), "=")
		if about == attribute {
			return setting
		}
		if expanded[setting] {
			continue
		}
		expanded[setting] = true
		if found := a.lastSetting(a.macro(setting), attribute, expanded); found != "" {
			return found
		}
	}
	return ""
}

// macro returns the settings that a name stands for, if it is a macro.
func (a Attributes) macro(name string) []string {
	for _, rule := range slices.Backward(a) {
		if rule.dir == "." && rule.pattern == macroPrefix+name {
			return rule.settings
		}
	}
	if name == "binary" {
		return []string{"-diff", "-merge", "-text"}
	}
	return nil
}

func (r attributeRule) matches(name string) bool {
	if strings.HasPrefix(r.pattern, macroPrefix) {
		return false
	}
	// For git, braces are plain text, and a/** is everything in a but not a itself.
	pattern := strings.NewReplacer("{", `\{`, "}", `\}`).Replace(r.pattern)
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*"
	}
	if !strings.Contains(pattern, "/") {
		return doublestar.MatchUnvalidated(pattern, path.Base(name))
	}
	return doublestar.MatchUnvalidated(strings.TrimPrefix(pattern, "/"), strings.TrimPrefix(name, r.dir+"/"))
}
