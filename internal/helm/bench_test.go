package helm

import (
	"fmt"
	"os"
	"testing"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// BenchmarkCharts renders each chart of the folder in $CHARTS for five clusters.
func BenchmarkCharts(b *testing.B) {
	dir := os.Getenv("CHARTS")
	entries, err := os.ReadDir(dir)
	if err != nil {
		b.Skip("set CHARTS to a folder of charts")
	}
	files := source.New(os.DirFS(dir))
	store, _ := charts.Open(charts.Options{Files: files, Offline: true})
	var requests []Request
	for i := range 5 {
		cluster := &spec.Cluster{KubeVersion: spec.KubeVersion{Minor: 34}}
		for _, entry := range entries {
			if chart, _ := store.Load(b.Context(), files, spec.Chart{Path: spec.Text{Value: entry.Name()}}); chart != nil {
				values := spec.Data{Fields: map[string]any{"nameOverride": fmt.Sprint("app", i)}}
				release := spec.Release{Name: "web", Values: values, Hooks: spec.HooksOrdered, CRDs: true}
				requests = append(requests, requestFor(release, chart, cluster, files))
			}
		}
	}
	for b.Loop() {
		renderer, rendered := NewRenderer(), 0
		for _, req := range requests {
			if output, _ := renderer.Render(req); output != nil {
				rendered++
			}
		}
		b.ReportMetric(float64(rendered), "releases")
	}
}
