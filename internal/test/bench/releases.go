//go:build unix

package main

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
)

const (
	clusters        = 5
	generatedCharts = 39
	kubeVersion     = "1.34.0"
)

//go:embed all:workload
var workload embed.FS

// release is one chart on one cluster.
type release struct {
	chart   string
	cluster int
}

func (r release) valuesFile() string { return fmt.Sprintf("values/%s-%d.json", r.chart, r.cluster) }

// releaseRows measures a platform of Helm releases, beside `helm template`.
func (b bench) releaseRows() ([]row, error) {
	dir := filepath.Join(b.dir, "releases")
	charts, err := b.copyCharts(dir)
	if err != nil {
		return nil, err
	}
	releases, err := writePlatform(dir, charts)
	if err != nil {
		return nil, err
	}
	var helm, cold, warm samples
	for range b.runs {
		if err := b.helmAll(dir, releases, &helm); err != nil {
			return nil, err
		}
		if err := b.renderCold(dir, &cold); err != nil {
			return nil, err
		}
		if err := b.render(dir, &warm); err != nil {
			return nil, err
		}
	}
	return []row{
		{work: fmt.Sprintf("%d releases, cold", len(releases)), platen: cold, baselineName: "helm template", baseline: helm},
		{work: "the same, nothing changed", platen: warm, baselineName: "helm template", baseline: helm},
	}, nil
}

// copyCharts puts the charts in components of their own, and returns their names.
func (b bench) copyCharts(dir string) ([]string, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	if err := writeFiles(dir, map[string]string{moduleFile: moduleText}); err != nil {
		return nil, err
	}
	if b.charts == "" {
		return generateCharts(dir)
	}
	found, _ := filepath.Glob(filepath.Join(b.charts, "*", "Chart.yaml"))
	var names []string
	for _, file := range found {
		chart := filepath.Dir(file)
		name := filepath.Base(chart)
		if _, err := measure(dir, "out/probe.yaml", b.helm, "template", name, chart, "--kube-version", kubeVersion); err != nil {
			fmt.Fprintf(os.Stderr, "leaving out %s, which helm does not render as it is\n", name)
			continue
		}
		if err := os.CopyFS(filepath.Join(dir, "components", name, "chart"), os.DirFS(chart)); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s renders no chart in %s", b.helm, b.charts)
	}
	return names, nil
}

// generateCharts writes copies of the embedded chart. Each copy has its own name
// in its text, so that platen cannot reuse one chart's work for another.
func generateCharts(dir string) ([]string, error) {
	var names []string
	files := map[string]string{}
	for i := range generatedCharts {
		name := fmt.Sprintf("service-%02d", i)
		names = append(names, name)
		_ = fs.WalkDir(workload, "workload/chart", func(file string, _ fs.DirEntry, _ error) error {
			if data, err := workload.ReadFile(file); err == nil {
				files["components/"+name+strings.TrimPrefix(file, "workload")] = strings.ReplaceAll(string(data), "CHART", name)
			}
			return nil
		})
	}
	return names, writeFiles(dir, files)
}

// writePlatform puts every chart on every cluster. It also writes each release's
// values to a file, for helm.
func writePlatform(dir string, charts []string) ([]release, error) {
	var (
		releases []release
		platform strings.Builder
	)
	fmt.Fprintf(&platform, "package platform\n\nedition: 2\nclusters: [_]: kubeVersion: %q\n", kubeVersion)
	files := map[string]string{}
	for _, chart := range charts {
		files["components/"+chart+"/component.cue"] = fmt.Sprintf(
			"package component\n\nconfig: {...}\nhelm: %q: {chart: path: \"chart\", values: config}\nallowSecrets: [\"*\"]\nallowEmpty: true\n", chart)
		defaults, _ := os.ReadFile(filepath.Join(dir, "components", chart, "chart", "values.yaml"))
		for cluster := range clusters {
			r := release{chart: chart, cluster: cluster}
			values, err := json.Marshal(r.values(defaults))
			if err != nil {
				return nil, err
			}
			releases = append(releases, r)
			files[r.valuesFile()] = string(values)
			fmt.Fprintf(&platform, "clusters: c%d: components: %q: config: %s\n", cluster, chart, values)
		}
	}
	files["platform/platform.cue"] = platform.String()
	return releases, writeFiles(dir, files)
}

// values returns values that differ on each cluster: the objects' names, and the
// replicas and annotations if the chart's defaults have them.
func (r release) values(defaults []byte) map[string]any {
	values := map[string]any{"fullnameOverride": fmt.Sprintf("%.40s-c%d", r.chart, r.cluster)}
	documents, _ := manifest.Parse("values.yaml", defaults)
	for _, document := range documents {
		for _, key := range []string{"replicaCount", "replicas"} {
			if _, ok := manifest.Dig(document.Value, key).(int64); ok {
				values[key] = 1 + r.cluster
			}
		}
		if manifest.MapAt(document.Value, "podAnnotations") != nil {
			values["podAnnotations"] = map[string]any{"example.com/cluster": fmt.Sprint("c", r.cluster)}
		}
	}
	return values
}

// helmAll runs `helm template` for every release, one process per core.
func (b bench) helmAll(dir string, releases []release, into *samples) error {
	each := make(samples, len(releases))
	start := time.Now()
	err := parallel.Each(context.Background(), 0, len(releases), func(i int) (err error) {
		r := releases[i]
		each[i], err = measure(dir, fmt.Sprintf("out/%s-%d.yaml", r.chart, r.cluster), b.helm, "template", r.chart, "components/"+r.chart+"/chart",
			"--namespace", r.chart, "--values", r.valuesFile(), "--kube-version", kubeVersion, "--include-crds")
		return err
	})
	total := sample{wall: time.Since(start)}
	for _, s := range each {
		total.cpu += s.cpu
		total.peak = max(total.peak, s.peak)
	}
	*into = append(*into, total)
	return err
}
