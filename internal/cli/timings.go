package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"platen.dev/platen/internal/render"
)

// slowestShown is how many instances --timings lists.
const slowestShown = 10

// printTimings prints the time of each phase, then the steps of the slowest instances.
func (j *renderJob) printTimings(o outcome) {
	t := o.result.Timings
	millis := func(d time.Duration) string { return fmt.Sprintf("%.1fms", d.Seconds()*1000) }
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
		millis(t.Load), millis(t.Build), cached, len(t.Instances), millis(t.Order), millis(o.writingTime))
	table := tabwriter.NewWriter(j.Stderr, 0, 0, 2, ' ', 0)
	row := func(name string, timing render.InstanceTiming) {
		fmt.Fprintf(table, "\n%s\t%s", name, millis(timing.Total()))
		for _, d := range timing.Steps {
			fmt.Fprintf(table, "\t%s", millis(d))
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
