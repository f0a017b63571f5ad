package adopt

import (
	"fmt"
	"slices"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

// Proof is the comparison of a render with what the other tool applies.
type Proof struct {
	// Equal counts the objects that are the same, before the changes that platen makes in every render.
	Equal       int
	Differences []plan.Remark
	// Adjusted are equal objects in which such a change goes beyond prune protection.
	Adjusted []plan.Remark
	Doubts   []plan.Remark

	// faults holds the first difference that the CUE of each instance is to blame for, by the instance's name.
	faults map[string]string
}

// renderedObject is an object of the render.
type renderedObject struct {
	flux.Staged
	instance *spec.Instance
	// given is the object before platen's own changes, and steps names those.
	given *manifest.Object
	steps []string
}

// prover is one call of prove.
type prover struct {
	Proof
	// rendered holds the objects by the identity that their sources gave them.
	rendered map[manifest.ID]*renderedObject
	isWanted map[*renderedObject]bool
	// withholdsJobs is set if an instance has alreadyRun.
	withholdsJobs bool
}

// prove compares the whole cluster, so it holds too if the user has renamed an instance since.
func prove(p *plan.Plan, cluster *spec.Cluster, inspection render.Inspection) Proof {
	pr := &prover{Proof: Proof{faults: map[string]string{}}, rendered: map[manifest.ID]*renderedObject{}, isWanted: map[*renderedObject]bool{}}
	var all []*renderedObject
	for _, instance := range cluster.Instances {
		pr.withholdsJobs = pr.withholdsJobs || len(instance.AlreadyRun) > 0
		for _, staged := range inspection[instance.Address] {
			o := newRenderedObject(staged, instance)
			// A hook that runs on both sides of a release is rendered twice.
			if pr.rendered[o.given.ID()] == nil {
				pr.rendered[o.given.ID()] = o
				all = append(all, o)
			}
		}
	}
	for _, unit := range p.Units {
		pr.compareUnit(unit)
	}
	for _, o := range all {
		if !pr.isWanted[o] {
			pr.differ(o.instance.Address.Name, o.given.ID(), "it is rendered, but is not applied today")
		}
	}
	return pr.Proof
}

// routineSteps are platen's own changes that say nothing new about an object.
func routineSteps() []string {
	return []string{"default namespace", "cluster scope", "prune protection", "hook that runs once", "hook that runs once per change"}
}

func newRenderedObject(staged flux.Staged, instance *spec.Instance) *renderedObject {
	o := &renderedObject{Staged: staged, instance: instance}
	fields := staged.Fields
	for _, step := range slices.Backward(staged.Steps) {
		if step.Locate != nil {
			break
		}
		fields = step.Before
		if !slices.Contains(routineSteps(), step.Name) {
			o.steps = append(o.steps, step.Name)
		}
	}
	o.given = &manifest.Object{Fields: manifest.With(fields, staged.Namespace(), "metadata", "namespace"), ClusterScoped: staged.ClusterScoped}
	o.given = plan.WithMetadata(o.given, manifest.MapAt(instance.Flux.Spec.Fields, "commonMetadata"))
	return o
}

func (pr *prover) compareUnit(unit *plan.Unit) {
	wanted := unit.Objects()
	if release := unit.Release; release != nil && release.Upgraded != nil {
		rest := wanted[len(release.Installed):]
		if pr.agreement(unit, release.Upgraded) > pr.agreement(unit, release.Installed) {
			wanted = slices.Concat(release.Upgraded, rest)
		}
		pr.doubtUpgrade(unit)
	}
	// A hook that is the twin of another object comes last, and is rendered only once.
	isHook := func(o *manifest.Object) bool { return o.Hook != nil }
	hooks := slices.DeleteFunc(slices.Clone(wanted), func(o *manifest.Object) bool { return !isHook(o) })
	for _, want := range append(slices.DeleteFunc(wanted, isHook), hooks...) {
		pr.compare(unit, want)
	}
}

// doubtUpgrade reports a release whose lasting objects depend on its revision.
func (pr *prover) doubtUpgrade(unit *plan.Unit) {
	for _, upgraded := range unit.Release.Upgraded {
		isSame := func(o *manifest.Object) bool { return manifest.Equal(o.Fields, upgraded.Fields) }
		if upgraded.Hook == nil && !slices.ContainsFunc(unit.Release.Installed, isSame) {
			pr.Doubts = append(pr.Doubts, plan.Remark{
				Subject: unit.Key,
				Text:    fmt.Sprintf("its %s depends on how often Helm has upgraded the release, which only the cluster knows", upgraded),
			})
			return
		}
	}
}

// agreement is higher the better the render agrees with the objects.
func (pr *prover) agreement(unit *plan.Unit, wanted []*manifest.Object) int {
	count := 0
	for _, want := range wanted {
		if o := pr.find(unit, want); o != nil && len(differingFields(want.Fields, o.given.Fields)) == 0 {
			count++
		} else {
			count--
		}
	}
	return count
}

// find returns the rendered object for a wanted one. Kustomize gives a namespace to
// kinds that have none, and Helm leaves it out where it is the release's.
func (pr *prover) find(unit *plan.Unit, want *manifest.Object) *renderedObject {
	id := want.ID()
	if id.Namespace == "" {
		id.Namespace = unit.Namespace
	}
	if o := pr.rendered[id]; o != nil {
		return o
	}
	id.Namespace = ""
	return pr.rendered[id]
}

func (pr *prover) compare(unit *plan.Unit, want *manifest.Object) {
	o := pr.find(unit, want)
	switch {
	case o == nil && want.Hook != nil && pr.withholdsJobs && (workload.IsJob(want) || workload.IsPod(want)):
		return
	case o == nil:
		pr.differ(unit.Name, want.ID(), "it is applied today, but is not rendered")
		return
	case pr.isWanted[o] && want.Hook != nil:
		return
	}
	isRepeat := pr.isWanted[o]
	pr.isWanted[o] = true
	if fields := differingFields(want.Fields, o.given.Fields); len(fields) > 0 {
		pr.differ(unit.Name, o.given.ID(), "the render differs in "+diag.Enumerate(fields, 3))
		return
	}
	if isRepeat {
		return
	}
	remark := plan.Remark{Subject: o.given.ID().String(), Position: o.Position(), Text: diag.Enumerate(o.steps, len(o.steps))}
	if want.Hook == nil && !workload.IsJob(want) && restartsPods(o.given, o.Object) {
		remark.Text = "platen changes its Pod template, so its Pods restart once: " + remark.Text
		pr.Differences = append(pr.Differences, remark)
		return
	}
	pr.Equal++
	if len(o.steps) > 0 {
		pr.Adjusted = append(pr.Adjusted, remark)
	}
}

func restartsPods(before, after *manifest.Object) bool {
	a, _ := workload.TemplateOf(before)
	b, _ := workload.TemplateOf(after)
	return len(a.Path) > 0 && len(differingFields(a.Fields, b.Fields)) > 0
}

func (pr *prover) differ(instance string, id manifest.ID, text string) {
	pr.Differences = append(pr.Differences, plan.Remark{Subject: id.String(), Text: text})
	if pr.faults[instance] == "" {
		pr.faults[instance] = "platen's " + id.String() + " is not the same: " + text
	}
}

// differingFields returns the paths at which two objects differ. It shows no value, since one may be a secret.
func differingFields(a, b map[string]any) []string {
	return manifest.Differences(comparedPart(a), comparedPart(b))
}

// comparedPart leaves out the namespace, which is part of the identity. It also
// leaves out empty labels and annotations, which Kustomize drops.
func comparedPart(fields map[string]any) map[string]any {
	fields = manifest.Without(fields, "metadata", "namespace")
	for _, key := range []string{"labels", "annotations"} {
		if len(manifest.MapAt(fields, "metadata", key)) == 0 {
			fields = manifest.Without(fields, "metadata", key)
		}
	}
	return fields
}
