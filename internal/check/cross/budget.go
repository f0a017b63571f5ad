package cross

import "platen.dev/platen/internal/manifest"

// gatherBudget records the labels that a PodDisruptionBudget's Pods must have. It leaves
// out an expression that allows several values or none, so it may take the budget to
// select more Pods than it does, but never fewer.
func (f *Facts) gatherBudget(root field) {
	selector := root.key("spec", "selector")
	matchLabels := selector.key("matchLabels")
	labels := labelList(manifest.MapAt(matchLabels.value))
	for _, expression := range selector.items("matchExpressions") {
		values := manifest.TextsAt(expression.value, "values")
		if expression.text("operator") == "In" && len(values) == 1 {
			labels = append(labels, expression.text("key")+"="+values[0])
		}
	}
	if matchLabels.value != nil {
		selector = matchLabels
	}
	f.Selection = newSelection(selector, labels)
}
