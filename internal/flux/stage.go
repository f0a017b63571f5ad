package flux

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

const (
	hookKey   = "helm.sh/hook"
	rbacGroup = "rbac.authorization.k8s.io"
)

// Staged is an object and the stage that applies it.
type Staged struct {
	*manifest.Object
	Stage spec.Stage
	// GivenName is the name that the object had, if Stages has renamed it.
	GivenName string
	// isPinned is set if the component's stages have chosen the stage.
	isPinned bool
}

// isHookJob reports whether the object is a Job that runs as a hook does.
func (s Staged) isHookJob() bool { return workload.IsJob(s.Object) && (s.Hook != nil || s.isPinned) }

// isMovable reports whether the object is a hook whose stage platen may choose.
func (s Staged) isMovable() bool {
	return s.Hook != nil && !s.Hook.Inline && !s.isPinned && s.Stage != spec.Setup
}

// staging is the objects of one instance while they are sorted into stages.
type staging struct {
	instance *spec.Instance
	objects  []Staged
	problems diag.List
}

// Stages sorts an instance's objects into stages, and makes its hooks run when
// Helm would have run them. The result may have more or fewer objects.
func Stages(instance *spec.Instance, component *spec.Component, objects []*manifest.Object) ([]Staged, diag.List) {
	st := &staging{instance: instance}
	st.assign(component, objects)
	st.turnPodsIntoJobs()
	if !instance.Address.IsSetup() {
		st.placeTwoSidedHooks()
		st.advancePrerequisites()
	}
	// These checks run before Jobs are renamed, so that they name Jobs as their authors do.
	st.problems.Add(checkWeights(st.objects)...)
	st.checkPrerequisites()
	st.controlRuns()
	return st.objects, st.problems
}

// corrects reports whether the instance's edition has the correction for a fault.
// If it does not, the fault is reported.
func (st *staging) corrects(fault diag.Problem) bool {
	if st.instance.Edition.Has(fault.Code) {
		return true
	}
	st.problems.Add(fault)
	return false
}

// assign gives each object the stage that its kind, the component's stages or its hook asks for.
func (st *staging) assign(component *spec.Component, objects []*manifest.Object) {
	address := st.instance.Address
	moved, problems := movedByTargets(component, objects)
	st.problems.Add(problems...)
	st.objects = make([]Staged, len(objects))
	for i, o := range objects {
		stage, isMoved := moved[o]
		if !isMoved {
			stage = hookStage(o.Hook)
			st.problems.Add(checkStrayHook(o)...)
		}
		switch {
		case address.IsSetup():
			stage = spec.Main
		case o.IsCRD() || o.IsNamespace():
			stage = spec.Setup
		}
		st.objects[i] = Staged{Object: o, Stage: stage, isPinned: isMoved}
	}
	if targets := slices.Concat(component.Pre, component.Post); address.IsSetup() && len(targets) > 0 {
		st.problems.Add(diag.Errorf(code.InvalidSetting, targets[0].Position, "stages cannot be used here: the instance %s has one stage", address.Name).
			WithHint("move these objects to a component of the project"))
	}
}

// movedByTargets returns the stage of each object that the component's stages name.
func movedByTargets(component *spec.Component, objects []*manifest.Object) (map[*manifest.Object]spec.Stage, diag.List) {
	var problems diag.List
	moved := map[*manifest.Object]spec.Stage{}
	move := func(stage spec.Stage, target manifest.Target) {
		matched := false
		for _, o := range objects {
			if !target.Matches(o) {
				continue
			}
			if other, ok := moved[o]; ok && other != stage {
				problems.Add(diag.Errorf(code.InvalidSetting, target.Position, "%s is in both stages.pre and stages.post", o).WithHint("narrow one of the targets"))
			}
			matched = true
			moved[o] = stage
		}
		if !matched && !target.Optional {
			problems.Add(target.Unmatched("stages."+stage.String(), objects))
		}
	}
	for _, target := range component.Pre {
		move(spec.Pre, target)
	}
	for _, target := range component.Post {
		move(spec.Post, target)
	}
	return moved, problems
}

// checkStrayHook finds a hook that no chart rendered, as in pasted `helm template` output.
func checkStrayHook(o *manifest.Object) diag.List {
	if o.Hook != nil || o.Annotation(hookKey) == "" {
		return nil
	}
	return diag.List{o.Warnf(code.StrayHook, manifest.Keys("metadata", "annotations", hookKey),
		"%s is marked as a Helm hook (%s) but is from no chart, so Flux applies it with the rest", o, o.Annotation(hookKey)).
		WithHint("exclude it, move it with stages, or remove the annotation")}
}

// hookStage returns the stage in which an object with this hook, or with none, belongs.
func hookStage(hook *manifest.Hook) spec.Stage {
	switch {
	case hook == nil || hook.Inline:
		return spec.Main
	case hook.PreInstall:
		return spec.Pre
	case hook.PostInstall || hook.PostUpgrade:
		return spec.Post
	}
	// A hook that is only pre-upgrade may need the release to exist.
	return spec.Main
}
