package cli

import (
	"bufio"
	"bytes"
	"slices"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

func (a *app) showCommand() *cobra.Command {
	var (
		target   manifest.Target
		withFlux bool
	)
	cmd := &cobra.Command{
		Use:   "show [SELECTOR...]",
		Short: "Print objects without writing anything",
		Example: `  platen show prod/web
  platen show '*/web' --kind Deployment --format json
  platen show prod/web --flux`,
	}
	selectFlags := a.addSelectFlags(cmd)
	flags := a.addRenderFlags(cmd)
	format := addFormatFlag(cmd, "yaml", "json")
	cmd.Flags().StringVar(&target.Kind, "kind", "", "print only objects of this `KIND`")
	cmd.Flags().StringVar(&target.Name, "name", "", "print only objects of this `NAME`, with * for any text")
	cmd.Flags().BoolVar(&withFlux, "flux", false, "print the instances' Flux Kustomizations instead")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection, err := selectFlags.selection(args)
		if err != nil {
			return err
		}
		result, err := a.preview(cmd.Context(), a.renderOptions(flags), selection, flags.strict)
		if err != nil {
			return err
		}
		files := shownFiles(result, withFlux)
		if format.value == "yaml" && target.Kind == "" && target.Name == "" {
			return a.printYAML(files)
		}
		files, objects, err := filterFiles(files, target)
		if err != nil {
			return err
		}
		if format.value == "yaml" {
			return a.printYAML(files)
		}
		return a.printJSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	}
	return cmd
}

// shownFiles returns the selected instances' files, or with withFlux their Flux
// Kustomizations. The order is by instance, then as Flux applies the stages.
func shownFiles(result *render.Result, withFlux bool) [][]byte {
	byStage := map[tree.Place][][]byte{}
	for _, name := range result.Files.Paths() {
		place, _ := tree.PlaceOf(name)
		byStage[place] = append(byStage[place], result.Files[name])
	}
	var files [][]byte
	for _, address := range result.Selected {
		for _, stage := range spec.Stages() {
			if !withFlux {
				files = append(files, byStage[tree.Place{Address: address, Stage: stage}]...)
				continue
			}
			hasStage := result.Files[tree.StageDir(address, stage)+"/"+tree.IndexName] != nil
			if hasStage {
				files = append(files, result.Files[tree.FluxFile(address, stage)])
			}
		}
	}
	return files
}

// filterFiles returns the files that hold an object that target matches, and the
// fields of those objects.
func filterFiles(files [][]byte, target manifest.Target) (kept [][]byte, fields []any, err error) {
	var all []*manifest.Object
	fields = []any{}
	for _, data := range files {
		objects, _ := manifest.Decode("", data)
		all = append(all, objects...)
		matching := slices.DeleteFunc(objects, func(o *manifest.Object) bool { return !target.Matches(o) })
		if len(matching) > 0 {
			kept = append(kept, data)
		}
		for _, o := range matching {
			fields = append(fields, o.Fields)
		}
	}
	hasFilter := target.Kind != "" || target.Name != ""
	if hasFilter && len(kept) == 0 {
		var known []string
		for _, o := range all {
			known = append(known, o.Kind(), o.Name())
		}
		nameHint := diag.Suggest(target.Name, known, "")
		return nil, nil, diag.Errorf(code.NothingSelected, diag.Position{}, "no selected object matches %s", target).
			WithHint("%s", diag.Suggest(target.Kind, known, nameHint))
	}
	return kept, fields, nil
}

func (a *app) printYAML(files [][]byte) error {
	out := bufio.NewWriter(a.Stdout)
	for i, data := range files {
		if i > 0 {
			_, _ = out.WriteString("---\n")
		}
		// A SOPS file is copied as its author saved it, so it may have a byte-order
		// mark or lack the last newline.
		_, _ = out.Write(source.TrimBOM(data))
		if !bytes.HasSuffix(data, []byte("\n")) {
			_ = out.WriteByte('\n')
		}
	}
	return out.Flush()
}
