package render

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// Checks report every warning that they find, whatever the edition and the
// user's accept say. This file applies those two, once all checks have run.

// judge returns the problems of a cluster and of its instances as the user sees them.
func (r *run) judge(c *clusterRun) diag.List {
	hasErrors := c.hasErrors()
	ofInstance := map[string]diag.List{}
	var problems diag.List
	for _, p := range c.problems {
		if len(p.Addresses) == 1 && strings.Contains(p.Addresses[0], "/") {
			ofInstance[p.Addresses[0]] = append(ofInstance[p.Addresses[0]], p)
		} else {
			problems.Add(inEdition(p, c.edition()))
		}
	}
	problems = problems.At(c.name)
	for _, j := range c.jobs {
		address := j.instance.Address.String()
		found, unused := r.judgeInstance(j, slices.Concat(j.problems(), j.foundAcross(), ofInstance[address]))
		problems.Add(found.At(address)...)
		// An error may have kept a check from running, and a kept instance has had
		// only some of the checks. Either way an entry may be needed after all.
		if j.state == selected && !hasErrors {
			problems.Add(unused.At(address)...)
		}
		delete(ofInstance, address)
	}
	// These problems name an instance that has no job, because it is being removed.
	for _, rest := range ofInstance {
		problems.Add(rest...)
	}
	return problems
}

func (c *clusterRun) edition() spec.Edition {
	if c.spec == nil {
		return spec.FirstEdition
	}
	return c.spec.Edition
}

// inEdition turns the warning of a check that the edition does not have into a note.
func inEdition(p diag.Problem, edition spec.Edition) diag.Problem {
	if p.Severity == diag.Warning && !edition.Has(p.Code) {
		p.Severity = diag.Note
	}
	return p
}

// judgeInstance drops the warnings that an instance accepts. It returns the
// problems that remain, and a warning for each entry of accept that dropped none.
func (r *run) judgeInstance(j *job, found diag.List) (problems, unused diag.List) {
	acceptances := r.acceptances(j, found)
	isUsed := make([]bool, len(acceptances))
	subjects := subjectReader{out: j.out}
	for _, p := range found {
		isAccepted := false
		for i, a := range acceptances {
			if p.Severity == diag.Warning && a.Code == p.Code && subjects.matches(a.Target, p.Subject) {
				isUsed[i] = true
				isAccepted = true
			}
		}
		if !isAccepted {
			p = withAcceptHint(inEdition(p, j.instance.Edition), j.instance)
			problems.Add(withReleaseHint(p, j.instance))
		}
	}
	for i, a := range acceptances {
		if isUsed[i] || a.Target.Optional {
			continue
		}
		// An instance that is not rendered yet may hold what the warning is caused by.
		mayBeNeeded := needsWholeCluster(a.Code) && j.cluster.isIncomplete()
		if !mayBeNeeded {
			unused.Add(unusedAcceptance(a))
		}
	}
	return problems, unused
}

// acceptances returns the entries under accept of an instance and of its component.
func (r *run) acceptances(j *job, found diag.List) []spec.Acceptance {
	switch {
	case j.state == selected && j.out != nil:
		return slices.Concat(j.instance.Accept, j.out.Accept)
	case j.state == generated || j.state == orphaned:
		return nil
	case !slices.ContainsFunc(found, isAcceptable):
		return nil
	}
	return slices.Concat(j.instance.Accept, r.componentAccepts.Do(j, func() []spec.Acceptance { return r.componentAccept(j) }))
}

// componentAccept returns the entries under accept of a component whose instance has
// failed or keeps its files. Unless the cache has them, the component is evaluated here.
func (r *run) componentAccept(j *job) []spec.Acceptance {
	probe := &job{instance: j.instance, cluster: j.cluster}
	if r.restoreFromCache(probe) {
		return probe.out.Accept
	}
	defer r.beginWorkOn(j.instance)()
	sources := r.Of(j.instance)
	component, _ := sources.loader.Component(sources.Files, j.instance)
	if component == nil {
		return nil
	}
	return component.Accept
}

func isAcceptable(p diag.Problem) bool { return p.Severity == diag.Warning && p.Code.IsAcceptable() }

func unusedAcceptance(a spec.Acceptance) diag.Problem {
	return diag.Warnf(code.UnusedAccept, a.Target.Position, "accept matches no %s warning: %s", a.Code, a.Target).
		WithHint("remove the entry, or set optional: true if only some instances need it")
}

// withAcceptHint adds the line that would accept a warning. The warnings of the
// first edition have settings of their own, which their hints name.
func withAcceptHint(p diag.Problem, instance *spec.Instance) diag.Problem {
	isGenerated := instance.Path.Value == ""
	if !isAcceptable(p) || !p.Code.IsNewInEdition2() || isGenerated {
		return p
	}
	target := manifest.Target{Kind: p.Subject.Kind, Name: p.Subject.Name}
	// The hash in a hook Job's name changes with the Job, and the entry must outlast that.
	if name := flux.NameWithoutRun(manifest.IDOf(p.Subject)); name != "" {
		target.Name = name + "-*"
	}
	line := fmt.Sprintf("if that is meant, add to the component or the instance: accept: %q: [%s]", p.Code, target)
	return p.WithHint("%s", strings.TrimPrefix(p.Hint+"\n"+line, "\n"))
}

// subjectReader finds the objects that an instance's warnings are about. Only
// their files are at hand, since the output may come from the cache.
type subjectReader struct {
	// out is nil for an instance that failed.
	out *output
	// members holds out.Objects by the ID that they have, and that they had before renaming.
	members map[manifest.ID]member
}

// matches reports whether a target picks the object that a warning is about. A
// warning about no object is picked only by a target without conditions.
func (s *subjectReader) matches(target manifest.Target, subject diag.Subject) bool {
	if target.MatchesAll() {
		return true
	}
	if subject == (diag.Subject{}) {
		return false
	}
	return slices.ContainsFunc(s.forms(manifest.IDOf(subject)), target.Matches)
}

// forms returns the object under each name that a user may know it by: the name
// in rendered/ and, if platen has renamed it, the name that its source gave it.
func (s *subjectReader) forms(id manifest.ID) []*manifest.Object {
	m, ok := s.member(id)
	if !ok {
		return []*manifest.Object{stubOf(id)}
	}
	objects, _ := manifest.Decode(tree.Dir+"/"+m.File, s.out.Files[m.File])
	var forms []*manifest.Object
	for _, o := range objects {
		if o.GroupKind() != m.ID.GroupKind || o.Name() != m.ID.Name {
			continue
		}
		o.ClusterScoped = m.ID.Namespace == ""
		forms = append(forms, o)
		if m.GivenName != "" {
			forms = append(forms, o.Changed(manifest.With(o.Fields, m.GivenName, "metadata", "name"), "", nil))
		}
	}
	return forms
}

func (s *subjectReader) member(id manifest.ID) (member, bool) {
	if s.members == nil && s.out != nil {
		s.members = make(map[manifest.ID]member, len(s.out.Objects))
		for _, m := range s.out.Objects {
			s.members[m.ID] = m
			if m.GivenName != "" {
				s.members[manifest.ID{GroupKind: m.ID.GroupKind, Namespace: m.ID.Namespace, Name: m.GivenName}] = m
			}
		}
	}
	m, ok := s.members[id]
	return m, ok
}

// stubOf stands in for an object that is not in the output, such as an excluded one.
func stubOf(id manifest.ID) *manifest.Object {
	return &manifest.Object{Fields: map[string]any{
		"apiVersion": id.Group + "/",
		"kind":       id.Kind,
		"metadata":   map[string]any{"name": id.Name, "namespace": id.Namespace},
	}}
}
