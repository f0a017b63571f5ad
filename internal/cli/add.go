package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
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
				return diag.Errorf(code.Usage, diag.Position{}, "a chart needs one name for its component").WithHint("platen add NAME --chart REF")
			}
			return chart.add(cmd.Context(), names[0])
		}
		all, err := catalogue.Load()
		if err != nil {
			return err
		}
		if len(names) == 0 {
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

// addEntries copies the entries' folders that the repository lacks. asked names
// the entries that the user chose. The other entries are their dependencies.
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
		if err != nil {
			return err
		}
		files = append(files, missing...)
		switch {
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
	// A dependency that was there before is in use already, and needs no example.
	var toExplain []catalogue.Entry
	for _, entry := range entries {
		inEntry := func(file scaffold.File) bool { return strings.HasPrefix(file.Path, entry.Dir()+"/") }
		if slices.Contains(asked, entry.Name) || slices.ContainsFunc(files, inEntry) {
			toExplain = append(toExplain, entry)
		}
	}
	a.printUsage(toExplain)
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
