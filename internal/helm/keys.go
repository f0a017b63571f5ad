package helm

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
)

// valuesField is what templates call the map of a chart's values.
const valuesField = "Values"

// level is a map among the user's values, and what the chart knows of it.
type level struct {
	// keys lead from the top of the values to the map.
	keys     []string
	declared *declaration
	// charts are those whose values hold the map, from the top down.
	charts []*chartNode
}

// inner returns the level of the map under key.
func (l level) inner(key string) level {
	inner := level{keys: append(slices.Clip(l.keys), key), declared: l.declared.keys[key], charts: l.charts}
	if inner.declared == nil {
		inner.declared = &declaration{}
	} else if inner.declared.chart != nil {
		inner.charts = append(slices.Clip(l.charts), inner.declared.chart)
	}
	return inner
}

// readers yields the mentions of each chart that can see the map, with the name
// that the chart has for it.
func (l level) readers(yield func(string, *mentions) bool) {
	charts := l.charts
	if slices.Contains(l.keys, engine.GlobalKey) {
		charts = slices.Concat(charts, charts[len(charts)-1].descendants())
	}
	for _, node := range charts {
		name := valuesField
		if node != l.declared.chart {
			name = l.keys[len(l.keys)-1]
		}
		if !yield(name, node.mentions()) {
			return
		}
	}
}

// reads reports whether a template may read key from the map. Where the templates
// leave that open, the answer is yes, unless key looks like a misspelling.
func (l level) reads(key string) bool {
	for name, mentions := range l.readers {
		if mentions.below[name][key] {
			return true
		}
		if mentions.mayRead(name, key) && l.declared.closest(key) == "" {
			return true
		}
	}
	return false
}

// mentioned returns the keys that templates name below the map.
func (l level) mentioned() (keys []string) {
	for name, mentions := range l.readers {
		keys = slices.AppendSeq(keys, maps.Keys(mentions.below[name]))
	}
	return keys
}

// isFreeForm reports whether the keys of the map are the user's to choose.
func (l level) isFreeForm() bool {
	if l.declared.chart != nil {
		return false
	}
	isGlobal := l.keys[len(l.keys)-1] == engine.GlobalKey
	if l.declared.open {
		return true
	}
	if isGlobal {
		return false
	}
	if len(l.declared.keys) == 0 && len(l.mentioned()) == 0 {
		return true
	}
	for name, mentions := range l.readers {
		// A map that has a switch is a feature's settings, even if it is passed on whole.
		if mentions.copies(name, l.declared.keys) && !mentions.below[name]["enabled"] {
			return true
		}
	}
	return false
}

// suspect is a key that the chart neither declares nor mentions.
type suspect struct {
	parent level
	key    string
	// changesHash means that a checksum in the output depends on the key, and nothing else does.
	changesHash bool
}

func (s suspect) closest() string { return s.parent.declared.closest(s.key, s.parent.mentioned()...) }

func (s suspect) keys() []string { return append(slices.Clip(s.parent.keys), s.key) }

// suspects finds the suspects in values, which is the map at a level, and below it.
func (rel *release) suspects(l level, values map[string]any) (found []suspect) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		inner := l.inner(key)
		switch {
		case rel.isUnchecked(manifest.Keys(inner.keys...)):
		case l.declared.keys[key] != nil || l.reads(key):
			if fields, ok := values[key].(map[string]any); ok {
				found = append(found, rel.suspects(inner, fields)...)
			}
		case !l.isFreeForm():
			found = append(found, suspect{parent: l, key: key})
		}
	}
	return found
}

// checkKeys reports the user's keys that the chart does not know and that make
// no difference to its output.
func (rel *release) checkKeys(run *execution) (problems diag.List) {
	if len(rel.values.merged) == 0 {
		return nil
	}
	top := level{declared: rel.chart.declared(), charts: []*chartNode{rel.chart.root}}
	suspects := rel.suspects(top, rel.values.merged)
	for _, unknown := range rel.withoutEffect(run, suspects) {
		problems.Add(rel.unknownValueProblem(unknown))
	}
	return problems
}

// withoutEffect returns the suspects that make no difference to the output. It
// renders without all of them. If the output changes, it tries each half.
func (rel *release) withoutEffect(run *execution, suspects []suspect) []suspect {
	if len(suspects) == 0 {
		return nil
	}
	values := rel.values.merged
	for _, s := range suspects {
		values = manifest.Without(values, s.keys()...)
	}
	other, err := rel.rerender(values, nil)
	if err == nil && maps.Equal(run.texts, other.texts) {
		return suspects
	}
	if len(suspects) == 1 {
		s := suspects[0]
		// Where a chart hashes all of its values, even a misspelt key changes that hash.
		if err == nil && s.closest() != "" && maps.EqualFunc(run.texts, other.texts, equalButForHashes) {
			s.changesHash = true
			return []suspect{s}
		}
		return nil
	}
	half := len(suspects) / 2
	return slices.Concat(rel.withoutEffect(run, suspects[:half]), rel.withoutEffect(run, suspects[half:]))
}

var hashText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b[0-9a-f]{8,128}\b`) })

func equalButForHashes(a, b string) bool {
	return a == b || hashText().ReplaceAllString(a, "") == hashText().ReplaceAllString(b, "")
}

func (rel *release) unknownValueProblem(s suspect) diag.Problem {
	path := manifest.Keys(s.keys()...)
	problem := diag.Warnf(code.UnknownValue, rel.valuePosition(path), "chart %s has no value %s, and setting it changes nothing", rel.chart.root.name, path)
	var hints []string
	if s.changesHash {
		problem.Message += " but a checksum"
	}
	if near := s.closest(); near != "" {
		problem.Severity = diag.Error
		hints = append(hints, "did you mean "+near+"?")
	}
	if elsewhere := rel.chart.declared().pathsTo(s.key); len(elsewhere) > 0 {
		hints = append(hints, "the chart has "+diag.Enumerate(elsewhere, 3))
	}
	problem.Entry = path.String()
	advice := cmp.Or(strings.Join(hints, "\n"), "remove it, or see the chart's values.yaml for its name")
	return problem.WithHint("%s\nto keep it, add %q to the release's uncheckedValues", advice, path.String())
}
