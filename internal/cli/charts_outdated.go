package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
)

// chartStatusJSON is the output of `charts outdated --format json`. Its fields
// are promised to scripts.
type chartStatusJSON struct {
	Kind     string           `json:"kind"`
	Repo     string           `json:"repo"`
	Name     string           `json:"name"`
	Version  string           `json:"version"`
	Locked   string           `json:"locked"`
	Wanted   string           `json:"wanted"`
	Latest   string           `json:"latest"`
	Outdated bool             `json:"outdated"`
	Places   []chartPlaceJSON `json:"places"`
}

type chartPlaceJSON struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (a *app) outdatedCommand() *cobra.Command {
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "outdated",
		Short: "List the charts that have newer versions",
		Long: `Compare ` + charts.LockFile + ` with the repositories, and change nothing. WANTED is the
newest version in a chart's range, and LATEST its newest release. For git, WANTED is
the commit that the ref stands for now, and LATEST a newer tag if there is one.`,
		Example:           "  platen charts outdated --exit-code",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	format := addFormatFlag(cmd, "text", "json")
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 1 if a chart is outdated")
	a.addLimitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		workspace, err := a.openWorkspace(ctx, a.renderOptions(&renderFlags{}))
		if err != nil {
			return err
		}
		uses, problems := platformUses(ctx, workspace)
		statuses, more := workspace.Charts.Outdated(ctx, uses)
		problems.Add(more...)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if format.value == "json" {
			err = a.printJSON(chartStatusesJSON(statuses))
		} else {
			err = a.printOutdated(statuses, len(problems) == 0)
		}
		if err != nil {
			return err
		}
		if err := a.report(problems, false); err != nil {
			return err
		}
		if exitCode && slices.ContainsFunc(statuses, charts.Status.IsOutdated) {
			return exitDifferent
		}
		return nil
	}
	return cmd
}

// printOutdated lists the outdated charts. It says that every chart is up to
// date only if complete is set, which means that all could be compared.
func (a *app) printOutdated(statuses []charts.Status, complete bool) error {
	rows := [][]string{{"CHART", "VERSION", "LOCKED", "WANTED", "LATEST", "WHERE"}}
	for _, s := range statuses {
		if !s.IsOutdated() {
			continue
		}
		s = s.Short()
		var places []string
		for _, place := range s.Places {
			places = append(places, place.String())
		}
		rows = append(rows, []string{s.Name, s.Version, s.Locked, s.Wanted, s.Latest, diag.Enumerate(places, 2)})
	}
	switch {
	case len(rows) > 1:
		return a.printTable(rows)
	case complete && len(statuses) == 0:
		fmt.Fprintln(a.Stdout, "the platform uses no remote chart")
	case complete:
		fmt.Fprintln(a.Stdout, "every chart is up to date")
	}
	return nil
}

func chartStatusesJSON(statuses []charts.Status) []chartStatusJSON {
	list := make([]chartStatusJSON, len(statuses))
	for i, s := range statuses {
		list[i] = chartStatusJSON{
			Kind: cmp.Or(string(s.Kind), "chart"),
			Repo: s.Repo, Name: s.Name, Version: s.Version, Locked: s.Locked, Wanted: s.Wanted, Latest: s.Latest,
			Outdated: s.IsOutdated(), Places: []chartPlaceJSON{},
		}
		for _, place := range s.Places {
			list[i].Places = append(list[i].Places, chartPlaceJSON{File: place.File, Line: place.Line, Column: place.Column})
		}
	}
	return list
}
