package cli

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/load"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

func (a *app) chartsCommands() []*cobra.Command {
	cmd := &cobra.Command{
		Use:     "charts",
		Short:   "Upgrade and vendor remote charts, git sources and URLs",
		Example: "  platen charts outdated\n  platen charts update cert-manager",
	}
	cmd.AddCommand(a.outdatedCommand(), a.updateCommand(), a.vendorCommand())
	return []*cobra.Command{cmd}
}

func (a *app) vendorCommand() *cobra.Command {
	flags := &renderFlags{}
	cmd := &cobra.Command{
		Use:   "vendor",
		Short: "Copy the remote charts into the repository",
		Long: `Copy the archive of every remote chart, git source, URL and CUE module to
` + charts.VendorDir + `/, and remove those that are no longer used.
A fresh clone then renders with --offline and an empty cache.`,
		Example:           "  platen charts vendor && git add " + charts.LockFile + " " + charts.VendorDir,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	addOfflineFlag(cmd, flags)
	a.addLimitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var (
			vendored int
			noun     = "chart"
			modules  load.VendoredModules
			changes  charts.Changes
		)
		err := a.changeCharts(cmd.Context(), flags, func(workspace *render.Workspace, uses charts.Uses) (_ charts.Changes, problems diag.List) {
			vendored, changes, problems = workspace.Charts.Vendor(cmd.Context(), uses)
			held, more := keepReleasesVendored(cmd.Context(), workspace, &changes)
			vendored += held
			if workspace.Charts.LocksSources() {
				noun = "archive"
			}
			problems.Add(more...)
			var err error
			modules, err = workspace.VendorModules()
			problems.Add(diag.From(err, diag.Position{})...)
			changes = workspace.Charts.VendorOthers(changes, modules.Write, modules.Remove)
			return changes, problems
		})
		if err != nil {
			return err
		}
		a.printChartChanges(changes)
		if vendored == 0 {
			fmt.Fprintln(a.Stdout, "the platform uses no remote chart")
		} else {
			fmt.Fprintf(a.Stdout, "%s/ holds %s\n", charts.VendorDir, diag.Count(vendored, noun))
		}
		if modules.Count > 0 {
			fmt.Fprintf(a.Stdout, "%s/ holds %s\n", charts.VendorDir, diag.Count(modules.Count, "CUE module"))
		}
		return nil
	}
	return cmd
}

// changeCharts passes all of the platform's charts to decide, and writes the
// changes that decide returns.
func (a *app) changeCharts(ctx context.Context, flags *renderFlags, decide func(*render.Workspace, charts.Uses) (charts.Changes, diag.List)) error {
	return a.withLockedWorkspace(ctx, a.renderOptions(flags), func(root string, workspace *render.Workspace) error {
		// If a component fails to load, its charts would look unused and be removed.
		uses, problems := platformUses(ctx, workspace)
		if problems.HasErrors() {
			return problems
		}
		changes, problems := decide(workspace, uses)
		if err := a.reportUnlessInterrupted(ctx, problems); err != nil {
			return err
		}
		return applyChartChanges(root, changes)
	})
}

// withLockedWorkspace loads the sources and calls do, all under the repository's
// lock. The lock keeps another platen from writing platen.lock in between.
func (a *app) withLockedWorkspace(ctx context.Context, opts render.Options, do func(root string, workspace *render.Workspace) error) error {
	root, unlock, err := a.lockedRoot(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	workspace, err := a.openWorkspace(ctx, opts)
	if err != nil {
		return err
	}
	return do(root, workspace)
}

// reportUnlessInterrupted drops the problems after Ctrl-C, because they would
// only list the downloads that were cancelled.
func (a *app) reportUnlessInterrupted(ctx context.Context, problems diag.List) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return a.report(problems, false)
}

// platformUses returns the charts and remote sources of every instance, of frozen ones too.
func platformUses(ctx context.Context, workspace *render.Workspace) (charts.Uses, diag.List) {
	var instances []*spec.Instance
	for _, cluster := range workspace.Platform.Clusters {
		instances = append(instances, cluster.Written...)
	}
	components := make([]*spec.Component, len(instances))
	problems := make([]diag.List, len(instances))
	err := parallel.Each(ctx, 0, len(instances), func(i int) error {
		component, failures := workspace.Component(ctx, instances[i])
		components[i] = component
		if component == nil {
			problems[i] = failures
		}
		return nil
	})
	if err != nil {
		return charts.Uses{}, diag.From(err, diag.Position{})
	}
	loaded := slices.DeleteFunc(components, func(c *spec.Component) bool { return c == nil })
	return workspace.Uses(loaded), slices.Concat(problems...)
}

// applyChartChanges writes platen.lock and the vendored archives to disk.
func applyChartChanges(root string, changes charts.Changes) error {
	onDisk := func(name string) string { return filepath.Join(root, filepath.FromSlash(name)) }
	inVendor := func(f charts.File) bool { return path.Dir(f.Name) == charts.VendorDir }
	if slices.ContainsFunc(changes.Write, inVendor) || len(changes.Remove) > 0 {
		if info, err := os.Lstat(onDisk(charts.VendorDir)); err == nil && !info.IsDir() {
			return diag.Errorf(code.FileInTheWay, diag.Position{File: charts.VendorDir}, "this is a link or a file, where platen needs a folder").WithHint("move it away")
		}
		if err := os.MkdirAll(onDisk(charts.VendorDir), 0o777); err != nil {
			return fmt.Errorf("cannot create %s: %w", charts.VendorDir, err)
		}
	}
	for _, file := range changes.Write {
		if err := tree.ReplaceFile(onDisk(file.Name), file.Data); err != nil {
			return fmt.Errorf("cannot write %s: %w", file.Name, err)
		}
	}
	for _, name := range changes.Remove {
		if err := os.Remove(onDisk(name)); err != nil {
			return fmt.Errorf("cannot remove %s: %w", name, err)
		}
	}
	return nil
}

func (a *app) printChartChanges(changes charts.Changes) {
	for _, file := range changes.Write {
		fmt.Fprintf(a.Stdout, "wrote   %s\n", file.Name)
	}
	for _, name := range changes.Remove {
		fmt.Fprintf(a.Stdout, "removed %s\n", name)
	}
}
