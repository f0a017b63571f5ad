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

// generateNamespaces builds the generated instance. It holds each namespace that
// an instance is placed in and that no instance renders, unless the cluster lists it as existing.
func (r *run) generateNamespaces(c *clusterRun) {
	i := slices.IndexFunc(c.jobs, func(j *job) bool { return j.state == generated })
	if i < 0 {
		return
	}
	j := c.jobs[i]
	var (
		objects []*manifest.Object
		staged  []flux.Staged
	)
	for _, name := range c.missingNamespaces(j.instance) {
		namespace := flux.Protect(&manifest.Object{
			Fields:        map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}},
			Source:        "platform",
			Origin:        manifest.Fixed(j.instance.Position),
			ClusterScoped: true,
		})
		objects = append(objects, namespace)
		staged = append(staged, flux.Staged{Object: namespace, Stage: spec.Main})
	}
	if len(staged) == 0 {
		j.isPicked = false
		return
	}
	j.out = &output{Problems: policy.Check(r.Platform.Policies, j.instance, objects)}
	r.encode(j.out, j.instance, "platform", staged)
	if r.inspecting {
		j.out.staged = staged
	}
}

// missingNamespaces returns the names of the namespaces to generate, sorted.
func (c *clusterRun) missingNamespaces(generator *spec.Instance) []string {
	needed := map[string]bool{}
	provided := append(spec.StandardNamespaces(), generator.Flux.Namespace)
	for _, j := range c.jobs {
		if j.out == nil {
			continue
		}
		if j.instance.NamespaceGiven {
			needed[j.instance.Namespace] = true
		}
		for _, m := range j.out.Objects {
			namespace := m.ID.Namespace
			switch {
			case m.ID.GroupKind == manifest.GroupKind{Kind: "Namespace"}:
				provided = append(provided, m.ID.Name)
			case namespace == "":
			case namespace == j.instance.Namespace:
				needed[namespace] = true
			case j.state != selected && c.wasGenerated(namespace):
				// The instance may have another namespace by now, but its kept files are still in this one.
				needed[namespace] = true
			}
		}
	}
	for _, name := range provided {
		delete(needed, name)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(needed)), generator.Cluster.Existing.HasNamespace)
}

// wasGenerated reports whether the generated instance in rendered/ holds the namespace.
func (c *clusterRun) wasGenerated(namespace string) bool {
	address := namespacesAddress(c.name)
	id := manifest.ID{GroupKind: manifest.GroupKind{Kind: "Namespace"}, Name: namespace}
	return c.existing[address][tree.InstanceDir(address)+"/"+tree.FileName(id, "", true)] != nil
}
