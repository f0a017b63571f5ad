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

// mentionsOf gathers the mentions of a chart. Those of its libraries count too,
// because a library's templates read the values of the chart that calls them.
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
			// The map comes first, as in: index .Values.a "b" "c".
			owner := fieldsOf(a.text(i + 1))
			keys := a.literals(a.operandEnd(i + 1))
			m.addChain(append(owner, keys...))
		case t.text == "dig" || t.text == "pluck":
			// The map comes last, as in: dig "b" "c" "" .Values.a.
			owner := fieldsOf(a.text(a.commandEnd(i) - 1))
			keys := a.literals(i + 1)
			m.addChain(append(owner, keys...))
		}
	}
}

// fieldsOf splits a chain such as $.Values.a into its fields. AsMap is left out, as it returns the same map.
func fieldsOf(chain string) []string {
	fields := strings.Split(chain, ".")[1:]
	return slices.DeleteFunc(fields, func(field string) bool { return field == "" || field == "AsMap" })
}

// literals returns the text of the string literals from token i on.
func (a action) literals(i int) (texts []string) {
	for ; i < len(a) && a[i].kind == tokenText; i++ {
		texts = append(texts, strings.Trim(a[i].text, "\"`"))
	}
	return texts
}

func (m *mentions) addChain(fields []string) {
	if len(fields) == 0 {
		return
	}
	m.first[fields[0]] = true
	m.last[fields[len(fields)-1]] = true
	for i, field := range fields[1:] {
		parent := fields[i]
		if m.below[parent] == nil {
			m.below[parent] = map[string]bool{}
		}
		m.below[parent][field] = true
	}
}

// mayRead reports whether a template passes on the map named parent, as to with,
// and some template reads key from an unknown map. The top of the values does not
// count, because few charts pass on .Values itself.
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
