package cuetypes

import (
	"regexp"
	"strings"
	"sync"
)

// uses says how templates read a value.
type uses struct {
	// keys are those that some template selects.
	keys map[string]*uses
	// whole is set if one takes the value as it is, and so may read any key.
	whole bool
}

// valuesUse matches the word before .Values, the keys after it, and a quoted key
// that index or get would take.
var valuesUse = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w=]*)[\s(]*[$\w.]*\.Values\b((?:\)?\.\w+)*)(?:\)?\s+"([^"]+)")?`)
})

// uses scans the templates, and the defaults, which charts often run as templates.
func (c chartFiles) uses() *uses {
	root := &uses{}
	for name, data := range c {
		if strings.HasPrefix(name, "templates/") || name == "values.yaml" || c.isInLibrary(name) {
			root.scan(string(data))
		}
	}
	for _, dependency := range c.dependencies() {
		fields, _ := dependency.(map[string]any)
		conditions, _ := fields["condition"].(string)
		for condition := range strings.SplitSeq(conditions, ",") {
			root.at(strings.TrimSpace(condition))
		}
	}
	return root
}

// isInLibrary reports whether a file belongs to a library chart, whose templates
// read the values of the chart that includes them.
func (c chartFiles) isInLibrary(name string) bool {
	dir, _, isTemplate := strings.Cut(name, "/templates/")
	return isTemplate && strings.Contains(string(c[dir+"/Chart.yaml"]), "type: library")
}

func (u *uses) scan(text string) {
	for _, match := range valuesUse().FindAllStringSubmatch(text, -1) {
		word, used := match[1], u.at(strings.ReplaceAll(match[2], ")", ""))
		switch {
		case used == u && match[3] != "" && (word == "index" || word == "get" || word == "hasKey"):
			used.key(match[3]).whole = true
		case used == u:
			// Handing all values on to a helper is common, and there they are .Values again.
			u.whole = u.whole || word != ""
		case word != "if" && word != "and" && word != "not":
			used.whole = true
		}
	}
}

// at returns the uses at a path with dots, which it adds if need be.
func (u *uses) at(path string) *uses {
	for key := range strings.SplitSeq(path, ".") {
		if key != "" {
			u = u.key(key)
		}
	}
	return u
}

func (u *uses) key(name string) *uses {
	if u.keys == nil {
		u.keys = map[string]*uses{}
	}
	if u.keys[name] == nil {
		u.keys[name] = &uses{}
	}
	return u.keys[name]
}
