package helm

import "strings"

// mentions are the names that a chart's templates use. Many charts read values
// that values.yaml shows only in a comment, or not at all.
type mentions struct {
	// below maps a field to those that follow it in a chain such as .Values.a.b.
	below map[string]map[string]bool
	// first holds the fields that start a chain, whose owner is unknown.
	first map[string]bool
	// quoted holds the strings that may be keys for index, get or hasKey.
	quoted map[string]bool
	// last holds the fields that end a chain, and so are used as a whole.
	last map[string]bool
}

// mentionsOf includes the libraries of a chart, whose templates read its values.
func mentionsOf(node *chartNode) *mentions {
	m := &mentions{below: map[string]map[string]bool{}, first: map[string]bool{}, quoted: map[string]bool{}, last: map[string]bool{}}
	m.addChart(node)
	return m
}

func (m *mentions) addChart(node *chartNode) {
	for _, template := range node.templates {
		for a := range actions(template.text) {
			m.addAction(a)
		}
	}
	for _, sub := range node.subcharts {
		if sub.isLibrary() {
			m.addChart(sub)
		}
	}
}

func (m *mentions) addAction(a action) {
	readsKeys := false
	for _, t := range a {
		switch t.kind {
		case tokenWord:
			readsKeys = readsKeys || t.text == "index" || t.text == "get" || t.text == "hasKey" || t.text == "dig" || t.text == "pluck"
		case tokenText:
			if readsKeys {
				m.quoted[strings.Trim(t.text, "\"`")] = true
			}
		case tokenField:
			m.addChain(strings.Split(t.text, ".")[1:])
		}
	}
}

func (m *mentions) addChain(fields []string) {
	for i, field := range fields {
		if i == 0 {
			m.first[field] = true
		} else if below := m.below[fields[i-1]]; below != nil {
			below[field] = true
		} else {
			m.below[fields[i-1]] = map[string]bool{field: true}
		}
		if i == len(fields)-1 {
			m.last[field] = true
		}
	}
}

// reads reports whether a template may read key from the map named parent.
func (m *mentions) reads(parent, key string) bool {
	// Any name starts a chain somewhere in a large chart, and few charts rebind .Values itself.
	return m.below[parent][key] || m.last[parent] && (m.quoted[key] || m.first[key] && parent != valuesField)
}

// copies reports whether templates use the map named parent as a whole, as with
// toYaml or range, rather than read the keys that are declared in it.
func (m *mentions) copies(parent string, declared map[string]*declaration) bool {
	if !m.last[parent] || parent == valuesField {
		return false
	}
	for key := range declared {
		if !m.reads(parent, key) {
			return true
		}
	}
	return len(declared) == 0
}
