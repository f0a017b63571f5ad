package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/load"
	"platen.dev/platen/internal/scaffold"
	"platen.dev/platen/internal/scaffold/catalogue"
	"platen.dev/platen/internal/source"
)

func (a *app) addCommands() []*cobra.Command {
	cmd := &cobra.Command{
		Use:   "add [NAME...]",
		Short: "Add a component from the catalogue, or one for a Helm chart",
		Long: `Copy components from the catalogue into components/, with all that they need,
and print the lines that put them to use. The copies are yours to change, and
nothing is ever overwritten. Without a name, list the catalogue.

With --chart, write a component of that name for a Helm chart, and lock it.`,
		Example: `  platen add
  platen add app smtp
  platen add web --chart oci://registry.example.com/charts/web@1.2.3`,
		ValidArgsFunction: completeCatalogue,
	}
	chart := a.addChartFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if chart.given() {
			if len(names) != 1 {
				return diag.Errorf(diag.Position{}, "a chart needs one name for its component").WithHint("platen add NAME --chart REF")
			}
			return chart.add(cmd.Context(), names[0])
		}
		all, err := catalogue.Load()
		switch {
		case err != nil:
			return err
		case len(names) == 0:
			return a.listCatalogue(all)
		}
		entries, problems := all.Resolve(names)
		if problems.HasErrors() {
			return problems
		}
		return a.addEntries(entries, names)
	}
	return []*cobra.Command{cmd}
}

func completeCatalogue(_ *cobra.Command, given []string, start string) ([]cobra.Completion, cobra.ShellCompDirective) {
	all, _ := catalogue.Load()
	var completions []cobra.Completion
	for _, entry := range all {
		if strings.HasPrefix(entry.Name, start) && !slices.Contains(given, entry.Name) {
			completions = append(completions, cobra.CompletionWithDesc(entry.Name, entry.Summary))
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) listCatalogue(all catalogue.Catalogue) error {
	rows := [][]string{{"NAME", "SUMMARY"}}
	for _, entry := range all {
		rows = append(rows, []string{entry.Name, entry.Summary})
	}
	return a.printTable(rows)
}

// addEntries copies what the repository lacks of the entries, of which those in
// asked are the user's choice and the rest are needed by them.
func (a *app) addEntries(entries []catalogue.Entry, asked []string) error {
	root, err := a.root()
	if err != nil {
		return err
	}
	repository := source.New(os.DirFS(root))
	module, problems := load.ImportPrefix(repository)
	if problems.HasErrors() {
		return problems
	}
	var (
		files []scaffold.File
		kept  strings.Builder
	)
	for _, folder := range catalogue.Folders(entries, module) {
		missing, differs, err := folder.Missing(repository)
		switch files = append(files, missing...); {
		case err != nil:
			return err
		case differs:
			fmt.Fprintf(&kept, "kept    %s/, which differs from the catalogue's\n", folder.Dir)
		case len(missing) == 0:
			fmt.Fprintf(&kept, "kept    %s/\n", folder.Dir)
		}
	}
	fmt.Fprint(a.Stdout, kept.String())
	if err := a.writeScaffold(root, files); err != nil {
		return err
	}
	// What was there before, and is only needed, is in use already.
	a.printUsage(slices.DeleteFunc(entries, func(entry catalogue.Entry) bool {
		isNew := slices.ContainsFunc(files, func(file scaffold.File) bool { return strings.HasPrefix(file.Path, entry.Dir()+"/") })
		return !isNew && !slices.Contains(asked, entry.Name)
	}))
	return nil
}

// printUsage prints CUE to paste into the platform.
func (a *app) printUsage(entries []catalogue.Entry) {
	var clusters, examples string
	for _, entry := range entries {
		clusters += entry.Cluster
		examples += entry.Example
	}
	fmt.Fprintln(a.Stdout, "next: add lines like these to the platform, then run platen render")
	for _, block := range []string{clusters, examples} {
		if block != "" {
			fmt.Fprintln(a.Stdout)
		}
		for line := range strings.Lines(block) {
			fmt.Fprint(a.Stdout, "\t", line)
		}
	}
}
