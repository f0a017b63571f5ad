package render

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// replaced returns the objects in those files of rendered/ that this render deletes or
// changes. It leaves out what Flux would not prune, because that stays in the cluster.
func (c *clusterRun) replaced() []*cross.Instance {
	jobs := make(map[spec.Address]*job, len(c.jobs))
	for _, j := range c.jobs {
		jobs[j.instance.Address] = j
	}
	var instances []*cross.Instance
	for _, address := range slices.SortedFunc(maps.Keys(c.existing), spec.Address.Compare) {
		if address.Name == "" {
			continue // This is the folder flux/.
		}
		instance := &cross.Instance{Instance: standIn(address, c.spec)}
		var wanted tree.Files
		var prunes bool
		if j := jobs[address]; j != nil && j.out != nil {
			instance.Instance = j.instance
			wanted = j.out.Files
			prunes = j.instance.Flux.Spec.Fields["prune"] != false
		} else {
			prunes = !c.orphansObjects(address)
		}
		if !prunes {
			continue
		}
		files := c.existing[address]
		for _, name := range files.Paths() {
			if !bytes.Equal(files[name], wanted[name]) {
				instance.Objects = append(instance.Objects, prunable(instance, name, files[name])...)
			}
		}
		instances = append(instances, instance)
		c.hasShownReplaced = c.hasShownReplaced || len(instance.Objects) > 0
	}
	return instances
}

// orphansObjects reports whether Flux leaves the objects of a removed instance in
// place. The instance's settings are gone, so its Kustomization in rendered/ decides.
func (c *clusterRun) orphansObjects(address spec.Address) bool {
	name := tree.FluxFile(address, spec.Main)
	objects, _ := manifest.Decode(name, c.existing[spec.Address{Cluster: c.name}][name])
	if len(objects) == 0 {
		return false
	}
	policy := cmp.Or(objects[0].Text("spec", "deletionPolicy"), "MirrorPrune")
	return policy == "Orphan" || policy == "MirrorPrune" && manifest.Dig(objects[0].Fields, "spec", "prune") == false
}

// prunable returns the objects of a file in rendered/ that Flux may delete.
func prunable(instance *cross.Instance, name string, data []byte) []*cross.Object {
	place, _ := tree.PlaceOf(name)
	if place.IsIndex {
		return nil
	}
	// A damaged file is about to be replaced, so its problems do not matter.
	decoded, _ := manifest.Decode(tree.Dir+"/"+name, data)
	var objects []*cross.Object
	for _, o := range decoded {
		if flux.Directs(o.Fields, "prune", "disabled") {
			continue
		}
		o.ClusterScoped, _ = kube.Builtin(o.GroupKind())
		objects = append(objects, &cross.Object{ID: o.ID(), Stage: place.Stage, Instance: instance, File: o.Source, Data: data, Facts: cross.Gather(o)})
	}
	return objects
}
