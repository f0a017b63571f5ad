package cross

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// selection is a selector of Pods in the object's own namespace.
type selection struct {
	// Labels are those that a Pod must have, as key=value.
	Labels []string
	// Path leads to the map of labels, or else to the selector.
	Path string
	// Ports are the named ports that a Service asks of the Pods.
	Ports []part `json:",omitempty"`
	// IsHeadless is set for a Service whose clients connect straight to its Pods.
	IsHeadless bool `json:",omitempty"`
}

// newSelection returns the selection of Pods with the labels, or nil if the templates
// of Pods cannot tell which those are.
func newSelection(selector field, labels []string) *selection {
	labels = slices.DeleteFunc(labels, isAddedByController)
	if len(labels) == 0 || slices.ContainsFunc(labels, isUnknownLabel) {
		return nil
	}
	return &selection{Labels: labels, Path: selector.path.String()}
}

// isAddedByController reports whether Pods get the label without their template having it.
func isAddedByController(label string) bool {
	key, _, _ := strings.Cut(label, "=")
	return strings.HasPrefix(key, "batch.kubernetes.io/") || slices.Contains([]string{
		"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash",
		"pod-template-hash", "rollouts-pod-template-hash", "job-name", "controller-uid",
	}, key)
}

func isUnknownLabel(label string) bool {
	_, value, _ := strings.Cut(label, "=")
	return isUnknown(value)
}

func (r *resolver) resolveSelection(o *Object) {
	selected := r.stock.pods.selected(o.ID.Namespace, o.Facts.Selection.Labels)
	if len(selected) == 0 {
		r.unmatched = append(r.unmatched, o)
		return
	}
	for _, workload := range selected {
		r.selected[selectedBy{kind: o.ID.GroupKind, workload: workload}] = true
	}
	r.report(checkTargetPorts(o, selected)...)
}

// selectedBy says that an object of a kind selects the Pods of a workload.
type selectedBy struct {
	kind     manifest.GroupKind
	workload *Object
}

// reportUnmatched reports a selector that matches no rendered Pod, if the selector is
// plainly wrong or the cluster lists all that exists.
func (r *resolver) reportUnmatched(o *Object) {
	labels := o.Facts.Selection.Labels
	text := strings.Join(labels, ",")
	path := pathOf(o.Facts.Selection.Path)
	if r.cluster.Spec.Existing.HasPods(o.ID.Namespace, labelMap(labels)) {
		return
	}
	hint, key := r.misspeltLabel(o)
	if key != "" {
		path = path.Key(key)
	}
	if hint == "" {
		hint = r.misplacedLabels(o)
	}
	if hint == "" {
		if removed := r.former().pods.selected(o.ID.Namespace, labels); len(removed) > 0 {
			r.report(o.Warnf(code.RemovedObject, path, "selects only the Pods of %s, but this render removes them from %s or changes their labels", removed[0].ID, removed[0].Instance.Address.Local()).
				WithHint("remove or change the selector too; if the Pods have moved to another instance, render that one too"))
			return
		}
	}
	if hint == "" && r.knowsAll() {
		hint = fmt.Sprintf("correct the selector, or if the Pods are made by other means add {kind: \"Pod\", namespace: %q, labelSelector: %q} to the cluster's existing", o.ID.Namespace, text)
	}
	if hint != "" {
		r.report(o.Warnf(code.UnmatchedSelector, path, "no rendered Pod in %s has the labels %s", o.ID.Namespace, text).WithHint("%s", hint))
	}
}

// misspeltLabel looks for Pods that the selector would match but for a slip in one
// label. It returns a hint and the key of that label, or "" twice.
func (r *resolver) misspeltLabel(o *Object) (hint, key string) {
	labels := o.Facts.Selection.Labels
	for i, label := range labels {
		for _, meant := range r.stock.pods.near(o.ID.Namespace, label) {
			if !isSlip(label, meant, true) {
				continue
			}
			corrected := slices.Clone(labels)
			corrected[i] = meant
			for _, workload := range r.stock.pods.selected(o.ID.Namespace, corrected) {
				if isSlip(label, meant, !r.selected[selectedBy{kind: o.ID.GroupKind, workload: workload}]) {
					key, _, _ = strings.Cut(label, "=")
					return fmt.Sprintf("did you mean %s, as on the Pods of %s?", meant, workload), key
				}
			}
		}
	}
	return "", ""
}

// maxCompared bounds the workloads that are searched for labels in the wrong place.
// Labels that more workloads share say nothing about any one of them.
const maxCompared = 32

// misplacedLabels looks for a workload that has the selector's labels, but on itself
// and not on its Pods, or in another namespace. It returns a hint, or "".
func (r *resolver) misplacedLabels(o *Object) string {
	labels := o.Facts.Selection.Labels
	nearby := r.stock.pods.candidates(o.ID.Namespace, labels)
	for _, workload := range nearby[:min(len(nearby), maxCompared)] {
		if workload.Instance == o.Instance && hasAll(slices.Concat(workload.Facts.Pods.Labels, workload.Facts.Pods.OwnerLabels), labels) {
			return fmt.Sprintf("%s has them itself, but the template of its Pods does not", workload)
		}
	}
	if len(r.stock.pods.candidates(anyNamespace, labels)) > maxCompared {
		return ""
	}
	elsewhere := r.stock.pods.selected(anyNamespace, labels)
	for _, workload := range elsewhere {
		isSpare := len(elsewhere) == 1 && !r.selected[selectedBy{kind: o.ID.GroupKind, workload: workload}]
		if workload.Instance == o.Instance || isSpare && !areStrangers(o.Instance, workload.Instance) {
			return fmt.Sprintf("the namespaces differ: it would match %s, which %s renders", workload.ID, workload.Instance.Address.Local())
		}
	}
	return ""
}
