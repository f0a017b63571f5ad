package crash

import (
	"strings"
	"testing"
)

func TestReport(t *testing.T) {
	const (
		events = "\x00began dev/done\n\x00began dev/web\n\x00ended dev/done\n"
		trace  = "\ngoroutine 1 [running]:\nmain.main()\n"
	)
	for _, c := range []struct{ in, wantFirstLine string }{
		{events + "\x00close\nlater\n", ""},
		{"a helper's " + events + "words\n", "a helper's words"},
		{events + "runtime: sp=0x1\nfatal error: stack overflow\n" + trace,
			"platen: dev/web: stopped: something is nested too deeply, or without end [limit-exceeded]"},
		{"panic: broken\n" + trace, "platen: internal error: broken [internal-error]"},
	} {
		var out strings.Builder
		report(strings.NewReader(c.in), &out)
		first, _, _ := strings.Cut(out.String(), "\n")
		if first != c.wantFirstLine || strings.Contains(out.String(), "goroutine") {
			t.Errorf("%q gives %q", c.in, out.String())
		}
	}
}
