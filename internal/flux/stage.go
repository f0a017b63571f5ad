package flux

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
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
}

// Stages sorts an instance's objects into stages, and makes its hook Jobs run
// when Helm would have run them.
func Stages(address spec.Address, component *spec.Component, objects []*manifest.Object) ([]Staged, diag.List) {
	moved, problems := movedByTargets(component, objects)
	staged := make([]Staged, len(objects))
	for i, o := range objects {
		stage, isMoved := moved[o]
		if !isMoved {
			stage = hookStage(o.Hook)
			problems.Add(checkStrayHook(o)...)
		}
		switch {
		case address.IsSetup():
			stage = spec.Main
		case o.IsCRD() || o.IsNamespace():
			stage = spec.Setup
		}
		staged[i] = Staged{Object: o, Stage: stage}
	}
	if targets := slices.Concat(component.Pre, component.Post); address.IsSetup() && len(targets) > 0 {
		problems.Add(diag.Errorf(code.InvalidSetting, targets[0].Position, "stages cannot be used here: the instance %s has one stage", address.Name).
			WithHint("move these objects to a component of the project"))
	}
	// These checks run before Jobs are renamed, so that they name Jobs as their authors do.
	problems = slices.Concat(problems, checkWeights(staged), checkPrerequisites(staged))
	for i, s := range staged {
		_, isMoved := moved[s.Object]
		if isJob(s.Object) && (s.Hook != nil || isMoved) {
			staged[i].Object = runOnce(s.Object)
			if staged[i].Name() != s.Name() {
				staged[i].GivenName = s.Name()
			}
		}
	}
	return staged, problems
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
	const key = hookKey
	if o.Hook != nil || o.Annotation(key) == "" {
		return nil
	}
	return diag.List{o.Warnf(code.StrayHook, manifest.Keys("metadata", "annotations", key),
		"%s is marked as a Helm hook (%s) but is from no chart, so Flux applies it with the rest", o, o.Annotation(key)).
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

func isJob(o *manifest.Object) bool {
	return o.GroupKind() == manifest.GroupKind{Group: "batch", Kind: "Job"}
}

// runOnce makes a hook Job run once, as under Helm.
//
// The Job loses its TTL, because Flux creates a deleted Job again. A Job cannot be
// changed either. So a Job that runs on upgrades is named after its content, and a
// Job that runs only on install is never applied a second time.
func runOnce(job *manifest.Object) *manifest.Object {
	fields := manifest.Without(job.Fields, "spec", "ttlSecondsAfterFinished")
	if hook := job.Hook; hook != nil && !hook.PreUpgrade && !hook.PostUpgrade {
		if !HasDirective(job.Fields, "ssa") {
			fields = manifest.With(fields, "IfNotPresent", "metadata", "annotations", DirectivePrefix+"ssa")
		}
		return job.Changed(fields, "hook that runs once", nil)
	}
	// A new name runs the Job again, so what is hashed must stay the same in every release of platen.
	hash := sha256.Sum256(manifest.AppendYAML(nil, fields))
	suffix := fmt.Sprintf("-%x", hash[:4])
	name := job.Name()
	name = strings.TrimRight(name[:min(len(name), maxName-len(suffix))], "-.") + suffix
	return job.Changed(manifest.With(fields, name, "metadata", "name"), "hook that runs once per change", nil)
}

// checkWeights warns, once for each stage, of hook Jobs that Helm runs one after
// the other and Flux starts together.
func checkWeights(staged []Staged) diag.List {
	var problems diag.List
	first := map[spec.Stage]Staged{}
	warned := map[spec.Stage]bool{}
	for _, s := range staged {
		if s.Hook == nil || s.Hook.Inline || !isJob(s.Object) {
			continue
		}
		other, ok := first[s.Stage]
		if !ok {
			first[s.Stage] = s
			continue
		}
		if weight(other) != weight(s) && !warned[s.Stage] {
			warned[s.Stage] = true
			problems.Add(s.Warnf(code.HookWeights, nil, "%s and %s have different hook weights, but Flux starts them together in the %s stage",
				other, s, s.Stage).
				WithHint("if their order matters, move one with stages or to an instance of its own; if not, patch them to one helm.sh/hook-weight"))
		}
	}
	return problems
}

// weight returns a hook's weight. It reads the annotation after patches, so that
// a patch can settle the warning.
func weight(s Staged) int {
	w, _ := strconv.Atoi(s.Annotation("helm.sh/hook-weight"))
	return w
}
