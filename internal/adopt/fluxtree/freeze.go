package fluxtree

import (
	"context"
	"path"
	"slices"

	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/tree"
)

// Freeze suspends the converted HelmReleases, so that deleting one uninstalls nothing. It
// also turns pruning off in the converted Kustomizations, so that deleting one deletes nothing.
func (h Handover) Freeze(ctx context.Context, root LiveRoot) (map[string][]byte, error) {
	before, err := h.follow(ctx, nil)
	if err != nil {
		return nil, err
	}
	if _, err := before.files.Stat(path.Join(h.Record.Path, componentDir)); err == nil {
		return nil, h.refusal("the cut-over needs the name %s in this folder", componentDir).WithHint("rename what has it")
	}
	if err := h.checkRoot(before, root); err != nil {
		return nil, err
	}
	files := map[string][]byte{componentFile(h.Record.Path): h.component(Frozen, map[string]any{"patches": h.freezing(before, before.root)})}
	if before.root.file == "" {
		files[path.Join(h.Record.Path, tree.IndexName)] = h.rootKustomization(before.root.entries)
	} else {
		text, err := before.files.ReadRaw(before.root.file)
		if err == nil {
			files[before.root.file], err = withComponent(text, componentDir)
		}
		if err != nil {
			return nil, h.refusal("cannot edit %s: %v", before.root.file, err)
		}
	}
	return files, h.verify(ctx, before, files, func(*applied) bool { return true }, h.frozen)
}

// LiveRoot is the root Kustomization as the cluster has it.
type LiveRoot struct {
	*manifest.Object
	Inventory []manifest.ID
}

// checkRoot fails unless the root folder is this cluster's alone, and the checkout has all that the live root applies.
func (h Handover) checkRoot(t *Tree, live LiveRoot) error {
	if user := t.otherUserOf(h.Record); user != "" {
		return h.refusal("another cluster builds this folder too, by %s, and would be handed over unchecked", user).
			WithHint("give each cluster a folder of its own, with what they share in a base")
	}
	for _, field := range []string{"commonMetadata", "components", "images", "namePrefix", "nameSuffix", "patches", "postBuild", "targetNamespace"} {
		if (manifest.Dig(live.Fields, "spec", field) == nil) != (manifest.Dig(t.root.Fields, "spec", field) == nil) {
			return h.refusal("the live %s differs in spec.%s from what the import has read", live.ID(), field).
				WithHint("put that Kustomization into this folder as it is, and import again")
		}
	}
	for _, id := range live.Inventory {
		isBuilt := slices.ContainsFunc(t.root.objects, func(o *applied) bool {
			return o.GroupKind() == id.GroupKind && o.Name() == id.Name && (id.Namespace == "" || id.Namespace == o.Namespace())
		})
		if !isBuilt {
			return h.refusal("the live %s applies the %s, which this checkout lacks", live.ID(), id).
				WithHint("pull first. The step lists the folder's files, and Flux would delete what the list leaves out")
		}
	}
	return nil
}

// rootKustomization lists what Flux has listed by itself so far.
func (h Handover) rootKustomization(entries []string) []byte {
	resources := []any{}
	for _, entry := range entries {
		resources = append(resources, source.Relative(h.Record.Path, entry))
	}
	return manifest.AppendYAML([]byte(headerStart+". Flux now applies only what is listed here.\n"), map[string]any{
		"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": resources, "components": []any{componentDir},
	})
}

// frozen returns an object as Freeze must leave it, apart from the patches that a Kustomization passes on.
func (h Handover) frozen(o *applied) map[string]any {
	fields := o.Fields
	if h.isProtected(o) {
		fields = manifest.With(fields, "disabled", "metadata", "annotations", flux.PruneKey)
	}
	switch {
	case !h.Record.Replaces(o.ID()):
		return fields
	case o.GroupKind() == ReleaseKind():
		return manifest.With(fields, true, "spec", "suspend")
	case manifest.Dig(fields, "spec", "deletionPolicy") != nil:
		// Flux before 2.5 does not have the field. Without it, deletion goes by prune.
		fields = manifest.With(fields, "Orphan", "spec", "deletionPolicy")
	}
	return manifest.With(fields, false, "spec", "prune")
}

// freezing returns the patches that freeze the objects of a group. A nested
// Kustomization is reached by a patch that adds patches to its parent.
func (h Handover) freezing(t *Tree, g *group) []any {
	patches := []any{}
	for _, o := range g.objects {
		var operations []any
		set := func(pointer string, value any) {
			operations = append(operations, map[string]any{"op": "add", "path": pointer, "value": value})
		}
		frozen := h.frozen(o)
		for _, field := range []string{"suspend", "prune", "deletionPolicy"} {
			if value := manifest.Dig(frozen, "spec", field); value != manifest.Dig(o.Fields, "spec", field) {
				set("/spec/"+field, value)
			}
		}
		if child := t.groupAt(o.ID()); child != nil && child.applied == o && h.Record.Replaces(o.ID()) {
			inner := h.freezing(t, child)
			if len(inner) > 0 && manifest.Dig(o.Fields, "spec", "patches") == nil {
				set("/spec/patches", []any{})
			}
			for _, patch := range inner {
				set("/spec/patches/-", patch)
			}
		}
		if len(operations) > 0 {
			patches = append(patches, map[string]any{"target": targetIn(g, o), "patch": string(manifest.AppendYAML(nil, operations))})
		}
		if h.isProtected(o) {
			protection := map[string]any{
				"apiVersion": "v1", "kind": "Any",
				"metadata": map[string]any{"name": "any", "annotations": map[string]any{flux.PruneKey: "disabled"}},
			}
			patches = append(patches, map[string]any{"target": targetIn(g, o), "patch": string(manifest.AppendYAML(nil, protection))})
		}
	}
	return patches
}

// targetIn returns a target for one object of a group. Patches see it before the
// folder's own namespace and prefix, and Kustomize also matches the name in its file.
func targetIn(g *group, o *applied) map[string]any {
	id := asWritten(o.built).ID()
	id.Namespace = ""
	for _, other := range g.objects {
		written := asWritten(other.built)
		if other != o && written.GroupKind() == id.GroupKind && written.Name() == id.Name {
			id.Namespace = o.built.Namespace()
		}
	}
	return targetOf(id)
}
