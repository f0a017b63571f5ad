package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/load"
	"platen.dev/platen/internal/scaffold"
	"platen.dev/platen/internal/tree"
	"platen.dev/platen/internal/tree/ignore"
)

func (a *app) initCommand() *cobra.Command {
	var module string
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a repository that renders offline",
		Long: `Write a CUE module, platen's schema for editors, and a small platform with one
component. No file is overwritten, and a platform that exists is left alone.`,
		Example: "  platen init shop\n  platen init --module example.com/shop\n  platen init --ci github --renovate",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&module, "module", scaffold.DefaultModule, "the CUE module `PATH`, which imports within the repository start with")
	pipelines := a.addPipelineFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		dir := "."
		if len(args) > 0 {
			dir = args[0]
		}
		root := a.path(dir)
		module, err := load.ModulePath(module)
		if err != nil {
			return err
		}
		if err := pipelines.check(); err != nil {
			return err
		}
		if err := a.writeScaffold(root, scaffold.Starter(os.DirFS(root), module)); err != nil {
			return err
		}
		if err := pipelines.write(root); err != nil {
			return err
		}
		a.noteSubfolder(root)
		next := "platen render"
		if root != "." {
			next = "platen -C " + root + " render"
		}
		fmt.Fprintf(a.Stdout, "next: %s\n", next)
		return nil
	}
	return cmd
}

// noteSubfolder tells the user about flux.path if root is inside a larger git
// repository. It does not set the field, because Flux may read another repository.
func (a *app) noteSubfolder(root string) {
	root, _ = filepath.Abs(root)
	if rendered := ignore.RenderedPath(root); rendered != tree.Dir {
		fmt.Fprintf(a.Stderr, "this is a subfolder of a git repository; if Flux reads that one, add to the platform: flux: path: %q\n", "./"+rendered)
	}
}

// writeScaffold creates the files that do not exist, and prints for each file
// whether it was created or kept.
func (a *app) writeScaffold(root string, files []scaffold.File) error {
	kept, err := scaffold.Write(root, files)
	if err != nil {
		return err
	}
	for _, file := range files {
		if slices.Contains(kept, file.Path) {
			fmt.Fprintf(a.Stdout, "kept    %s\n", file.Path)
		} else {
			fmt.Fprintf(a.Stdout, "created %s\n", file.Path)
		}
	}
	return nil
}
