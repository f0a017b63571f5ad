package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/review/report"
	"platen.dev/platen/internal/spec"
)

func TestRisksNameAllThatHoldsData(t *testing.T) {
	var removed []diff.Object
	add := func(apiVersion, kind, name string, fields map[string]any) {
		for i := range 8 {
			removed = append(removed, diff.Object{Address: spec.Address{Cluster: "prod", Name: "db"}, Object: &manifest.Object{Fields: map[string]any{
				"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": fmt.Sprint(name, i)}, "spec": fields,
			}}})
		}
	}
	add("v1", "ConfigMap", "settings", nil)
	add("example.com/v1", "Alarm", "alarm", map[string]any{"level": "high"})
	add("apps/v1", "StatefulSet", "ledger", nil)
	add("v1", "PersistentVolumeClaim", "uploads", nil)
	add("example.com/v1", "Postgres", "orders", map[string]any{"storage": map[string]any{"size": "1Gi"}})
	result := diff.Compare(diff.Input{Before: removed}, diff.Options{})
	result.Changes = nil // They name every object, but far below the risks.

	page, err := report.HTML(result, report.Options{})
	if err != nil {
		t.Fatal(err)
	}
	formats := map[string][]byte{"text": report.Text(result, report.Options{}), "markdown": report.Markdown(result, report.Options{}), "html": page}
	for format, text := range formats {
		for name, want := range map[string]bool{"ledger7": true, "uploads7": true, "orders7": true, "settings7": false, "alarm7": false} {
			if got := strings.Contains(string(text), name); got != want {
				t.Errorf("%s names %s: got %t, want %t", format, name, got, want)
			}
		}
	}
}
