package cuetypes

import (
	"regexp"
	"strings"
	"sync"

	"platen.dev/platen/internal/manifest"
)

// uses says how templates read a value.
type uses struct {
	// keys holds the uses of each key that some template selects.
	keys map[string]*uses
	// whole is set if a template takes the value as it is, and so may read any key.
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
		// Helm reads the values that a dependency's condition names.
		conditions := manifest.TextAt(dependency, "condition")
		for condition := range strings.SplitSeq(conditions, ",") {
			root.addPath(strings.TrimSpace(condition))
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

// scan adds each use of .Values in a template's text to u, which stands for all values.
func (u *uses) scan(text string) {
	for _, match := range valuesUse().FindAllStringSubmatch(text, -1) {
		wordBefore, keys, quotedKey := match[1], match[2], match[3]
		used := u.addPath(strings.ReplaceAll(keys, ")", ""))
		isRoot := used == u
		isLookup := wordBefore == "index" || wordBefore == "get" || wordBefore == "hasKey"
		isTest := wordBefore == "if" || wordBefore == "and" || wordBefore == "not"
		switch {
		case isRoot && isLookup && quotedKey != "":
			used.addKey(quotedKey).whole = true
		case isRoot && wordBefore == "":
			// Charts often hand all values to a helper, as in (dict "Values" .Values).
			// The helper reads them as .Values again, and is scanned too.
		case isRoot || !isTest:
			used.whole = true
		}
	}
}

// addPath records that a template selects a path with dots, and returns that path's uses.
func (u *uses) addPath(path string) *uses {
	for key := range strings.SplitSeq(path, ".") {
		if key != "" {
			u = u.addKey(key)
		}
	}
	return u
}

// addKey records that a template selects a key, and returns that key's uses.
func (u *uses) addKey(name string) *uses {
	if u.keys == nil {
		u.keys = map[string]*uses{}
	}
	if u.keys[name] == nil {
		u.keys[name] = &uses{}
	}
	return u.keys[name]
}
