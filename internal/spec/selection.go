package spec

import (
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// Selector is an address or the start of one, with * for any text in a segment.
type Selector []string

// ParseSelector reads prod, prod/web or */payments/api.
func ParseSelector(text string) (Selector, error) {
	selector := Selector(strings.Split(strings.TrimSuffix(text, "/"), "/"))
	invalid := func(segment string) bool { return !IsLabel(strings.ReplaceAll(segment, "*", "x")) }
	if len(selector) > 3 || slices.ContainsFunc(selector, invalid) {
		return nil, diag.Errorf(code.Usage, diag.Position{}, "%q is not a selector", text).
			WithHint("write CLUSTER, CLUSTER/NAME or CLUSTER/PROJECT/NAME, with * for any")
	}
	return selector, nil
}

// String gives the selector as it is written.
func (s Selector) String() string { return strings.Join(s, "/") }

// Matches reports whether the selector picks the instance at address.
func (s Selector) Matches(address Address) bool {
	segments := []string{address.Cluster, address.Project, address.Name}
	if address.Project == "" {
		segments = []string{address.Cluster, address.Name}
	}
	return len(s) <= len(segments) && slices.EqualFunc(s, segments[:len(s)], manifest.Wildcard)
}

// Selection is what a command line picks. The zero value picks everything.
type Selection struct {
	// Selectors form a union.
	Selectors []Selector
	// Labels narrow it.
	Labels manifest.Selector
}

// ParseSelection reads a command's selectors and the values of its -l flags.
func ParseSelection(selectors, labels []string) (Selection, error) {
	var selection Selection
	for _, text := range selectors {
		selector, err := ParseSelector(text)
		if err != nil {
			return Selection{}, err
		}
		selection.Selectors = append(selection.Selectors, selector)
	}
	if len(labels) == 0 {
		return selection, nil
	}
	text := strings.Join(labels, ",")
	parsed, err := manifest.ParseSelector(text)
	if err != nil || strings.TrimSpace(text) == "" {
		return Selection{}, diag.Errorf(code.Usage, diag.Position{}, "-l %q is not a label selector", text).
			WithHint("write key=value, key!=value or 'key in (a,b)'")
	}
	selection.Labels = parsed
	return selection, nil
}

// Clusters widens the selection to the whole of each cluster that it names.
func (s Selection) Clusters() Selection {
	var wider Selection
	for _, selector := range s.Selectors {
		wider.Selectors = append(wider.Selectors, selector[:1])
	}
	return wider
}

// IsAll reports whether nothing narrows the selection.
func (s Selection) IsAll() bool { return len(s.Selectors) == 0 && s.Labels.String() == "" }

// Matches reports whether the selection picks the address with these labels.
func (s Selection) Matches(address Address, labels map[string]string) bool {
	picked := len(s.Selectors) == 0 || slices.ContainsFunc(s.Selectors, func(one Selector) bool { return one.Matches(address) })
	return picked && s.Labels.Matches(labels)
}

// Includes reports whether the selection picks the instance.
func (s Selection) Includes(instance *Instance) bool {
	if s.Labels.String() == "" {
		return s.Matches(instance.Address, nil)
	}
	return s.Matches(instance.Address, instance.AllLabels())
}

// AllLabels returns the cluster's labels with the instance's own on top.
func (i *Instance) AllLabels() map[string]string {
	labels := make(map[string]string, len(i.Cluster.Labels)+len(i.Labels))
	maps.Copy(labels, i.Cluster.Labels)
	maps.Copy(labels, i.Labels)
	return labels
}
