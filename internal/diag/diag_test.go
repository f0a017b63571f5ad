package diag

import (
	"testing"

	"platen.dev/platen/internal/diag/code"
)

func TestRepeatsAreReportedOnce(t *testing.T) {
	repeated := Errorf(code.InvalidCUE, Position{File: "a.cue", Line: 3, Column: 2}, "wrong \x1b[31m").WithHint("mend it")
	list := List{repeated.At("e/web"), repeated.At("b/web"), Warnf(code.Failed, Position{File: "z.yaml"}, "odd").At("b/web")}
	list.Add(repeated.At("a/web"), repeated.At("d/web"), repeated.At("c/web"), repeated.At("a/web"))
	want := "z.yaml: b/web: warning: odd\na.cue:3:2: a/web, b/web, c/web and 2 more: wrong \\x1b[31m\n  hint: mend it"
	if got := list.Merged().Error(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestClosest(t *testing.T) {
	known := []string{"replicaCount", "image", "port", "host", "id"}
	for word, want := range map[string]string{
		"replicacount": "replicaCount", "replicCont": "replicaCount", "prot": "port", "post": "host",
		"images": "image", "replicas": "", "ip": "", "ID": "id", "port": "",
	} {
		if got := Closest(word, known); got != want {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}
