package flux

import (
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// turnPodsIntoJobs replaces each hook that is a bare Pod with a Job for that Pod.
//
// Flux cannot change a Pod, and takes a failed one for healthy. Kubernetes also
// deletes a finished Pod along with its node, and Flux would then run it again.
func (st *staging) turnPodsIntoJobs() {
	for i, pod := range st.objects {
		if !workload.IsPod(pod.Object) || (pod.Hook == nil && !pod.isPinned) {
			continue
		}
		policy := pod.Text("spec", "restartPolicy")
		if policy != "Never" && policy != "OnFailure" {
			st.checkEndlessPod(pod)
			continue
		}
		fault := pod.Warnf(code.HookPod, nil, "%s runs as a hook, but Flux cannot change a Pod and takes a failed one for healthy", pod).
			WithHint("edition 2 renders it as a Job")
		if !st.corrects(fault) {
			continue
		}
		if by, isNamed := st.findReference(pod); isNamed {
			st.problems.Add(pod.Warnf(code.HookPod, nil, "%s is a hook that platen renders as a Job, but %s refers to the Pod by its name", pod, by).
				WithHint("patch %s to refer to the Job", by))
		}
		st.objects[i].Object = asJob(pod.Object)
	}
}

// checkEndlessPod warns of a hook Pod that is restarted whenever it ends. No Job can hold such a Pod.
func (st *staging) checkEndlessPod(pod Staged) {
	if pod.Hook == nil {
		return
	}
	st.problems.Add(pod.Warnf(code.HookPod, manifest.Keys("spec", "restartPolicy"), "%s is a hook that never finishes, because its restartPolicy is Always", pod).
		WithHint(`patch restartPolicy to "Never" or "OnFailure", or exclude the Pod`))
}

func asJob(pod *manifest.Object) *manifest.Object {
	template := map[string]any{"spec": pod.Fields["spec"]}
	for _, key := range []string{"labels", "annotations"} {
		entries := maps.Clone(manifest.MapAt(pod.Fields, "metadata", key))
		maps.DeleteFunc(entries, func(name string, _ any) bool {
			return strings.HasPrefix(name, hookKey) || strings.HasPrefix(name, DirectivePrefix)
		})
		if len(entries) > 0 {
			template = manifest.With(template, entries, "metadata", key)
		}
	}
	jobSpec := map[string]any{"template": template}
	if pod.Text("spec", "restartPolicy") == "Never" {
		// Helm gives such a Pod one attempt.
		jobSpec["backoffLimit"] = int64(0)
	}
	fields := map[string]any{
		"apiVersion": "batch/v1",
		"kind":       "Job",
		"metadata":   manifest.With(manifest.MapAt(pod.Fields, "metadata"), withSuffix(pod.Name(), ""), "name"),
		"spec":       jobSpec,
	}
	return pod.Changed(fields, "hook Pod as a Job", locateInPod(pod))
}

// locateInPod finds the fields of a Job's template in the Pod that they come from.
func locateInPod(pod *manifest.Object) manifest.Locator {
	template := manifest.Keys("spec", "template")
	return func(path manifest.Path) diag.Position {
		if len(path) >= len(template) && slices.Equal(path[:len(template)], template) {
			return pod.Locate(path[len(template):])
		}
		return pod.Locate(path)
	}
}
