package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// maxSummaryLines keeps the first render of a large platform on one screen.
const maxSummaryLines = 40

// print shows an outcome, and returns the exit status if that is not success.
func (j *renderJob) print(o outcome) error {
	j.progress.stop()
	switch j.format.value {
	case "json":
		if err := j.printJSON(o.json(j.check)); err != nil {
			return err
		}
	case "github":
		j.printAnnotations(o.root, append(o.problems, o.staleProblems(j.check)...))
		fallthrough
	default:
		if j.printProblems(o.problems); o.result != nil {
			j.printSummary(o)
		}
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

func (o outcome) staleProblems(check bool) diag.List {
	if !check || o.result == nil || !o.isStale() {
		return nil
	}
	return diag.List{diag.Errorf(diag.Position{}, "%s/ is stale", tree.Dir).WithHint("run `platen render`, and commit the result")}
}

func addressTexts(addresses []spec.Address) []string {
	texts := make([]string, len(addresses))
	for i, address := range addresses {
		texts[i] = address.String()
	}
	return texts
}

// tally counts changes by their action.
type tally map[tree.Action]int

func (t tally) String() string {
	var parts []string
	for _, action := range []tree.Action{tree.Added, tree.Changed, tree.Removed} {
		if n := t[action]; n > 0 && len(parts) == 0 {
			parts = append(parts, diag.Count(n, "file")+" "+string(action))
		} else if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", action))
		}
	}
	return strings.Join(parts, ", ")
}

func (j *renderJob) printSummary(o outcome) {
	if held := o.result.Held; len(held) > 0 {
		fmt.Fprintf(j.Stderr, "holding the files of %s: %s\n", diag.Count(len(held), "frozen instance"), diag.Enumerate(addressTexts(held), 10))
	}
	total, byOwner := tally{}, map[string]tally{}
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
		total[change.Action]++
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
		fmt.Fprintf(j.Stdout, "rendered %s: %s\n", instances, cmp.Or(total.String(), "no file changed"))
	}
}

func (j *renderJob) printTallies(byOwner map[string]tally) {
	table := tabwriter.NewWriter(j.Stdout, 0, 0, 2, ' ', 0)
	owners := slices.Sorted(maps.Keys(byOwner))
	shown := 0
	for _, owner := range owners {
		// A removal is never folded away: Flux will delete something.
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
	words := map[tree.Action]string{tree.Added: "missing", tree.Changed: "differs", tree.Removed: "surplus"}
	for _, change := range o.changes {
		fmt.Fprintf(&lines, "%s  %s/%s\n", words[change.Action], tree.Dir, change.Path)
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
	Version   int           `json:"version"`
	Status    string        `json:"status"`
	Instances []string      `json:"instances"`
	Held      []string      `json:"held"`
	Changes   []changeJSON  `json:"changes"`
	Problems  []problemJSON `json:"problems"`
}

type changeJSON struct {
	Path   string      `json:"path"`
	Action tree.Action `json:"action"`
}

func (o outcome) json(check bool) renderJSON {
	out := renderJSON{Version: 1, Status: "failed", Instances: []string{}, Held: []string{}, Changes: []changeJSON{}, Problems: problemsJSON(o.problems)}
	if o.result == nil {
		return out
	}
	if out.Status = "ok"; check && o.isStale() {
		out.Status = "stale"
	}
	out.Instances, out.Held = addressTexts(o.result.Selected), addressTexts(o.result.Held)
	if o.result.LockChanged {
		out.Changes = append(out.Changes, changeJSON{Path: charts.LockFile, Action: tree.Changed})
	}
	for _, change := range o.changes {
		out.Changes = append(out.Changes, changeJSON{Path: tree.Dir + "/" + change.Path, Action: change.Action})
	}
	return out
}

const slowestShown = 10

func (j *renderJob) printTimings(o outcome) {
	t := o.result.Timings
	short := func(d time.Duration) string { return fmt.Sprintf("%.1fms", d.Seconds()*1000) }
	var all render.InstanceTiming
	cached := 0
	for _, instance := range t.Instances {
		for step, d := range instance.Steps {
			all.Steps[step] += d
		}
		if instance.Cached {
			cached++
		}
	}
	fmt.Fprintf(j.Stderr, "platform %s, instances %s (%d of %d cached), ordering %s, writing %s\n",
		short(t.Load), short(t.Build), cached, len(t.Instances), short(t.Order), short(o.writingTime))
	table := tabwriter.NewWriter(j.Stderr, 0, 0, 2, ' ', 0)
	row := func(name string, timing render.InstanceTiming) {
		fmt.Fprintf(table, "\n%s\t%s", name, short(timing.Total()))
		for _, d := range timing.Steps {
			fmt.Fprintf(table, "\t%s", short(d))
		}
	}
	fmt.Fprint(table, "INSTANCE\tTOTAL")
	for step := range all.Steps {
		fmt.Fprintf(table, "\t%s", strings.ToUpper(render.Step(step).String()))
	}
	row("(all)", all)
	slices.SortStableFunc(t.Instances, func(a, b render.InstanceTiming) int { return cmp.Compare(b.Total(), a.Total()) })
	for _, instance := range t.Instances[:min(len(t.Instances), slowestShown)] {
		row(instance.Address.String(), instance)
	}
	fmt.Fprintln(table)
	_ = table.Flush()
}
