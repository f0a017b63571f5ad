// Package cutover hands an imported cluster over from its old Flux objects to rendered/. It works
// out the next step from the files and the cluster, so it keeps no state and changes no cluster.
package cutover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/adopt/fluxtree"
	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// Job is the cut-over of one cluster.
type Job struct {
	fluxtree.Handover
	Workspace *render.Workspace
	Cluster   *spec.Cluster
	// Existing is rendered/ as it is on disk.
	Existing *tree.Tree
	Client   *live.Client
	// Kubectl starts each command for this cluster.
	Kubectl []string
	// AllowRestart holds NAMESPACE/NAME of the workloads whose Pods may start anew.
	AllowRestart []string
}

// Step is what is to be done next.
type Step struct {
	Name  Name
	Title string
	// Files are the edits, by paths from the root. Nil contents remove a file.
	Files map[string][]byte
	// Commands are for the user to run, each as its words.
	Commands [][]string
	Notes    []string
	// Then says what to do with the edits, and Back how to undo the step.
	Then, Back string
}

// Name names a step. Scripts may depend on it.
type Name string

// The steps.
const (
	Freeze   Name = "freeze"
	Pin      Name = "pin"
	Retire   Name = "retire"
	HandOver Name = "hand-over"
	Delete   Name = "delete-releases"
	Disown   Name = "drop-helm-fields"
	Forget   Name = "delete-helm-records"
	Finish   Name = "finish"
)

// Names returns the steps in order.
func Names() []Name { return []Name{Freeze, Pin, Retire, HandOver, Delete, Disown, Forget, Finish} }

const (
	pushAndRepeat = "commit and push; once Flux has applied that, run this command again"
	runAndRepeat  = "run these commands, and then this one again"
	revertCommit  = "revert this commit"
)

// Next returns the next step, or says why it cannot be taken yet.
func (j *Job) Next(ctx context.Context) (*Step, error) {
	root, err := j.recognize(ctx)
	if err != nil {
		return nil, err
	}
	switch fluxtree.PhaseOf(j.Workspace.Files, j.Record.Path) {
	case fluxtree.Untouched:
		return j.freeze(ctx, root)
	case fluxtree.Frozen:
		return j.pinOrRetire(ctx)
	case fluxtree.Retired:
		return j.handOver(ctx, root)
	}
	return j.cleanUp(ctx)
}

// recognize makes sure that the context is the imported cluster, and returns its root Kustomization.
func (j *Job) recognize(ctx context.Context) (*manifest.Object, error) {
	root, err := j.Client.Get(ctx, j.Record.Root.ID())
	if err != nil {
		return nil, err
	}
	if root == nil || fluxtree.CleanPath(root.Text("spec", "path")) != j.Record.Path {
		return nil, diag.Errorf(code.WrongContext, diag.Position{}, "the context %q is not this cluster: no %s there applies %s", j.Client.Context, j.Record.Root.ID(), j.Record.Path).
			WithHint("pass --context, or set context on the cluster in platform/")
	}
	j.Client.Recognize()
	return root, nil
}

func (j *Job) freeze(ctx context.Context, root *manifest.Object) (*Step, error) {
	files, err := j.Freeze(ctx, fluxtree.LiveRoot{Object: root, Inventory: live.Inventory(root)})
	warning := "if a pull brings a new file into " + j.Record.Path + " before you push, list it in that folder's kustomization"
	return &Step{
		Name: Freeze, Title: "suspend the converted HelmReleases, and end pruning in the converted Kustomizations",
		Files: files, Notes: []string{warning}, Then: pushAndRepeat, Back: revertCommit,
	}, err
}

func (j *Job) pinOrRetire(ctx context.Context) (*Step, error) {
	old, err := j.readOld(ctx)
	if err != nil {
		return nil, err
	}
	if err := old.checkFrozen(); err != nil {
		return nil, err
	}
	protected, err := j.Protected(ctx)
	if err != nil {
		return nil, err
	}
	if err := j.checkProtected(ctx, protected); err != nil {
		return nil, err
	}
	if step, err := j.pin(ctx, old); step != nil || err != nil {
		return step, err
	}
	notes, err := j.gate(ctx, old, protected)
	if err != nil {
		return nil, err
	}
	files, err := j.Retire(ctx)
	return &Step{
		Name: Retire, Title: "remove the converted Kustomizations, and leave their objects running",
		Files: files, Notes: notes, Then: pushAndRepeat, Back: revertCommit,
	}, err
}

// handOver waits until no old Kustomization is left. One that lived on would apply its objects
// in turn with the new owner. A new one of the same name would also inherit its inventory, and prune from it.
func (j *Job) handOver(ctx context.Context, root *manifest.Object) (*Step, error) {
	for _, id := range live.Inventory(root) {
		if j.Record.Replaces(id) {
			return nil, notLive(Retire, "the %s still applies the %s", root.ID(), id)
		}
	}
	old, err := j.readOld(ctx)
	if err != nil {
		return nil, err
	}
	if err := old.checkFrozen(); err != nil {
		return nil, err
	}
	if len(old.kustomizations) > 0 {
		step := &Step{Name: Retire, Title: "delete the converted Kustomizations that are left", Then: runAndRepeat, Back: "revert the last commit"}
		for _, k := range old.kustomizations {
			step.Commands = append(step.Commands, j.deletion(k.ID()))
		}
		return step, nil
	}
	protected, err := j.Protected(ctx)
	if err != nil {
		return nil, err
	}
	notes, err := j.gate(ctx, old, protected)
	if err != nil {
		return nil, err
	}
	files, err := j.HandOver(j.Cluster.Name)
	return &Step{
		Name: HandOver, Title: "have Flux apply rendered/, which adopts the objects in place",
		Files: files, Notes: notes, Then: pushAndRepeat, Back: j.backFromHandOver(),
	}, err
}

// backFromHandOver begins with a suspension, because Flux deletes the objects of any other Kustomization
// that it removes. The earlier steps go together, because a HelmRelease that is created suspended is never ready.
func (j *Job) backFromHandOver() string {
	return "first run `platen suspend " + j.Cluster.Name + "`, or Flux deletes every object. Revert the commit of hand-over. " +
		"Once the Kustomization " + plan.ParentName + " is gone, revert the earlier steps in one commit"
}

func (j *Job) kubectl(words ...string) []string { return slices.Concat(j.Kubectl, words) }

// about returns a command for one object. Its kind has the group, since several groups have a Kustomization.
func (j *Job) about(verb string, id manifest.ID, words ...string) []string {
	command := j.kubectl(verb, strings.ToLower(id.GroupKind.String()), id.Name)
	if id.Namespace != "" {
		command = append(command, "--namespace", id.Namespace)
	}
	return append(command, words...)
}

func (j *Job) deletion(id manifest.ID) []string { return j.about("delete", id, "--ignore-not-found") }

func notLive(step Name, format string, args ...any) error {
	return diag.Errorf(code.NotReady, diag.Position{}, "the step %s is not live yet: %s", step, fmt.Sprintf(format, args...)).
		WithHint("commit and push it, and wait for Flux; `flux get kustomizations --all-namespaces` shows what holds it up")
}

func refusal(format string, args ...any) diag.Problem {
	return diag.Errorf(code.CutoverRefused, diag.Position{}, format, args...)
}
