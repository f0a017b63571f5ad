package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestFetch runs the scripts against servers for the folder upstream/. $GIT_URL leads to its
// repositories, and $WEB_URL to upstream/files. They also replace those words in every file.
func TestFetch(t *testing.T) {
	folders := map[string][]string{
		"every":  {"http", "password", "git", "ssh"},
		"single": {"http"},
	}
	for folder, transports := range folders {
		for _, transport := range transports {
			t.Run(folder+"-"+transport, func(t *testing.T) {
				if testing.Short() && transport != "http" {
					t.Skip("repeats the scripts over another transport")
				}
				t.Parallel()
				params := scriptParams("testdata/script/fetch/" + folder)
				params.UpdateScripts = false // the ports differ from run to run
				params.Setup = func(env *testscript.Env) error { return setUpUpstream(env, transport) }
				params.Condition = func(condition string) (bool, error) { return condition == "over-"+transport, nil }
				maps.Copy(params.Cmds, map[string]func(*testscript.TestScript, bool, []string){
					"release": releaseUpstream, "cut": cutDownloads, "packs": expectPacks, "requested": upstreamWasAsked, "damage": damageFiles,
					"stall": func(ts *testscript.TestScript, _ bool, args []string) { upstreamOf(ts).stalls.Store(args[0] == "on") },
				})
				testscript.Run(t, params)
			})
		}
	}
}

type upstreamKey struct{}

func upstreamOf(ts *testscript.TestScript) *upstream { return ts.Value(upstreamKey{}).(*upstream) }

func setUpUpstream(env *testscript.Env, transport string) error {
	git, err := exec.LookPath("git")
	if err != nil {
		return err
	}
	u := &upstream{env: env, dir: filepath.Join(env.WorkDir, "upstream"), git: git, password: transport == "password"}
	env.Values[upstreamKey{}] = u
	web := u.serveHTTP()
	repositories := web + "/git"
	switch transport {
	case "git":
		repositories, err = u.serveGit()
	case "ssh":
		repositories, err = u.serveSSH()
	case "password":
		env.Setenv("UPSTREAM_USER", upstreamUser)
		env.Setenv("UPSTREAM_PASSWORD", upstreamPassword)
		access := fmt.Sprintf("package platform\n\nrepositories: %q: {usernameEnv: \"UPSTREAM_USER\", passwordEnv: \"UPSTREAM_PASSWORD\"}\n", web)
		err = os.WriteFile(filepath.Join(env.WorkDir, "platform", "access.cue"), []byte(access), 0o666)
	}
	if err != nil {
		return err
	}
	env.Setenv("GIT_URL", repositories)
	env.Setenv("WEB_URL", web+"/files")
	env.Setenv("SERVER", web)
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		env.Setenv("GIT_"+role+"_NAME", "test")
		env.Setenv("GIT_"+role+"_EMAIL", "test@example.com")
	}
	if err := replaceInFiles(env.WorkDir, strings.NewReplacer("GIT_URL", repositories, "WEB_URL", web+"/files")); err != nil {
		return err
	}
	return setUpScript(env)
}

func replaceInFiles(dir string, words *strings.Replacer) error {
	return filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(name, []byte(words.Replace(string(text))), 0o666)
	})
}

// releaseUpstream is `release NAME TAG`, which commits upstream/NAME to its branch main, and
// creates or moves an annotated tag. It sets $COMMIT, and $SHORT to the first 12 digits of that.
func releaseUpstream(ts *testscript.TestScript, _ bool, args []string) {
	for _, command := range [][]string{
		{"-c", "init.defaultBranch=main", "init", "-q"},
		{"add", "-A"},
		{"commit", "-q", "--allow-empty", "-m", args[1]},
		{"tag", "-f", "-a", "-m", args[1], args[1]},
		{"rev-parse", "HEAD"},
	} {
		ts.Check(ts.Exec("git", append([]string{"-C", "upstream/" + args[0]}, command...)...))
	}
	commit := strings.TrimSpace(ts.ReadFile("stdout"))
	ts.Setenv("COMMIT", commit)
	ts.Setenv("SHORT", commit[:12])
}

// cutDownloads is `cut N`, after which the next N packs or files break off.
func cutDownloads(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.ParseInt(args[0], 10, 64)
	ts.Check(err)
	upstreamOf(ts).cuts.Store(count)
}

// expectPacks is `packs N`, which wants that many packs sent since it last ran.
func expectPacks(ts *testscript.TestScript, _ bool, args []string) {
	if sent := upstreamOf(ts).packs.Swap(0); strconv.FormatInt(sent, 10) != args[0] {
		ts.Fatalf("%d packs were sent", sent)
	}
}

// upstreamWasAsked is `requested`, which wants a request since it last ran.
func upstreamWasAsked(ts *testscript.TestScript, neg bool, _ []string) {
	if count := upstreamOf(ts).requests.Swap(0); (count == 0) != neg {
		ts.Fatalf("%d requests", count)
	}
}
