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
	a.addLimitFlags(cmd)
	return []*cobra.Command{cmd}
}

// writeTypes writes the types that it can even if the platform has errors,
// because types help to mend errors. In that case it removes no file, since a
// type that was not generated may still be needed.
func (a *app) writeTypes(ctx context.Context, flags *renderFlags, check bool) error {
	root, unlock, err := a.lockedRoot(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	wanted := cuetypes.Schema()
	repo, problems := loadRepository(ctx, root, cuetypes.Loosen(os.DirFS(root)), a.renderOptions(flags))
	if repo != nil {
		var more diag.List
		wanted, more = cuetypes.Generate(ctx, repo.Workspace, repo.existing)
		problems.Add(more...)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	isComplete := !problems.HasErrors()
	changes, obstacles := cuetypes.Changes(os.DirFS(root), wanted, isComplete)
	problems.Add(obstacles...)
	if obstacles.HasErrors() {
		return problems
	}
	if check && !isComplete {
		return problems
	}
	if !check {
		if err := cuetypes.Apply(root, changes); err != nil {
			return err
		}
	}
	a.printTypeChanges(changes, check, isComplete)
	if err := a.report(problems, false); err != nil {
		return err
	}
	if check && len(changes) > 0 {
		return exitDifferent
	}
	return nil
}

func (a *app) printTypeChanges(changes []tree.Change, check, isComplete bool) {
	a.progress.stop()
	if check {
		for _, change := range changes {
			fmt.Fprintf(a.Stdout, "%s  %s\n", staleWord(change.Action), diag.Printable(change.Path))
		}
	}
	switch {
	case len(changes) > 0 && check:
		fmt.Fprintln(a.Stdout, "the types are stale: run `platen types`")
	case len(changes) > 0:
		fmt.Fprintf(a.Stdout, "wrote types under cue.mod/: %s\n", tallyOf(changes))
	case isComplete:
		fmt.Fprintln(a.Stdout, "the types are up to date")
	}
	if !isComplete {
		fmt.Fprintln(a.Stdout, "some types may be missing or stale until the errors are mended")
	}
}
