package diff

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"platen.dev/platen/internal/manifest"
)

// tokenPrefix starts a token, which replaces a secret while objects are compared.
// A number follows. Equal secrets get equal numbers, so a change is still found.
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
		return &Object{Object: &manifest.Object{Fields: fields.(map[string]any), Source: o.Source}, Address: o.Address, Stage: o.Stage}
	}
	p.before = masked(p.before, after)
	p.after = masked(p.after, before)
}

// walk returns value with tokens for its secrets, and copies only the maps and
// lists that change. The argument other is the same field on the other side of
// the pair. If SOPS has encrypted it there, value is a secret too.
func (m masker) walk(value, other any) (_ any, changed bool) {
	isEncryptedOpposite := value != nil && manifest.IsCiphertext(other)
	if manifest.IsCiphertext(value) || isEncryptedOpposite {
		return m.token(value), true
	}
	switch value := value.(type) {
	case map[string]any:
		return m.walkMap(value, other)
	case []any:
		return m.walkList(value, manifest.ListAt(other))
	}
	return value, false
}

func (m masker) walkMap(fields map[string]any, other any) (result map[string]any, changed bool) {
	result = fields
	for key, value := range fields {
		masked, isMasked := m.field(fields, key, value, manifest.Dig(other, key))
		if !isMasked {
			continue
		}
		if !changed {
			result = maps.Clone(fields)
			changed = true
		}
		result[key] = masked
	}
	return result, changed
}

func (m masker) walkList(items, others []any) (result []any, changed bool) {
	result = items
	for i, item := range items {
		var other any
		if i < len(others) {
			other = others[i]
		}
		masked, isMasked := m.walk(item, other)
		if !isMasked {
			continue
		}
		if !changed {
			result = slices.Clone(items)
			changed = true
		}
		result[i] = masked
	}
	return result, changed
}

// field masks one field of parent. It runs at every depth, so it also masks a
// Secret that another object carries within it.
func (m masker) field(parent map[string]any, key string, value, other any) (_ any, changed bool) {
	isPayload := manifest.HoldsSecrets(parent) && manifest.IsSecretField(key)
	entries, isMap := value.(map[string]any)
	switch {
	case isPayload && isMap:
		masked := make(map[string]any, len(entries))
		for name, entry := range entries {
			masked[name] = m.token(entry)
		}
		return masked, true
	case isPayload && value != nil, manifest.IsCopyAnnotation(key), isSOPSDataKey(parent, key):
		return m.token(value), true
	}
	return m.walk(value, other)
}

// isSOPSDataKey reports whether a field of parent holds SOPS' data key,
// encrypted for one recipient.
func isSOPSDataKey(parent map[string]any, key string) bool {
	if key != "enc" || parent["enc"] == nil {
		return false
	}
	return parent["recipient"] != nil || parent["created_at"] != nil
}

func (m masker) token(value any) string {
	text := string(manifest.AppendYAML(nil, value))
	if m[text] == "" {
		m[text] = tokenPrefix + strconv.Itoa(len(m))
	}
	return m[text]
}

// withoutTokens replaces each token in text with Masked, for showing it.
func withoutTokens(text string) string {
	if !strings.Contains(text, tokenPrefix) {
		return text
	}
	return tokens().ReplaceAllLiteralString(text, Masked)
}
