package render

import (
	"maps"
	"slices"

	"platen.dev/platen/internal/check/policy"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

func namespacesAddress(cluster string) spec.Address {
	return spec.Address{Cluster: cluster, Name: spec.NamespacesInstance}
}

// generateNamespaces creates the namespaces that instances are given and nothing renders.
func (r *run) generateNamespaces(s *site) {
	i := slices.IndexFunc(s.jobs, func(j *job) bool { return j.state == generated })
	if i < 0 {
		return
	}
	j := s.jobs[i]
	var (
		objects []*manifest.Object
		staged  []flux.Staged
	)
	for _, name := range s.missingNamespaces(j.instance) {
		namespace := flux.Protect(&manifest.Object{
			Fields:        map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}},
			Source:        "platform",
			Origin:        manifest.Fixed(j.instance.Position),
			ClusterScoped: true,
		})
		objects, staged = append(objects, namespace), append(staged, flux.Staged{Object: namespace, Stage: spec.Main})
	}
	if len(staged) == 0 {
		j.isPicked = false
		return
	}
	j.out = &output{Problems: policy.Check(r.Platform.Policies, j.instance, objects)}
	if j.out.encode(j.instance, "platform", staged); r.inspecting {
		j.out.staged = staged
	}
}

func (s *site) missingNamespaces(generator *spec.Instance) []string {
	given, rendered := map[string]bool{}, []string{"default", "kube-system", "kube-public", "kube-node-lease", "flux-system", generator.Flux.Namespace}
	for _, j := range s.jobs {
		if j.out == nil {
			continue
		}
		if j.instance.NamespaceGiven {
			given[j.instance.Namespace] = true
		}
		for _, m := range j.out.Objects {
			switch namespace := m.ID.Namespace; {
			case m.ID.GroupKind == manifest.GroupKind{Kind: "Namespace"}:
				rendered = append(rendered, m.ID.Name)
			case namespace == "":
			// Kept files may be from before the instance had another namespace.
			case namespace == j.instance.Namespace, j.state != selected && s.wasGenerated(namespace):
				given[namespace] = true
			}
		}
	}
	for _, name := range rendered {
		delete(given, name)
	}
	return slices.Sorted(maps.Keys(given))
}

func (s *site) wasGenerated(namespace string) bool {
	address := namespacesAddress(s.name)
	id := manifest.ID{GroupKind: manifest.GroupKind{Kind: "Namespace"}, Name: namespace}
	return s.existing[address][tree.InstanceDir(address)+"/"+tree.FileName(id, "", true)] != nil
}
