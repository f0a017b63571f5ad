package flux

import (
	"slices"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

// placeTwoSidedHooks settles the hooks that have both a pre and a post event.
func (st *staging) placeTwoSidedHooks() {
	var copies []Staged
	for i := range st.objects {
		job := &st.objects[i]
		if !job.isMovable() || !workload.IsJob(job.Object) || !isTwoSided(job.Hook) {
			continue
		}
		fault := job.Warnf(code.HookBothSides, hookPath(), "%s is a hook both before and after the release, but runs only in the %s stage", job, job.Stage).
			WithHint("edition 2 runs it on both sides; to choose one side, name it in stages")
		if !st.corrects(fault) {
			continue
		}
		// A Job for post-install and pre-upgrade has run on an install too once the
		// main stage is ready, so it needs no second run.
		if job.Hook.PreInstall || job.Hook.PostUpgrade {
			copies = append(copies, postCopy(*job))
		}
		job.Object = withHook(job.Object, manifest.Hook{PreInstall: job.Hook.PreInstall, PreUpgrade: job.Hook.PreUpgrade, Weight: job.Hook.Weight})
		job.Stage = hookStage(job.Hook)
	}
	st.objects = append(st.objects, copies...)
	st.advanceSupport()
}

func isTwoSided(hook *manifest.Hook) bool {
	return (hook.PreInstall || hook.PreUpgrade) && (hook.PostInstall || hook.PostUpgrade)
}

// postCopy returns the Job that takes over the post events of a two-sided Job.
func postCopy(job Staged) Staged {
	hook := manifest.Hook{PostInstall: job.Hook.PostInstall, PostUpgrade: job.Hook.PostUpgrade, Weight: job.Hook.Weight}
	fields := manifest.With(job.Fields, withSuffix(job.Name(), "-post"), "metadata", "name")
	copied := job.Changed(fields, "hook that also runs after the release", nil)
	return Staged{Object: withHook(copied, hook), Stage: spec.Post, GivenName: job.Name()}
}

func withHook(o *manifest.Object, hook manifest.Hook) *manifest.Object {
	changed := *o
	changed.Hook = &hook
	return &changed
}

func hookPath() manifest.Path { return manifest.Keys("metadata", "annotations", hookKey) }

// advanceSupport moves what Helm creates for the pre-upgrade Jobs to their stage,
// which is main. Such an object is in the post stage if it also has a post event.
func (st *staging) advanceSupport() {
	isPreUpgradeJob := func(s Staged) bool {
		return s.Stage == spec.Main && s.isHookJob() && s.Hook != nil && s.Hook.PreUpgrade
	}
	if !slices.ContainsFunc(st.objects, isPreUpgradeJob) {
		return
	}
	for i, s := range st.objects {
		if s.Stage != spec.Post || !s.isMovable() || !s.Hook.PreUpgrade || !supportsJobs(s.GroupKind()) {
			continue
		}
		fault := s.Warnf(code.HookBothSides, hookPath(), "%s is a pre-upgrade hook, but comes in the post stage, after the pre-upgrade Jobs", s).
			WithHint("edition 2 moves it to the main stage")
		if st.corrects(fault) {
			st.objects[i].Stage = spec.Main
		}
	}
}

// supportsJobs reports whether objects of a kind give Pods their data or their
// access. Other kinds, such as a custom resource, may need the release to be ready.
func supportsJobs(kind manifest.GroupKind) bool {
	return !hasHealth(kind) || kind.Kind == "NetworkPolicy" || kind.Kind == "CiliumNetworkPolicy"
}
