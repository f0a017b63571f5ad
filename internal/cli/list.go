package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/spec"
)

// instanceJSON and clusterJSON are the output of `list --format json`. Their
// fields are promised to scripts.
type instanceJSON struct {
	Address   string            `json:"address"`
	Cluster   string            `json:"cluster"`
	Project   string            `json:"project,omitempty"`
	Name      string            `json:"name"`
	Path      string            `json:"path"`
	Namespace string            `json:"namespace"`
	DependsOn []string          `json:"dependsOn"`
	Labels    map[string]string `json:"labels"`
	Frozen    bool              `json:"frozen"`
	// Release is set for an instance that renders from one.
	Release string `json:"release,omitempty"`
}

type clusterJSON struct {
	Name        string            `json:"name"`
	KubeVersion string            `json:"kubeVersion"`
	Labels      map[string]string `json:"labels"`
	Instances   int               `json:"instances"`
}

func (a *app) listCommand() *cobra.Command {
	var clusters bool
	cmd := &cobra.Command{
		Use:   "list [SELECTOR...]",
		Short: "List instances or clusters",
		Example: `  platen list -l tier=prod
  platen list --clusters --format json`,
	}
	selectFlags := a.addSelectFlags(cmd)
	format := addFormatFlag(cmd, "text", "json")
	cmd.Flags().BoolVar(&clusters, "clusters", false, "list the clusters of the selected instances")
	a.addLimitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection, err := selectFlags.selection(args)
		if err != nil {
			return err
		}
		workspace, err := a.openWorkspace(cmd.Context(), a.renderOptions(&renderFlags{}))
		if err != nil {
			return err
		}
		instances, problems := workspace.Platform.Select(selection)
		if problems.HasErrors() {
			return problems
		}
		heldBack, err := a.heldBack(cmd.Context(), workspace, selection)
		if err != nil {
			return err
		}
		a.printHeldBack(heldBack)
		if clusters {
			return a.listClusters(instances, format.value)
		}
		return a.listInstances(instances, format.value)
	}
	return cmd
}

func (a *app) listInstances(instances []*spec.Instance, format string) error {
	list := make([]instanceJSON, len(instances))
	rows := [][]string{{"ADDRESS", "COMPONENT", "NAMESPACE", "DEPENDS ON"}}
	for i, instance := range instances {
		dependsOn := []string{}
		for _, dependency := range instance.DependsOn {
			dependsOn = append(dependsOn, dependency.Address.Local())
		}
		slices.Sort(dependsOn)
		address := instance.Address
		list[i] = instanceJSON{
			Address: address.String(), Cluster: address.Cluster, Project: address.Project, Name: address.Name,
			Path: instance.Path.Value, Namespace: instance.Namespace, DependsOn: dependsOn,
			Labels: instance.AllLabels(), Frozen: instance.Frozen,
		}
		if instance.Held != nil {
			list[i].Release = instance.Held.Release
		}
		rows = append(rows, []string{address.String(), instance.Path.Value, instance.Namespace, strings.Join(dependsOn, ", ")})
	}
	if format == "json" {
		return a.printJSON(list)
	}
	return a.printTable(rows)
}

// listClusters relies on the instances of each cluster standing together.
func (a *app) listClusters(instances []*spec.Instance, format string) error {
	list := []clusterJSON{}
	for i, instance := range instances {
		cluster := instance.Cluster
		isFirstOfCluster := i == 0 || cluster != instances[i-1].Cluster
		if isFirstOfCluster {
			labels := map[string]string{} // A nil map would be null in JSON.
			maps.Copy(labels, cluster.Labels)
			list = append(list, clusterJSON{Name: cluster.Name, KubeVersion: cluster.KubeVersion.Text, Labels: labels})
		}
		list[len(list)-1].Instances++
	}
	if format == "json" {
		return a.printJSON(list)
	}
	rows := [][]string{{"CLUSTER", "KUBERNETES", "INSTANCES", "LABELS"}}
	for _, cluster := range list {
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(cluster.Labels)) {
			labels = append(labels, key+"="+cluster.Labels[key])
		}
		rows = append(rows, []string{cluster.Name, cluster.KubeVersion, fmt.Sprint(cluster.Instances), strings.Join(labels, ",")})
	}
	return a.printTable(rows)
}

// printTable aligns rows, with - for an empty cell.
func (a *app) printTable(rows [][]string) error {
	table := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0)
	oneCell := strings.NewReplacer("\t", " ", "\n", " ")
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(oneCell.Replace(diag.Printable(cell)), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
