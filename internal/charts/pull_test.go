package charts

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/spec"
)

func TestColdThenWarm(t *testing.T) {
	everywhere(t, func(w *world) {
		digest := w.publish("web", "1.2.0")
		w.publish("web", "1.3.0-rc.1")
		w.publish("web", "2.0.0")
		cold := w.resolves(w.ref("web", "^1.0.0"), "1.2.0")
		want := fmt.Sprintf(`- {repo: %q, name: "web", version: "^1.0.0", resolved: "1.2.0", digest: %q}`+"\n", w.Repo(), digest)
		if !strings.HasSuffix(w.files[LockFile], "format: 1\ncharts:\n\n"+want) {
			w.Fatal(w.files[LockFile])
		}

		w.publish("web", "1.9.0")
		w.Requests()
		env := w.env
		w.env = nil
		if warm := w.resolves(w.ref("web", "^1.0.0"), "1.2.0"); warm.Digest != cold.Digest {
			w.Error("the files differ")
		}
		w.wantNoRequests()

		w.env, w.opts.Locked = env, true
		w.coldCache()
		w.resolves(w.ref("web", "^1.0.0"), "1.2.0")
	})
}

func TestVersions(t *testing.T) {
	everywhere(t, func(w *world) {
		for _, version := range []string{"v1.5.0", "1.10.0+build.9", "1.10.0+build.10", "2.0.0-rc.1"} {
			w.publish("web", version)
		}
		for wanted, resolved := range map[string]string{
			"1.0.0": "1.0.0", "1.5.0": "v1.5.0", "v1.0.0": "1.0.0", "1.5": "v1.5.0", "1.10.0+build.9": "1.10.0+build.9",
			"1.10.0": "1.10.0+build.10", "*": "1.10.0+build.10", ">=1.0.0-0": "2.0.0-rc.1", ">=1.0.0 <1.6.0": "v1.5.0",
		} {
			w.resolves(w.ref("web", wanted), resolved)
		}
		w.fails(w.ref("web", "1.10.0+other"), "web.cue:5:2: REPO has no version of web that matches 1.10.0+other",
			"hint: it has 2.0.0-rc.1, 1.10.0+build.10, 1.10.0+build.9, v1.5.0, 1.0.0")
		w.fails(w.ref("web", "latest"), `web.cue:5:2: "latest" is neither a version nor a range`)
	})
}

func TestEachThingIsFetchedOnce(t *testing.T) {
	everywhere(t, func(w *world) {
		w.opts.CacheDir = ""
		w.publish("web", "2.0.0")
		w.publish("db", "1.0.0")
		var mu sync.Mutex
		served, under := map[string]int{}, 0
		w.opts.Progress = func(e Event) {
			mu.Lock()
			defer mu.Unlock()
			under += map[any]int{Started: 1, Ended: -1}[e.Kind]
		}
		// No archive is served until all three are asked for, which takes parallel requests.
		together := make(chan struct{})
		archives := 0
		w.Break(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
			mu.Lock()
			served[r.URL.Path]++
			if chartstest.IsArchive(r.URL.Path) {
				if archives++; archives == 3 {
					close(together)
				}
			}
			mu.Unlock()
			if chartstest.IsArchive(r.URL.Path) {
				select {
				case <-together:
				case <-r.Context().Done():
				}
			}
			next.ServeHTTP(rw, r)
		})
		_, problems := w.render(w.ref("web", "1.0.0"), w.ref("web", "^1"), w.ref("web", "~1.0"), w.ref("web", "2.0.0"), w.ref("db", "*"))
		wantProblems(w.T, problems, "")
		if slices.Max(slices.Collect(maps.Values(served))) != 1 || under != 0 || strings.Count(w.files[LockFile], "\n- ") != 5 {
			w.Fatal(served, under, w.files[LockFile])
		}
	})
}

func TestLockedAndOffline(t *testing.T) {
	everywhere(t, func(w *world) {
		ref := w.ref("web", "1.0.0")
		w.resolves(ref, "1.0.0")
		w.Requests()
		for _, opts := range []Options{{Locked: true}, {Offline: true}} {
			w.opts.Locked, w.opts.Offline = opts.Locked, opts.Offline
			w.resolves(ref, "1.0.0")
			w.fails(w.ref("web", "^1"), "web.cue:5:2: platen.lock has no entry for web ^1 from REPO")
		}
		w.coldCache()
		w.fails(ref, "web.cue:3:2: the chart web 1.0.0 is not in the cache, and --offline forbids a download")
		w.wantNoRequests()
	})
}

func TestRepublished(t *testing.T) {
	everywhere(t, func(w *world) {
		old := w.resolves(w.ref("web", "1.0.0"), "1.0.0").Pins[0].Digest
		digest := w.publish("web", "1.0.0", "values.yaml", "greeting: other\n")
		want := "web.cue:5:2: digest mismatch: web 1.0.0 from REPO is " + digest + ", but platen.lock has " + old
		w.resolves(w.ref("web", "1.0.0"), "1.0.0")
		w.fails(w.ref("web", "^1"), want)
		w.coldCache()
		w.fails(w.ref("web", "1.0.0"), want)
		// What the failed run cached must not let the new contents in.
		w.fails(w.ref("web", "1.0.0"), want)
	})
}

func TestDamagedCache(t *testing.T) {
	everywhere(t, func(w *world) {
		ref := w.ref("web", "1.0.0")
		good := w.resolves(ref, "1.0.0")
		cached := newCache(w.opts.CacheDir).path(good.Pins[0].Digest)
		abandoned := filepath.Join(filepath.Dir(cached), "partial-1")
		for _, name := range []string{cached, abandoned} {
			if err := os.WriteFile(name, chartstest.Chart("web", "6.6.6"), 0o600); err != nil {
				w.Fatal(err)
			}
			_ = os.Chtimes(name, time.Time{}, time.Now().Add(-2*time.Hour))
		}
		w.opts.Offline = true
		w.fails(ref, "the chart web 1.0.0 is damaged in the cache")
		for _, w.opts.Offline = range []bool{false, true} {
			if w.resolves(ref, "1.0.0").Digest != good.Digest {
				w.Error("the files differ")
			}
		}
		if _, err := os.Stat(abandoned); err == nil {
			w.Error("what a killed process left is still there")
		}

		w.opts.Offline, w.opts.CacheDir = false, cached // a file, so nothing can be cached
		w.resolves(ref, "1.0.0")
	})
}

func TestTruncatedDownload(t *testing.T) {
	everywhere(t, func(w *world) {
		w.Break(chartstest.OnArchives(chartstest.Truncate))
		w.fails(w.ref("web", "1.0.0"), "cannot fetch REPO/web", ": the connection ended before the download was complete")
		if entries, _ := os.ReadDir(newCache(w.opts.CacheDir).dir); len(entries) > 0 || w.count(chartstest.IsArchive) != 4 {
			w.Fatal("want four attempts and nothing cached:", entries)
		}
		w.Break(chartstest.OnArchives(chartstest.Times(1, chartstest.Truncate)))
		w.resolves(w.ref("web", "1.0.0"), "1.0.0")

		// Without a length, only the contents tell.
		w.coldCache()
		w.Break(chartstest.OnArchives(func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_, _ = rw.Write(chartstest.Chart("web", "1.0.0")[:100])
		}))
		w.fails(w.ref("web", "1.0.0"), map[bool]string{
			false: "cannot unpack the download of web 1.0.0: the archive is damaged",
			true:  "the download is not the archive that the manifest describes",
		}[w.kind.OCI])
	})
}

func TestNotFound(t *testing.T) {
	everywhere(t, func(w *world) {
		w.fails(w.ref("wbe", "1.0.0"), map[bool]string{
			false: "web.cue:3:2: REPO has no chart named wbe\n  hint: did you mean web?",
			true:  "web.cue:3:2: cannot fetch REPO/wbe: 404 Not Found\n  hint: check the chart's name and repo",
		}[w.kind.OCI])
		w.Break(chartstest.OnArchives(chartstest.Status(404, "")))
		w.fails(w.ref("web", "1.0.0"), "cannot fetch REPO/web", "404 Not Found")
		if n := w.count(chartstest.IsArchive); n != 1 {
			w.Errorf("a 404 was asked for %d times", n)
		}
		w.Break(nil)
		w.publish("web", "1.1.0")
		w.resolves(w.ref("web", "^1"), "1.1.0")
		w.Withdraw("web", "1.1.0")
		w.coldCache()
		w.fails(w.ref("web", "^1"), "web.cue:5:2: REPO no longer has web 1.1.0, which platen.lock holds")
	})
}

func TestTooManyRequests(t *testing.T) {
	everywhere(t, func(w *world) {
		w.Break(chartstest.Status(429, "3600"))
		w.fails(w.ref("web", "1.0.0"), "429 Too Many Requests, and the server asks for a wait of more than a minute", "hint: try again later")

		var reasons []string
		w.opts.Progress = func(e Event) {
			if e.Kind == Retrying {
				reasons = append(reasons, e.Subject+": "+e.Reason)
			}
		}
		w.Break(chartstest.OnArchives(chartstest.Times(1, chartstest.Status(429, "1"))))
		start := time.Now()
		w.resolves(w.ref("web", "1.0.0"), "1.0.0")
		if time.Since(start) < time.Second || !slices.Equal(reasons, []string{"web 1.0.0: 429 Too Many Requests"}) {
			w.Errorf("waited %s for %q", time.Since(start), reasons)
		}
	})
}

func TestStalledServer(t *testing.T) {
	everywhere(t, func(w *world) {
		w.env["PLATEN_HTTP_TIMEOUT"] = "100ms"
		for _, fault := range []chartstest.Fault{
			func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() },
			chartstest.Stall,
		} {
			w.Break(fault)
			w.fails(w.ref("web", "1.0.0"), "the server sent nothing for 100ms", "PLATEN_HTTP_TIMEOUT")
		}

		delete(w.env, "PLATEN_HTTP_TIMEOUT")
		ctx, interrupt := context.WithCancel(w.Context())
		w.Break(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { interrupt(); <-r.Context().Done() })
		store := w.open()
		_, problems := store.Load(ctx, store.opts.Files, w.ref("web", "1.0.0"))
		w.wantOne(problems, "context canceled")
	})
}

func TestHostileArchive(t *testing.T) {
	everywhere(t, func(w *world) {
		w.publish("web", "2.0.0", "../../escape", "x")
		w.fails(w.ref("web", "2.0.0"), `web.cue:3:2: cannot unpack web 2.0.0: the entry "web/../../escape" is outside the chart's folder`)
	})
}

func TestRegistryHoldsOtherThings(t *testing.T) {
	w := newWorld(t, chartstest.Options{OCI: true})
	for _, tag := range []string{"20240101", "latest", "9", "sha256-abc.sig", "0.1.0"} {
		w.Push("web", tag, "application/vnd.oci.image.layer.v1.tar+gzip", []byte(tag))
	}
	w.resolves(w.ref("web", "*"), "1.0.0")
	w.fails(w.ref("web", "0.1.0"), "REPO/web:0.1.0 is not a Helm chart")
	doubled := w.ref("web", "1.0.0")
	doubled.Repo += "/web"
	w.fails(doubled, "hint: repo does not include the chart's name: try REPO")
}

func TestURLsInAnIndex(t *testing.T) {
	for _, prefix := range []func(*chartstest.Server) string{
		func(*chartstest.Server) string { return "./" },
		func(*chartstest.Server) string { return "../charts/" },
		func(*chartstest.Server) string { return "/charts/" },
		func(s *chartstest.Server) string { return s.Repo() + "/" },
	} {
		for _, password := range []bool{false, true} {
			w := newWorld(t, chartstest.Options{Password: password, ArchiveURL: prefix})
			ref := w.ref("web", "1.0.0")
			ref.Repo += "/"
			if pin := w.resolves(ref, "1.0.0").Pins[0]; pin.Repo != w.Repo() {
				t.Error(pin)
			}
		}
	}
}

func (w *world) serveIndex(text string) {
	w.Break(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if chartstest.IsArchive(r.URL.Path) {
			// As object stores do, although the archive is not zipped twice.
			rw.Header().Set("Content-Encoding", "gzip")
			next.ServeHTTP(rw, r)
		} else {
			fmt.Fprint(rw, text)
		}
	})
}

func TestOddIndexes(t *testing.T) {
	registry, w := newWorld(t, chartstest.Options{OCI: true}), newWorld(t, chartstest.Options{})
	w.opts.Repositories = map[string]spec.RepositoryAccess{"oci://" + registry.Host(): {PlainHTTP: true}}
	entry := func(fields string) {
		w.files = repository{}
		w.coldCache()
		w.serveIndex("entries:\n  web:\n  - {version: 1.0.0, " + fields + "}\n")
	}
	ref := w.ref("web", "1.0.0")
	entry(`urls: [web-1.0.0.tgz]`)
	w.resolves(ref, "1.0.0")
	entry(`urls: ["` + registry.Repo() + `/web:1.0.0"]`)
	w.resolves(ref, "1.0.0")
	entry(`urls: [web-1.0.0.tgz], digest: ` + strings.Repeat("a", 64))
	w.fails(ref, "but the repository's index says sha256:aaaa")
	entry(`urls: ["file:///web.tgz"]`)
	w.fails(ref, "the index of REPO has no HTTP or OCI address for web 1.0.0")
	w.Break(chartstest.Status(404, ""))
	w.fails(ref, "cannot fetch REPO/index.yaml: 404 Not Found\n  hint: repo is the URL that `helm repo add` takes")
	w.serveIndex("<html>Sign in</html>")
	w.fails(ref, "cannot read REPO/index.yaml: it is not the index of a Helm repository")
	w.Break(chartstest.OnArchives(func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
		rw.Header().Set("Content-Length", "1000000000")
	}))
	w.fails(ref, "it is larger than the limit of 64 MiB")
}

func TestLockKeepsAndDrops(t *testing.T) {
	w := newWorld(t, chartstest.Options{})
	if data, changed := w.open().Lock(true); data != nil || changed {
		t.Fatal("a repository without remote charts gets a lock")
	}
	w.publish("db", "1.0.0")
	charts, _ := w.render(w.ref("web", "1.0.0"), w.ref("db", "1.0.0"))
	w.files[LockFile] = "\xef\xbb\xbf" + strings.ReplaceAll(w.files[LockFile], "\n", "\r\n")

	store, pin := w.open(), charts[0].Pins[0]
	other := pin
	other.Digest = charts[1].Pins[0].Digest
	if store.Holds(other) || !store.Holds(pin) {
		t.Fatal("Holds is wrong")
	}
	if _, changed := store.Lock(false); changed {
		t.Error("a partial render changes the lock")
	}
	if data, changed := store.Lock(true); !changed || strings.Contains(string(data), `"db"`) || !strings.Contains(string(data), `"web"`) {
		t.Errorf("a full render gives %s", data)
	}

	w.files[LockFile] = strings.Replace(w.files[LockFile], `resolved: "1.0.0"`, `resolved: "2.0.0"`, 1)
	_, problems := Open(Options{Files: w.files.sources()})
	w.wantOne(problems, "platen.lock:5:1: db is locked at 2.0.0, which does not satisfy 1.0.0")
}
