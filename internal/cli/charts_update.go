package cli

import (
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/render"
)

func (a *app) updateCommand() *cobra.Command {
	var acceptRepublished bool
	cmd := &cobra.Command{
		Use:   "update [NAME...]",
		Short: "Lock the newest version in each chart's range",
		Long: `Move the named charts, or all, to the newest version in their ranges, in ` + charts.LockFile + `
and in ` + charts.VendorDir + `/ if that exists. Where a newer version needs another range or
exact version, say which line to edit. If a chart fails to load, nothing changes.

A git source moves to the commit that its ref stands for now, and a URL to its
present contents. Name one by its URL, or by the last part of that.`,
		Example:           "  platen charts update && platen diff\n  platen charts update cert-manager",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&acceptRepublished, "accept-republished", false, "take the new contents of a locked version that was published again")
	a.addLimitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if acceptRepublished && len(names) == 0 {
			return diag.Errorf(code.Usage, diag.Position{}, "--accept-republished needs the names of the charts that you trust")
		}
		var (
			statuses []charts.Status
			changes  charts.Changes
		)
		err := a.changeCharts(cmd.Context(), &renderFlags{}, func(workspace *render.Workspace, uses charts.Uses) (_ charts.Changes, problems diag.List) {
			statuses, changes, problems = workspace.Charts.Update(cmd.Context(), uses, names, acceptRepublished)
			if _, err := workspace.Files.Stat(charts.VendorDir); err == nil {
				_, more := keepReleasesVendored(cmd.Context(), workspace, &changes)
				problems.Add(more...)
			}
			return changes, problems
		})
		if err != nil {
			return err
		}
		a.printUpdate(statuses, changes)
		return nil
	}
	return cmd
}

// printUpdate says which charts moved, and which lines keep a chart from its latest version.
func (a *app) printUpdate(statuses []charts.Status, changes charts.Changes) {
	say := func(format string, args ...any) { fmt.Fprintln(a.Stdout, diag.Printable(fmt.Sprintf(format, args...))) }
	moved := false
	for _, s := range statuses {
		s = s.Short()
		// A URL has no version.
		subject := strings.TrimSpace(s.Name + " " + s.Version)
		switch {
		case s.Locked == "":
			say("%s: locked at %s", subject, s.Wanted)
		case s.Republished:
			say("%s: accepted the new contents of %s", subject, s.Wanted)
		case s.Locked != s.Wanted:
			say("%s: %s -> %s", subject, s.Locked, s.Wanted)
		default:
			continue
		}
		moved = true
	}
	if !moved {
		say("no range allows a newer version")
	}
	a.printChartChanges(changes)
	for _, s := range statuses {
		if s.Latest == s.Wanted {
			continue
		}
		for _, place := range s.Places {
			switch {
			case s.IsExact() && isHelmLock(place):
				say("%s: %s is held at %s; for %s, see Chart.yaml and run `helm dependency update`", place, s.Name, s.Version, s.Latest)
			case s.IsExact():
				say("%s: %s is pinned to %s; to take %s, edit this line", place, s.Name, s.Version, s.Latest)
			default:
				say("%s: %s %s is outside %s; to take it, edit this line", place, s.Name, s.Latest, s.Version)
			}
		}
	}
	if moved {
		say("next: platen diff, then platen render")
	}
}

// isHelmLock reports whether place is in a chart's Chart.lock or requirements.lock.
func isHelmLock(place diag.Position) bool { return path.Ext(place.File) == ".lock" }
