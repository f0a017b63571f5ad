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
// Looking at the source branch is not enough. Between an older job's look and
// its push, a newer job may find the branch as it wants it, push nothing, and so
// leave nothing for the older push to collide with. Therefore every job moves the
// record, atomically with the branch: whichever is second is rejected, and looks again.
func recordRef(branch string) string {
	// Escaping keeps the record of a deleted branch a out of the way of a/b.
	return "refs/platen/published/" + url.PathEscape(branch)
}

// record says that a branch was at published when the job for source was done.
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

// lastSource returns the commit that a branch was last rendered from, if it says.
func lastSource(repo *gitrepo.Repo, tip gitrepo.Commit) gitrepo.Commit {
	seen := 0
	for message := range repo.Messages(tip) {
		if seen++; trailer(message, sourceTrailer) != "" || seen > maxForeignCommits {
			return trailer(message, sourceTrailer)
		}
	}
	return ""
}

func trailer(message, key string) gitrepo.Commit {
	if !strings.Contains(message, key) {
		return ""
	}
	if match := regexp.MustCompile(`(?m)^` + key + `: ([0-9a-f]{40})$`).FindStringSubmatch(message); match != nil {
		return gitrepo.Commit(match[1])
	}
	return ""
}

// commitMessage quotes nothing from the source commit, whose [skip ci] or
// "Fixes #1" would take effect again.
func commitMessage(source gitrepo.Commit, isDirty bool, changes []tree.Change) string {
	var clusters []string
	for _, change := range changes {
		cluster, _, _ := strings.Cut(change.Path, "/")
		clusters = append(clusters, cluster)
	}
	message := fmt.Sprintf("Render %s for %s\n\n%s\n%s: %s\n",
		source.Short(), diag.Enumerate(slices.Compact(clusters), 3), Summary(changes), sourceTrailer, source)
	if isDirty {
		message += dirtyTrailer + ": true\n"
	}
	return message
}

// Summary gives a line to each instance that changes. In a long list only those
// that lose files are sure to be named, since Flux will delete something.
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
