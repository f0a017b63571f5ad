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
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

func (a *app) chartsCommands() []*cobra.Command {
	cmd := &cobra.Command{
		Use:     "charts",
		Short:   "Upgrade and vendor remote charts",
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
		Long: `Copy the archive of every remote chart to ` + charts.VendorDir + `/, and remove those that
are no longer used. A fresh clone then renders with --offline and an empty cache.`,
		Example:           "  platen charts vendor && git add " + charts.LockFile + " " + charts.VendorDir,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&flags.offline, "offline", false, "use no network; charts must be locked, and cached or vendored")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var (
			held    int
			changes charts.Changes
		)
		err := a.changeCharts(cmd.Context(), flags, func(store *charts.Store, refs []spec.Chart) (_ charts.Changes, problems diag.List) {
			held, changes, problems = store.Vendor(cmd.Context(), refs)
			return changes, problems
		})
		if err != nil {
			return err
		}
		a.printChartChanges(changes)
		if held == 0 {
			fmt.Fprintln(a.Stdout, "the platform uses no remote chart")
		} else {
			fmt.Fprintf(a.Stdout, "%s/ holds %s\n", charts.VendorDir, diag.Count(held, "chart"))
		}
		return nil
	}
	return cmd
}

// changeCharts applies what decide makes of all of the platform's charts.
func (a *app) changeCharts(ctx context.Context, flags *renderFlags, decide func(*charts.Store, []spec.Chart) (charts.Changes, diag.List)) error {
	return a.withLockedWorkspace(ctx, a.renderOptions(flags, false), func(root string, workspace *render.Workspace) error {
		// Without every component, a chart in use would pass for an unused one.
		refs, problems := chartsOf(ctx, workspace)
		if problems.HasErrors() {
			return problems
		}
		changes, problems := decide(workspace.Charts, refs)
		if err := a.reportUnlessInterrupted(ctx, problems); err != nil {
			return err
		}
		return applyChartChanges(root, changes)
	})
}

// withLockedWorkspace keeps a render from writing platen.lock in between.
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

func (a *app) reportUnlessInterrupted(ctx context.Context, problems diag.List) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return a.report(problems, false)
}

// chartsOf returns the chart of every release, in frozen instances too.
func chartsOf(ctx context.Context, workspace *render.Workspace) ([]spec.Chart, diag.List) {
	var instances []*spec.Instance
	for _, cluster := range workspace.Platform.Clusters {
		instances = append(instances, cluster.Instances...)
	}
	refs, problems := make([][]spec.Chart, len(instances)), make([]diag.List, len(instances))
	err := parallel.Each(ctx, 0, len(instances), func(i int) error {
		component, found := workspace.Component(instances[i])
		if component == nil {
			problems[i] = found
			return nil
		}
		for _, release := range component.Releases {
			refs[i] = append(refs[i], release.Chart)
		}
		return nil
	})
	if err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	return slices.Concat(refs...), slices.Concat(problems...)
}

func applyChartChanges(root string, changes charts.Changes) error {
	onDisk := func(name string) string { return filepath.Join(root, filepath.FromSlash(name)) }
	inVendor := func(f charts.File) bool { return path.Dir(f.Name) == charts.VendorDir }
	if slices.ContainsFunc(changes.Write, inVendor) || len(changes.Remove) > 0 {
		if info, err := os.Lstat(onDisk(charts.VendorDir)); err == nil && !info.IsDir() {
			return diag.Errorf(diag.Position{File: charts.VendorDir}, "this is a link or a file, where platen needs a folder").WithHint("move it away")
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
