package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/edit"
	"platen.dev/platen/internal/tree"
)

func (a *app) setCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "set SELECTOR FIELD VALUE",
		Short: "Edit the literal that gives a setting",
		Long: `Edit the literal that gives a setting, in CUE or in an embedded YAML or JSON file,
and keep the rest of the file. Nothing is written unless the result renders, and
only the selected instances change.`,
		Example: `  platen set dev/web config.tag 1.10
  platen set '*/payments/api' config.replicas 3`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 3 {
				return diag.Errorf(code.Usage, diag.Position{}, "set takes a selector, a field and a value").
					WithHint("such as `%s dev/web config.tag 1.10`", cmd.CommandPath())
			}
			return nil
		},
	}
	selectFlags := a.addSelectFlags(cmd)
	flags := a.addRenderFlags(cmd)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check and say which lines would change, but write nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection, err := selectFlags.selection(args[:1])
		if err != nil {
			return err
		}
		// An unset variable in a script must not quietly empty a setting.
		if args[2] == "" {
			return diag.Errorf(code.Usage, diag.Position{}, "the value is empty").WithHint(`write '""' for an empty string`)
		}
		return a.set(cmd.Context(), flags, edit.Request{Selection: selection, Field: args[1], Value: args[2]}, dryRun)
	}
	return cmd
}

func (a *app) set(ctx context.Context, flags *renderFlags, request edit.Request, dryRun bool) error {
	root, unlock, err := a.lockedRoot(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	repo, problems := loadRepository(ctx, root, os.DirFS(root), a.renderOptions(flags))
	if repo == nil {
		return problems
	}
	request.Existing = repo.existing
	result, more := edit.Set(ctx, repo.Workspace, request)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := a.report(append(problems, more...), flags.strict); err != nil {
		return err
	}
	verb := "would edit"
	if !dryRun {
		verb = "edited"
		if err := tree.ReplaceFiles(ctx, root, slices.Sorted(maps.Keys(result.Files)), result.Files); err != nil {
			return err
		}
	}
	for _, at := range result.Lines {
		fmt.Fprintf(a.Stdout, "%s %s:%d\n", verb, diag.Printable(at.File), at.Line)
	}
	if len(result.Lines) == 0 {
		fmt.Fprintf(a.Stdout, "%s has this value already\n", diag.Printable(request.Field))
	}
	return nil
}
