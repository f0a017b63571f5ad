package kustomize

import (
	"math/rand/v2"
	"strings"
	"testing"

	"platen.dev/platen/internal/manifest"
)

// TestOnlyRiskyObjectsFailFluxsBuild builds random objects that CheckFluxBuild would
// pass over, and wants none of them to fail.
func TestOnlyRiskyObjectsFailFluxsBuild(t *testing.T) {
	pieces := []string{
		"a", " ", "\t", "\n", "\r", "\x00", "\x1b", "\x7f", "\u0085", "\u009f", "\u00a0", "\u2028", "\u2029", "\ufeff", "\ufffd", "\ufffe",
		"\U0001f600", "#", ":", "- ", "---", "...", "'", `"`, `\`, "<", "&", "*", "!", "|", "%", "{", "[", "?", "=", "~", "null", "1", "0x1", "1e3",
		"$(X)", strings.Repeat("<", 100), strings.Repeat("k", 600),
	}
	r := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		var b strings.Builder
		for range r.IntN(5) {
			b.WriteString(pieces[r.IntN(len(pieces))])
		}
		return b.String()
	}
	kinds := []string{"Widget", "WidgetList", "Kustomization", "Component", "Role"}
	var safe, failed int
	for range 600 {
		o := &manifest.Object{Fields: map[string]any{
			"apiVersion": "example.com/v1",
			"kind":       kinds[r.IntN(len(kinds))],
			"metadata":   map[string]any{"name": "one", "namespace": "shop", "annotations": map[string]any{"note": text()}},
			"spec":       map[string]any{text(): []any{text(), nil, map[string]any{"name": text()}}},
			"rules":      []any{text()},
		}}
		err := buildAsFlux(o)
		isRisky := len(riskyTraits(o)) > 0
		switch {
		case err != nil && !isRisky:
			t.Errorf("%.300v\nfor\n%.600s", err, manifest.AppendYAML(nil, o.Fields))
		case err != nil:
			failed++
		case !isRisky:
			safe++
		}
	}
	if safe < 100 || failed < 100 {
		t.Errorf("%d objects were safe and %d failed; the test needs many of each", safe, failed)
	}
}
