package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// releasesDir has a folder for each release, with what that release wrote and offered.
const releasesDir = "testdata/release"

// releaseDigests pins the stored releases. Users hold files just like these, so
// a failure is mended in platen, and never by a change to a store or its digest.
var releaseDigests = map[string]string{
	"v1": "53f335b5afd8f555016a48331797efbdb428b4d87c87a3a0706c2b5d9a8ed5e7",
	"v2": "f8f5ce938a8c2e93bc9b0ac402562ff9d9732fb0c6a90cf04536719fd9521ee8",
}

// forEachRelease runs test with the folder of each stored release.
func forEachRelease(t *testing.T, test func(t *testing.T, store string)) {
	t.Parallel()
	for release := range releaseDigests {
		store, err := filepath.Abs(filepath.Join(releasesDir, release))
		if err != nil {
			t.Fatal(err)
		}
		t.Run(release, func(t *testing.T) { test(t, store) })
	}
}

// cloneRelease returns a copy of a stored repository with all its references,
// and a clone of that copy with an empty cache.
func cloneRelease(t *testing.T, store string) (origin, clone *workCopy) {
	origin = newWorkCopy(t, ".")
	origin.git("clone", "--mirror", filepath.Join(store, "repository.bundle"), ".")
	clone = newWorkCopy(t, ".")
	clone.git("clone", origin.dir, ".")
	return origin, clone
}

// wantCommittedFiles checks that the work tree holds the files of HEAD and no others.
func (w *workCopy) wantCommittedFiles() {
	w.t.Helper()
	if changed := w.git("status", "--porcelain", "--untracked-files=all", "--ignored"); changed != "" {
		w.t.Fatalf("the release's files changed:\n%s\n%s", changed, w.git("diff", "--diff-filter=M"))
	}
}

// changeBanner edits the source of one ConfigMap on each cluster of a stored repository.
func (w *workCopy) changeBanner() {
	w.write("components/banner/banner.cue", `package banner

resources: ConfigMap: banner: {apiVersion: "v1", data: text: "goodbye"}
`)
}

func TestReleaseStoreIsUntouched(t *testing.T) {
	forEachRelease(t, func(t *testing.T, store string) {
		files := os.DirFS(store)
		digest := sha256.New()
		err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := fs.ReadFile(files, name)
			fmt.Fprintf(digest, "%x  %s\n", sha256.Sum256(data), name)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprintf("%x", digest.Sum(nil))
		if want := releaseDigests[filepath.Base(store)]; got != want {
			t.Errorf("%s has the digest %s, want %s; restore its files from git", store, got, want)
		}
	})
}

func TestReleaseRendersUnchanged(t *testing.T) {
	forEachRelease(t, func(t *testing.T, store string) {
		_, w := cloneRelease(t, store)
		// The first render fills the cache, and the second reads it.
		for _, flag := range []string{"", "", "--no-cache", "--check"} {
			w.platen(0, "render --strict --offline "+flag)
			w.wantCommittedFiles()
		}
		w.platen(0, "diff --strict --offline --exit-code")
		w.platen(0, "charts vendor --offline")
		w.wantCommittedFiles()
	})
}

func TestReleaseIsReproducedFromItsSources(t *testing.T) {
	forEachRelease(t, func(t *testing.T, store string) {
		_, w := cloneRelease(t, store)
		w.must(os.RemoveAll(filepath.Join(w.dir, "rendered")))
		// The sources of the frozen instance have changed, so only rendered/ has its objects.
		w.git("restore", "rendered/prod/components/legacy")
		w.platen(0, "render --strict --offline")
		w.wantCommittedFiles()
	})
}

func TestReleaseBranchesArePublishedOn(t *testing.T) {
	const bannerFiles = "rendered/dev/components/banner/configmap_banner.yaml\n" +
		"rendered/prod/components/banner/configmap_banner.yaml"
	forEachRelease(t, func(t *testing.T, store string) {
		for _, branch := range []string{"main", "deploy"} {
			t.Run(branch, func(t *testing.T) {
				origin, w := cloneRelease(t, store)
				publish := "publish --strict --offline --push --branch " + branch

				stored := origin.git("for-each-ref")
				w.platen(0, publish)
				if after := origin.git("for-each-ref"); after != stored {
					t.Fatalf("unchanged sources moved references from\n%s\nto\n%s", stored, after)
				}

				w.changeBanner()
				source := w.commit()
				w.git("push")
				parent := origin.git("rev-parse", branch)
				w.platen(0, publish)
				origin.wantGit(parent, "log", "-1", "--format=%P", branch)
				origin.wantGit(source, "log", "-1", trailerFormat("Source-Commit"), branch)
				origin.wantGit(bannerFiles, "diff", "--name-only", parent, branch)
				origin.wantSound()
			})
		}
	})
}

func TestReleasePublishRecordIsContinued(t *testing.T) {
	const record = "refs/platen/published/deploy"
	forEachRelease(t, func(t *testing.T, store string) {
		origin, w := cloneRelease(t, store)
		stored := origin.git("rev-parse", record)
		w.changeBanner()
		source := w.commit()
		w.git("push")
		w.platen(0, "publish --strict --offline --push --branch deploy")
		origin.wantGit(stored, "log", "-1", "--format=%P", record)
		origin.wantGit(source, "log", "-1", trailerFormat("Source-Commit"), record)
		origin.wantGit(origin.git("rev-parse", "deploy"), "log", "-1", trailerFormat("Published-Commit"), record)
	})
}

func trailerFormat(key string) string { return "--format=%(trailers:valueonly,key=" + key + ")" }

// wantGit checks the output of a git command.
func (w *workCopy) wantGit(want string, args ...string) {
	w.t.Helper()
	if got := w.git(args...); got != want {
		w.t.Errorf("git %v printed\n%s\nwant\n%s", args, got, want)
	}
}
