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
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// dependency is a subchart that a chart lists and does not carry.
type dependency struct {
	*chart.Dependency
	// at is its entry in the list, and versionAt the place that fixes its
	// version. Inside an archive they have no file.
	at, versionAt diag.Position
	// Either local is a path from the root, or remote is set, or err is.
	local  string
	remote request
	err    error
}

// complete adds the dependencies that n lacks, as `helm dependency build` would.
func (a *assembly) complete(n *node, depth int) *node {
	if n == nil {
		return nil
	}
	if slices.Contains(a.within, n.label) {
		a.fail(diag.Errorf(diag.Position{}, "charts depend on each other in a circle: %s -> %s", strings.Join(a.within, " -> "), n.label))
		return nil
	}
	a.within = append(a.within, n.label)
	defer func() { a.within = a.within[:len(a.within)-1] }()

	// What is nested in an archive stays as its publisher tested it.
	for _, sub := range n.subcharts {
		if sub.dir != "" {
			a.complete(sub, depth+1)
		}
	}
	missing := a.missing(n)
	var downloads sync.WaitGroup
	for _, dep := range missing {
		if dep.local == "" && dep.err == nil {
			downloads.Go(func() { a.store.pull(a.ctx, dep.remote) })
		}
	}
	downloads.Wait()
	for _, dep := range missing {
		before := len(a.problems)
		a.add(n, dep, depth+1)
		for i := before; i < len(a.problems); i++ {
			if p := &a.problems[i]; !isPlaced(p.Position) {
				if p.Position = dep.at; !dep.at.IsValid() {
					p.Message = "the dependency " + dep.Name + " of " + n.label + ": " + p.Message
				}
			}
		}
	}
	return n
}

func (a *assembly) add(n *node, dep dependency, depth int) {
	var sub *node
	switch {
	case dep.err != nil:
		a.fail(dep.err)
	case a.spent.exhausted():
	case dep.local != "":
		sub = a.local(dep.local, depth)
	default:
		sub = a.pulled(dep.remote, dep.versionAt, depth)
	}
	if sub == nil {
		return
	}
	twin := slices.IndexFunc(n.subcharts, func(other *node) bool {
		return other.metadata.Name == sub.metadata.Name && other.metadata.Version == sub.metadata.Version
	})
	switch {
	case !provides(sub, dep.Dependency):
		// Helm would render it all the same, but ignore its alias.
		a.fail(diag.Errorf(diag.Position{}, "the dependency is %s %s, but %s holds %s %s",
			dep.Name, cmp.Or(dep.Version, "*"), sub.label, sub.metadata.Name, sub.metadata.Version))
	case twin < 0:
		n.adopt(sub)
	case digestFiles(n.subcharts[twin].flatten()) != digestFiles(sub.flatten()):
		a.fail(diag.Errorf(diag.Position{}, "two different charts are both %s %s, and Helm would render one of them twice", dep.Name, sub.metadata.Version).
			WithHint("make one of them a release of its own"))
	}
}

func provides(sub *node, dep *chart.Dependency) bool {
	return dep != nil && sub.metadata.Name == dep.Name && (dep.Version == "" || satisfies(sub.metadata.Version, dep.Version))
}

func (n *node) lists(sub *node) bool {
	return slices.ContainsFunc(n.metadata.Dependencies, func(dep *chart.Dependency) bool { return provides(sub, dep) })
}

func (a *assembly) missing(n *node) []dependency {
	var missing []dependency
	for i, entry := range n.metadata.Dependencies {
		if entry == nil || slices.ContainsFunc(n.subcharts, func(sub *node) bool { return provides(sub, entry) }) {
			continue
		}
		dep := dependency{Dependency: entry}
		dep.at, dep.versionAt = n.dependencyPosition(n.listedIn, i)
		// Helm takes a subchart of that name whatever its version.
		stale := slices.IndexFunc(n.subcharts, func(sub *node) bool {
			return sub.metadata.Name == entry.Name && !n.lists(sub)
		})
		switch {
		case stale < 0:
			dep.err = n.locate(a.store, &dep, i)
			missing = append(missing, dep)
		case n.dir != "":
			a.fail(diag.Warnf(dep.versionAt, "charts/ holds %s %s, which is used although it does not match %s", entry.Name, n.subcharts[stale].metadata.Version, entry.Version).
				WithHint("correct the version, or delete the copy in charts/ to have the right one fetched"))
		}
	}
	return missing
}

// locate says where the dependency at index comes from.
func (n *node) locate(s *Store, dep *dependency, index int) (err error) {
	if dep.Repository == "" {
		return diag.Errorf(diag.Position{}, "the dependency %s is not in charts/, and names no repository", dep.Name).
			WithHint("put the chart in charts/, or give it a repository")
	}
	if relative, ok := strings.CutPrefix(dep.Repository, "file://"); ok {
		if n.dir == "" {
			return diag.Errorf(diag.Position{}, "it is not in the archive, and %s means nothing outside its author's machine", dep.Repository)
		}
		dep.local, err = source.Join(n.dir, relative)
		return err
	}
	repo, version, err := n.lockedDependency(dep, index)
	if err != nil {
		return err
	}
	if isAlias(repo) {
		return diag.Errorf(diag.Position{}, "the repository %s is a name from one machine's Helm configuration", repo).
			WithHint("write the repository's URL")
	}
	// A chart's credentials are for its own repository, not for any that it names.
	if dep.remote, err = s.newRequest(repo, dep.Name, version, spec.RepositoryAccess{}); n.origin.Repo != "" && spec.RepositoryWithin(dep.remote.Repo, n.origin.Repo) {
		dep.remote.access = n.origin.access
	}
	return err
}

func isAlias(repo string) bool {
	return strings.HasPrefix(repo, "@") || strings.HasPrefix(repo, "alias:")
}

// lockedDependency returns the repository and version that Chart.lock fixes, or
// without one those that the chart lists.
func (n *node) lockedDependency(dep *dependency, index int) (repo, version string, err error) {
	file, wanted := strings.TrimSuffix(n.listedIn, ".yaml")+".lock", cmp.Or(dep.Version, "*")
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
	// Helm writes the entries in the chart's order, which tells aliases apart.
	for offset := range lock.Dependencies {
		i := (index + offset) % len(lock.Dependencies)
		entry := lock.Dependencies[i]
		sameRepo := isAlias(dep.Repository) || strings.TrimRight(entry.Repository, "/") == strings.TrimRight(dep.Repository, "/")
		if entry.Name == dep.Name && sameRepo && (entry.Version == wanted || satisfies(entry.Version, wanted)) {
			if !isExact(wanted) {
				_, dep.versionAt = n.dependencyPosition(file, i)
			}
			return entry.Repository, entry.Version, nil
		}
	}
	if n.dir == "" {
		return dep.Repository, wanted, nil
	}
	return "", "", diag.Errorf(diag.Position{}, "%s has no version of %s that matches %s", file, dep.Name, wanted).
		WithHint("run `helm dependency update`, or delete %s and leave the locking to platen.lock", file)
}

// dependencyPosition finds an entry of a file's dependencies, and its version.
func (n *node) dependencyPosition(file string, index int) (entry, version diag.Position) {
	if n.dir == "" {
		return entry, version
	}
	entry = diag.Position{File: path.Join(n.dir, file)}
	var list struct{ Dependencies []yaml.Node }
	if text, _ := n.file(file); yaml.Unmarshal(text, &list) != nil || index >= len(list.Dependencies) {
		return entry, entry
	}
	node := list.Dependencies[index]
	entry.Line, entry.Column = node.Line, node.Column
	var fields struct{ Version yaml.Node }
	if node.Decode(&fields) != nil || fields.Version.IsZero() {
		return entry, entry
	}
	return entry, diag.Position{File: entry.File, Line: fields.Version.Line, Column: fields.Version.Column}
}
