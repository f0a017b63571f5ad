package render

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// checkout is a repository with a rendered/, to which each render is written.
type checkout struct {
	editable
	t        *testing.T
	rendered tree.Files
	history  []string
}

func newCheckout(t *testing.T) *checkout {
	t.Helper()
	return &checkout{editable: newEditable(t), t: t, rendered: tree.Files{}}
}

func (c *checkout) edit(name string, version int) {
	c.set(name, version)
	c.history = append(c.history, fmt.Sprint(name, " ", version))
}

// render renders with and without the cache, and fails unless a user would see the same.
func (c *checkout) render(selectors ...string) *Result {
	c.t.Helper()
	c.history = append(c.history, fmt.Sprint("render ", selectors, c.opts.Tags, c.opts.HidesNotes, c.opts.Locked))
	selection, _ := spec.ParseSelection(selectors, nil)
	req := Request{Selection: selection, Existing: &tree.Tree{Files: c.rendered}, FilesOnly: true}
	cached, result := observe(c.t, c.MapFS, c.opts, req)
	afresh := c.opts
	afresh.NoCache = true
	if fresh, _ := observe(c.t, c.MapFS, afresh, req); !cmp.Equal(fresh, cached) {
		c.t.Fatalf("after\n%s\nthe cache makes this difference:\n%s", strings.Join(c.history, "\n"), cmp.Diff(fresh, cached))
	}
	if result != nil {
		c.rendered = maps.Clone(result.Files)
	}
	return result
}

// damage changes, removes or adds a file in rendered/.
func (c *checkout) damage(r *rand.Rand) {
	names := c.rendered.Paths()
	name := names[r.IntN(len(names))]
	switch r.IntN(3) {
	case 0:
		c.rendered[name] = []byte(strings.Replace(string(c.rendered[name]), "name: ", "name: x", 1))
	case 1:
		delete(c.rendered, name)
	case 2:
		c.rendered[strings.TrimSuffix(name, ".yaml")+"-copy.yaml"] = c.rendered[name]
	}
	c.history = append(c.history, "damage "+name)
}

func wasSettled(result *Result) bool { return result != nil && result.Clusters == nil }

func TestCachedRenderEqualsFreshOneOnTopOfAnyOutput(t *testing.T) {
	if testing.Short() {
		t.Skip("renders after each of many edits")
	}
	t.Parallel()
	c := newCheckout(t)
	c.render()
	names := c.changeable()
	r := rand.New(rand.NewPCG(13, 14))
	const steps = 90
	settled := 0
	for range steps {
		name := names[r.IntN(len(names))]
		switch r.IntN(8) {
		case 0:
			c.damage(r)
		case 1:
			c.opts.HidesNotes = r.IntN(2) == 0
			c.opts.Locked = r.IntN(2) == 0
		default:
			c.edit(name, r.IntN(len(c.versions[name])))
		}
		if r.IntN(3) == 0 {
			c.render([]string{"dev/app", "dev/base", "*/operator", "prod"}[r.IntN(4)])
		}
		if c.render() == nil {
			c.edit(name, 0)
			// A frozen instance keeps its damage.
			c.edit("platform/more.cue", 0)
		}
		if wasSettled(c.render()) {
			settled++
		}
	}
	if settled < steps/3 {
		t.Errorf("only %d renders found a settled state: the steps no longer exercise it", settled)
	}
}

func TestARenderThatLookedAtItsPredecessorIsNotSettled(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.edit("components/app/manifests/pod.yaml", 2)
	c.edit("components/app/more.cue", 1)
	c.render()
	if !wasSettled(c.render()) {
		t.Error("a second render is not settled")
	}
	// Only the render that removes the Pod's ConfigMap can warn of that.
	c.edit("components/app/more.cue", 0)
	c.render()
	c.render()
	if !wasSettled(c.render()) {
		t.Error("a render that changed nothing has not settled the next")
	}
	// Only the second render finds the frozen instance's files, and holds it.
	c.rendered = tree.Files{}
	c.edit("platform/more.cue", 1)
	c.render()
	c.render()
}

func TestASettledStateEndsWithALinksTarget(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	// No file is read through the link, and both targets are folders that the render lists.
	for _, target := range []string{"app/manifests", "../common"} {
		c.MapFS["components/app/link"] = &fstest.MapFile{Data: []byte("../" + target), Mode: fs.ModeSymlink}
		if wasSettled(c.render()) {
			t.Errorf("the render is settled although a link now leads to %s", target)
		}
	}
}

func TestAKeptOutputFromTheCacheEqualsAParsedOne(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.edit("components/operator/operator.yaml", 2)
	for _, role := range []int{0, 1} {
		c.edit("components/app/manifests/role.yaml", role)
		c.render()
		workspace, _ := Open(t.Context(), c.MapFS, c.opts)
		selection, _ := spec.ParseSelection([]string{"dev/remote"}, nil)
		r := &run{Workspace: workspace, req: Request{Selection: selection, Existing: &tree.Tree{Files: c.rendered}}}
		if problems := r.plan(t.Context()); len(problems) > 0 {
			t.Fatal(problems)
		}
		r.prepare()
		unparsed := 0
		for _, j := range r.jobs(func(j *job) bool { return j.state == skipped }) {
			if e := r.readEntry(j); e.Output.isAsExisting && !e.Output.NeedsParsing {
				unparsed++
			}
			got, want := storedPart(r.keptOutput(j)), storedPart(readExisting(j))
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s:\n%+v\nbut parsing gives\n%+v", j.instance.Address, got, want)
			}
		}
		if want := 5 - role; unparsed != want {
			t.Errorf("%d instances need no parsing, want %d", unparsed, want)
		}
	}
}

// storedPart returns an output without its functions, which cannot be compared.
func storedPart(out *output) output {
	for _, d := range out.CRDs {
		d.digest, d.object = nil, nil
	}
	return *out
}
