//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds a wait for another process. It is no measure of speed.
const patience = 2 * time.Minute

// workdir is a repository in which a test starts, signals and kills platen.
type workdir struct {
	*testing.T
	root, cache string
}

// newWorkdir has the given number of instances, each with twenty ConfigMaps.
func newWorkdir(t *testing.T, instances int) workdir {
	t.Parallel()
	w := workdir{T: t, root: t.TempDir(), cache: t.TempDir()}
	w.write("cue.mod/module.cue", "module: \"example.com/test@v0\"\nlanguage: version: \"v0.16.0\"\n")
	w.write("platform/platform.cue", fmt.Sprintf(`package platform
import "list"
clusters: dev: kubeVersion: "1.34"
for i in list.Range(0, %d, 1) {clusters: dev: components: "web\(i)": path: "components/web"}
`, instances))
	w.write("components/web/web.cue", "package web\nfiles: [\"manifests/*.yaml\"]\n")
	w.setText("first")
	return w
}

func (w workdir) write(name, text string) {
	w.Helper()
	name = filepath.Join(w.root, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		w.Fatal(err)
	}
	// This is how editors save.
	if err := os.WriteFile(name+"~", []byte(text), 0o666); err != nil {
		w.Fatal(err)
	}
	if err := os.Rename(name+"~", name); err != nil {
		w.Fatal(err)
	}
}

func (w workdir) setText(text string) {
	var objects strings.Builder
	for i := range 20 {
		fmt.Fprintf(&objects, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {text: %s}}\n", i, text)
	}
	w.write("components/web/manifests/a.yaml", objects.String())
}

func (w workdir) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), program, args...)
	cmd.Dir, cmd.Env = w.root, append(os.Environ(), "PLATEN_CACHE_DIR="+w.cache, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func (w workdir) expect(status int, args ...string) string {
	w.Helper()
	cmd := w.command("platen", args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		w.Fatalf("platen %v: %v, want %d\n%.2000s", args, cmd.ProcessState, status, out)
	}
	return string(out)
}

func (w workdir) start(args ...string) (*exec.Cmd, *bufio.Scanner) {
	w.Helper()
	cmd := w.command("platen", args...)
	reader, writer, err := os.Pipe()
	if err == nil {
		cmd.Stdout, cmd.Stderr = writer, writer
		err = cmd.Start()
	}
	if err != nil {
		w.Fatal(err)
	}
	_ = writer.Close()
	_ = reader.SetDeadline(time.Now().Add(patience))
	w.Cleanup(func() { _, _ = reader.Close(), cmd.Wait() })
	return cmd, bufio.NewScanner(reader)
}

func (w workdir) awaitLine(lines *bufio.Scanner, text string) {
	w.Helper()
	var seen []string
	for lines.Scan() {
		if seen = append(seen, lines.Text()); strings.Contains(lines.Text(), text) {
			return
		}
	}
	w.Fatalf("no line with %q (%v) in\n%s", text, lines.Err(), strings.Join(seen, "\n"))
}

// texts counts the rendered ConfigMaps by their last line.
func (w workdir) texts() map[string]int {
	counts := map[string]int{}
	names, _ := filepath.Glob(filepath.Join(w.root, "rendered/dev/components/*/configmap_*"))
	for _, name := range names {
		data, _ := os.ReadFile(name)
		_, text, _ := bytes.Cut(data, []byte("text: "))
		counts[string(text)]++
	}
	return counts
}

func TestKilledRenderLeavesWholeFilesAndNoLock(t *testing.T) {
	w := newWorkdir(t, 50)
	w.expect(0, "render")
	staging := filepath.Join(w.root, "rendered", ".platen-staging")
	// A render can be quick enough to finish before the signal arrives.
	for attempt := range 20 {
		text := fmt.Sprint("attempt", attempt)
		w.setText(text)
		cmd, lines := w.start("render")
		finished := make(chan bool)
		go func() { lines.Scan(); close(finished) }()
		for isRunning := true; isRunning; {
			select {
			case <-finished:
				isRunning = false
			default:
				if _, err := os.Stat(staging); err == nil {
					_ = cmd.Process.Kill()
				}
			}
		}
		_ = cmd.Wait()
		if _, err := os.Stat(staging); err != nil {
			continue
		}
		for found := range w.texts() {
			if !strings.HasSuffix(found, "\n") {
				t.Fatalf("a file is half written: it ends in %q", found)
			}
		}
		w.expect(1, "render", "--check")
		w.expect(0, "render")
		w.expect(0, "render", "--check")
		if counts := w.texts(); counts[text+"\n"] != 1000 {
			t.Fatalf("after the repair: %v", counts)
		}
		return
	}
	t.Fatal("no render was caught while writing")
}

func TestFailedWriteChangesNothing(t *testing.T) {
	w := newWorkdir(t, 2)
	w.expect(0, "render")
	w.setText("second")
	w.write("components/web/manifests/z.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: z}, data: {a: "+strings.Repeat("x", 20000)+"}}")
	// A limit on the size of files fails a write halfway, as a full disk does.
	cmd := w.command("sh", "-c", "ulimit -f 8 && exec platen render -j 1")
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), "configmap_z.yaml: file too large; nothing was changed") {
		t.Fatalf("%v: %s", cmd.ProcessState, out)
	}
	if counts := w.texts(); len(counts) != 1 || counts["first\n"] != 40 {
		t.Fatalf("the tree changed: %v", counts)
	}
	w.expect(1, "render", "--check")
	w.expect(0, "render")
	w.expect(0, "render", "--check")
}

func TestConcurrentRendersTakeTurns(t *testing.T) {
	w := newWorkdir(t, 10)
	outputs := make([][]byte, 4)
	var group sync.WaitGroup
	for i := range outputs {
		group.Go(func() { outputs[i], _ = w.command("platen", "render").CombinedOutput() })
	}
	group.Wait()
	all := string(bytes.Join(outputs, nil))
	if strings.Count(all, "rendered 11 instances") != 1 || strings.Count(all, "is up to date") != 3 {
		t.Errorf("one should have written, and three found nothing to do:\n%s", all)
	}
}

func TestInterruptStopsAnEndlessEvaluation(t *testing.T) {
	w := newWorkdir(t, 1)
	w.write("components/web/web.cue", `package web
import "list"
let many = list.Range(0, 2000, 1)
_endless: [for a in many for b in many for c in many if a < 0 {c}]
`)
	// Once a second render has to wait, the first has the lock and is at work.
	first, firstLines := w.start("render")
	second, secondLines := w.start("render")
	waiting := make(chan bool, 4)
	var group sync.WaitGroup
	for cmd, lines := range map[*exec.Cmd]*bufio.Scanner{first: firstLines, second: secondLines} {
		group.Go(func() {
			last := ""
			for lines.Scan() {
				if last = lines.Text(); strings.HasPrefix(last, "waiting") {
					waiting <- true
				}
			}
			if _ = cmd.Wait(); last != "platen: interrupted [interrupted]" || cmd.ProcessState.ExitCode() != 2 {
				t.Errorf("%v after %q", cmd.ProcessState, last)
			}
			waiting <- false
		})
	}
	<-waiting
	_, _ = first.Process.Signal(syscall.SIGINT), second.Process.Signal(syscall.SIGINT)
	group.Wait()
	if _, err := os.Stat(filepath.Join(w.root, "rendered")); err == nil {
		t.Error("rendered/ was written")
	}
}

func TestWatchFollowsSavesAndSurvivesErrors(t *testing.T) {
	w := newWorkdir(t, 1)
	cmd, lines := w.start("render", "--watch")
	w.awaitLine(lines, "watching for changes")
	w.setText("second")
	w.awaitLine(lines, "20 files changed")

	w.write("components/web/web.cue", "package web\nfiles: [\n")
	w.awaitLine(lines, "components/web/web.cue:2:")
	w.write("components/web/web.cue", "package web\nfiles: [\"manifests/*.yaml\", \"../../new/deep/*.yaml\"]\n")
	w.awaitLine(lines, "no file matches new/deep")
	w.write("new/deep/b.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {text: new}}")
	w.awaitLine(lines, "1 file added")

	_ = cmd.Process.Signal(syscall.SIGINT)
	if err := cmd.Wait(); err != nil || w.texts()["second\n"] != 20 || w.texts()["new\n"] != 1 {
		t.Errorf("%v, with %v", err, w.texts())
	}
}
