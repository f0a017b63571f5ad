package spec

import (
	"fmt"
	"strings"
	"testing"

	"platen.dev/platen/internal/diag"
)

func TestKustomizeSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"https://host.example/a/b//c/d?ref=v1":               "https://host.example/a/b v1 c/d",
		"https://host.example/a/b/c.git/d?version=v1":        "https://host.example/a/b/c.git v1 d",
		"https://host.example/a/b.git//d/?ref=x/y&timeout=9": "https://host.example/a/b.git x/y d",
		"https://HOST.example/a/b.git":                       "https://host.example/a/b.git HEAD .",
		"git::https://host.example/a/b/c":                    "https://host.example/a/b HEAD c",
		"https://host.example/a/b/_git/c/d?ref=v1":           "https://host.example/a/b/_git/c v1 d",
		"github.com/a/b/c?ref=v1":                            "https://github.com/a/b v1 c",
		"github.com:a/b//c":                                  "https://github.com/a/b HEAD c",
		"git@github.com/a/b/c":                               "git@github.com:a/b HEAD c",
		"ssh://git@github.com:a/b/c":                         "git@github.com:a/b HEAD c",
		"me@host.example:a/b.git/c?ref=v1":                   "me@host.example:a/b.git v1 c",
		"ssh://git@host.example:2222/a/b//c":                 "ssh://git@host.example:2222/a/b HEAD c",
		"https://host.example/a/a.github.io/x.yaml":          "https://host.example/a/a.github.io/x.yaml",
		"https://host.example/a/b/x.yml?ref=v1":              "https://host.example/a/b/x.yml?ref=v1",
		"https://host.example/a/b/c?ref=v1":                  "https://host.example/a/b v1 c, https://host.example/a/b/c?ref=v1",
		"https://host.example/a/b/c":                         "https://host.example/a/b/c, https://host.example/a/b HEAD c",
		"https://host.example/a/b//../c":                     "refused",
		"https://me:pw@host.example/a/b":                     "refused",
		"git://host.example/a%0Ab//c":                        "refused",
		"file:///a/b//c":                                     "refused",
	} {
		reference, err := ParseReference(text, diag.Position{})
		var readings []string
		for _, remote := range reference {
			readings = append(readings, strings.TrimSpace(fmt.Sprintln(remote.URL, remote.Ref, remote.Path)))
		}
		if err != nil {
			readings = []string{"refused"}
		}
		if got := strings.Join(readings, ", "); got != want || !IsReference(text) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{"base", "../a@b/c.yaml", "example.com/a/b"} {
		if IsReference(text) {
			t.Errorf("%s is taken for a URL", text)
		}
	}
}
