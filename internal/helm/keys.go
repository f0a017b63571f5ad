package helm

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chartutil"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// valuesField is what templates call the map of a chart's values.
const valuesField = "Values"

// level is a map among the user's values, and what the chart knows of it.
type level struct {
	keys     []string
	declared *declaration
	// charts are those whose values hold the map, from the top down.
	charts []*chartNode
}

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
	if slices.Contains(l.keys, chartutil.GlobalKey) {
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

// reads gives a key the benefit of the doubt, unless it looks like a slip.
func (l level) reads(key string) bool {
	for name, mentions := range l.readers {
		if mentions.below[name][key] || mentions.mayRead(name, key) && l.declared.closest(key) == "" {
			return true
		}
	}
	return false
}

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
	isGlobal := l.keys[len(l.keys)-1] == chartutil.GlobalKey
	if l.declared.open || len(l.declared.keys) == 0 && !isGlobal && len(l.mentioned()) == 0 {
		return true
	}
	for name, mentions := range l.readers {
		// A map that has a switch is a feature's settings, even if it is passed on whole.
		if mentions.copies(name, l.declared.keys) && !isGlobal && !mentions.below[name]["enabled"] {
			return true
		}
	}
	return false
}

// suspect is a key that the chart neither declares nor mentions.
type suspect struct {
	parent      level
	key         string
	changesHash bool
}

func (s suspect) closest() string { return s.parent.declared.closest(s.key, s.parent.mentioned()...) }

func (s suspect) keys() []string { return append(slices.Clip(s.parent.keys), s.key) }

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
	for _, idle := range rel.withoutEffect(run, rel.suspects(top, rel.values.merged)) {
		problems.Add(rel.idleProblem(idle))
	}
	return problems
}

// withoutEffect renders without the suspects, halving the group while that matters.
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
	if s := suspects[0]; len(suspects) == 1 {
		// Where a chart hashes all of its values, even a slip changes that hash.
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

func (rel *release) idleProblem(s suspect) diag.Problem {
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
	advice := cmp.Or(strings.Join(hints, "\n"), "remove it, or see the chart's values.yaml for its name")
	return problem.WithHint("%s\nto keep it, add %q to the release's uncheckedValues", advice, path.String())
}
