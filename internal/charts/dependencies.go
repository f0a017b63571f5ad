package charts

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/chart"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// dependency is a subchart that a chart lists and does not carry.
type dependency struct {
	*chart.Dependency
	// at is the dependency's entry in the list, and versionAt is the place that
	// fixes its version. Both are zero for a chart inside an archive.
	at, versionAt diag.Position
	// local is the path from the root, for a file:// dependency.
	local string
	// request asks for the chart, for a dependency in a repository.
	request request
	// err says why the dependency has neither a path nor a request.
	err error
}

// complete adds the dependencies that n lacks, as `helm dependency build` would.
func (a *assembly) complete(n *node, depth int) *node {
	if n == nil {
		return nil
	}
	if slices.Contains(a.within, n.label) {
		a.report(diag.Errorf(code.ChartDependency, diag.Position{}, "charts depend on each other in a circle: %s -> %s", strings.Join(a.within, " -> "), n.label))
		return nil
	}
	a.within = append(a.within, n.label)
	defer func() { a.within = a.within[:len(a.within)-1] }()

	// Only subcharts that are folders in the repository are completed. A subchart
	// inside an archive stays as its publisher tested it.
	for _, sub := range n.subcharts {
		if sub.dir != "" {
			a.complete(sub, depth+1)
		}
	}
	missing := a.missing(n)
	// The downloads run in parallel here. add then finds their results in the store.
	var downloads sync.WaitGroup
	for _, dep := range missing {
		if dep.local == "" && dep.err == nil {
			downloads.Go(func() { a.store.pull(a.ctx, dep.request) })
		}
	}
	downloads.Wait()
	for _, dep := range missing {
		before := len(a.problems)
		a.add(n, dep, depth+1)
		dep.claim(a.problems[before:], n)
	}
	return n
}

// claim ties the problems that have no place in the repository to the dependency.
// They move to its entry in parent's list. If parent is an archive, there is no
// such line, so their messages name the dependency instead.
func (dep dependency) claim(problems diag.List, parent *node) {
	for i := range problems {
		p := &problems[i]
		if isPlaced(p.Position) {
			continue
		}
		p.Position = dep.at
		if !dep.at.IsValid() {
			p.Message = "the dependency " + dep.Name + " of " + parent.label + ": " + p.Message
		}
	}
}

// add loads a dependency, and makes it a subchart of n.
func (a *assembly) add(n *node, dep dependency, depth int) {
	var sub *node
	switch {
	case dep.err != nil:
		a.report(dep.err)
	case a.spent.exhausted():
		// The chart that passed the limit has reported it.
	case dep.local != "":
		sub = a.local(dep.local, depth)
	default:
		sub = a.remote(dep.request, dep.versionAt, depth)
	}
	if sub == nil {
		return
	}
	// A chart that is listed under two aliases is added only once.
	twin := slices.IndexFunc(n.subcharts, func(other *node) bool {
		return other.metadata.Name == sub.metadata.Name && other.metadata.Version == sub.metadata.Version
	})
	switch {
	case !provides(sub, dep.Dependency):
		// Helm would still render the subchart, but would ignore the dependency's alias.
		a.report(diag.Errorf(code.ChartDependency, diag.Position{}, "the dependency is %s %s, but %s holds %s %s",
			dep.Name, cmp.Or(dep.Version, "*"), sub.label, sub.metadata.Name, sub.metadata.Version))
	case twin < 0:
		n.adopt(sub)
	case digestFiles(n.subcharts[twin].flatten()) != digestFiles(sub.flatten()):
		a.report(diag.Errorf(code.ChartDependency, diag.Position{}, "two different charts are both %s %s, and Helm would render one of them twice", dep.Name, sub.metadata.Version).
			WithHint("make one of them a release of its own"))
	}
}

// provides reports whether sub has the name and a version that dep asks for.
func provides(sub *node, dep *chart.Dependency) bool {
	if dep == nil || sub.metadata.Name != dep.Name {
		return false
	}
	return dep.Version == "" || satisfies(sub.metadata.Version, dep.Version)
}

// carries reports whether one of n's subcharts provides dep.
func (n *node) carries(dep *chart.Dependency) bool {
	return slices.ContainsFunc(n.subcharts, func(sub *node) bool { return provides(sub, dep) })
}

// lists reports whether sub provides one of the dependencies that n lists.
func (n *node) lists(sub *node) bool {
	return slices.ContainsFunc(n.metadata.Dependencies, func(dep *chart.Dependency) bool { return provides(sub, dep) })
}

// missing returns the dependencies that n lists and does not carry.
func (a *assembly) missing(n *node) []dependency {
	var missing []dependency
	for i, entry := range n.metadata.Dependencies {
		if entry == nil || n.carries(entry) {
			continue
		}
		dep := dependency{Dependency: entry}
		dep.at, dep.versionAt = n.dependencyPosition(n.listedIn, i)
		// Helm uses a subchart with the right name even if its version does not match.
		stale := slices.IndexFunc(n.subcharts, func(sub *node) bool {
			return sub.metadata.Name == entry.Name && !n.lists(sub)
		})
		switch {
		case stale < 0:
			dep.err = n.locate(a.store, &dep, i)
			missing = append(missing, dep)
		case n.isEditable:
			a.report(diag.Warnf(code.ChartDependency, dep.versionAt, "charts/ holds %s %s, which is used although it does not match %s", entry.Name, n.subcharts[stale].metadata.Version, entry.Version).
				WithHint("correct the version, or delete the copy in charts/ to have the right one fetched"))
		}
	}
	return missing
}

// locate sets the path or the request of dep, which is at index in n's list.
func (n *node) locate(s *Store, dep *dependency, index int) error {
	if dep.Repository == "" {
		return diag.Errorf(code.ChartDependency, diag.Position{}, "the dependency %s is not in charts/, and names no repository", dep.Name).
			WithHint("put the chart in charts/, or give it a repository")
	}
	if relative, ok := strings.CutPrefix(dep.Repository, "file://"); ok {
		if n.dir == "" {
			return diag.Errorf(code.ChartDependency, diag.Position{}, "it is not in the archive, and %s means nothing outside its author's machine", dep.Repository)
		}
		local, err := source.Join(n.dir, relative)
		dep.local = local
		return err
	}
	repo, version, err := n.lockedDependency(dep, index)
	if err != nil {
		return err
	}
	if isAlias(repo) {
		return diag.Errorf(code.ChartDependency, diag.Position{}, "the repository %s is a name from one machine's Helm configuration", repo).
			WithHint("write the repository's URL")
	}
	dep.request, err = s.newRequest(repo, dep.Name, version, spec.RepositoryAccess{})
	if err != nil {
		return err
	}
	// A chart's credentials are for its own repository, not for every repository that it names.
	wasPulled := n.origin.Repo != ""
	if wasPulled && spec.RepositoryWithin(dep.request.Repo, n.origin.Repo) {
		dep.request.access = n.origin.access
	}
	return nil
}

// isAlias reports whether repo refers to a name that `helm repo add` saved.
func isAlias(repo string) bool {
	return strings.HasPrefix(repo, "@") || strings.HasPrefix(repo, "alias:")
}

// lockedDependency returns the repository and version that Chart.lock fixes. For a
// chart without a lock file, it returns the ones that the chart lists.
func (n *node) lockedDependency(dep *dependency, index int) (repo, version string, err error) {
	wanted := cmp.Or(dep.Version, "*")
	// The lock file of requirements.yaml is requirements.lock.
	file := strings.TrimSuffix(n.listedIn, ".yaml") + ".lock"
	if _, found := n.file(file); !found {
		file = "Chart.lock"
	}
	var lock struct {
		Dependencies []chart.Dependency `json:"dependencies"`
	}
	found, err := n.decode(file, &lock)
	if !found || err != nil {
		return dep.Repository, wanted, err
	}
	// Two aliases of one chart can match the same entries. Helm writes the entries
	// in the order of the chart's list, so the search starts at the same index.
	for offset := range lock.Dependencies {
		i := (index + offset) % len(lock.Dependencies)
		entry := lock.Dependencies[i]
		sameRepo := isAlias(dep.Repository) || strings.TrimRight(entry.Repository, "/") == strings.TrimRight(dep.Repository, "/")
		if entry.Name != dep.Name || !sameRepo {
			continue
		}
		if entry.Version != wanted && !satisfies(entry.Version, wanted) {
			continue
		}
		if !isExact(wanted) {
			// The chart gives only a range, so the lock file is what fixes the version.
			_, dep.versionAt = n.dependencyPosition(file, i)
		}
		return entry.Repository, entry.Version, nil
	}
	// The user cannot correct a lock file in an archive or in git, so it is ignored.
	if !n.isEditable {
		return dep.Repository, wanted, nil
	}
	return "", "", diag.Errorf(code.NotFound, diag.Position{}, "%s has no version of %s that matches %s", file, dep.Name, wanted).
		WithHint("run `helm dependency update`, or delete %s and leave the locking to platen.lock", file)
}

// dependencyPosition returns the positions of the entry at index in a file's
// dependencies, and of that entry's version.
func (n *node) dependencyPosition(file string, index int) (entry, version diag.Position) {
	if n.dir == "" {
		return entry, version
	}
	entry = diag.Position{File: path.Join(n.dir, file)}
	var list struct{ Dependencies []yaml.Node }
	text, _ := n.file(file)
	if err := yaml.Unmarshal(text, &list); err != nil || index >= len(list.Dependencies) {
		return entry, entry
	}
	item := list.Dependencies[index]
	entry.Line = item.Line
	entry.Column = item.Column
	var fields struct{ Version yaml.Node }
	if err := item.Decode(&fields); err != nil || fields.Version.IsZero() {
		return entry, entry
	}
	return entry, diag.Position{File: entry.File, Line: fields.Version.Line, Column: fields.Version.Column}
}
