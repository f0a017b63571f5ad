package live

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

func open(t *testing.T, root string, list ...*kustomization) (*Flux, error) {
	t.Helper()
	f := &Flux{Client: &Client{Context: "here"}, cluster: &spec.Cluster{Name: "prod", Flux: spec.Flux{Path: root}}}
	return f, f.identify(list)
}

func at(name, path string) *kustomization {
	k := &kustomization{}
	k.Namespace, k.Name, k.Spec.Path = "flux-system", name, path
	return k
}

func TestAClusterIsKnownByItsPaths(t *testing.T) {
	const unknown, other = "nothing shows", "another cluster"
	for _, test := range []struct{ root, name, path, want string }{
		{"rendered", "flux-system", "./rendered/prod/flux", "[]"},
		{"rendered", "flux-system", "/rendered/prod/flux/", "[]"},
		{"rendered", "web-pre", "rendered/prod/components/web/pre", "[prod/web]"},
		{"rendered", "pay.api", "./rendered/prod/projects/pay/api", "[prod/pay/api]"},
		{"rendered", "flux", "./rendered/prod/components/flux", "[prod/flux]"},
		{".", "web", "./prod/components/web", "[prod/web]"},
		{"deploy/rendered", "web", "./deploy/rendered/prod/components/web", "[prod/web]"},
		{"rendered", "web", "./rendered/dev/components/web", other},
		{"rendered", "web", "./rendered/preprod/components/web", other},
		{"rendered", "web", "./team/rendered/prod/components/web", other},
		{"rendered", "web", "./rendered/prod/../dev/components/web", other},
		{"rendered", "prod", "./rendered/dev/components/prod", other},
		{"rendered", "copy", "./rendered/prod/components/web", unknown},
		{"rendered", "web", "./apps/web", unknown},
		// A cluster that was bootstrapped by hand says nothing about platen's.
		{"rendered", "flux-system", "./infrastructure/flux", unknown},
		{"rendered", "web", "", unknown},
	} {
		f, err := open(t, test.root, at(test.name, test.path))
		got := fmt.Sprint(f.Instances())
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s at %q: got %s, want %s", test.name, test.path, got, test.want)
		}
	}
}

// stage returns a Kustomization with a Ready condition of this status and reason.
func stage(t *testing.T, folder, status, reason, revision string, dependsOn ...string) *kustomization {
	t.Helper()
	k := at(strings.ReplaceAll(folder, "/", "-"), "rendered/prod/components/"+folder)
	text := fmt.Sprintf("status: {lastAppliedRevision: %q, conditions: [{type: Ready, status: %q, reason: %q, message: why}]}", revision, status, reason)
	if err := yaml.Unmarshal([]byte(text), k); err != nil {
		t.Fatal(err)
	}
	for _, name := range dependsOn {
		k.Spec.DependsOn = append(k.Spec.DependsOn, namedInSpec{Name: name})
	}
	return k
}

func TestStatusNamesTheRootOfAWait(t *testing.T) {
	paused, edited := stage(t, "paused", "True", "", "old"), stage(t, "edited", "False", "BuildFailed", "old")
	paused.Spec.Suspend, edited.Generation = true, 2
	f, err := open(t, "rendered", paused, edited,
		stage(t, "fine", "True", "", "new"),
		stage(t, "behind", "True", "", "old"),
		stage(t, "db/pre", "False", "HealthCheckFailed", "old"),
		stage(t, "db", "False", reasonWaiting, "old", "db-pre"),
		stage(t, "api", "False", reasonWaiting, "old", "fine", "db"),
		stage(t, "web", "False", reasonWaiting, "old", "api"),
		stage(t, "held", "False", reasonWaiting, "old", "paused"),
		stage(t, "lost", "False", reasonWaiting, "old", "gone"),
		stage(t, "next", "False", reasonWaiting, "old", "fine"),
		stage(t, "egg", "False", reasonWaiting, "old", "hen"),
		stage(t, "hen", "False", reasonWaiting, "old", "egg"),
	)
	if err != nil {
		t.Fatal(err)
	}
	j := snapshot{Flux: f, latest: map[reference]string{paused.source(): "new"}}
	var got []string
	for _, address := range f.Instances() {
		s := j.instance(address)
		got = append(got, fmt.Sprintf("%s %s [%s] %s", address.Name, s.State, s.BlockedBy, s.Message))
	}
	want := []string{
		"api blocked [prod/db] waits for db (pre), which has failed",
		"behind progressing [] has yet to apply new",
		"db failed [] pre stage: why",
		"edited progressing [] Flux has not picked it up yet",
		"egg blocked [prod/egg] dependsOn forms a cycle through egg",
		"fine ready [] ",
		"held blocked [prod/paused] waits for paused, which is suspended",
		"hen blocked [prod/hen] dependsOn forms a cycle through hen",
		"lost blocked [flux-system/gone] waits for the Kustomization flux-system/gone, which is missing",
		"next progressing [] its dependencies are ready, and Flux will try again shortly",
		"paused suspended [] ",
		"web blocked [prod/db] waits for db (pre), which has failed",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got := fmt.Sprint(f.Dependents([]spec.Address{{Cluster: "prod", Name: "db"}})); got != "[prod/api prod/web]" {
		t.Errorf("the dependents of db are %s", got)
	}
}

func TestInventoryNamesMayHoldColons(t *testing.T) {
	got, _ := inventoryEntry{ID: "_system__reader_rbac.authorization.k8s.io_ClusterRole"}.id()
	want := manifest.ID{GroupKind: manifest.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}, Name: "system:reader"}
	if got != want {
		t.Errorf("got %#v", got)
	}
}
