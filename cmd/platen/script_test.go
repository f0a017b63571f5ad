package main

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the expected output in scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"platen": main})
}

// TestScripts runs each testdata/script/AREA/*.txtar.
func TestScripts(t *testing.T) {
	areas, err := os.ReadDir("testdata/script")
	if err != nil {
		t.Fatal(err)
	}
	for _, area := range areas {
		t.Run(area.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, scriptParams(filepath.Join("testdata/script", area.Name())))
		})
	}
}

func scriptParams(dir string) testscript.Params {
	return testscript.Params{
		Dir:                 dir,
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Setup:               setUpScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": expectStatus, "snapshot": snapshot, "unchanged": unchanged, "files": listFiles, "replace": replaceText,
		},
	}
}

// setUpScript makes $WORK a CUE module, unless the script has a file named no-module.
func setUpScript(env *testscript.Env) error {
	env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
	env.Setenv("PLATEN_CACHE_DIR", filepath.Join(env.WorkDir, ".cache"))
	// A binary with the race detector would otherwise sleep for a second as it exits.
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	env.Values[snapshots{}] = map[string]string{}
	module := filepath.Join(env.WorkDir, "cue.mod", "module.cue")
	for _, name := range []string{module, filepath.Join(env.WorkDir, "no-module")} {
		if _, err := os.Stat(name); err == nil {
			return nil
		}
	}
	if err := os.MkdirAll(filepath.Dir(module), 0o777); err != nil {
		return err
	}
	return os.WriteFile(module, []byte("module: \"example.com/test@v0\"\nlanguage: version: \"v0.16.0\"\n"), 0o666)
}

// expectStatus is `status N COMMAND...`, which runs a command that must exit with N.
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

// snapshots is the key of a script's snapshots, by path.
type snapshots struct{}

// snapshot is `snapshot PATH`, which notes the files there, with their times.
func snapshot(ts *testscript.TestScript, _ bool, args []string) {
	ts.Value(snapshots{}).(map[string]string)[args[0]] = describeFiles(ts, args[0])
}

// unchanged is `unchanged PATH`, which wants no file touched since its snapshot.
func unchanged(ts *testscript.TestScript, neg bool, args []string) {
	before, ok := ts.Value(snapshots{}).(map[string]string)[args[0]]
	if !ok {
		ts.Fatalf("no snapshot of %s", args[0])
	}
	if after := describeFiles(ts, args[0]); (before == after) == neg {
		ts.Fatalf("before:\n%s\nafter:\n%s", before, after)
	}
}

func describeFiles(ts *testscript.TestScript, dir string) string {
	var text strings.Builder
	for _, name := range filesBelow(ts, dir) {
		file := filepath.Join(ts.MkAbs(dir), name)
		info, err := os.Lstat(file)
		ts.Check(err)
		data, _ := os.ReadFile(file)
		fmt.Fprintf(&text, "-- %s %d --\n%s", name, info.ModTime().UnixNano(), data)
	}
	return text.String()
}

// listFiles is `files DIR`, which prints the paths of the files below it.
func listFiles(ts *testscript.TestScript, _ bool, args []string) {
	out := ts.Stdout()
	for _, name := range filesBelow(ts, args[0]) {
		fmt.Fprintln(out, name)
	}
}

func filesBelow(ts *testscript.TestScript, dir string) []string {
	var names []string
	root := ts.MkAbs(dir)
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			name, _ = filepath.Rel(root, name)
			names = append(names, filepath.ToSlash(name))
		}
		return err
	})
	slices.Sort(names)
	return names
}

// replaceText is `replace FILE OLD NEW`, in which \n and \r stand for line ends.
func replaceText(ts *testscript.TestScript, _ bool, args []string) {
	unescape := strings.NewReplacer(`\n`, "\n", `\r`, "\r")
	text, old := ts.ReadFile(args[0]), unescape.Replace(args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not hold %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, unescape.Replace(args[2]))), 0o666))
}
