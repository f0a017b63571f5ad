package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/chart/loader"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// repository is a user's files. A text that starts with "-> " is a link.
type repository map[string]string

func (r repository) sources() *source.FS {
	fsys := fstest.MapFS{}
	for name, text := range r {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return source.New(fsys)
}

func line(n int) diag.Position { return diag.Position{File: "web.cue", Line: n, Column: 2} }

func localRef(path string) spec.Chart {
	return spec.Chart{Path: spec.Text{Value: path, Position: line(4)}, Position: line(3)}
}

func loadLocal(t *testing.T, r repository, path string) (*Chart, diag.List) {
	t.Helper()
	files := r.sources()
	store, problems := Open(Options{Files: files})
	wantProblems(t, problems, "")
	return store.Load(t.Context(), files, localRef(path))
}

func wantProblems(t *testing.T, got diag.List, want string) {
	t.Helper()
	if got.Error() != want {
		t.Fatalf("problems:\n%s\nwant:\n%s", got.Error(), want)
	}
}

func names(c *Chart) []string {
	var all []string
	for _, f := range c.Files {
		all = append(all, f.Name)
	}
	return all
}

func TestFolder(t *testing.T) {
	inner := chartstest.Chart("inner", "1.0.0", "crds/big.yaml", strings.Repeat("#", 6<<20))
	chart, problems := loadLocal(t, repository{
		"c/Chart.yaml":          "\xef\xbb\xbfapiVersion: v2\r\nname: web\r\nversion: 1.0.0\r\n",
		"c/.helmignore":         "# notes\r\n*.bak\r\nci/\r\nbroken\r\n",
		"c/values.yaml.bak":     "",
		"c/ci/values.yaml":      "",
		"c/broken":              "-> nowhere",
		"c/templates/.swap":     "",
		"c/templates/a.yaml":    "-> ../../common/a.yaml",
		"common/a.yaml":         "a: b\n",
		"c/charts/db-2.0.0.tgz": string(chartstest.Pack(repository{"db/Chart.yaml": chartstest.Metadata("db", "2.0.0"), "db/charts/inner-1.0.0.tgz": string(inner)})),
		"c/charts/db-3.0.0.tgz": string(chartstest.Pack(repository{`db\Chart.yaml`: chartstest.Metadata("db", "3.0.0")})),
		"c/charts/_notes.txt":   "",
	}, "c")
	wantProblems(t, problems, "")
	want := []string{
		".helmignore", "Chart.yaml", "charts/_notes.txt", "charts/db-2/Chart.yaml", "charts/db/Chart.yaml",
		"charts/db/charts/inner/Chart.yaml", "charts/db/charts/inner/crds/big.yaml",
		"charts/db/charts/inner/templates/settings.yaml", "charts/db/charts/inner/values.yaml", "templates/a.yaml",
	}
	if diff := cmp.Diff(want, names(chart)); diff != "" || chart.Dir != "c" {
		t.Fatal(chart.Dir, diff)
	}
	var buffered []*loader.BufferedFile
	for _, f := range chart.Files {
		buffered = append(buffered, &loader.BufferedFile{Name: f.Name, Data: f.Data})
	}
	if loaded, err := loader.LoadFiles(buffered); err != nil || len(loaded.Dependencies()) != 2 {
		t.Fatalf("Helm loads %v, %v", loaded, err)
	}
}

func TestDigestDependsOnFilesAlone(t *testing.T) {
	metadata := chartstest.Metadata("web", "1.0.0")
	r := repository{
		"a/Chart.yaml": metadata,
		"b/Chart.yaml": metadata + "\n",
		"a.tgz":        string(chartstest.Pack(repository{"web/Chart.yaml": metadata})),
	}
	folder, _ := loadLocal(t, r, "a")
	other, _ := loadLocal(t, r, "b")
	archive, _ := loadLocal(t, r, "a.tgz")
	if folder.Digest != archive.Digest || folder.Digest == other.Digest || archive.Dir != "" {
		t.Fatal(folder, other, archive)
	}
}

func TestEveryCallerGetsItsOwnPositionAndTheReads(t *testing.T) {
	files := repository{"c/Chart.yaml": chartstest.Metadata("web", "1.0.0")}.sources()
	store, _ := Open(Options{Files: files})
	for n := 1; n <= 2; n++ {
		view := files.Tracked()
		_, problems := store.Load(t.Context(), view, localRef("c"))
		wantProblems(t, problems, "")
		if !slices.Contains(view.Accesses().Files(), "c/Chart.yaml") {
			t.Errorf("caller %d read %v", n, view.Accesses())
		}
		_, problems = store.Load(t.Context(), view, spec.Chart{Path: spec.Text{Value: "gone", Position: line(n)}})
		if len(problems) != 1 || problems[0].Position != line(n) {
			t.Errorf("caller %d got %v", n, problems)
		}
	}
}

// headerOnly is an archive that ends after its first header.
func headerOnly(header tar.Header) string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_ = tar.NewWriter(zipper).WriteHeader(&header)
	_ = zipper.Close()
	return packed.String()
}

func TestBadArchives(t *testing.T) {
	good := string(chartstest.Chart("web", "1.0.0"))
	deep := good
	for range maxDepth + 1 {
		deep = string(chartstest.Chart("web", "1.0.0", "charts/web.tgz", deep))
	}
	cases := map[string]string{
		"a: b":             "it is not a gzipped archive",
		good[:len(good)/2]: "the archive is damaged: unexpected EOF",
		good[:len(good)-2]: "the archive is damaged: unexpected EOF",
		deep:               "subcharts are nested deeper than the limit of 16",
		headerOnly(tar.Header{Name: "w/big", Size: 1 << 32}):                          `the file "w/big" is larger than the limit of 64 MiB`,
		headerOnly(tar.Header{Name: "w/l", Typeflag: tar.TypeSymlink, Linkname: "x"}): `the entry "w/l" is a link or a special file`,
		string(chartstest.Pack(repository{"w/values.yaml": ""})):                      "c.tgz is not a chart: it has no Chart.yaml",
	}
	for _, name := range []string{"w/../../x", "../x", "/w/x", "w//x", `w\..\..\x`, "w/c:/x", "Chart.yaml"} {
		cases[headerOnly(tar.Header{Name: name})] = "is outside the chart's folder"
	}
	for archive, want := range cases {
		chart, problems := loadLocal(t, repository{"c.tgz": archive}, "c.tgz")
		if chart != nil || len(problems) != 1 || problems[0].Position != line(4) || !strings.HasSuffix(problems[0].Message, want) {
			t.Errorf("got %v, want %s", problems, want)
		}
	}
}

func TestNestedArchivesShareTheLimits(t *testing.T) {
	inner := string(chartstest.Chart("db", "1.0.0", "zeros", strings.Repeat("0", 1<<20)))
	outer := chartstest.Chart("web", "1.0.0", "charts/a.tgz", inner, "charts/b.tgz", inner)
	for want, spent := range map[string]budget{
		"cannot unpack c/charts/b.tgz: the chart expands past the limit of 256 MiB":      {bytes: maxChartSize - 3<<19},
		"cannot unpack c/charts/b.tgz: the chart has more than the limit of 50000 files": {files: maxChartFiles - 10},
	} {
		a := &assembly{spent: spent}
		a.archive("c", outer, 0)
		wantProblems(t, a.problems, want)
	}
}

func TestBadFolders(t *testing.T) {
	metadata := chartstest.Metadata("web", "1.0.0")
	for want, r := range map[string]repository{
		"web.cue:4:2: the chart chart does not exist\n  hint: did you mean charts?":                                                                                  {"charts/Chart.yaml": metadata},
		"web.cue:4:2: chart is not a chart: it has no Chart.yaml\n  hint: name the folder that holds Chart.yaml, or a .tgz file":                                     {"chart/a": ""},
		"web.cue:4:2: chart/a: a link leads out of the repository\n  hint: point the link at a file or folder of the repository, or delete it":                       {"chart/Chart.yaml": metadata, "chart/a": "-> ../../a"},
		"web.cue:4:2: chart/a: a link back to a folder that leads to it, so the folders have no end\n  hint: delete the link, or keep patterns and charts out of it": {"chart/Chart.yaml": metadata, "chart/a": "-> ."},
		"chart/.helmignore:2:1: Helm cannot read this rule: double-star (**) syntax is not supported":                                                                {"chart/Chart.yaml": metadata, "chart/.helmignore": "a\n**/b\n"},
		"chart/Chart.yaml:2:1: not valid: mapping values are not allowed in this context":                                                                            {"chart/Chart.yaml": "a: b\nc: d: e\n"},
		"chart/Chart.yaml: not valid: it is not a mapping":                                                                                                           {"chart/Chart.yaml": "- web\n"},
		"chart/Chart.yaml: not valid: dependencies cannot be of type string":                                                                                         {"chart/Chart.yaml": metadata + "dependencies: db\n"},
	} {
		_, problems := loadLocal(t, r, "chart")
		wantProblems(t, problems, want)
	}
}
