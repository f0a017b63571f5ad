package tree

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"platen.dev/platen/internal/manifest"
)

func id(group, kind, namespace, name string) manifest.ID {
	return manifest.ID{GroupKind: manifest.GroupKind{Group: group, Kind: kind}, Namespace: namespace, Name: name}
}

// These names are in users' repositories, so they must not change.
func TestFileNames(t *testing.T) {
	for want, test := range map[string]struct {
		id      manifest.ID
		builtIn bool
	}{
		"deployment_web.yaml":                        {id("apps", "Deployment", "shop", "web"), true},
		"role_reader_kube-system.yaml":               {id("rbac.authorization.k8s.io", "Role", "kube-system", "reader"), true},
		"certificate_web_cert-manager.io.yaml":       {id("cert-manager.io", "Certificate", "shop", "web"), false},
		"certificate_web_other_cert-manager.io.yaml": {id("cert-manager.io", "Certificate", "other", "web"), false},
		"clusterrole_system-reader__aef76303d6.yaml": {id("rbac.authorization.k8s.io", "ClusterRole", "", "system:reader"), true},
	} {
		if got := FileName(test.id, "shop", test.builtIn); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDistinctObjectsGetDistinctPortableNames(t *testing.T) {
	kinds := map[manifest.GroupKind]bool{
		{Kind: "Event"}: true, {Group: "events.k8s.io", Kind: "Event"}: true, {Group: "apps", Kind: "Deployment"}: true,
		{Group: "extensions", Kind: "Deployment"}: true, {Kind: "Deployment"}: false, {Group: "a", Kind: "Deployment"}: false,
		{Group: "a.io", Kind: "Deployment"}: false, {Group: "a.io", Kind: "Aux"}: false, {Group: "a.io", Kind: "Con.x"}: false,
		{Group: "a.io", Kind: "Kustomization"}: false,
	}
	pieces := []string{"a", "A", "a.io", "_", "-", ".", ":", "/", "\\", "..", " ", "é", "*", "shop", strings.Repeat("x", 125)}
	r := rand.New(rand.NewPCG(3, 4))
	portable := regexp.MustCompile(`^[a-z0-9-]+_[a-z0-9._-]+\.yaml$`)
	owners := map[string]manifest.ID{}
	for range 3000 {
		name := ""
		for range 1 + r.IntN(3) {
			name += pieces[r.IntN(len(pieces))]
		}
		namespace := []string{"shop", "a", "a.io", "A", "a_a"}[r.IntN(5)]
		for kind, builtIn := range kinds {
			object := manifest.ID{GroupKind: kind, Namespace: namespace, Name: name}
			file := FileName(object, "shop", builtIn)
			if !portable.MatchString(file) || len(file) > 125 {
				t.Fatalf("%#v gets the name %q", object, file)
			}
			if other, taken := owners[file]; taken && other != object {
				t.Fatalf("%#v and %#v share %s", object, other, file)
			}
			owners[file] = object
		}
	}
}
