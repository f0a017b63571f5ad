package limit

import (
	"strings"
	"testing"
	"time"

	"platen.dev/platen/internal/diag"
)

const mebibyte = 1 << 20

func TestMemoryVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		limit Size
		used  usage
		want  string
	}{
		"no limit":       {0, usage{live: 9000 * mebibyte, held: 9000 * mebibyte}, ""},
		"only garbage":   {100 * mebibyte, usage{live: 50 * mebibyte, held: 150 * mebibyte}, ""},
		"live data":      {100 * mebibyte, usage{live: 101 * mebibyte, held: 110 * mebibyte}, "--max-memory 100Mi"},
		"with the stack": {100 * mebibyte, usage{live: 60 * mebibyte, stacks: 64 * mebibyte}, "--max-memory 100Mi"},
		"sudden growth":  {100 * mebibyte, usage{live: mebibyte, held: 300 * mebibyte}, "--max-memory 100Mi"},
		"deep stack":     {0, usage{stacks: maxStacks}, "nested too deeply"},
	} {
		isCancelled := false
		g := &Guard{cancel: func() { isCancelled = true }, limits: Limits{Memory: c.limit}}
		g.check(c.used)
		if isCancelled != (c.want != "") || isCancelled && !strings.Contains(g.Breach().Problem.Message, c.want) {
			t.Errorf("%s: got %v, want %q", name, g.Breach(), c.want)
		}
	}
}

func TestTheOldestTaskIsBlamed(t *testing.T) {
	g := &Guard{cancel: func() {}, limits: Limits{Time: time.Minute}, clockStart: time.Now().Add(-time.Hour)}
	end := g.Begin(Task{Address: "dev/done"})
	g.Begin(Task{Address: "dev/web", Position: diag.Position{File: "platform/a.cue", Line: 3, Column: 1}})
	g.Begin(Task{Address: "dev/api"})
	end()
	g.check(usage{})
	text := g.Breach().Problem.Error()
	if !strings.HasPrefix(text, "platform/a.cue:3:1: dev/web: ") || !strings.HasSuffix(text, "also under way: dev/api") {
		t.Error(text)
	}
}

func TestAPausedClockRunsOutOfNoTime(t *testing.T) {
	g := &Guard{cancel: func() {}, limits: Limits{Time: time.Nanosecond}}
	pause := g.RestartClock()
	pause()
	g.check(usage{})
	if g.Breach() != nil {
		t.Error(g.Breach())
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]string{
		"512Mi": "512Mi", "512MiB": "512Mi", "1.5Gi": "1536Mi", "2G": "2G", "2GB": "2G", "0": "0",
		"512m": "", "512": "", "-1Gi": "", "lots": "", "": "",
	} {
		size, err := ParseSize(text)
		if (err != nil) != (want == "") || err == nil && size.String() != want {
			t.Errorf("%q gives %s and %v, want %q", text, size, err, want)
		}
	}
}
