package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/scaffold/cuetypes"
	"platen.dev/platen/internal/tree"
)

func (a *app) typesCommands() []*cobra.Command {
	var check bool
	flags := &renderFlags{}
	cmd := &cobra.Command{
		Use:   "types",
		Short: "Write CUE types for editors: Kubernetes, CRDs and chart values",
		Long: `Types writes CUE definitions under cue.mod/, so that the CUE language server and
cue vet can complete and check what you write. Using them is optional: a render
checks every object either way.

  platen.dev/types/kube/apps/v1              #Deployment, ...
  platen.dev/types/crds/cert-manager.io/v1   #Certificate, ...
  platen.dev/types/charts/podinfo            #Values`,
		Example: "  platen types\n  platen types --check",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.writeTypes(cmd.Context(), flags, check) },
	}
	cmd.Flags().BoolVar(&check, "check", false, "write nothing; list what is stale, and exit with 1 if anything is")
	addOfflineFlag(cmd, flags)
	return []*cobra.Command{cmd}
}

// writeTypes writes what it can even if the platform has errors, since types
// help to mend those. It then removes nothing.
func (a *app) writeTypes(ctx context.Context, flags *renderFlags, check bool) error {
	root, unlock, err := a.lockedRoot(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	wanted := cuetypes.Schema()
	repo, problems := loadRepository(ctx, root, cuetypes.Loosen(os.DirFS(root)), a.renderOptions(flags, false))
	if repo != nil {
		var more diag.List
		wanted, more = cuetypes.Generate(ctx, repo.Workspace, repo.existing)
		problems.Add(more...)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	changes, obstacles := cuetypes.Changes(os.DirFS(root), wanted, !problems.HasErrors())
	if problems.Add(obstacles...); obstacles.HasErrors() || check && problems.HasErrors() {
		return problems
	}
	if !check {
		if err := cuetypes.Apply(root, changes); err != nil {
			return err
		}
	}
	a.printTypeChanges(changes, check, problems.HasErrors())
	if err := a.report(problems, false); err != nil || !check || len(changes) == 0 {
		return err
	}
	return exitDifferent
}

func (a *app) printTypeChanges(changes []tree.Change, check, incomplete bool) {
	a.progress.stop()
	total := tally{}
	for _, change := range changes {
		if total[change.Action]++; check {
			words := map[tree.Action]string{tree.Added: "missing", tree.Changed: "differs", tree.Removed: "surplus"}
			fmt.Fprintf(a.Stdout, "%s  %s\n", words[change.Action], diag.Printable(change.Path))
		}
	}
	switch {
	case len(changes) > 0 && check:
		fmt.Fprintln(a.Stdout, "the types are stale: run `platen types`")
	case len(changes) > 0:
		fmt.Fprintf(a.Stdout, "wrote types under cue.mod/: %s\n", total)
	case !incomplete:
		fmt.Fprintln(a.Stdout, "the types are up to date")
	}
	if incomplete {
		fmt.Fprintln(a.Stdout, "some types may be missing or stale until the errors are mended")
	}
}
