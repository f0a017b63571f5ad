package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const helmIndex = `apiVersion: v1
entries:
  "1234":
  - urls: [a.tgz]
    version: 1.0
  db:
  - annotations:
      changes: |
        entries:
          web:

        # not a comment
    description: 'two

      lines'
    urls:
    - db-1.tgz
    version: 1.0.0
# a comment
  empty: []
  web:
  - digest: abc
    urls:
    - web-2.tgz
    version: 2.0.0
  -
    urls: [web-1.tgz]
    version: 1.0.0
generated: "2020-01-01T00:00:00Z"
`

// indexLayouts are ways to write an index, and whether each can be cut into sections.
var indexLayouts = map[string]struct {
	text string
	cut  bool
}{
	"by Helm":  {helmIndex, true},
	"CRLF":     {"\xef\xbb\xbf---\r\n" + strings.ReplaceAll(helmIndex, "\n", "\r\n"), true},
	"indented": {"entries:\n    db:\n        - version: 1.0.0\n    web:\n        - version: 2.0.0", true},
	"anchors":  {"entries:\n  db:\n  - &one {version: 1.0.0}\n  web:\n  - *one\n", true},
	"alias":    {"entries:\n  db: &all\n  - version: 1.0.0\n  web: *all\n", false},
	"lone CR":  {"entries:\n  db: []\n  # a comment\r  web:\r  - version: 1.0.0\n", false},
	"flow":     {"entries: {web: [{version: 1.0.0}]}\n", false},
	"brace":    {"entries:\n  {\n  web: [{version: 1.0.0}]}\n", false},
	"JSON":     {"{\n\t\"entries\": {\"web\": [{\"version\": \"1.0.0\", \"urls\": [\"a\\/b\"]}]}}", false},
}

func TestSectionsAgreeWithTheParser(t *testing.T) {
	for name, c := range indexLayouts {
		x := newIndex([]byte(c.text))
		want, err := x.whole()
		if err != nil || len(want["web"]) == 0 || (x.sections != nil) != c.cut || len(x.names()) != len(want) {
			t.Errorf("%s: parsed %v, %v; cut into %q", name, want, err, x.sections)
		}
		for _, chart := range append(x.names(), "missing") {
			if got, err := x.listings(chart); err != nil || !cmp.Equal(got, want[chart]) {
				t.Errorf("%s: %s is %v, %v", name, chart, got, err)
			}
		}
	}
}

func FuzzSectionsAgreeWithTheParser(f *testing.F) {
	for _, layout := range indexLayouts {
		f.Add(layout.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		x := newIndex([]byte(text))
		want, err := x.whole()
		for _, chart := range slices.Concat(x.names(), slices.Collect(maps.Keys(want))) {
			got, sectionErr := x.listings(chart)
			// An index that is invalid as a whole can still have sections that are valid.
			if err == nil && (sectionErr != nil || !cmp.Equal(got, want[chart])) {
				t.Errorf("%q is %v, %v, but the parser gives %v", chart, got, sectionErr, want[chart])
			}
		}
	})
}

func BenchmarkIndexOf30MB(b *testing.B) {
	text := []byte("apiVersion: v1\nentries:\n")
	for chart := 0; len(text) < 30<<20; chart++ {
		text = fmt.Appendf(text, "  chart-%d:\n", chart)
		for version := range 300 {
			text = fmt.Appendf(text, "  - description: %s\n    keywords:\n%s    urls:\n    - c.tgz\n    version: 1.%d.0\n",
				strings.Repeat("word ", 60), strings.Repeat("    - some-keyword\n", 25), version)
		}
	}
	for name, read := range map[string]func() []listing{
		"one section": func() []listing { listings, _ := newIndex(text).listings("chart-50"); return listings },
		"whole":       func() []listing { entries, _ := parseIndex(text); return entries["chart-50"] },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if !slices.ContainsFunc(read(), func(l listing) bool { return l.Version == "1.299.0" }) {
					b.Fatal("the version is missing")
				}
			}
		})
	}
}
