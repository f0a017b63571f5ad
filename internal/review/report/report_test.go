package report

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"platen.dev/platen/internal/review/diff"
)

// lively is text that means something to Markdown, HTML or a terminal.
const lively = "@team ``` <script>document.title='ran'</script> </details> [a](b) \x1b[2J\u009b\u202e\n# end`"

// reportOf has text wherever a report can hold something from a manifest.
func reportOf(text string) *diff.Report {
	places := []diff.Place{{Cluster: "prod", Instance: "prod/web", Kind: "Role", Name: text}}
	kinds := []diff.RiskKind{diff.RiskRBAC}
	counts := diff.Counts{Changed: 1}
	return &diff.Report{
		Version: 1, Base: diff.Side{Name: text}, Head: diff.Side{Name: "work tree"},
		Notes: []diff.Note{{Message: "damaged", Detail: text}}, Summary: diff.Summary{Counts: counts},
		Causes:    []diff.Cause{{Kind: diff.CauseSetting, Name: text, Action: diff.Changed, Instances: []string{"prod/web"}}},
		Instances: []diff.Instance{{Address: "prod/web", Counts: counts, Risks: kinds}},
		Risks:     []diff.Risk{{Kind: diff.RiskRBAC, Severity: diff.Warning, Message: "gains", Details: []string{text}, Objects: places}},
		Changes: []diff.Change{{Action: diff.Changed, Objects: places, Risks: kinds, Fields: []diff.Field{
			{Path: text, Action: diff.Changed, Before: "old", After: text, Lines: []diff.Line{{Op: diff.Context, Text: text}}},
		}}},
		Folded: []diff.Fold{{Kind: diff.FoldLabels, Fields: 1, Objects: 1, Details: []string{text}}},
	}
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	const shown = "@team ``` <script>document.title='ran'</script> </details> [a](b) \\x1b[2J\\u009b\\u202e\\n# end`"
	const inHTML = "@team ``` &lt;script&gt;document.title=&#39;ran&#39;&lt;/script&gt; &lt;/details&gt; [a](b) \\x1b[2J\\u009b\\u202e\\n# end`"
	want := strings.NewReplacer("TEXT", shown, "HTML", inHTML, "'", "`").Replace(`<!-- platen diff: prod -->
### platen diff: prod

**1 object changed** · '''' TEXT '''' → 'work tree'

> ⚠️ damaged: '''' TEXT ''''

- **clusters** 'prod' · no danger, 1 warning
- **setting** '''' TEXT '''' in 'prod/web'

#### Risks

- 🟠 **rbac** '''' Role TEXT '''' in 'prod/web': gains '''' TEXT ''''

| Instance | Added | Changed | Moved | Removed | Risks |
|---|--:|--:|--:|--:|---|
| 'prod/web' |  | 1 |  |  | rbac |

#### Changes

<details open><summary>changed <code>Role HTML</code> in <code>prod/web</code></summary>

''''diff
@@ TEXT @@
  TEXT
- old
+ TEXT
''''

</details>

#### Folded

- 1 version label on 1 object: '''' TEXT ''''
`)
	if d := cmp.Diff(want, string(Markdown(reportOf(lively), Options{CommentID: "prod"}))); d != "" {
		t.Error(d)
	}
}

func TestNoFormatSteersATerminal(t *testing.T) {
	r := reportOf(lively)
	page, pageErr := HTML(r, Options{})
	encoded, jsonErr := JSON(r)
	if pageErr != nil || jsonErr != nil {
		t.Fatal(pageErr, jsonErr)
	}
	for _, text := range [][]byte{Text(r, Options{}), Markdown(r, Options{}), page, encoded} {
		if strings.ContainsAny(string(text), "\x1b\u009b\u202e") || strings.Contains(string(text), "\n# end") {
			t.Errorf("%q", text)
		}
	}
	if strings.Count(string(page), "<script>") != 1 || strings.Count(string(page), "</details>") != 1 {
		t.Errorf("%s", page)
	}
	var decoded diff.Report
	if err := json.Unmarshal(encoded, &decoded); err != nil || !reflect.DeepEqual(&decoded, r) {
		t.Errorf("JSON gives back %v, %v", decoded, err)
	}
}

func TestColorAddsNothingButColor(t *testing.T) {
	r := reportOf(lively)
	colored := string(Text(r, Options{Color: true}))
	if !strings.Contains(colored, "\x1b[31m- old\x1b[0m") || regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(colored, "") != string(Text(r, Options{})) {
		t.Errorf("%q", colored)
	}
}

func TestMarkdownFitsAnySize(t *testing.T) {
	omitted := regexp.MustCompile(`No room for (\d+) more`)
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		text := strings.Repeat([]string{"é", "<", "`", "x"}[seed%4], 1+random.IntN(1<<random.IntN(12)))
		r, one := reportOf(text), reportOf(text)
		for i := range random.IntN(60) {
			risk, fold := one.Risks[0], one.Folded[0]
			risk.Kind = diff.RiskKinds()[i%len(diff.RiskKinds())]
			r.Risks, r.Changes, r.Notes = append(r.Risks, risk), append(r.Changes, one.Changes...), append(r.Notes, one.Notes...)
			r.Instances = append(r.Instances, diff.Instance{Address: fmt.Sprint("prod/app-", i)})
			if i < 5 {
				r.Folded = append(r.Folded, fold)
			}
		}
		opts := Options{MaxSize: MinSize + random.IntN(1<<random.IntN(16)), All: seed%3 == 0, CommentID: strings.Repeat("x", 63)}
		got := string(Markdown(r, opts))
		left := 0
		if match := omitted.FindStringSubmatch(got); match != nil {
			_, _ = fmt.Sscan(match[1], &left)
		}
		if len(got) > opts.MaxSize || !utf8.ValidString(got) || strings.Count(got, "</details>")+left != len(r.Changes) {
			t.Fatalf("seed %d: %d bytes for %d, with %d changes:\n%s", seed, len(got), opts.MaxSize, len(r.Changes), got)
		}
	}
}

func TestChangedWordsAreMarked(t *testing.T) {
	for _, test := range [][3]string{
		{"web:v2.20.0", "web:v3.0.0", "web:<mark>v2.20</mark>.0"},
		{"false", "true", "false"},
		{"a <é> b", "a <è> b", "a &lt;<mark>é</mark>&gt; b"},
		{"same", "same and more", "same"},
	} {
		if got := marked(test[0], test[1]); got != test[2] {
			t.Errorf("got %s, want %s", got, test[2])
		}
	}
}

func TestOneInstanceOnManyClustersIsNamedOnce(t *testing.T) {
	addresses := strings.Fields("a/cache a/shop/api a/web b/cache b/shop/api b/web c/shop/api c/web d/web e/web f/web")
	want := []string{"a/cache", "{a,b,c}/shop/api", "{a,b,c,d and 2 more}/web", "b/cache"}
	if d := cmp.Diff(want, braced(addresses, 4)); d != "" {
		t.Error(d)
	}
}
