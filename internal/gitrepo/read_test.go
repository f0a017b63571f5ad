package gitrepo

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
)

// checkout is a work tree that the system's git works on.
type checkout struct {
	t   *testing.T
	dir string
}

func plainGitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t: t, dir: t.TempDir()}
	c.git("init", "-q", "-b", "main")
	c.git("config", "uploadpack.allowFilter", "true")
	return c
}

func (c checkout) git(args ...string) string { return c.gitWithInput("", args...) }

func (c checkout) gitWithInput(input string, args ...string) string {
	c.t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin = c.dir, plainGitEnv(), strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (c checkout) commit(name, text string) {
	c.t.Helper()
	file := filepath.Join(c.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
		c.t.Fatal(err)
	}
	c.git("add", "-A")
	c.git("commit", "-q", "-m", name)
}

func (c checkout) clone(flags ...string) checkout {
	other := checkout{t: c.t, dir: c.t.TempDir()}
	other.git(slices.Concat([]string{"clone", "-q"}, flags, []string{"file://" + filepath.ToSlash(c.dir), "."})...)
	return other
}

func (c checkout) open(root string) *Repo {
	c.t.Helper()
	repo, err := Open(filepath.Join(c.dir, root), Options{Env: plainGitEnv()})
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(repo.Close)
	return repo
}

func resolved(t *testing.T, repo *Repo, revision string) Commit {
	t.Helper()
	commit, err := repo.Resolve(revision)
	if err != nil {
		t.Fatal(err)
	}
	return commit
}

func filesAt(t *testing.T, repo *Repo, revision string) fs.FS {
	t.Helper()
	fsys, err := repo.FS(t.Context(), resolved(t, repo, revision))
	if err != nil {
		t.Fatal(err)
	}
	return fsys
}

// twoVersions has a module in a subfolder, whose files differ between the tag old and main.
func twoVersions(t *testing.T) checkout {
	c := newCheckout(t)
	c.commit("infra/rendered/dev/b.yaml", "old b")
	c.commit("infra/rendered/a.yaml", "old a")
	c.git("tag", "-a", "-m", "old", "old")
	c.commit("infra/rendered/dev/b.yaml", "new b")
	c.commit("infra/rendered/a.yaml", "new a")
	return c
}

func TestReadsEveryKindOfCheckout(t *testing.T) {
	t.Parallel()
	origin := twoVersions(t)
	after := func(commands ...string) func(checkout) checkout {
		return func(origin checkout) checkout {
			c := origin.clone()
			for _, command := range commands {
				c.git(strings.Fields(command)...)
			}
			return c
		}
	}
	for name, prepare := range map[string]func(checkout) checkout{
		"loose objects":   func(c checkout) checkout { return c },
		"packed":          after("gc -q"),
		"detached HEAD":   after("checkout -q --detach"),
		"worktree config": after("config core.repositoryFormatVersion 1", "config extensions.worktreeConfig true"),
		"sparse checkout": after("sparse-checkout set infra"),
		"blobless clone":  func(c checkout) checkout { return c.clone("--filter=blob:none") },
		"treeless clone":  func(c checkout) checkout { return c.clone("--filter=tree:0") },
		"alternates":      func(c checkout) checkout { return c.clone("--reference", c.dir) },
		"depth 1": func(origin checkout) checkout {
			c := origin.clone("--depth=1")
			c.git("fetch", "-q", "--depth=1", "origin", "tag", "old")
			return c
		},
		"linked worktree": func(origin checkout) checkout {
			linked := checkout{t: origin.t, dir: origin.t.TempDir()}
			c := origin.clone()
			c.git("worktree", "add", "-q", "-b", "linked", linked.dir)
			c.git("checkout", "-q", "old")
			return linked
		},
		"maintained": func(origin checkout) checkout {
			c := twoVersions(origin.t)
			c.git("maintenance", "run", "--task=loose-objects")
			c.git("prune-packed")
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := prepare(checkout{t: t, dir: origin.dir}).open("infra")
			var readers sync.WaitGroup
			for revision, age := range map[string]string{"old": "old", "HEAD": "new"} {
				fsys := filesAt(t, repo, revision)
				for file, want := range map[string]string{"rendered/a.yaml": age + " a", "rendered/dev/b.yaml": age + " b"} {
					readers.Go(func() {
						if got, err := fs.ReadFile(fsys, file); string(got) != want || err != nil {
							t.Errorf("%s:%s = %q, %v; want %q", revision, file, got, err, want)
						}
					})
				}
			}
			readers.Wait()
		})
	}
}

func TestOfflinePartialCloneFetchesNothing(t *testing.T) {
	t.Parallel()
	repo := twoVersions(t).clone("--filter=blob:none").open("infra")
	repo.opts.Offline = true
	_, err := fs.ReadFile(filesAt(t, repo, "old"), "rendered/a.yaml")
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "--offline") {
		t.Errorf("got %v", err)
	}
}

// A work tree that is not read cannot slow anything down, however many files it holds.
func TestWorkTreeIsNotRead(t *testing.T) {
	t.Parallel()
	c := twoVersions(t)
	if err := errors.Join(os.RemoveAll(filepath.Join(c.dir, "infra/rendered")), os.WriteFile(filepath.Join(c.dir, ".git/index"), []byte("damaged"), 0o644)); err != nil {
		t.Fatal(err)
	}
	if got, err := fs.ReadFile(filesAt(t, c.open("infra"), "HEAD"), "rendered/a.yaml"); string(got) != "new a" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCommitIsAFileSystem(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	if err := os.Symlink("a/b.txt", filepath.Join(c.dir, "link")); err != nil {
		t.Skip(err)
	}
	c.commit("a/b.txt", "b")
	c.commit("a.txt", "")
	c.commit("later/c.txt", "c")
	fsys := filesAt(t, c.open("."), "HEAD")
	if err := fstest.TestFS(fsys, "a/b.txt", "a.txt", "link"); err != nil {
		t.Error(err)
	}
	if target, err := fs.ReadLink(fsys, "link"); target != "a/b.txt" {
		t.Errorf("link leads to %q, %v", target, err)
	}
	if entries, err := fs.ReadDir(filesAt(t, c.open("later"), "HEAD~"), "."); len(entries) > 0 || err != nil {
		t.Errorf("a root that the commit lacks holds %v, %v", entries, err)
	}
}

func TestResolveAgreesWithGit(t *testing.T) {
	t.Parallel()
	c := twoVersions(t).clone()
	c.git("checkout", "-q", "-b", "config", "old")
	c.commit("other", "text")
	c.git("merge", "-q", "--no-edit", "main")
	c.git("fetch", "-q", "origin", "main")
	repo, head := c.open("."), c.git("rev-parse", "HEAD")
	for _, revision := range []string{
		"HEAD", "@", "config", "main", "origin", "origin/main", "refs/heads/main", "old", "old^{}", "FETCH_HEAD", "ORIG_HEAD",
		"HEAD~", "HEAD^2", "HEAD^2~2", "HEAD^0", "HEAD^^", head, head[:7], c.git("rev-parse", "--short", "main"),
	} {
		if got, want := resolved(t, repo, revision), c.git("rev-parse", revision+"^{commit}"); string(got) != want {
			t.Errorf("%s = %s, want %s", revision, got, want)
		}
	}
}

func TestMissingRevisionSaysWhatToFetch(t *testing.T) {
	t.Parallel()
	origin := twoVersions(t)
	origin.git("branch", "release/1", "old")
	shallow, full := origin.clone("--depth=1"), origin.clone()
	for _, test := range []struct {
		clone          checkout
		revision, want string
	}{
		{shallow, "origin/release/1", "git knows no branch, tag or commit \"origin/release/1\": this clone is shallow run `git fetch --unshallow origin +refs/heads/release/1:refs/remotes/origin/release/1`"},
		{shallow, "HEAD~1", "this shallow clone does not reach back to HEAD~1 run `git fetch --unshallow`"},
		{full, "release/1", `git knows no branch, tag or commit "release/1" did you mean origin/release/1?`},
		{full, "HEAD~9", "git revision HEAD~9: there is no such parent"},
		{full, "main..HEAD", `cannot read the git revision "main..HEAD" give a branch, a tag or a commit, with ~N or ^N after it if need be`},
	} {
		_, err := test.clone.open(".").Resolve(test.revision)
		if got := strings.ReplaceAll(strings.Join(strings.Fields(fmt.Sprint(err)), " "), "hint: ", ""); got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
	shallow.git("fetch", "-q", "--unshallow", "origin", "+refs/heads/release/1:refs/remotes/origin/release/1")
	resolved(t, shallow.open("."), "origin/release/1")
}

func TestNoCommitAndNoRepository(t *testing.T) {
	t.Parallel()
	if entries, err := fs.ReadDir(filesAt(t, newCheckout(t).open("."), "HEAD"), "."); len(entries) > 0 || err != nil {
		t.Errorf("got %v, %v", entries, err)
	}
	if _, err := Open(t.TempDir(), Options{}); !errors.Is(err, ErrNoRepository) {
		t.Errorf("got %v", err)
	}
}

func TestMergeBaseAgreesWithGit(t *testing.T) {
	t.Parallel()
	const commits = 40
	random := rand.New(rand.NewPCG(1, 2))
	var history strings.Builder
	for i := 1; i <= commits; i++ {
		fmt.Fprintf(&history, "commit refs/heads/c%d\nmark :%[1]d\ncommitter test <test@example.com> %d +0000\ndata <<END\n%[1]d\nEND\n", i, 1_000_000_000+i/4)
		if i > 2 {
			fmt.Fprintf(&history, "from :%d\n", max(1, i-1-random.IntN(5)))
		}
		if i > 8 && random.IntN(3) == 0 {
			fmt.Fprintf(&history, "merge :%d\n", i-6-random.IntN(3))
		}
	}
	c := newCheckout(t)
	c.gitWithInput(history.String(), "fast-import", "--quiet")
	repo := c.open(".")
	for range 60 {
		a, b := resolved(t, repo, fmt.Sprint("c", 1+random.IntN(commits))), resolved(t, repo, fmt.Sprint("c", 1+random.IntN(commits)))
		cmd := exec.Command("git", "merge-base", "--all", string(a), string(b))
		cmd.Dir, cmd.Env = c.dir, plainGitEnv()
		want, _ := cmd.Output() // Unrelated commits give no output.
		if got, err := repo.MergeBase(a, b); err != nil || !strings.Contains(string(want), string(got)) || got == "" && len(want) > 0 {
			t.Errorf("merge base of %s and %s = %q, %v; want one of %q", a, b, got, err, want)
		}
	}
}

func TestMergeBaseInShallowClone(t *testing.T) {
	t.Parallel()
	origin := twoVersions(t)
	origin.git("checkout", "-q", "-b", "change", "old")
	origin.commit("other", "text")
	origin.git("checkout", "-q", "-b", "merged", "main")
	origin.git("merge", "-q", "--no-edit", "change")
	repo := origin.clone("--depth=1", "--no-single-branch", "--no-tags").open(".")
	main := resolved(t, repo, "origin/main")
	if got, err := repo.MergeBase(main, resolved(t, repo, "origin/merged")); got != main {
		t.Errorf("a pull request's merge commit gives %q, %v", got, err)
	}
	if _, err := repo.MergeBase(main, resolved(t, repo, "origin/change")); !errors.Is(err, ErrHistoryCut) {
		t.Errorf("got %v", err)
	}
}
