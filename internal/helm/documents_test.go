package helm

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	releaseutil3 "helm.sh/helm/v3/pkg/releaseutil"
	releaseutil4 "helm.sh/helm/v4/pkg/release/v1/util"
)

func TestDocumentsSplitAsUnderHelm(t *testing.T) {
	parts := []string{"---", "\n", "\n", "\n---", " ", "\r\n", "\t", "\v", "\u00a0", "a: b", "-", "# c"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := ""
		for range random.IntN(12) {
			text += parts[random.IntN(len(parts))]
		}
		wantSplitAsUnderHelm(t, text)
	}
}

func FuzzDocumentsSplitAsUnderHelm(f *testing.F) {
	f.Add("---\na: b\n--- # c\r\n\n---\n---\nd: |\n  ---\n----e")
	f.Add("\u00a0---\v---\n\t---")
	f.Fuzz(wantSplitAsUnderHelm)
}

func wantSplitAsUnderHelm(t *testing.T, text string) {
	var want []string
	byHelm := byEngine(releaseutil3.SplitManifests, releaseutil4.SplitManifests)(text)
	for i := range len(byHelm) {
		if document := byHelm["manifest-"+strconv.Itoa(i)]; document != "" {
			want = append(want, document)
		}
	}
	if got := engineOf(tested).SplitDocuments(text); !slices.Equal(got, want) {
		t.Fatalf("%q: got %q, want %q", text, got, want)
	}
}

func TestEmptyLinesAtTheEndOfADocument(t *testing.T) {
	wantData(t, mustRender(t, request(t, chartWith("a: |\n    text\n\n\n"), "")).Objects[0], `{"a":"text\n"}`)
	kept := mustRender(t, request(t, chartWith("a: |+\n    text\n\n"), "")).Objects[0]
	wantData(t, kept, byEngine(`{"a":"text\n"}`, `{"a":"text\n\n\n\n\n"}`))
}
