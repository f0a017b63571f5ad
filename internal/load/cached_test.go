package load

import (
	"reflect"
	"testing"
	"testing/fstest"

	"platen.dev/platen/internal/render/cache"
	"platen.dev/platen/internal/source"
)

func TestThePlatformIsEvaluatedAgainOnlyIfAnInputChanged(t *testing.T) {
	repository := fstest.MapFS{}
	write := func(name, text string) { repository[name] = &fstest.MapFile{Data: []byte(text)} }
	write(moduleFile, "module: \"example.com/test@v0\"\nlanguage: version: \"v0.16.0\"\n")
	write("lib/lib.cue", "package lib\nzone: \"a\"\n")
	write("components/web/web.cue", "package web\n")
	write("platform/platform.cue", `package platform
import "example.com/test/lib"
clusters: dev: {kubeVersion: "1.34", components: web: {}}
clusters: dev: facts: {zone: lib.zone, kinds: [-1, -0.0, 1e30, '\xff', '', true, false, null, "", {}, []]}
`)
	opts := Options{Cache: cache.Open(t.TempDir(), cache.DefaultLimit)}
	for _, step := range []struct {
		name     string
		change   func()
		isCached bool
	}{
		{"nothing", func() {}, true},
		{"a component", func() { write("components/web/web.cue", "package web\nallowEmpty: true\n") }, true},
		{"an import", func() { write("lib/lib.cue", "package lib\nzone: \"b\"\n") }, false},
		{"a new file of an import", func() { write("lib/more.cue", "package lib\n") }, false},
		{"a file above the package", func() { write("above.cue", "package platform\nedition: 2\n") }, false},
		{"the environment", func() { opts.Env = []string{"CUE_EXPERIMENT=other"} }, false},
		{"a tag", func() { opts.Tags = []string{"zone=c"} }, false},
	} {
		if _, problems := New(t.Context(), opts).Platform(source.New(repository).Tracked()); len(problems) > 0 {
			t.Fatal(problems)
		}
		step.change()
		cachedFiles, freshFiles := source.New(repository).Tracked(), source.New(repository).Tracked()
		cached, isCached := New(t.Context(), opts).restorePlatform(cachedFiles)
		if isCached != step.isCached {
			t.Errorf("after a change of %s, a hit is %v", step.name, isCached)
		}
		if !isCached {
			continue
		}
		fresh, _ := New(t.Context(), opts).evaluatePlatform(freshFiles)
		if !reflect.DeepEqual(cached.root, fresh.root) {
			t.Errorf("after a change of %s, the cached value differs", step.name)
		}
		if got, want := cachedFiles.Accesses().Files(), freshFiles.Accesses().Files(); !reflect.DeepEqual(got, want) {
			t.Errorf("a hit counts as reading %q, want %q", got, want)
		}
	}
}
