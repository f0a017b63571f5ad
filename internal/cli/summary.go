package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/tree"
)

// maxSummaryLines keeps the first render of a large platform on one screen.
const maxSummaryLines = 40

// print shows an outcome, and returns the exit status if that is not success.
func (j *renderJob) print(o outcome) error {
	j.progress.stop()
	switch j.format.value {
	case "json":
		if err := j.printJSON(j.json(o)); err != nil {
			return err
		}
	case "github":
		j.printAnnotations(o.root, append(o.problems, o.staleProblems(j.check)...))
		j.printText(o)
	default:
		j.printText(o)
	}
	if o.result == nil {
		return exitFailed
	}
	if j.timings {
		j.printTimings(o)
	}
	if j.check && o.isStale() {
		return exitDifferent
	}
	return nil
}

func (j *renderJob) printText(o outcome) {
	j.printProblems(o.problems)
	if o.result != nil {
		j.printSummary(o)
	}
}

// staleProblems returns the error that GitHub shows when --check finds rendered/ stale.
func (o outcome) staleProblems(check bool) diag.List {
	if !check || o.result == nil || !o.isStale() {
		return nil
	}
	return diag.List{diag.Errorf(code.Stale, diag.Position{}, "%s/ is stale", tree.Dir).WithHint("run `platen render`, and commit the result")}
}

func (j *renderJob) printSummary(o outcome) {
	j.printHeld(addressTexts(o.result.Held))
	j.printHeldBack(o.heldBack)
	// An owner is an instance, or the folder of a cluster's Flux Kustomizations.
	byOwner := map[string]tally{}
	for _, change := range o.changes {
		place, _ := tree.PlaceOf(change.Path)
		owner := place.Address.String()
		if place.IsFlux {
			owner = tree.FluxDir(place.Address.Cluster) + "/"
		}
		if byOwner[owner] == nil {
			byOwner[owner] = tally{}
		}
		byOwner[owner][change.Action]++
	}
	instances := diag.Count(len(o.result.Selected), "instance")
	switch {
	case !o.isStale():
		fmt.Fprintf(j.Stdout, "%s/ is up to date (%s)\n", tree.Dir, instances)
	case j.check:
		j.printStale(o)
	default:
		j.printTallies(byOwner)
		if o.result.LockChanged {
			fmt.Fprintf(j.Stdout, "updated %s\n", charts.LockFile)
		}
		fmt.Fprintf(j.Stdout, "rendered %s: %s\n", instances, cmp.Or(tallyOf(o.changes).String(), "no file changed"))
	}
}

func (j *renderJob) printTallies(byOwner map[string]tally) {
	table := tabwriter.NewWriter(j.Stdout, 0, 0, 2, ' ', 0)
	owners := slices.Sorted(maps.Keys(byOwner))
	shown := 0
	for _, owner := range owners {
		// An owner with a removal is always shown, because Flux will delete something.
		if shown < maxSummaryLines || byOwner[owner][tree.Removed] > 0 {
			fmt.Fprintf(table, "%s\t%s\n", owner, byOwner[owner])
			shown++
		}
	}
	_ = table.Flush()
	if shown < len(owners) {
		fmt.Fprintf(j.Stdout, "and %d more\n", len(owners)-shown)
	}
}

func (j *renderJob) printStale(o outcome) {
	var lines strings.Builder
	for _, change := range o.changes {
		fmt.Fprintf(&lines, "%s  %s/%s\n", staleWord(change.Action), tree.Dir, change.Path)
	}
	if o.result.LockChanged {
		fmt.Fprintf(&lines, "differs  %s\n", charts.LockFile)
	}
	if o.existing.Interrupted {
		lines.WriteString("an earlier render was stopped before it had finished\n")
	}
	fmt.Fprintf(j.Stdout, "%s%s/ is stale: run `platen render`\n", diag.Printable(lines.String()), tree.Dir)
}

// renderJSON is the output of `render --format json`. Its fields are promised to scripts.
type renderJSON struct {
	Version   int      `json:"version"`
	Status    string   `json:"status"`
	Instances []string `json:"instances"`
	Held      []string `json:"held"`
	// Waiting are the instances that wait for a promotion.
	Waiting  []string      `json:"waiting,omitempty"`
	Changes  []changeJSON  `json:"changes"`
	Problems []problemJSON `json:"problems"`
}

func (j *renderJob) json(o outcome) renderJSON {
	// The lists start empty, because a nil list would be null in JSON.
	out := renderJSON{
		Version:   1,
		Status:    "failed",
		Instances: []string{},
		Held:      []string{},
		Changes:   []changeJSON{},
		Problems:  problemsJSON(j.shown(o.problems)),
	}
	if o.result == nil {
		return out
	}
	out.Status = "ok"
	if j.check && o.isStale() {
		out.Status = "stale"
	}
	out.Instances = addressTexts(o.result.Selected)
	out.Held = addressTexts(o.result.Held)
	out.Waiting = addressTexts(o.heldBack)
	if o.result.LockChanged {
		out.Changes = append(out.Changes, changeJSON{Path: charts.LockFile, Action: tree.Changed})
	}
	out.Changes = append(out.Changes, changesJSON(o.changes)...)
	return out
}
