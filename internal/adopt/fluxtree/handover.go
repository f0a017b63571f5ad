package fluxtree

import (
	"bytes"
	"context"
	"path"
	"slices"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/tree"
)

// The cut-over makes all of its edits in one Kustomize Component within the cluster's own
// folder. So it touches no base that another cluster shares.
const (
	componentDir = "platen"
	parentFile   = "sync.yaml"
	// headerStart begins each file that the cut-over writes.
	headerStart = "# Written by `platen import cutover`"
)

// Phase says how far the files have come.
type Phase int

// The phases, in order.
const (
	Untouched Phase = iota
	// Frozen has the HelmReleases suspended, and nothing is pruned.
	Frozen
	// Retired has the old Kustomizations removed.
	Retired
	// HandedOver has a parent for rendered/.
	HandedOver
)

func (p Phase) header() string {
	return headerStart + map[Phase]string{
		Frozen:     ": suspends the converted HelmReleases, and ends pruning.\n",
		Retired:    ": leaves out what is converted.\n",
		HandedOver: ": has Flux apply rendered/ in place of what is converted.\n",
	}[p]
}

func componentFile(dir string) string { return path.Join(dir, componentDir, tree.IndexName) }

// PhaseOf reads the phase of the cluster whose folder is dir.
func PhaseOf(files *source.FS, dir string) Phase {
	data, _ := files.ReadFile(componentFile(dir))
	for _, phase := range []Phase{Frozen, Retired, HandedOver} {
		if bytes.HasPrefix(data, []byte(phase.header())) {
			return phase
		}
	}
	return Untouched
}

// Handover edits the cluster's folder from one phase to the next. Each method returns
// the files to write, once it has seen that they have the intended effect and no other.
type Handover struct {
	Repository Repository
	Record     *Record
}

func (h Handover) follow(ctx context.Context, files map[string][]byte) (*Tree, error) {
	repo := h.Repository
	repo.FS = source.Overlay(repo.FS, files)
	return Follow(ctx, repo, h.Record.Path)
}

func (h Handover) component(phase Phase, fields map[string]any) []byte {
	fields = manifest.Merge(fields, map[string]any{"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"})
	return manifest.AppendYAML([]byte(phase.header()), fields)
}

func (h Handover) refusal(format string, args ...any) diag.Problem {
	return diag.Errorf(code.CutoverRefused, diag.Position{File: h.Record.Path}, format, args...)
}

// Protected returns the objects that the root stops applying and must not prune.
func (h Handover) Protected(ctx context.Context) ([]manifest.ID, error) {
	t, err := h.follow(ctx, nil)
	if err != nil {
		return nil, err
	}
	return idsOf(slices.DeleteFunc(slices.Clone(t.root.objects), func(o *applied) bool { return !h.isProtected(o) })), nil
}

func (h Handover) leavesRoot(o *applied) bool {
	return o.group.parent == nil && (h.Record.Replaces(o.ID()) || slices.Contains(h.Record.HandedFiles, o.built.Source))
}

func (h Handover) isProtected(o *applied) bool {
	return h.leavesRoot(o) && !slices.Contains(h.Record.Kustomizations, nameOf(o.ID()))
}

// Retire takes the converted objects, and the files that instances read, away from the root.
func (h Handover) Retire(ctx context.Context) (map[string][]byte, error) {
	before, err := h.follow(ctx, nil)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	if text, _ := before.files.ReadFile(before.root.file); bytes.HasPrefix(text, []byte(headerStart)) {
		kustomization, err := kustomizationOf(before.files, before.root.folder)
		if err != nil {
			return nil, err
		}
		var entries []string
		for _, resource := range manifest.TextsAt(kustomization, "resources") {
			if entry := path.Join(h.Record.Path, resource); !slices.Contains(h.Record.HandedFiles, entry) {
				entries = append(entries, entry)
			}
		}
		files[before.root.file] = h.rootKustomization(entries)
	}
	patches := []any{}
	for _, o := range before.root.objects {
		if h.leavesRoot(o) && !slices.Contains(h.Record.HandedFiles, o.built.Source) {
			patches = append(patches, manifest.With(deletion(manifest.ID{}), targetIn(before.root, o), "target"))
		}
	}
	files[componentFile(h.Record.Path)] = h.component(Retired, map[string]any{"patches": patches})
	isInRoot := func(o *applied) bool { return o.group.parent == nil }
	return files, h.verify(ctx, before, files, isInRoot, func(o *applied) map[string]any {
		if h.leavesRoot(o) {
			return nil
		}
		return o.Fields
	})
}

// HandOver adds the Kustomization that applies a cluster's rendered/.
func (h Handover) HandOver(cluster string) (map[string][]byte, error) {
	name := componentFile(h.Record.Path)
	fields, err := kustomizationOf(source.New(h.Repository.FS), folder{file: name})
	if err != nil {
		return nil, err
	}
	if len(manifest.ListAt(fields, "patches")) == 0 {
		fields = manifest.Without(fields, "patches")
	}
	sourceRef := map[string]any{"kind": h.Record.Source.Kind, "name": h.Record.Source.Name}
	if h.Record.Source.Namespace != h.Record.Root.Namespace {
		sourceRef["namespace"] = h.Record.Source.Namespace
	}
	parent := map[string]any{
		"sourceRef": sourceRef, "path": "./" + path.Join(tree.Dir, tree.FluxDir(cluster)),
		"interval": "10m", "retryInterval": "1m", "prune": true,
	}
	if h.Record.ServiceAccount != "" {
		parent["serviceAccountName"] = h.Record.ServiceAccount
	}
	return map[string][]byte{
		name: h.component(HandedOver, manifest.With(fields, []any{parentFile}, "resources")),
		path.Join(path.Dir(name), parentFile): manifest.AppendYAML([]byte(headerStart+". Removing this deletes all that platen renders.\n"), map[string]any{
			"apiVersion": kustomizeGroup + "/v1", "kind": "Kustomization",
			"metadata": map[string]any{"name": plan.ParentName, "namespace": h.Record.Root.Namespace}, "spec": parent,
		}),
	}, nil
}

// verify follows the tree as it would be with the files, and looks at the objects that count.
// want returns what such an object must then be, or nil if it must be gone.
func (h Handover) verify(ctx context.Context, before *Tree, files map[string][]byte, counts func(*applied) bool, want func(*applied) map[string]any) error {
	after, err := h.follow(ctx, files)
	if err != nil {
		return err
	}
	var wrong []string
	compared := func(fields map[string]any) map[string]any { return manifest.Without(fields, "spec", "patches") }
	for id, o := range before.objects {
		wanted, got := want(o), after.objects[id]
		isRight := wanted == nil && got == nil || wanted != nil && got != nil && manifest.Equal(compared(wanted), compared(got.Fields))
		if counts(o) && !isRight {
			wrong = append(wrong, id.String())
		}
	}
	for id, o := range after.objects {
		if counts(o) && before.objects[id] == nil {
			wrong = append(wrong, id.String())
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	slices.Sort(wrong)
	return h.refusal("a patch from this folder cannot make the step's change to %s", diag.Enumerate(wrong, 3)).
		WithHint("a patch of yours may undo it, or two objects may have one name; move that patch or object, and run this again")
}
