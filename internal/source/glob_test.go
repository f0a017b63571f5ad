package source

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

// globbed returns the matches of a pattern, or its error, as text.
func globbed(files fstest.MapFS, pattern string) string {
	matches, err := New(files).Glob(pattern)
	if err != nil {
		return err.Error()
	}
	return strings.Join(matches, " ")
}

func TestGlobRefusesOnlyTheLinksThatItWouldEnter(t *testing.T) {
	files := fstest.MapFS{
		"common/a.yaml":        text("a"),
		"rendered/a.yaml":      text("a"),
		"good/common":          link("../common"),
		"good/.#a.yaml":        link("someone@laptop.1234"),
		"good/.cache/gone":     link("nowhere"),
		"broken/a.yaml":        text("a"),
		"broken/gone":          link("../nowhere"),
		"broken-file/b.yaml":   link("nowhere.yaml"),
		"outside/a.yaml":       text("a"),
		"outside/up":           link("../../elsewhere"),
		"itself/a.yaml":        text("a"),
		"itself/here":          link("."),
		"pair/left/a.yaml":     text("a"),
		"pair/left/right":      link("../right"),
		"pair/right/left":      link("../left"),
		"web[2]/{x}/a.yaml":    text("a"),
		"web2/x/neighbor.yaml": text("a"),
	}
	const noEnd = ": a link back to a folder that leads to it, so the folders have no end"
	for pattern, want := range map[string]string{
		"good/**/*.yaml":                          "good/common/a.yaml",
		"rendered/*.yaml":                         "",
		"broken/*.yaml":                           "broken/a.yaml",
		"broken/**/*.yaml":                        "broken/gone: a link to ../nowhere, which does not exist",
		"broken/*/a.yaml":                         "broken/gone: a link to ../nowhere, which does not exist",
		"broken/{gone,other}/*.yaml":              "broken/gone: a link to ../nowhere, which does not exist",
		"broken-file/*.yaml":                      "broken-file/b.yaml: a link to nowhere.yaml, which does not exist",
		"outside/*.yaml":                          "outside/a.yaml",
		"outside/**/*.yaml":                       "outside/up: a link leads out of the repository",
		"itself/*.yaml":                           "itself/a.yaml",
		"itself/**/*.yaml":                        "itself/here" + noEnd,
		"pair/*/*.yaml":                           "pair/left/a.yaml",
		"pair/**/*.yaml":                          "pair/left/right/left" + noEnd,
		QuotePattern("web[2]/{x}") + "/*.yaml":    "web[2]/{x}/a.yaml",
		QuotePattern("web[2]/{x}") + "/a.yaml":    "web[2]/{x}/a.yaml",
		QuotePattern("web[2]") + "/**/*.{a,yaml}": "web[2]/{x}/a.yaml",
	} {
		if got := globbed(files, pattern); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}

func TestGlobEndsWhereLinksMultiply(t *testing.T) {
	files := fstest.MapFS{"level8/a.yaml": text("a")}
	for level := range 8 {
		for i := range 10 {
			files[fmt.Sprintf("level%d/link%d", level, i)] = link(fmt.Sprintf("../level%d", level+1))
		}
	}
	if got := globbed(files, "level0/**/*.yaml"); !strings.HasPrefix(got, "the pattern reaches more than 10000 folders through links") {
		t.Errorf("got %.200s", got)
	}
}
