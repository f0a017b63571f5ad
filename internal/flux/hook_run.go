package flux

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// runKey is the annotation that holds the name of a run, on the Pods of a Job
// that cannot have that name itself.
const runKey = "platen.dev/run"

// controlRuns makes Jobs run as often as they would under Helm.
func (st *staging) controlRuns() {
	// The changed objects go into a new list, so that all Jobs are judged by the given names.
	controlled := make([]Staged, 0, len(st.objects))
	var runs []run
	for _, s := range st.objects {
		switch {
		case s.isHookJob():
			job, r := st.controlHook(s)
			runs = append(runs, r)
			if !st.hasAlreadyRun(r) {
				controlled = append(controlled, job)
			}
		case workload.IsJob(s.Object):
			s.Object = st.replacingRevisions(st.withoutTTL(s.Object))
			controlled = append(controlled, s)
		default:
			controlled = append(controlled, s)
		}
	}
	st.objects = controlled
	st.checkAlreadyRun(runs)
}

// run is one execution of a hook Job.
type run struct {
	// job is the Job's name before it gets a hash.
	job string
	// name is the Job's name with the hash, or without one if it runs only on install.
	name string
}

// controlHook makes a hook Job run once, or once for each change.
//
// The Job loses its TTL, because Flux creates a deleted Job again. A Job cannot be
// changed either. So a Job that runs on upgrades is named after its content, and a
// Job that runs only on install is never applied a second time.
func (st *staging) controlHook(job Staged) (Staged, run) {
	fields := manifest.Without(job.Fields, "spec", ttlKey)
	if hook := job.Hook; hook != nil && !hook.PreUpgrade && !hook.PostUpgrade {
		if !HasDirective(fields, "ssa") {
			fields = manifest.With(fields, "IfNotPresent", "metadata", "annotations", DirectivePrefix+"ssa")
		}
		job.Object = job.Changed(fields, "hook that runs once", nil)
		return job, run{job: job.Name(), name: job.Name()}
	}
	r := run{job: job.Name(), name: runName(job.Name(), fields, st.hookInputs(job))}
	if st.keepsName(job) {
		fields = replacedOnChange(fields, r.name)
	} else {
		fields = manifest.With(fields, r.name, "metadata", "name")
		if job.GivenName == "" {
			job.GivenName = job.Name()
		}
	}
	job.Object = job.Changed(fields, "hook that runs once per change", nil)
	return job, r
}

// runName returns a Job's name with a hash of its fields and its inputs. A new
// name runs the Job again, so what is hashed must stay the same in every release of platen.
func runName(name string, fields map[string]any, inputs []input) string {
	content := manifest.AppendYAML(nil, fields)
	for _, in := range inputs {
		content = manifest.AppendYAML(content, in.content)
	}
	hash := sha256.Sum256(content)
	return withSuffix(name, fmt.Sprintf("-%x", hash[:4]))
}

var runSuffix = regexp.MustCompile(`-[0-9a-f]{8}$`)

// NameWithoutRun returns the name of a Job without the hash of its run, or "" for any
// other name or kind. That is the name that its source gave it, unless it was shortened.
func NameWithoutRun(id manifest.ID) string {
	isJob := id.GroupKind == manifest.GroupKind{Group: "batch", Kind: "Job"}
	if !isJob || !runSuffix.MatchString(id.Name) {
		return ""
	}
	return runSuffix.ReplaceAllString(id.Name, "")
}

// isRunOf reports whether runName could have made name from the name of a Job.
func isRunOf(name, job string) bool {
	suffix := runSuffix.FindString(name)
	return suffix != "" && name == withSuffix(job, suffix)
}

// withSuffix appends to a Job's name, and shortens the name so that it fits into a label.
func withSuffix(name, suffix string) string {
	return strings.TrimRight(name[:min(len(name), maxName-len(suffix))], "-.") + suffix
}

// keepsName reports whether a Job that runs once per change must do so under its
// own name: because another object refers to it, or because it asks Flux for force.
func (st *staging) keepsName(job Staged) bool {
	if canBeReplaced(job.Fields) && HasDirective(job.Fields, "force") {
		return st.corrects(job.Warnf(code.HookRenamed, nil, "%s asks Flux to replace it, but gets a new name with each change", job).
			WithHint("in edition 2 it keeps its name"))
	}
	by, isNamed := st.findReference(job)
	if !isNamed {
		return false
	}
	fault := job.Warnf(code.HookRenamed, nil, "%s gets a hash in its name, but %s refers to it without one", job, by)
	if !canBeReplaced(job.Fields) {
		st.problems.Add(fault.WithHint("to keep its name, Flux must be able to replace it: remove its %sforce and %sssa", DirectivePrefix, DirectivePrefix))
		return false
	}
	return st.corrects(fault.WithHint("in edition 2 it keeps its name"))
}

// canBeReplaced reports whether a Job's own directives let Flux delete it and create it anew.
func canBeReplaced(fields map[string]any) bool {
	forbidsForce := HasDirective(fields, "force") && !Directs(fields, "force", "enabled")
	return !forbidsForce && !Directs(fields, "ssa", "IfNotPresent")
}

// replacedOnChange makes a Job run again under the same name. The name of the run
// goes into the Pod template, which cannot change, and force has Flux replace the Job.
func replacedOnChange(fields map[string]any, runName string) map[string]any {
	fields = manifest.With(fields, runName, "spec", "template", "metadata", "annotations", runKey)
	return manifest.With(fields, "enabled", "metadata", "annotations", DirectivePrefix+"force")
}

// RunsAgainInPlace reports whether platen has set a Job up to be replaced on each change.
func RunsAgainInPlace(job *manifest.Object) bool {
	return job.Text("spec", "template", "metadata", "annotations", runKey) != "" && Directs(job.Fields, "force", "enabled")
}
