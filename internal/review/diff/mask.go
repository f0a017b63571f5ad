package diff

import (
	"maps"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"platen.dev/platen/internal/manifest"
)

// tokenPrefix starts what stands in for a secret while objects are compared.
// A number follows, which is the same for the same secret and says nothing else.
const tokenPrefix = "platen-masked-value-"

var tokens = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(tokenPrefix + `\d+`) })

// masker numbers the secrets of one pair.
type masker map[string]string

// mask takes the secrets out of both sides, before anything else looks at them.
func (p *pair) mask() {
	m := masker{}
	before, after := p.sides()
	masked := func(o *Object, other map[string]any) *Object {
		if o == nil {
			return nil
		}
		fields, _ := m.walk(o.Fields, other)
		return &Object{Object: &manifest.Object{Fields: fields.(map[string]any)}, Address: o.Address, Stage: o.Stage}
	}
	p.before, p.after = masked(p.before, after), masked(p.after, before)
}

// walk copies what it changes. Other is the same field on the other side: what
// SOPS has encrypted there is a secret here too.
func (m masker) walk(value, other any) (_ any, changed bool) {
	if manifest.IsCiphertext(value) || value != nil && manifest.IsCiphertext(other) {
		return m.token(value), true
	}
	switch value := value.(type) {
	case map[string]any:
		copied := value
		for key, inner := range value {
			masked, isNew := m.field(value, key, inner, manifest.Dig(other, key))
			if isNew && !changed {
				copied, changed = maps.Clone(value), true
			}
			if isNew {
				copied[key] = masked
			}
		}
		return copied, changed
	case []any:
		copied := value
		others, _ := other.([]any)
		for i, item := range value {
			var beside any
			if i < len(others) {
				beside = others[i]
			}
			masked, isNew := m.walk(item, beside)
			if isNew && !changed {
				copied, changed = append([]any{}, value...), true
			}
			if isNew {
				copied[i] = masked
			}
		}
		return copied, changed
	}
	return value, false
}

// field also knows a Secret that another object carries within it.
func (m masker) field(parent map[string]any, key string, value, other any) (_ any, changed bool) {
	isPayload := parent["kind"] == "Secret" && (key == "data" || key == "stringData")
	entries, isMap := value.(map[string]any)
	switch {
	case isPayload && isMap:
		masked := make(map[string]any, len(entries))
		for name, entry := range entries {
			masked[name] = m.token(entry)
		}
		return masked, true
	case isPayload && value != nil, holdsWholeObject(key), key == "enc" && parent["enc"] != nil && isKeyEntry(parent):
		return m.token(value), true
	}
	return m.walk(value, other)
}

// holdsWholeObject knows the annotations in which tools keep a copy of what they applied.
func holdsWholeObject(key string) bool {
	return key == "kubectl.kubernetes.io/last-applied-configuration" || key == "kapp.k14s.io/original" || key == "objectset.rio.cattle.io/applied"
}

// isKeyEntry knows the entries in which SOPS keeps its data key, encrypted for one reader.
func isKeyEntry(fields map[string]any) bool {
	return fields["recipient"] != nil || fields["created_at"] != nil
}

func (m masker) token(value any) string {
	text := string(manifest.AppendYAML(nil, value))
	if m[text] == "" {
		m[text] = tokenPrefix + strconv.Itoa(len(m))
	}
	return m[text]
}

// withoutTokens makes a text fit to be shown.
func withoutTokens(text string) string {
	if !strings.Contains(text, tokenPrefix) {
		return text
	}
	return tokens().ReplaceAllLiteralString(text, Masked)
}
