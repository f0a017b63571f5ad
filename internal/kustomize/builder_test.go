package kustomize

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

const widgetSchema = `{"definitions": {"Widget": {
  "x-kubernetes-group-version-kind": [{"group": "a.io", "version": "v1", "kind": "Widget"}],
  "properties": {"parts": {"type": "array", "items": {"type": "object"},
    "x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": "name"}}}}}`

func TestASchemaOfOneBuildReachesNoOther(t *testing.T) {
	const widget = `
-- base/schema.json --
` + widgetSchema + `
-- base/widget.yaml --
{apiVersion: a.io/v1, kind: Widget, metadata: {name: a}, parts: [{name: a}]}
-- base/kustomization.yaml --
resources: [widget.yaml]
patches: [{patch: '{apiVersion: a.io/v1, kind: Widget, metadata: {name: a}, parts: [{name: b}]}'}]
`
	parts := func(extra string, want int) func() {
		return func() {
			if objects, problems := buildBase(widget + extra); len(objects) != 1 || len(manifest.ListAt(objects[0].Fields, "parts")) != want {
				t.Errorf("with %q, want %d parts:\n%s%v", extra, want, asYAML(objects), problems)
			}
		}
	}
	deployment := decode(t, web)
	step := data(t, `patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: new}]}}}}'}]`)
	var group sync.WaitGroup
	for range 2 {
		group.Go(parts("openapi: {path: schema.json}", 2))
		group.Go(parts("", 1))
		group.Go(func() {
			if patched, _ := NewBuilder().Finish(repository(""), ".", "shop", step, deployment, spec.LatestEdition); len(imagesOf(patched[0].Fields, nil)) != 2 {
				t.Errorf("the built-in schema was lost:\n%s", asYAML(patched))
			}
		})
	}
	group.Wait()
	parts("", 1)()
}

func TestNothingIsPrinted(t *testing.T) {
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = output, output
	log.SetOutput(output)
	_, problems := buildBase(`
-- base/kustomization.yaml --
bases: [web.yaml]
commonLabels: {}
imageTags: []
patchesJson6902: []
patchesStrategicMerge: []
sortOptions: {order: legacy}
namePrefix: a-
vars: [{name: UNUSED, objref: {apiVersion: apps/v1, kind: Deployment, name: web}}]
-- base/web.yaml --
` + web)
	os.Stdout, os.Stderr = stdout, stderr
	log.SetOutput(stderr)
	noProblems(t, problems)
	printed, _ := os.ReadFile(output.Name())
	equalText(t, string(printed), "")
}

func TestFilesSavedOnWindowsGiveTheSameObjects(t *testing.T) {
	const archive = "-- base/kustomization.yaml --\n%sresources: [web.yaml]%s\nconfigMapGenerator: [{name: settings, files: [a.txt], envs: [a.env]}]%[2]s\n" +
		"-- base/a.txt --\n%[1]sa%[2]s\n-- base/a.env --\n%[1]sA=b%[2]s\n-- base/web.yaml --\n%[1]s%[3]s"
	clean, problems := buildBase(fmt.Sprintf(archive, "", "", web))
	noProblems(t, problems)
	windows, problems := buildBase(fmt.Sprintf(archive, "\ufeff", "\r", strings.ReplaceAll(web, "\n", "\r\n")))
	noProblems(t, problems)
	equalText(t, asYAML(windows), asYAML(clean))
}

func TestAnEncryptedFileKeepsItsBytesThroughABase(t *testing.T) {
	const secret = "kind: Secret\r\napiVersion: v1\r\nmetadata: {name: a, namespace: a} # note\r\nsops: {mac: x}\r\n"
	for _, steps := range []string{"", "namespace: a"} {
		objects, problems := buildBase("-- base/a.yaml --\n" + secret + "-- base/kustomization.yaml --\nresources: [a.yaml]\n" + steps)
		noProblems(t, problems)
		if got := string(objects[0].Encrypted.Data); got != secret {
			t.Errorf("with %q, got %q", steps, got)
		}
	}
}

func TestAliasesAndIncludesCannotMultiply(t *testing.T) {
	aliases, includes := "a0: &a0 [x]\n", "-- base/kustomization.yaml --\nresources: [../0]\n-- 40/kustomization.yaml --\nresources: []\n"
	for i := range 40 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		includes += fmt.Sprintf("-- %d/kustomization.yaml --\nresources: [../%d, ../%[2]d]\n", i, i+1)
	}
	for archive, want := range map[string]string{
		"-- base/kustomization.yaml --\npatches: [{path: a.yaml}]\n-- base/a.yaml --\n" + aliases: "aliases expand to more than",
		includes: "more than 2000 kustomizations",
	} {
		if _, problems := buildBase(archive); len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("want %q, got %v", want, problems)
		}
	}
}

func TestABaseIsBuiltOnceAndCreditedToEachInstance(t *testing.T) {
	files := repository("-- base/kustomization.yaml --\nresources: [web.yaml]\nnamespace: a\n-- base/web.yaml --\n" + web)
	builder, base := NewBuilder(), spec.Base{Path: spec.Text{Value: "base"}}
	first, _ := builder.Base(files.Tracked(), base, spec.LatestEdition)
	view := files.Tracked()
	second, _ := builder.Base(view, base, spec.LatestEdition)
	if first[0] != second[0] || !strings.Contains(fmt.Sprint(view.Accesses()), "base/web.yaml") {
		t.Errorf("shared: %v; accesses: %v", first[0] == second[0], view.Accesses())
	}
}

func TestFinishKeepsTheStoryOfAnObject(t *testing.T) {
	for _, clear := range []string{"", `patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {$patch: delete}}}'}]`} {
		objects := decode(t, web+"---\n{apiVersion: a.io/v1, kind: Global, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: other}}")
		objects[0].Hook, objects[1].ClusterScoped = &manifest.Hook{PreInstall: true}, true
		objects[0] = objects[0].Changed(manifest.With(objects[0].Fields, true, "spec", "paused"), "earlier", nil)
		finished, problems := NewBuilder().Finish(repository(""), ".", "shop", data(t, "namespace: other\nnameSuffix: -x\n"+clear), objects, spec.LatestEdition)
		noProblems(t, problems)
		got := finished[0]
		equalText(t, fmt.Sprint(got.ID(), " ", got.Source, " ", got.Hook.PreInstall, " ", got.Steps[0].Name, " ", got.Steps[1].Name),
			"Deployment other/web-x in.yaml true earlier kustomization")
		equalText(t, locate(t, got, "metadata.name")+" "+locate(t, got, "metadata.namespace")+" "+locate(t, got, "spec.template"),
			"c.cue:2:1 c.cue:1:1 in.yaml:5:3")
		if !finished[1].ClusterScoped || finished[1].Namespace() != "" || finished[2] != objects[2] {
			t.Errorf("cluster-scoped objects changed:\n%s", asYAML(finished[1:]))
		}
	}
}

func TestAPatchKnowsTheLineOfEachField(t *testing.T) {
	objects := decode(t, web)
	for patch, want := range map[string]string{
		"merge:\n  spec: {template: {spec: {containers: [{name: proxy,\n    image: b}]}}}":                                 "c.cue:3:5",
		"json:\n- {op: add, path: /spec/template/spec/containers/1/image, value: b}\n- {op: add, path: /spec/a, value: b}": "c.cue:2:3",
	} {
		patched, problems := NewBuilder().Patch(objects, patchOf(t, patch), "")
		noProblems(t, problems)
		equalText(t, locate(t, patched[0], "spec.template.spec.containers[1].image"), want)
		equalText(t, locate(t, patched[0], "spec.template.spec.containers[0].image"), "in.yaml:9:9")
		if again, _ := NewBuilder().Patch(patched, patchOf(t, patch), ""); again[0] != patched[0] {
			t.Error("a patch that changes nothing made a new object")
		}
	}
}

func TestAPatchMayNotChangeAnEncryptedObject(t *testing.T) {
	objects := decode(t, "{apiVersion: v1, kind: Secret, metadata: {name: a}, sops: {mac: x}}")
	_, problems := NewBuilder().Patch(objects, patchOf(t, "merge: {type: Opaque}"), "")
	equalText(t, problems.Error(), `c.cue:1:9: patch "p" would change type of Secret/a, which is encrypted
  hint: an encrypted file is copied byte for byte: make the change in in.yaml with sops, or leave the object out of this step`)
}

func manyObjects(t testing.TB, count int) []*manifest.Object {
	var text strings.Builder
	for i := range count {
		text.WriteString("---\n" + strings.Replace(web, "{name: web}", fmt.Sprintf("{name: web-%d, namespace: shop}", i), 1))
	}
	return decode(t, text.String())
}

func BenchmarkFinishImages(b *testing.B) {
	for _, count := range []int{9, 1000, 4000} {
		objects, step := manyObjects(b, count), data(b, `images: [{name: app, newTag: "2"}]`)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				_, problems := NewBuilder().Finish(repository(""), ".", "shop", step, objects, spec.LatestEdition)
				noProblems(b, problems)
			}
		})
	}
}

func BenchmarkPatch4000(b *testing.B) {
	objects, patch := manyObjects(b, 4000), patchOf(b, `merge: {spec: {template: {spec: {containers: [{name: proxy, image: b}]}}}}`)
	for b.Loop() {
		_, problems := NewBuilder().Patch(objects, patch, "shop")
		noProblems(b, problems)
	}
}

func TestImagesWithoutABuildEqualABuild(t *testing.T) {
	p := &plan{namespace: "shop"}
	p.root = p.newLayer(source.Place{Files: repository(""), Path: "."}, "", site{}, nil)
	p.addObjects(p.root, decode(t, web+`---
{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {initContainers: [{image: "app@sha256:a"}], volumes: [{image: {reference: app}}]}}
---
{apiVersion: a.io/v1, kind: A, metadata: {name: a}, image: app, deep: [{containers: [{image: "a.io:5000/proxy"}, {image: proxy}, {image: apple}]}]}`))
	p.read(p.root, data(t, `images: [{name: app, newTag: "2"}, {name: .*proxy, newName: b}, {name: b, digest: "sha256:b"}]`).Fields)
	all := variant{steps: len(p.steps)}
	whole, err := p.run(all)
	if err != nil || !p.onlyImages() {
		t.Fatal(err)
	}
	equalText(t, fmt.Sprint(p.withImages(all)), fmt.Sprint(whole))
}
