package flux

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// This file is about references to a renamed Job that its own instance cannot see:
// those in health checks, and those in the objects of other instances.

// jobKind is a Job's group and kind.
func jobKind() manifest.GroupKind { return manifest.GroupKind{Group: "batch", Kind: "Job"} }

// stagedJob is a Job and the stage that applies it.
type stagedJob struct {
	Member
	node *Node
}

// jobIndex holds the Jobs of a cluster by their namespace.
type jobIndex map[string][]stagedJob

func indexJobs(nodes []*Node) jobIndex {
	index := jobIndex{}
	for _, node := range nodes {
		for _, m := range node.members {
			if m.ID.GroupKind == jobKind() {
				index[m.ID.Namespace] = append(index[m.ID.Namespace], stagedJob{Member: m, node: node})
			}
		}
	}
	return index
}

// renamed returns the hook Job that had this ID before it got a hash, unless
// another Job has the ID now.
func (index jobIndex) renamed(id manifest.ID) (stagedJob, bool) {
	jobs := index[id.Namespace]
	if id.GroupKind != jobKind() || slices.ContainsFunc(jobs, func(job stagedJob) bool { return job.ID == id }) {
		return stagedJob{}, false
	}
	i := slices.IndexFunc(jobs, func(job stagedJob) bool { return job.IsHookJob && isRunOf(job.ID.Name, id.Name) })
	if i < 0 {
		return stagedJob{}, false
	}
	return jobs[i], true
}

// followRenamedJobs points the user's health checks at the names that hook Jobs have now.
func (n *Node) followRenamedJobs(index jobIndex) diag.List {
	if n.wait {
		return nil
	}
	var problems diag.List
	for i, check := range n.healthChecks {
		id := checkedID(check)
		job, ok := index.renamed(id)
		if !ok {
			continue
		}
		at := n.Instance.Flux.Spec.Locate(manifest.Keys("healthChecks").Index(i)).Or(n.Instance.Position)
		switch {
		case job.node.collect(map[*Node]bool{})[n]:
			problems.Add(diag.Warnf(code.HookRenamed, at, "healthChecks names Job/%s, which starts only once this stage is ready", id.Name).
				About(job.ID.Subject()).WithHint("remove the entry; the %s stage of %s waits for that Job", job.Stage, job.node.Instance.Address.Local()))
		case n.Instance.Edition.Has(code.HookRenamed):
			n.healthChecks = slices.Clone(n.healthChecks)
			n.healthChecks[i] = manifest.With(manifest.MapAt(check), job.ID.Name, "name")
		default:
			problems.Add(diag.Warnf(code.HookRenamed, at, "healthChecks names Job/%s, which is rendered as %s", id.Name, job.ID.Name).
				About(job.ID.Subject()).WithHint("edition 2 follows the new name"))
		}
	}
	return problems.At(n.Instance.Address.String())
}

// checkNamedJobs warns of a unit's references to Jobs that another instance renames.
func checkNamedJobs(unit Unit, index jobIndex) diag.List {
	var problems diag.List
	for _, m := range unit.Objects {
		for _, id := range m.NamedJobs {
			job, ok := index.renamed(id)
			if !ok || job.node.Instance == unit.Instance {
				continue
			}
			owner := job.node.Instance.Address.Local()
			problems.Add(diag.Warnf(code.HookRenamed, unit.Instance.Position, "%s/%s refers to Job/%s, which %s renders with a hash in its name", m.ID.Kind, m.ID.Name, id.Name, owner).
				About(m.ID.Subject()).At(unit.Instance.Address.String()).
				WithHint("use dependsOn: [%q] in place of the reference,\nor patch the Job with the annotation %sforce: enabled, with which it keeps its name in edition 2", owner, DirectivePrefix))
		}
	}
	return problems
}

var (
	// jobArgument matches "job/NAME" and "job NAME", as kubectl and k8s-wait-for take them.
	jobArgument = regexp.MustCompile(`(?:^|[\s"'])jobs?(?:\.batch|-w[re])?[/ ]["']?([a-z0-9][-.a-z0-9]*)`)
	// namespaceFlag matches the flag that goes with it.
	namespaceFlag = regexp.MustCompile(`\s(?:-n|--namespace)[= ]["']?([a-z0-9][-a-z0-9]*)`)
)

// namedJobs lists the Jobs that an object plainly names: on a command line, or in a Role.
func namedJobs(o *manifest.Object) []manifest.ID {
	var ids []manifest.ID
	add := func(namespace, name string) {
		id := manifest.ID{GroupKind: jobKind(), Namespace: namespace, Name: name}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if o.GroupKind() == (manifest.GroupKind{Group: rbacGroup, Kind: "Role"}) {
		for _, name := range grantedNames(o, "jobs") {
			add(o.Namespace(), name)
		}
	}
	template, _ := workload.TemplateOf(o)
	for _, container := range template.Containers() {
		for line := range strings.Lines(commandLine(container)) {
			if !strings.Contains(line, "job") {
				continue
			}
			namespace := ""
			if flag := namespaceFlag.FindStringSubmatch(line); flag != nil {
				namespace = flag[1]
			}
			for _, match := range jobArgument.FindAllStringSubmatch(line, -1) {
				add(cmp.Or(namespace, o.Namespace()), match[1])
			}
		}
	}
	return ids
}
