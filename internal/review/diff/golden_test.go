package diff_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/review/report"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

var update = flag.Bool("update", false, "rewrite the expected reports")

// TestReports runs each testdata/*.txtar. A file named "SIDE ADDRESS... [STAGE]"
// holds the objects of those instances on the side before, after or both; a
// document with the key flux is laid over their Flux Kustomization. The file
// report, and "report --all" if it is there, hold the whole expected text.
func TestReports(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			in, err := diff.Trees(t.Context(), treeOf(t, archive, "before"), treeOf(t, archive, "after"))
			if err != nil {
				t.Fatal(err)
			}
			in.CRDs = crdsOf(t, archive)
			checked := false
			for i, file := range archive.Files {
				if !strings.HasPrefix(file.Name, "report") {
					continue
				}
				all := strings.HasSuffix(file.Name, "--all")
				result := diff.Compare(in, diff.Options{All: all})
				result.Base.Name, result.Head.Name = "before", "after"
				archive.Files[i].Data, checked = report.Text(result, report.Options{All: all}), true
				if d := cmp.Diff(string(file.Data), string(archive.Files[i].Data)); d != "" && !*update {
					t.Errorf("%s (-want +got):\n%s", file.Name, d)
				}
			}
			if !checked {
				t.Error("no expected report")
			}
			if *update {
				if err := os.WriteFile(name, txtar.Format(archive), 0o666); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func documents(t *testing.T, file txtar.File) []map[string]any {
	parsed, problems := manifest.Parse(file.Name, file.Data)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	var found []map[string]any
	for _, document := range parsed {
		found = append(found, document.Value.(map[string]any))
	}
	return found
}

func treeOf(t *testing.T, archive *txtar.Archive, side string) tree.Files {
	files := tree.Files{}
	for _, file := range archive.Files {
		words := strings.Fields(file.Name)
		if words[0] != side && words[0] != "both" {
			continue
		}
		stage := spec.Main
		if i := slices.IndexFunc(spec.Stages(), func(s spec.Stage) bool { return s.String() == words[len(words)-1] }); i >= 0 {
			stage, words = spec.Stages()[i], words[:len(words)-1]
		}
		for _, word := range words[1:] {
			parts := strings.Split(word, "/")
			address := spec.Address{Cluster: parts[0], Project: strings.Join(parts[1:len(parts)-1], ""), Name: parts[len(parts)-1]}
			addStage(files, address, stage, documents(t, file))
		}
	}
	return files
}

// addStage adds objects to a tree as a render would, with their Flux Kustomization.
func addStage(files tree.Files, address spec.Address, stage spec.Stage, objects []map[string]any) {
	dir := tree.StageDir(address, stage)
	kustomization := map[string]any{
		"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization",
		"metadata": map[string]any{"name": address.FluxName(stage), "namespace": "flux-system"},
		"spec":     map[string]any{"path": "./rendered/" + dir, "prune": true},
	}
	for _, fields := range objects {
		if settings, ok := fields["flux"].(map[string]any); ok {
			kustomization = manifest.Merge(kustomization, settings)
			continue
		}
		id := (&manifest.Object{Fields: fields}).ID()
		files[dir+"/"+tree.FileName(id, "", true)] = tree.Generate("test", fields)
	}
	files[tree.FluxFile(address, stage)] = tree.Generate("test", kustomization)
}

// crdsOf reads the file "crds", which is for the cluster prod.
func crdsOf(t *testing.T, archive *txtar.Archive) map[string][]manifest.CRD {
	var crds []manifest.CRD
	for _, file := range archive.Files {
		if file.Name != "crds" {
			continue
		}
		for _, fields := range documents(t, file) {
			o := &manifest.Object{Fields: fields}
			crd := o.Defines()
			crd.Definition = func() (*manifest.Object, error) { return o, nil }
			crds = append(crds, crd)
		}
	}
	return map[string][]manifest.CRD{"prod": crds}
}
