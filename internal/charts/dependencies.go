package charts

import "slices"

// complete reports the dependencies that n lists and does not carry.
func (a *assembly) complete(n *node, _ int) *node {
	if n == nil {
		return nil
	}
	for _, dep := range n.metadata.Dependencies {
		if dep != nil && !slices.ContainsFunc(n.subcharts, func(sub *node) bool { return sub.metadata.Name == dep.Name }) {
			a.fail(n.problemIn(n.listedIn, 0, "the dependency %s is not in charts/", dep.Name).WithHint("run `helm dependency build`"))
		}
	}
	return n
}
