package cross

import (
	"slices"
	"strings"
)

// podIndex finds the objects whose Pods have given labels. A label is written key=value.
type podIndex struct {
	byLabel     map[placedLabel][]*Object
	byNamespace map[string][]*Object
	// spellings holds the labels of each namespace that has been searched for a slip.
	spellings map[string]spellings
}

// placedLabel is a label in one namespace, or in anyNamespace.
type placedLabel struct{ namespace, label string }

func newPodIndex() *podIndex {
	return &podIndex{byLabel: map[placedLabel][]*Object{}, byNamespace: map[string][]*Object{}, spellings: map[string]spellings{}}
}

func (x *podIndex) add(o *Object, namespace string) {
	x.byNamespace[namespace] = append(x.byNamespace[namespace], o)
	// The owner's labels are there for a selector that mistakes them for those of its Pods.
	for _, label := range slices.Concat(o.Facts.Pods.Labels, o.Facts.Pods.OwnerLabels) {
		for _, at := range []placedLabel{{namespace, label}, {anyNamespace, label}} {
			x.byLabel[at] = append(x.byLabel[at], o)
		}
	}
}

// candidates returns objects among which are all those that have the labels: those with the rarest label.
func (x *podIndex) candidates(namespace string, labels []string) []*Object {
	var fewest []*Object
	for i, label := range labels {
		objects := x.byLabel[placedLabel{namespace, label}]
		if i == 0 || len(objects) < len(fewest) {
			fewest = objects
		}
	}
	return fewest
}

// selected returns the objects in a namespace whose Pods have all the labels.
func (x *podIndex) selected(namespace string, labels []string) []*Object {
	var objects []*Object
	for _, o := range x.candidates(namespace, labels) {
		if hasAll(o.Facts.Pods.Labels, labels) {
			objects = append(objects, o)
		}
	}
	return objects
}

// near returns labels of the namespace's Pods among which are all those one slip away from label.
func (x *podIndex) near(namespace, label string) []string {
	if x.spellings[namespace] == nil {
		x.spellings[namespace] = spellings{}
		var labels []string
		for _, o := range x.byNamespace[namespace] {
			labels = append(labels, o.Facts.Pods.Labels...)
		}
		slices.Sort(labels)
		for _, known := range slices.Compact(labels) {
			x.spellings[namespace].add(known)
		}
	}
	return x.spellings[namespace].near(label)
}

func hasAll(labels, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(labels, label) })
}

// labelList returns the labels of a map as key=value, sorted. It skips values that are not strings.
func labelList(fields map[string]any) []string {
	var labels []string
	for key, value := range fields {
		if text, ok := value.(string); ok {
			labels = append(labels, key+"="+text)
		}
	}
	slices.Sort(labels)
	return labels
}

// labelMap is the inverse of labelList.
func labelMap(labels []string) map[string]string {
	set := make(map[string]string, len(labels))
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		set[key] = value
	}
	return set
}
