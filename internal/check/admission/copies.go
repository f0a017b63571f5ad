package admission

import "platen.dev/platen/internal/manifest"

// copies says how many of a Pod or claim a namespace must have room for.
type copies struct {
	// lasting is how many stay for good, beside those of all other objects.
	lasting int64
	// isPassing is set for Pods that end, or whose number only the cluster knows.
	// All that is certain of them is that one must fit by itself.
	isPassing bool
	// path leads to the field that gives lasting, if there is one.
	path manifest.Path
}

// copiesOf returns the number of a workload's Pods. minimums come from autoscaledMinimums.
func copiesOf(id manifest.ID, fields map[string]any, minimums map[manifest.ID]int64) copies {
	spec := manifest.MapAt(fields, "spec")
	switch id.Kind {
	case "DaemonSet":
		return copies{isPassing: true}
	case "Job", "CronJob":
		return copies{isPassing: spec["suspend"] != true}
	case "Pod":
		if spec["restartPolicy"] == "Never" || spec["restartPolicy"] == "OnFailure" {
			return copies{isPassing: true}
		}
		return copies{lasting: 1}
	}
	if replicas, ok := spec["replicas"].(int64); ok {
		return copies{lasting: replicas, path: manifest.Keys("spec", "replicas")}
	}
	if minimum, ok := minimums[id]; ok {
		return copies{lasting: minimum}
	}
	return copies{lasting: 1}
}

// autoscaledMinimums returns the fewest replicas of each workload that has an autoscaler.
func autoscaledMinimums(ns *namespace) map[manifest.ID]int64 {
	minimums := map[manifest.ID]int64{}
	for _, o := range ns.InNamespace(ns.name) {
		if autoscaler := o.Facts.Autoscaler; autoscaler != nil {
			minimums[autoscaler.Target] = autoscaler.Min
		}
	}
	return minimums
}
