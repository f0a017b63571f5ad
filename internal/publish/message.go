package publish

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/tree"
)

// These trailers, and the name of a record, are a stored format: every version
// of platen that publishes to a branch must agree on them.
const (
	sourceTrailer    = "Source-Commit"
	moduleTrailer    = "Source-Path"
	dirtyTrailer     = "Source-Dirty"
	publishedTrailer = "Published-Commit"
)

const (
	maxSummaryLines = 40
	// maxForeignCommits is how far back a branch is searched for platen's last commit.
	maxForeignCommits = 200
)

// recordRef names the reference that orders the publishers of a branch.
//
// Reading the source branch is not enough. After an older job has read it, a newer
// job may find the target up to date and push nothing. The older job's push would
// then collide with nothing. So every job moves the record, atomically with the
// branch. The job that comes second is rejected, and reads the remote again.
//
// Modules that share a branch write different folders, so each has its own order.
func (j *branchJob) recordRef() string {
	// Escaping keeps the record of a deleted branch a out of the way of a/b.
	ref := "refs/platen/published/" + url.PathEscape(j.Branch)
	if module := j.module(); module != "." {
		// No branch has a colon in its name, and git forbids dots in some places.
		ref += strings.ReplaceAll(url.QueryEscape(":"+module), ".", "%2E")
	}
	return strings.ReplaceAll(ref, "~", "%7E")
}

// module returns the path of the root within the git repository, or ".".
func (s *sources) module() string {
	_, root := s.repo.Top()
	return root
}

// record names the source commit of the last job, and the branch's tip after it.
type record struct{ source, published gitrepo.Commit }

func (r record) message() string {
	return fmt.Sprintf("Record the publish of %s\n\n%s: %s\n%s: %s\n", r.source.Short(), sourceTrailer, r.source, publishedTrailer, r.published)
}

func readRecord(repo *gitrepo.Repo, commit gitrepo.Commit) record {
	for message := range repo.Messages(commit) {
		return record{source: trailer(message, sourceTrailer), published: trailer(message, publishedTrailer)}
	}
	return record{}
}

// lastSource returns the source commit that the branch's last render of this module
// names, or the zero Commit.
func (s *sources) lastSource(tip gitrepo.Commit) gitrepo.Commit {
	seen := 0
	for message := range s.repo.Messages(tip) {
		source := trailer(message, sourceTrailer)
		if source != "" && moduleOf(message) == s.module() {
			return source
		}
		seen++
		if seen > maxForeignCommits {
			break
		}
	}
	return ""
}

func moduleOf(message string) string {
	_, rest, found := strings.Cut(message, "\n"+moduleTrailer+": ")
	if !found {
		return "."
	}
	module, _, _ := strings.Cut(rest, "\n")
	return module
}

func trailer(message, key string) gitrepo.Commit {
	if !strings.Contains(message, key) {
		return ""
	}
	line := regexp.MustCompile(`(?m)^` + key + `: ([0-9a-f]{40})$`)
	if match := line.FindStringSubmatch(message); match != nil {
		return gitrepo.Commit(match[1])
	}
	return ""
}

// commitMessage quotes nothing from the source commit, whose [skip ci] or
// "Fixes #1" would take effect again.
func commitMessage(source gitrepo.Commit, module string, isDirty bool, changes []tree.Change) string {
	var clusters []string
	for _, change := range changes {
		cluster, _, _ := strings.Cut(change.Path, "/")
		clusters = append(clusters, cluster)
	}
	message := fmt.Sprintf("Render %s for %s\n\n%s\n%s: %s\n",
		source.Short(), diag.Enumerate(slices.Compact(clusters), 3), Summary(changes), sourceTrailer, source)
	if module != "." {
		message += moduleTrailer + ": " + module + "\n"
	}
	if isDirty {
		message += dirtyTrailer + ": true\n"
	}
	return message
}

// Summary gives a line to each instance that changes. A long list is cut, but keeps
// every instance that loses files, since Flux will delete something there.
func Summary(changes []tree.Change) string {
	counts := map[string]map[tree.Action]int{}
	for _, change := range changes {
		place, _ := tree.PlaceOf(change.Path)
		owner := place.Address.String()
		if place.IsFlux {
			owner = tree.FluxDir(place.Address.Cluster) + "/"
		}
		if counts[owner] == nil {
			counts[owner] = map[tree.Action]int{}
		}
		counts[owner][change.Action]++
	}
	var lines []string
	for _, owner := range slices.Sorted(maps.Keys(counts)) {
		if len(lines) >= maxSummaryLines && counts[owner][tree.Removed] == 0 {
			continue
		}
		var parts []string
		for _, action := range []tree.Action{tree.Added, tree.Changed, tree.Removed} {
			if n := counts[owner][action]; n > 0 {
				parts = append(parts, fmt.Sprint(n, " ", action))
			}
		}
		lines = append(lines, owner+": "+strings.Join(parts, ", ")+"\n")
	}
	if len(lines) < len(counts) {
		lines = append(lines, fmt.Sprintf("and %d more\n", len(counts)-len(lines)))
	}
	return strings.Join(lines, "")
}
