package flux

import (
	"cmp"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

// hasAlreadyRun reports whether the instance's alreadyRun leaves a run out.
func (st *staging) hasAlreadyRun(r run) bool {
	return slices.ContainsFunc(st.instance.AlreadyRun, func(entry spec.Text) bool { return entry.Value == r.name })
}

// checkAlreadyRun refuses an entry of alreadyRun that names no hook Job, since the
// Job that was meant would run. An entry for an earlier version of a Job is fine:
// that is how every entry ends.
func (st *staging) checkAlreadyRun(runs []run) {
	names := make([]string, len(runs))
	for i, r := range runs {
		names[i] = r.name
	}
	for _, entry := range st.instance.AlreadyRun {
		isKnown := slices.ContainsFunc(runs, func(r run) bool { return entry.Value == r.name || isRunOf(entry.Value, r.job) })
		if isKnown {
			continue
		}
		hint := diag.Suggest(entry.Value, names, "write the name that the Job has in rendered/, or remove the entry if the Job is gone")
		if i := slices.IndexFunc(runs, func(r run) bool { return r.job == entry.Value }); i >= 0 {
			hint = "the Job runs once per change, so name this version of it: " + runs[i].name
		}
		st.problems.Add(diag.Errorf(code.UnmatchedTarget, entry.Position, "alreadyRun matches no hook Job: %q", entry.Value).WithHint("%s", hint))
	}
}

// RunName returns the entry of alreadyRun that leaves a rendered object out, or "" if it is no hook Job.
func (s Staged) RunName() string {
	if !s.Member().IsHookJob {
		return ""
	}
	template, _ := workload.TemplateOf(s.Object)
	return cmp.Or(manifest.TextAt(template.Fields, "metadata", "annotations", runKey), s.Name())
}
