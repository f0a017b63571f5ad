package charts

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/fetch"
	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/registry"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// The methods in this file take the charts of the whole platform, and each needs
// a store that has loaded nothing yet.

// Uses is all that a platform takes from elsewhere.
type Uses struct {
	Charts []spec.Chart
	// VisitSources, if set, calls fetch for each git tree and URL that is no chart. They
	// cannot be listed beforehand, because what is fetched may name more.
	VisitSources func(fetch func(spec.Reference) (source.Place, diag.List)) diag.List
}

// Status compares an entry of platen.lock with what its repository offers. For git,
// Version is the ref, Locked and Wanted are commits, and Latest is a newer tag or
// Wanted. For a URL, all three are digests.
type Status struct {
	Kind                lockfile.Kind
	Repo, Name, Version string
	// Locked is the version that platen.lock had, or empty.
	Locked string
	// Wanted is the newest version that satisfies Version, or empty.
	Wanted string
	// Latest is the newest release, or Wanted if that is newer.
	Latest string
	// Republished is true if an update accepted other contents for Locked.
	Republished bool
	// Places are where Version is written, sorted. A dependency that a remote
	// chart lists has no places, because the user cannot edit that chart.
	Places []diag.Position
}

// IsExact reports whether Version leaves no choice.
func (s Status) IsExact() bool { return s.Kind != lockfile.Chart || isExact(s.Version) }

// Short returns the status with commits and digests cut to 12 digits.
func (s Status) Short() Status {
	for _, text := range []*string{&s.Version, &s.Locked, &s.Wanted, &s.Latest} {
		*text = fetch.Short(*text)
	}
	return s
}

// IsOutdated reports whether there is a newer version to move to. A dependency
// of a remote chart can move only within its range.
func (s Status) IsOutdated() bool {
	current := cmp.Or(s.Locked, s.Wanted)
	if current != s.Wanted {
		return true
	}
	canEditRange := len(s.Places) > 0
	if s.Kind != lockfile.Chart {
		return canEditRange && s.Latest != s.Wanted
	}
	return canEditRange && isNewer(s.Latest, current)
}

// Changes are the files that a command wants written and removed, by paths from
// the root. If they are made in order, the repository renders after every step.
type Changes struct {
	Write  []File
	Remove []string
}

// checkSizes refuses to vendor an archive that no render could read. Only a git tree can be so large.
func (c Changes) checkSizes() (problems diag.List) {
	for _, file := range c.Write {
		if len(file.Data) > maxFileSize {
			problems.Add(diag.Errorf(code.LimitExceeded, diag.Position{}, "%s would be larger than the limit of %d MiB", file.Name, maxFileSize>>20).
				WithHint("copy the files that you need into the repository, or take them from a URL"))
		}
	}
	return problems
}

// Outdated compares each remote chart with what its repository offers. A problem
// with one chart does not keep the others' statuses from being returned.
func (s *Store) Outdated(ctx context.Context, uses Uses) ([]Status, diag.List) {
	s.purpose.mendsVendor = true
	needs, problems := s.survey(ctx, uses)
	statuses, listProblems := s.compare(ctx, needs)
	return statuses, append(problems, listProblems...).Merged()
}

// Update moves the charts with these names, or all charts if there are no names, to
// the newest version in their ranges. If any chart cannot be loaded, nothing changes.
func (s *Store) Update(ctx context.Context, uses Uses, names []string, acceptRepublished bool) ([]Status, Changes, diag.List) {
	chosen := func(key lockfile.Key) bool {
		return len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return isNamed(key, name) })
	}
	s.purpose = purpose{refresh: chosen, acceptRepublished: acceptRepublished, mendsVendor: true}
	needs, problems := s.survey(ctx, uses)
	if !problems.HasErrors() {
		problems.Add(unknownNames(names, needs)...)
	}
	if problems.HasErrors() {
		return nil, Changes{}, problems
	}
	changes := s.changes(ctx, needs, changeScope{vendor: s.vendoring(), dropUnused: true})
	if tooLarge := changes.checkSizes(); tooLarge != nil {
		return nil, Changes{}, tooLarge
	}
	resolved := slices.DeleteFunc(needs, func(n need) bool {
		_, locked := s.locked[n.Key]
		return locked && !chosen(n.Key)
	})
	statuses, listProblems := s.compare(ctx, resolved)
	// The lists of versions serve only the report, so a failure to get one is a warning.
	for _, p := range listProblems {
		p.Severity = diag.Warning
		problems.Add(p)
	}
	return statuses, changes, problems
}

// Vendor brings VendorDir in line with the charts, locking those that are not
// locked yet. It returns how many archives the folder then holds.
func (s *Store) Vendor(ctx context.Context, uses Uses) (int, Changes, diag.List) {
	s.purpose.mendsVendor = true
	needs, problems := s.survey(ctx, uses)
	if problems.HasErrors() {
		return 0, Changes{}, problems
	}
	// A platform without remote charts does not get an empty folder.
	vendor := len(needs) > 0 || s.vendoring()
	changes := s.changes(ctx, needs, changeScope{vendor: vendor, dropUnused: true})
	return len(s.archives(ctx, needs)), changes, append(problems, changes.checkSizes()...)
}

// Add loads one more chart, and returns the changes that lock it. The entries of
// other charts stay.
func (s *Store) Add(ctx context.Context, ref spec.Chart) (Changes, diag.List) {
	s.purpose.mendsVendor = true
	needs, problems := s.survey(ctx, Uses{Charts: []spec.Chart{ref}})
	if problems.HasErrors() {
		return Changes{}, problems
	}
	return s.changes(ctx, needs, changeScope{vendor: s.vendoring()}), problems
}

// survey loads the charts and the other sources, and returns the remote ones that they need.
func (s *Store) survey(ctx context.Context, uses Uses) (needs []need, problems diag.List) {
	s.Prefetch(ctx, uses.Charts)
	for _, ref := range uses.Charts {
		result := s.load(ctx, s.opts.Files, ref)
		problems.Add(placeAll(result.problems, ref)...)
		for _, n := range result.needs {
			if n.at.IsValid() {
				n.at = place(n.at, ref)
			}
			needs = append(needs, n)
		}
	}
	if uses.VisitSources == nil {
		return needs, problems.Merged()
	}
	more := uses.VisitSources(func(reference spec.Reference) (source.Place, diag.List) {
		a := &assembly{ctx: ctx, store: s, files: s.opts.Files}
		place := a.source(reference)
		needs = append(needs, a.needs...)
		return place, placeAt(a.problems, reference[0].Position)
	})
	return needs, append(problems, more...).Merged()
}

// isNamed reports whether a name on the command line stands for key. Many files are
// called install.yaml, so a source also goes by its URL.
func isNamed(key lockfile.Key, name string) bool {
	return key.Name == name || key.Kind != lockfile.Chart && key.Repo == name
}

// unknownNames returns an error for each name that no remote chart has.
func unknownNames(names []string, needs []need) diag.List {
	var (
		known    []string
		problems diag.List
	)
	for _, n := range needs {
		known = append(known, n.Name)
	}
	slices.Sort(known)
	known = slices.Compact(known)
	for _, name := range names {
		if !slices.ContainsFunc(needs, func(n need) bool { return isNamed(n.Key, name) }) {
			inUse := "it uses " + cmp.Or(diag.Enumerate(known, 12), "none")
			problems.Add(diag.Errorf(code.NothingSelected, diag.Position{}, "the platform uses no remote chart named %s", name).
				WithHint("%s", diag.Suggest(name, known, inUse)))
		}
	}
	return problems
}

// archives returns the archives of needs, by their paths in VendorDir.
func (s *Store) archives(ctx context.Context, needs []need) map[string][]byte {
	archives := map[string][]byte{}
	for _, n := range needs {
		archives[vendorPath(n.pin)] = s.pull(ctx, n.request).data
	}
	return archives
}

// changeScope says how much a command may change.
type changeScope struct {
	// vendor is true if VendorDir is updated along with platen.lock.
	vendor bool
	// dropUnused is true if entries and archives that no chart needs are removed.
	dropUnused bool
}

// changes writes platen.lock after the archives, so that the lock never names
// an archive that is not vendored yet.
func (s *Store) changes(ctx context.Context, needs []need, scope changeScope) Changes {
	var changes Changes
	if scope.vendor {
		changes = s.vendorChanges(s.archives(ctx, needs), scope.dropUnused)
	}
	if data, changed := s.Lock(scope.dropUnused); changed {
		changes.Write = append(changes.Write, File{LockFile, data})
	}
	return changes
}

// compare asks the repositories for their versions, and returns one status for
// each distinct repository, name and range.
func (s *Store) compare(ctx context.Context, needs []need) (statuses []Status, problems diag.List) {
	byKey := map[lockfile.Key][]need{}
	for _, n := range needs {
		byKey[n.Key] = append(byKey[n.Key], n)
	}
	groups := slices.SortedFunc(maps.Values(byKey), func(a, b []need) int { return a[0].Compare(b[0].Key) })
	all := make([]Status, len(groups))
	failures := make([]error, len(groups))
	err := parallel.Each(ctx, registry.MaxRequests, len(groups), func(i int) error {
		all[i], failures[i] = s.status(ctx, groups[i])
		return nil
	})
	if err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	for i, status := range all {
		first := groups[i][0]
		// If the chart could not be pulled either, survey has reported the failure.
		if failures[i] != nil && s.pull(ctx, first.request).err == nil {
			problems.Add(diag.From(failures[i], first.at)...)
		}
		if failures[i] == nil || status.Wanted != "" {
			statuses = append(statuses, status)
		}
	}
	return statuses, problems
}

// status describes a group of needs that share one key.
func (s *Store) status(ctx context.Context, group []need) (Status, error) {
	first := group[0]
	locked := s.locked[first.Key]
	status := Status{Kind: first.Kind, Repo: first.Repo, Name: first.Name, Version: first.Version, Locked: locked.Resolved}
	for _, n := range group {
		if n.at.IsValid() && !slices.Contains(status.Places, n.at) {
			status.Places = append(status.Places, n.at)
		}
	}
	slices.SortFunc(status.Places, func(a, b diag.Position) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	if first.Kind != lockfile.Chart {
		return s.sourceStatus(ctx, first.request, status)
	}
	versions, err := s.versions(ctx, first.request)
	if s.purpose.refresh(first.Key) {
		// The update has just resolved this chart.
		status.Wanted = first.pin.Resolved
		status.Republished = locked.Resolved == first.pin.Resolved && locked.Digest != first.pin.Digest
	} else {
		status.Wanted = newestMatch(versions, first.Version)
	}
	status.Latest = latest(versions)
	if status.Wanted != "" && !isNewer(status.Latest, status.Wanted) {
		status.Latest = status.Wanted
	}
	return status, err
}
