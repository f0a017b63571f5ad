package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"platen.dev/platen/internal/cli"
)

// TestDamagedCheckoutPublishesAllOrNothing damages clones of one repository at random.
// publish must refuse and change nothing, or commit just what the whole checkout gives.
// It must not refuse if only paths with "unused" in their names were damaged.
func TestDamagedCheckoutPublishesAllOrNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("publishes from 32 clones")
	}
	t.Parallel()
	origin := newDamageOrigin(t)
	whole := origin.clone(t)
	whole.platen(0, "publish")
	want := whole.git("rev-parse", "HEAD:infra/rendered")

	for seed := range uint64(32) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 15))
			d := &damager{workCopy: origin.clone(t), origin: origin, random: random, sparesInputs: seed%4 == 0}
			if random.IntN(2) == 0 {
				d.platen(0, "publish --dry-run") // This fills the cache.
			}
			d.damage()
			head := d.git("rev-parse", "HEAD")
			status := d.git("status", "--porcelain")

			var out bytes.Buffer
			args := []string{"-C", filepath.Join(d.dir, d.root), "publish"}
			exit := cli.Run(t.Context(), cli.Process{Args: args, Env: d.env, Stdout: &out, Stderr: &out})
			t.Logf("exit %d after: %s\n%s", exit, strings.Join(d.done, "; "), &out)
			switch {
			case exit == 0 && d.git("rev-parse", "HEAD:infra/rendered") != want:
				t.Error("publish committed other files than the whole checkout gives")
			case exit == 0:
				// The damage did not matter.
			case d.sparesInputs:
				t.Error("publish refused, although no input was damaged")
			case exit != 2 || d.git("rev-parse", "HEAD") != head || d.git("status", "--porcelain") != status:
				t.Error("publish did not refuse cleanly")
			}
		})
	}
}

// damageOrigin is a repository with every kind of input, whose module is in infra/.
type damageOrigin struct {
	*workCopy
	// filters are the flags with which git runs the repository's filters.
	filters []string
	// paths are the files and folders apart from submodules, each from the top.
	paths, submodules []string
}

// lfsFilter does what Git LFS does, with the folder $2 for its storage.
const lfsFilter = `if [ "$1" = smudge ]; then exec cat "$2/$(sed -n 's/^oid sha256://p')"; fi
file=$(mktemp "$2/new.XXXXXX")
cat >"$file"
id=$(git hash-object --no-filters "$file")
printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n' "$id" "$(wc -c <"$file")"
mv "$file" "$2/$id"`

func newDamageOrigin(t *testing.T) *damageOrigin {
	archive, err := txtar.ParseFile("testdata/damage.txtar")
	o := &damageOrigin{workCopy: newWorkCopy(t, ".")}
	o.must(err)
	storage := t.TempDir()
	lfs := filepath.Join(storage, "lfs")
	o.writeProgram(lfs, lfsFilter)
	o.filters = []string{
		"-c", "filter.lfs.clean=" + lfs + " clean " + storage, "-c", "filter.lfs.smudge=" + lfs + " smudge " + storage,
		"-c", "filter.rot13.clean=tr a-z n-za-m", "-c", "filter.rot13.smudge=tr a-z n-za-m",
	}

	o.git("init")
	for _, file := range archive.Files {
		text := string(file.Data)
		o.write(file.Name, text)
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			name := filepath.Join(o.dir, file.Name)
			o.must(os.Remove(name))
			o.must(os.Symlink(strings.TrimSpace(target), name))
		}
		for name := file.Name; name != "." && !slices.Contains(o.paths, name); name = path.Dir(name) {
			o.paths = append(o.paths, name)
		}
	}
	// A submodule's first commit has no object yet.
	shared := newWorkCopy(t, ".")
	shared.git("init")
	shared.write("README.md", "Shared.\n")
	shared.commit()
	shared.write("shared.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}}\n")
	shared.commit()
	for _, dir := range []string{"files/manifests/shared", "embed/objects/shared", "chart/chart/templates/shared", "files/unused-theme"} {
		dir = "infra/components/" + dir
		o.git("-c", "protocol.file.allow=always", "submodule", "add", shared.dir, dir)
		o.submodules = append(o.submodules, dir)
	}
	o.git(append(slices.Clone(o.filters), "add", "--all")...)
	o.git(append(slices.Clone(o.filters), "commit", "--message", "Sources")...)
	return o
}

// filesOfType returns the paths that have one of the extensions.
func (o *damageOrigin) filesOfType(extensions ...string) []string {
	return slices.DeleteFunc(slices.Clone(o.paths), func(name string) bool { return !slices.Contains(extensions, path.Ext(name)) })
}

// clone returns a whole checkout. It copies the files, which is far quicker than
// cloning each submodule.
func (o *damageOrigin) clone(t *testing.T) *workCopy {
	w := newWorkCopy(t, "infra")
	w.must(w.command("cp", "-RP", o.dir+"/.", ".").Run())
	for i := 1; i < len(o.filters); i += 2 {
		key, value, _ := strings.Cut(o.filters[i], "=")
		w.git("config", key, value)
	}
	w.git("update-index", "-q", "--refresh")
	return w
}

// damager does to a clone what a CI job's checkout, or a slip of the hand, may do.
type damager struct {
	*workCopy
	origin *damageOrigin
	random *rand.Rand
	// sparesInputs limits the damage to what no render needs.
	sparesInputs bool
	// done describes the damage so far.
	done []string
}

// damage does one or two kinds of damage, in an order in which git can do them.
func (d *damager) damage() {
	kinds := []func(){d.linksAsText, d.skipSmudge, d.dropFilter, d.olderSubmodule, d.dropSubmodule, d.sparse, d.remove, d.truncate}
	picked := d.random.Perm(len(kinds))[:1+d.random.IntN(2)]
	slices.Sort(picked)
	for _, i := range picked {
		kinds[i]()
	}
}

// pick chooses one of the paths to damage.
func (d *damager) pick(how string, paths []string) string {
	if d.sparesInputs {
		paths = slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return !strings.Contains(name, "unused") })
	}
	name := paths[d.random.IntN(len(paths))]
	d.done = append(d.done, how+" "+name)
	return name
}

// checkOutAgain writes a file anew, with extra flags for git.
func (d *damager) checkOutAgain(name string, flags ...string) {
	d.must(os.Remove(filepath.Join(d.dir, name)))
	d.git(append(flags, "checkout", "--", name)...)
}

func (d *damager) linksAsText() {
	d.done = append(d.done, "links as text")
	d.git("config", "core.symlinks", "false")
	for _, name := range d.origin.paths {
		if _, err := os.Readlink(filepath.Join(d.dir, name)); err == nil {
			d.checkOutAgain(name)
		}
	}
}

func (d *damager) skipSmudge() {
	d.checkOutAgain(d.pick("pointer at", d.origin.filesOfType(".png", ".bin")), "-c", "filter.lfs.smudge=cat")
}

func (d *damager) dropFilter() {
	name := d.pick("no rot13 filter for", d.origin.filesOfType(".conf"))
	d.checkOutAgain(name, "-c", "filter.rot13.smudge=cat")
	// The other files of that filter are inputs.
	if !d.sparesInputs {
		d.git("config", "--remove-section", "filter.rot13")
	}
}

func (d *damager) olderSubmodule() {
	d.git("-C", d.pick("older commit of", d.origin.submodules), "checkout", "HEAD~1")
}

func (d *damager) dropSubmodule() {
	d.git("submodule", "deinit", "--force", d.pick("deinit", d.origin.submodules))
}

func (d *damager) sparse() {
	d.git("sparse-checkout", "set", "--no-cone", "/*", "!/"+d.pick("sparse without", d.origin.paths))
}

func (d *damager) remove() {
	d.must(os.RemoveAll(filepath.Join(d.dir, d.pick("remove", slices.Concat(d.origin.paths, d.origin.submodules)))))
}

func (d *damager) truncate() {
	name := filepath.Join(d.dir, d.pick("truncate", d.origin.paths))
	if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() {
		d.must(os.Truncate(name, 0))
	}
}
