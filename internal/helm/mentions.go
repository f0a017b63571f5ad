package helm

import (
	"slices"
	"strings"
)

// mentions are the names that a chart's templates use. Many charts read values
// that values.yaml shows only in a comment, or not at all.
type mentions struct {
	// below maps a field to those that follow it in a chain such as .Values.a.b.
	below map[string]map[string]bool
	// first holds the fields that start a chain, whose owner is unknown.
	first map[string]bool
	// last holds the fields that end a chain, and so are used as a whole.
	last map[string]bool
}

// mentionsOf includes the libraries of a chart, whose templates read its values.
func mentionsOf(node *chartNode) *mentions {
	m := &mentions{below: map[string]map[string]bool{}, first: map[string]bool{}, last: map[string]bool{}}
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
	for i, t := range a {
		switch {
		case t.kind == tokenField:
			m.addChain(fieldsOf(t.text))
		case t.text == "index" || t.text == "get" || t.text == "hasKey":
			m.addChain(append(fieldsOf(a.text(i+1)), a.strings(a.operandEnd(i+1))...))
		case t.text == "dig" || t.text == "pluck":
			m.addChain(append(fieldsOf(a.text(a.commandEnd(i)-1)), a.strings(i+1)...))
		}
	}
}

func fieldsOf(chain string) []string {
	return slices.DeleteFunc(strings.Split(chain, ".")[1:], func(field string) bool { return field == "" || field == "AsMap" })
}

// strings returns the text of the string literals from token i on.
func (a action) strings(i int) (texts []string) {
	for ; i < len(a) && a[i].kind == tokenText; i++ {
		texts = append(texts, strings.Trim(a[i].text, "\"`"))
	}
	return texts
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

// mayRead reports whether a template passes on the map named parent, as to with,
// and some template reads key from an unknown map. Few rebind .Values itself.
func (m *mentions) mayRead(parent, key string) bool {
	return m.last[parent] && m.first[key] && parent != valuesField
}

// copies reports whether templates use the map named parent as a whole, as with
// toYaml or range, rather than read the keys that are declared in it.
func (m *mentions) copies(parent string, declared map[string]*declaration) bool {
	if !m.last[parent] || parent == valuesField {
		return false
	}
	for key := range declared {
		if !m.below[parent][key] && !m.mayRead(parent, key) {
			return true
		}
	}
	return len(declared) == 0
}
