package charts

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/spec"
)

func (w *world) apply(changes Changes, problems diag.List) {
	w.Helper()
	wantProblems(w.T, problems, "")
	for _, f := range changes.Write {
		w.files[f.Name] = string(f.Data)
	}
	for _, name := range changes.Remove {
		delete(w.files, name)
	}
}

func TestOutdatedAndUpdate(t *testing.T) {
	everywhere(t, func(w *world) {
		w.opts.Repositories = map[string]spec.RepositoryAccess{w.Repo(): w.access}
		w.publish("db", "1.0.0")
		w.files["all/Chart.yaml"] = umbrella("all", w.dependency("db", "^1"))
		refs := []spec.Chart{w.ref("web", "^1"), w.ref("web", "1.0.0"), localRef("all")}
		_, problems := w.render(refs...)
		wantProblems(w.T, problems, "")
		w.publish("web", "1.1.0")
		w.publish("web", "2.0.0")
		w.publish("web", "3.0.0-rc.1")
		w.publish("db", "1.1.0")

		want := []Status{
			{Repo: w.Repo(), Name: "db", Version: "^1", Locked: "1.0.0", Wanted: "1.1.0", Latest: "1.1.0", Places: []diag.Position{{File: "all/Chart.yaml", Line: 5, Column: 23}}},
			{Repo: w.Repo(), Name: "web", Version: "1.0.0", Locked: "1.0.0", Wanted: "1.0.0", Latest: "2.0.0", Places: []diag.Position{line(5)}},
			{Repo: w.Repo(), Name: "web", Version: "^1", Locked: "1.0.0", Wanted: "1.1.0", Latest: "2.0.0", Places: []diag.Position{line(5)}},
		}
		got, problems := w.open().Outdated(w.Context(), Uses{Charts: refs})
		if diff := cmp.Diff(want, got); diff != "" || len(problems) > 0 {
			w.Fatal(diff, problems)
		}

		_, _, problems = w.open().Update(w.Context(), Uses{Charts: refs}, []string{"wbe"}, false)
		w.wantOne(problems, "the platform uses no remote chart named wbe\n  hint: did you mean web?")
		got, changes, problems := w.open().Update(w.Context(), Uses{Charts: refs}, []string{"web"}, false)
		if diff := cmp.Diff(want[1:], got); diff != "" {
			w.Fatal(diff)
		}
		w.apply(changes, problems)
		charts, _ := w.render(refs...)
		for i, version := range []string{"1.1.0", "1.0.0", "1.0.0"} {
			if charts[i].Pins[0].Resolved != version {
				w.Error(charts[i].Pins)
			}
		}
	})
}

func TestUpdateOfARepublishedChart(t *testing.T) {
	everywhere(t, func(w *world) {
		refs := []spec.Chart{w.ref("web", "1.0.0")}
		w.resolves(refs[0], "1.0.0")
		digest := w.publish("web", "1.0.0", "values.yaml", "greeting: other\n")
		_, changes, problems := w.open().Update(w.Context(), Uses{Charts: refs}, nil, false)
		w.wantOne(problems, "digest mismatch")
		if len(changes.Write) > 0 {
			w.Fatal(changes)
		}
		statuses, changes, problems := w.open().Update(w.Context(), Uses{Charts: refs}, []string{"web"}, true)
		if w.apply(changes, problems); !statuses[0].Republished || !strings.Contains(w.files[LockFile], digest) {
			w.Fatal(statuses, w.files[LockFile])
		}
	})
}

func TestVendor(t *testing.T) {
	everywhere(t, func(w *world) {
		ref := w.ref("web", "^1")
		vendor := func() {
			_, changes, problems := w.open().Vendor(w.Context(), Uses{Charts: []spec.Chart{ref}})
			w.apply(changes, problems)
		}
		w.files[VendorDir+"/mine.tgz"] = "not platen's"
		vendor()
		digest := w.publish("web", "1.1.0+Build")
		_, changes, problems := w.open().Update(w.Context(), Uses{Charts: []spec.Chart{ref}}, nil, false)
		w.apply(changes, problems)
		archive := VendorDir + "/web-1.1.0_build-" + digest[7:19] + ".tgz"
		want := []string{LockFile, VendorDir + "/.gitignore", VendorDir + "/mine.tgz", archive}
		if got := slices.Sorted(maps.Keys(w.files)); !slices.Equal(got, want) {
			w.Fatal(got)
		}

		w.coldCache()
		w.Requests()
		w.opts.Offline = true
		pin := w.resolves(ref, "1.1.0+Build").Pins[0]
		w.wantNoRequests()

		w.opts.Offline = false
		w.files[archive] = string(chartstest.Chart("web", "6.6.6"))
		w.fails(ref, archive+": digest mismatch: this is not the archive of web 1.1.0+Build that platen.lock holds")
		if w.open().Holds(pin) {
			w.Error("a cached render would hide the damage")
		}
		vendor()
		w.resolves(ref, "1.1.0+Build")
		delete(w.files, archive)
		w.fails(ref, "warning: web 1.1.0+Build is not in platen.vendor")
	})
}
