package cli

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
)

func (a *app) graphCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "graph [SELECTOR...]",
		Short: "Draw the order in which Flux applies instances",
		Long: `Draw the Flux Kustomizations of the selected instances, and all that they wait
for. Edges that platen inferred are marked with their reason, or dashed.`,
		Example: `  platen graph prod
  platen graph prod/web --format dot | dot -Tsvg > web.svg`,
	}
	selectFlags := a.addSelectFlags(cmd)
	flags := a.addRenderFlags(cmd)
	format := addFormatFlag(cmd, "text", "mermaid", "dot")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection, err := selectFlags.selection(args)
		if err != nil {
			return err
		}
		// Whole clusters are rendered, because any instance may be an inferred dependency.
		result, err := a.preview(cmd.Context(), a.renderOptions(flags), selection.Clusters(), flags.strict)
		if err != nil {
			return err
		}
		picker := spec.NewPicker(selection)
		all := drawings(result, picker)
		if err := picker.Problems().Err(); err != nil {
			return err
		}
		var out strings.Builder
		switch format.value {
		case "mermaid":
			drawMermaid(&out, all)
		case "dot":
			drawDOT(&out, all)
		default:
			drawText(&out, all)
		}
		_, err = io.WriteString(a.Stdout, out.String())
		return err
	}
	return cmd
}

// drawing holds one cluster's nodes. Each node comes after the nodes that it waits for.
type drawing struct {
	cluster string
	nodes   []*flux.Node
}

func drawings(result *render.Result, picker *spec.Picker) []drawing {
	var all []drawing
	for _, cluster := range result.Clusters {
		nodes := cluster.Graph.Ordered(func(n *flux.Node) bool { return picker.Picks(n.Instance) })
		if len(nodes) > 0 {
			all = append(all, drawing{cluster: cluster.Name, nodes: nodes})
		}
	}
	return all
}

// edgeReason says why an edge was inferred. Its subject comes from an object and
// can be any text, so it is kept to one printable line.
func edgeReason(edge flux.Edge) string {
	return diag.Printable(diag.OneLine(string(edge.Reason) + " " + edge.Subject))
}

// mermaidText quotes a label. Mermaid reads HTML, Markdown and more within quotes,
// so every character but those of plain names is written as its number.
func mermaidText(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -./", r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "#%d;", r)
		}
	}
	return `"` + escaped.String() + `"`
}

// dotText quotes a label. Graphviz reads escapes and HTML entities within quotes.
func dotText(text string) string {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "&#96;")
	return `"` + escaper.Replace(text) + `"`
}

func drawText(w io.Writer, drawings []drawing) {
	for _, d := range drawings {
		fmt.Fprintln(w, d.cluster)
		for _, node := range d.nodes {
			fmt.Fprintf(w, "  %s\n", node.Name())
			for _, edge := range node.DependsOn {
				if edge.IsInferred() {
					fmt.Fprintf(w, "    after %s (inferred: %s)\n", edge.To.Name(), edgeReason(edge))
				} else {
					fmt.Fprintf(w, "    after %s\n", edge.To.Name())
				}
			}
		}
	}
}

// drawMermaid numbers the nodes, since a name such as `end` is a keyword in Mermaid.
func drawMermaid(w io.Writer, drawings []drawing) {
	fmt.Fprintln(w, "flowchart LR")
	ids := map[*flux.Node]int{}
	for i, d := range drawings {
		fmt.Fprintf(w, "  subgraph c%d [%s]\n", i, mermaidText(d.cluster))
		for _, node := range d.nodes {
			ids[node] = len(ids)
			fmt.Fprintf(w, "    n%d[%s]\n", ids[node], mermaidText(node.Name()))
			for _, edge := range node.DependsOn {
				arrow := "-->"
				if edge.IsInferred() {
					arrow = "-.->|" + mermaidText(edgeReason(edge)) + "|"
				}
				fmt.Fprintf(w, "    n%d %s n%d\n", ids[edge.To], arrow, ids[node])
			}
		}
		fmt.Fprintln(w, "  end")
	}
}

func drawDOT(w io.Writer, drawings []drawing) {
	fmt.Fprintln(w, "digraph platen {\n  rankdir=LR\n  node [shape=box]")
	for _, d := range drawings {
		id := func(n *flux.Node) string { return d.cluster + "/" + n.Name() }
		fmt.Fprintf(w, "  subgraph %q {\n    label=%s\n", "cluster_"+d.cluster, dotText(d.cluster))
		for _, node := range d.nodes {
			fmt.Fprintf(w, "    %q [label=%s]\n", id(node), dotText(node.Name()))
			for _, edge := range node.DependsOn {
				style := ""
				if edge.IsInferred() {
					style = fmt.Sprintf(" [style=dashed, label=%s]", dotText(edgeReason(edge)))
				}
				fmt.Fprintf(w, "    %q -> %q%s\n", id(edge.To), id(node), style)
			}
		}
		fmt.Fprintln(w, "  }")
	}
	fmt.Fprintln(w, "}")
}
