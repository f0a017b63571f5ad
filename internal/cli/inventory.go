package cli

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/inventory"
	"platen.dev/platen/internal/render"
)

// imageJSON and versionJSON are elements of the output of `images` and `versions` with
// --format json. Their fields are promised to scripts.
type imageJSON struct {
	Image     string   `json:"image"`
	Instances []string `json:"instances"`
}

type versionJSON struct {
	Instance string              `json:"instance"`
	Kind     inventory.Kind      `json:"kind"`
	Name     string              `json:"name"`
	Versions map[string][]string `json:"versions"`
	Differs  bool                `json:"differs"`
}

// inventoryPrinter prints a list of what a render holds.
type inventoryPrinter func(ctx context.Context, w *render.Workspace, result *render.Result, format string) error

func (a *app) imagesCommand() *cobra.Command {
	return a.inventoryCommand(a.printImages, &cobra.Command{
		Use:     "images [SELECTOR...]",
		Short:   "List every image, once",
		Example: "  platen images prod\n  platen images --format json",
	})
}

func (a *app) versionsCommand() *cobra.Command {
	return a.inventoryCommand(a.printVersions, &cobra.Command{
		Use:     "versions [SELECTOR...]",
		Short:   "Set the clusters' chart versions and image tags side by side",
		Example: "  platen versions\n  platen versions '*/web' --format json",
	})
}

// inventoryCommand completes a command that renders in memory and prints a list.
func (a *app) inventoryCommand(printList inventoryPrinter, cmd *cobra.Command) *cobra.Command {
	selectFlags := a.addSelectFlags(cmd)
	flags := a.addRenderFlags(cmd)
	format := addFormatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection, err := selectFlags.selection(args)
		if err != nil {
			return err
		}
		repo, problems := a.openRepository(cmd.Context(), a.renderOptions(flags))
		if repo == nil {
			return problems
		}
		result, more := repo.Render(cmd.Context(), render.Request{Selection: selection, Existing: repo.existing, Preview: true})
		if err := a.report(append(problems, more...), flags.strict); err != nil {
			return err
		}
		return printList(cmd.Context(), repo.Workspace, result, format.value)
	}
	return cmd
}

func (a *app) printImages(ctx context.Context, _ *render.Workspace, result *render.Result, format string) error {
	images, err := inventory.Images(ctx, result)
	if err != nil {
		return err
	}
	if format == "json" {
		list := []imageJSON{}
		for _, image := range images {
			list = append(list, imageJSON{Image: image.Reference, Instances: addressTexts(image.Instances)})
		}
		return a.printJSON(list)
	}
	for _, image := range images {
		fmt.Fprintln(a.Stdout, diag.Printable(image.Reference))
	}
	return nil
}

func (a *app) printVersions(ctx context.Context, w *render.Workspace, result *render.Result, format string) error {
	table, err := inventory.Versions(ctx, w, result)
	if err != nil {
		return err
	}
	longDigest := regexp.MustCompile(`(@sha256:[0-9a-f]{12})[0-9a-f]+`)
	list := []versionJSON{}
	rows := [][]string{slices.Concat([]string{"INSTANCE", "KIND", "NAME"}, table.Clusters, []string{"DIFFERS"})}
	for _, row := range table.Rows {
		list = append(list, versionJSON{Instance: row.Instance, Kind: row.Kind, Name: row.Name, Versions: row.ByCluster, Differs: row.Differs})
		cells := []string{row.Instance, string(row.Kind), row.Name}
		for _, cluster := range table.Clusters {
			cells = append(cells, longDigest.ReplaceAllString(strings.Join(row.ByCluster[cluster], ","), "$1"))
		}
		mark := ""
		if row.Differs {
			mark = "yes"
		}
		rows = append(rows, append(cells, mark))
	}
	if format == "json" {
		return a.printJSON(list)
	}
	return a.printTable(rows)
}
