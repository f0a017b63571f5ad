package load

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

func (d *platformDecoder) waveList() *node { return d.root.get("promotion").get("waves") }

// waves returns the names under promotion, or nil if the platform has no promotion.
func (d *platformDecoder) waves() []string {
	list := d.waveList()
	if list != nil && len(list.items()) < 2 {
		d.problems.Add(list.errorf(code.InvalidSetting, "promotion needs at least two waves").
			WithHint(`write them in order, such as ["dev", "prod"]`))
	}
	var names []string
	for _, n := range list.items() {
		d.checkLabel(n, "a wave", n.text())
		if slices.Contains(names, n.text()) {
			d.problems.Add(n.errorf(code.InvalidSetting, "the wave %s is listed twice", n.text()))
		}
		names = append(names, n.text())
	}
	return names
}

// wave returns the index of a cluster's wave.
func (d *platformDecoder) wave(cluster *node) int {
	given := cluster.get("wave")
	if d.waveList() == nil {
		if given != nil {
			d.problems.Add(diag.Warnf(code.InvalidSetting, given.position(), "wave has no effect, so every change reaches this cluster at once").
				At(cluster.key).WithHint("list the waves in order under promotion: waves, or remove this field"))
		}
		return 0
	}
	var names []string
	for _, n := range d.waveList().items() {
		names = append(names, n.text())
	}
	name := given.textOr(cluster.key)
	index := slices.Index(names, name)
	if index < 0 {
		d.problems.Add(diag.Errorf(code.InvalidSetting, given.position().Or(cluster.position()), "%q is not in promotion.waves", name).
			At(cluster.key).WithHint("%s", diag.Suggest(name, names, "set the cluster's wave to one of "+diag.Enumerate(names, 10))))
	}
	return max(index, 0)
}

// checkWavesHaveClusters warns of a wave that promotions would pass through untried.
func (d *platformDecoder) checkWavesHaveClusters(platform *spec.Platform) {
	for i, n := range d.waveList().items() {
		isOfWave := func(c *spec.Cluster) bool { return c.Wave == i }
		if !d.problems.HasErrors() && !slices.ContainsFunc(platform.Clusters, isOfWave) {
			d.problems.Add(diag.Warnf(code.UnmatchedTarget, n.position(), "the wave %s has no cluster", n.text()).
				WithHint("set wave: %q on a cluster, or remove the wave", n.text()))
		}
	}
}
