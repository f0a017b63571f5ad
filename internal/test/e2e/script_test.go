//go:build e2e

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"platen.dev/platen/internal/manifest"
)

var update = flag.Bool("update", false, "rewrite the expected output in scripts")

// world is what a script works on: its own cluster, and $WORK as a repository.
type world struct {
	cluster *Cluster
	repo    *Repo
	commit  string
	uids    map[string]string
}

type worldKey struct{}

// TestScripts runs each testdata/script/*.txtar against a cluster of its own.
func TestScripts(t *testing.T) {
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range map[string]func(*world, *testscript.TestScript, bool, []string){
		"push": (*world).push, "bootstrap": (*world).bootstrap, "ready": (*world).ready, "until": (*world).until,
		"live": (*world).live, "apply": (*world).apply, "patch": (*world).patch, "remember": (*world).remember, "same": (*world).same,
		"controllers": (*world).controllers, "becomes": (*world).becomes, "gone": (*world).gone, "event": (*world).event, "rewrites": (*world).rewrites,
		"status": (*world).status, "replace": (*world).replace,
	} {
		commands[name] = func(ts *testscript.TestScript, neg bool, args []string) {
			command(ts.Value(worldKey{}).(*world), ts, neg, args)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", Cmds: commands, UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			w := &world{cluster: Start(env.T().(testing.TB)), uids: map[string]string{}}
			w.repo = w.cluster.newRepoIn(env.WorkDir)
			env.Vars, env.Values[worldKey{}] = append(env.Vars, w.repo.Env...), w
			return nil
		},
	})
}

// push renders, commits and pushes, and sets $REV to the revision as platen prints it.
func (w *world) push(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("platen", "render", "--strict"))
	w.commit = w.repo.Push()
	ts.Setenv("REV", "main@sha1:"+w.commit[:8])
}

// bootstrap is `bootstrap CLUSTER`.
func (w *world) bootstrap(_ *testscript.TestScript, _ bool, args []string) {
	w.cluster.Bootstrap(w.repo.URL, "main", "./rendered/"+args[0]+"/flux")
}

// ready waits until Flux, unasked, has applied the last push.
func (w *world) ready(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(w.cluster.poll(func() error { return w.cluster.allReady(w.commit) }))
}

// until is `until PATTERN ARG...`, which runs platen until its output matches.
func (w *world) until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	ts.Check(w.cluster.poll(func() error {
		out, _ := w.repo.Command(Platen(w.repo.t), args[1:]...).CombinedOutput()
		if !pattern.Match(out) {
			return fmt.Errorf("no match in:\n%s", out)
		}
		_, err := ts.Stdout().Write(out)
		return err
	}))
}

// live is `live OBJECT [FIELD [VALUE]]`, which wants that to be in the cluster.
func (w *world) live(ts *testscript.TestScript, neg bool, args []string) {
	o, err := w.cluster.get(args[0])
	ts.Check(err)
	value, found := any("the object"), o != nil
	if len(args) > 1 {
		path, err := manifest.ParsePath(args[1])
		if ts.Check(err); o == nil {
			ts.Fatalf("there is no %s", args[0])
		}
		value, found = path.Get(o.Fields)
	}
	if (found && (len(args) < 3 || fmt.Sprint(value) == args[2])) == neg {
		ts.Fatalf("found: %t, %v", found, value)
	}
}

// apply is `apply MANAGER FILE`.
func (w *world) apply(ts *testscript.TestScript, neg bool, args []string) {
	_, err := w.cluster.applyAs(args[0], ts.ReadFile(args[1]))
	if !neg {
		ts.Check(err)
	} else if !apierrors.IsInvalid(err) {
		ts.Fatalf("want the server to find it invalid, got: %v", err)
	}
}

// patch is `patch MANAGER OBJECT JSON`, for a merge patch or a list of operations.
func (w *world) patch(ts *testscript.TestScript, _ bool, args []string) {
	resource, name, err := w.cluster.locate(args[1])
	ts.Check(err)
	kind := types.MergePatchType
	if strings.HasPrefix(args[2], "[") {
		kind = types.JSONPatchType
	}
	_, err = resource.Patch(w.cluster.t.Context(), name, kind, []byte(args[2]), metav1.PatchOptions{FieldManager: args[0]})
	ts.Check(err)
}

func (w *world) uid(ts *testscript.TestScript, reference string) string {
	o, err := w.cluster.get(reference)
	if ts.Check(err); o == nil {
		return ""
	}
	return o.Text("metadata", "uid")
}

// remember is `remember OBJECT...`, which notes their UIDs.
func (w *world) remember(ts *testscript.TestScript, _ bool, args []string) {
	for _, reference := range args {
		if w.uids[reference] = w.uid(ts, reference); w.uids[reference] == "" {
			ts.Fatalf("there is no %s", reference)
		}
	}
}

// same is `same OBJECT...`, which wants none deleted since it was remembered.
func (w *world) same(ts *testscript.TestScript, neg bool, args []string) {
	for _, reference := range args {
		if before, now := w.uids[reference], w.uid(ts, reference); before == "" || (before == now) == neg {
			ts.Fatalf("the UID of %s was %q and is %q", reference, before, now)
		}
	}
}

// status is `status N ARG...`, which runs platen and wants that exit status.
func (w *world) status(ts *testscript.TestScript, _ bool, args []string) {
	got, err := 0, ts.Exec("platen", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// replace is `replace FILE OLD NEW`.
func (w *world) replace(ts *testscript.TestScript, _ bool, args []string) {
	before, after, found := strings.Cut(ts.ReadFile(args[0]), args[1])
	if !found {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+args[2]+after), 0o666))
}
