package helm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Charts have no standard for "use my Secret", but their names for it are alike.
// This file guesses such values from their names. secret_search.go tries them.

// The texts that stand for the user's Secret and its key, in a trial.
const (
	trialName = "platen-trial-secret"
	trialKey  = "platen-trial-key"
)

// setting is one value and what to set it to.
type setting struct {
	keys  []string
	value any
}

// offer holds the settings that may make a chart use a Secret of the user's.
type offer []setting

// offers returns the chart's offers that the values do not take yet, the likeliest
// first. It leaves out those whose key is in none of the templates.
func (rel *release) offers(values map[string]any, templates []*templateFile) []offer {
	top := level{declared: rel.chart.declared(), charts: []*chartNode{rel.chart.root}}
	found := slices.DeleteFunc(offersIn(top, values), func(o offer) bool {
		return !slices.ContainsFunc(templates, o.isNamedIn)
	})
	rank := func(o offer) int {
		if strings.Contains(strings.ToLower(strings.Join(o[0].keys, ".")), "existing") {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(found, func(a, b offer) int {
		// A global applies to every subchart, so a chart's own value is the safer advice.
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.globals(), b.globals()), cmp.Compare(len(a[0].keys), len(b[0].keys)))
	})
	return found
}

// isNamedIn reports whether a template holds the key by which the offer was found.
func (o offer) isNamedIn(template *templateFile) bool {
	for _, key := range slices.Backward(o[0].keys) {
		if saysSecret(key) {
			return strings.Contains(template.text, key)
		}
	}
	return false
}

func saysSecret(key string) bool { return strings.Contains(strings.ToLower(key), "secret") }

// globals counts the settings that are under global.
func (o offer) globals() (count int) {
	for _, s := range o {
		if s.keys[0] == engine.GlobalKey {
			count++
		}
	}
	return count
}

// offersIn finds the offers in values, which is the map at a level, and below it.
// Many charts show such a value only in a comment, so a key that templates name counts too.
func offersIn(l level, values map[string]any) (found []offer) {
	keys := slices.AppendSeq(l.mentioned(), maps.Keys(values))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		// A subchart's globals are copies of those at the top.
		if key == engine.GlobalKey && len(l.keys) > 0 {
			continue
		}
		inner := l.inner(key)
		found = append(found, offersAt(inner, values[key])...)
		if fields, isMap := values[key].(map[string]any); isMap {
			found = append(found, offersIn(inner, fields)...)
		}
	}
	return found
}

// offersAt returns the offers that one value may be, judged by its key and its present value.
func offersAt(l level, value any) []offer {
	key := strings.ToLower(l.keys[len(l.keys)-1])
	if !saysSecret(key) {
		return nil
	}
	switch value := value.(type) {
	case nil:
		return []offer{{{l.keys, trialName}}, referenceOffer(l, nil)}
	case string:
		if value == "" && !strings.HasSuffix(key, "key") {
			return []offer{{{l.keys, trialName}}}
		}
	case bool:
		usesExisting := strings.Contains(key, "existing") && !value
		creates := (strings.Contains(key, "create") || strings.Contains(key, "generate")) && value
		if usesExisting || creates {
			return []offer{{{l.keys, !value}}}
		}
	case map[string]any:
		var found []offer
		if isUnset(value["name"]) {
			found = append(found, referenceOffer(l, value))
		}
		if value["create"] == true {
			found = append(found, offer{{l.inner("create").keys, false}})
		}
		return found
	}
	return nil
}

// referenceOffer fills in a map that refers to a Secret, such as existingSecret: {name: "", key: ""}.
func referenceOffer(l level, fields map[string]any) offer {
	filled := offer{{l.inner("name").keys, trialName}}
	_, hasKey := fields["key"]
	mentioned := l.mentioned()
	// A map of which the chart names no key is usually copied whole into a secretKeyRef.
	isCopied := len(fields) == 0 && len(mentioned) == 0
	if isUnset(fields["key"]) && (hasKey || isCopied || slices.Contains(mentioned, "key")) {
		filled = append(filled, setting{l.inner("key").keys, trialKey})
	}
	if fields["enabled"] == false {
		filled = append(filled, setting{l.inner("enabled").keys, true})
	}
	if fields["create"] == true {
		filled = append(filled, setting{l.inner("create").keys, false})
	}
	return filled
}

func isUnset(value any) bool { return value == nil || value == "" }

// namesSecret reports whether the offer takes the name of a Secret. Otherwise it is only a switch.
func (o offer) namesSecret() bool {
	return slices.ContainsFunc(o, func(s setting) bool { return s.value == trialName })
}

// applyTo returns values with the offer's settings.
func (o offer) applyTo(values map[string]any) map[string]any {
	for _, s := range o {
		values = manifest.With(values, s.value, s.keys...)
	}
	return values
}

// String gives the settings as CUE, for the values of a release.
func (o offer) String() string { return asCUE(o.applyTo(nil)) }

// asCUE writes a value on one line, with placeholders for the user's Secret and key.
func asCUE(value any) string {
	switch value {
	case trialName:
		return `"NAME"`
	case trialKey:
		return `"KEY"`
	}
	fields, isMap := value.(map[string]any)
	if !isMap {
		return fmt.Sprint(value)
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		label := key
		// CUE hides a field whose bare label starts with an underscore.
		if !spec.IsVariableName(key) || strings.HasPrefix(key, "_") {
			label = strconv.Quote(key)
		}
		parts = append(parts, label+": "+asCUE(fields[key]))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
