package fluxtree

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kustomize"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// folder is what a Kustomization builds.
type folder struct {
	dir string
	// file is the folder's own kustomization, or "" if Flux writes one.
	file string
	// entries are the files and bases that Flux lists in a kustomization that it writes.
	entries []string
	// hides reports whether Flux never sees a file.
	hides func(name string) bool
	// hasHidden is set if that has kept something out of entries.
	hasHidden bool
}

// open gives a group its folder.
func (t *Tree) open(g *group, dir string, hides func(string) bool) error {
	info, err := t.files.Stat(dir)
	if source.IsGap(err) {
		return err
	}
	if err != nil || !info.IsDir() {
		return diag.Errorf(code.MissingFile, g.position(), "the repository has no folder %s", dir).
			WithHint("run this in the top folder of the git repository, with the path that `flux bootstrap --path` got")
	}
	g.folder = folder{dir: dir, hides: hides, file: kustomize.KustomizationFile(t.files, dir)}
	if g.file != "" {
		return nil
	}
	if dir == "." {
		return diag.Errorf(code.NotImportable, g.position(), "Flux applies every YAML file of the repository, so it would apply %s/ too", tree.Dir).
			WithHint("first add a kustomization.yaml that lists what Flux is to apply")
	}
	return t.list(&g.folder, dir)
}

// list adds each YAML file below dir to the entries. A folder with a kustomization is one entry.
func (t *Tree) list(f *folder, dir string) error {
	entries, err := t.files.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		decisive := name
		if entry.IsDir() {
			decisive = kustomize.KustomizationFile(t.files, name)
		} else if !isYAMLFile(name) {
			continue
		}
		if decisive != "" && !f.hides(decisive) {
			f.entries = append(f.entries, name)
			continue
		}
		f.hasHidden = f.hasHidden || decisive != ""
		if entry.IsDir() {
			if err := t.list(f, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// edits are what a Kustomization's spec adds to its folder's kustomization, under the
// names that they have there.
type edits map[string]any

func (t *Tree) editsOf(g *group) edits {
	e := edits{}
	for field, name := range map[string]string{
		"targetNamespace": "namespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix", "patches": "patches", "images": "images",
	} {
		if value := manifest.Dig(g.Fields, "spec", field); value != nil && value != "" {
			e[name] = value
		}
	}
	for _, component := range g.spec.Components {
		if _, err := t.files.Stat(path.Join(g.dir, component)); err == nil || !g.spec.IgnoreMissingComponents {
			e["components"] = append(manifest.ListAt(e["components"]), component)
		}
	}
	return e
}

// kustomizationOf returns the folder's own kustomization, or the one that Flux writes for it.
func kustomizationOf(files *source.FS, f folder) (map[string]any, error) {
	if f.file == "" {
		resources := []any{}
		for _, entry := range f.entries {
			resources = append(resources, "./"+source.Relative(f.dir, entry))
		}
		return map[string]any{"resources": resources}, nil
	}
	data, err := files.ReadFile(f.file)
	if err != nil {
		return nil, err
	}
	documents, problems := manifest.Parse(f.file, data)
	if len(documents) == 0 {
		return map[string]any{"resources": []any{}}, problems.Err()
	}
	return manifest.MapAt(documents[0].Value), nil
}

// applyTo returns a kustomization as Flux edits it. Lists grow, and the rest is overwritten.
func (e edits) applyTo(kustomization map[string]any) map[string]any {
	edited := maps.Clone(kustomization)
	for field, value := range e {
		switch field {
		case "patches", "components":
			edited[field] = slices.Concat(manifest.ListAt(kustomization, field), manifest.ListAt(value))
		case "images":
			edited[field] = overrideImages(manifest.ListAt(kustomization, field), manifest.ListAt(value))
		default:
			edited[field] = value
		}
	}
	return edited
}

func overrideImages(own, overrides []any) []any {
	images := slices.Clone(own)
	for _, override := range overrides {
		i := indexOfImage(images, manifest.TextAt(override, "name"))
		if i < 0 {
			images = append(images, override)
		} else {
			images[i] = manifest.Merge(manifest.MapAt(images[i]), manifest.MapAt(override))
		}
	}
	return images
}

func indexOfImage(images []any, name string) int {
	return slices.IndexFunc(images, func(image any) bool { return manifest.TextAt(image, "name") == name })
}

// output is the result of one build by platen's own builder, whose objects know their files.
type output struct {
	objects []*manifest.Object
	// files holds the edited kustomization, and has recorded what the build read.
	files     *source.FS
	hasRemote bool
}

func (t *Tree) buildWith(ctx context.Context, f folder, e edits) (output, error) {
	repository := t.repo.FS
	edited := ""
	if f.file == "" || len(e) > 0 {
		kustomization, err := kustomizationOf(t.files, f)
		if err != nil {
			return output{}, err
		}
		edited = cmp.Or(f.file, path.Join(f.dir, tree.IndexName))
		repository = source.Overlay(repository, map[string][]byte{edited: manifest.AppendYAML(nil, e.applyTo(kustomization))})
	}
	out := output{files: source.New(repository).Tracked()}
	base := spec.Base{Path: spec.Text{Value: f.dir}, OptionalPatches: true}
	objects, problems := t.builder(ctx, &out.hasRemote).Base(out.files, base, spec.LatestEdition)
	out.objects = objects
	for i, problem := range problems {
		// The lines of the edited kustomization are not the user's.
		if edited != "" && problem.Position.File == edited {
			problems[i].Position = diag.Position{File: cmp.Or(f.file, f.dir)}
		}
	}
	return out, out.files.WithGaps(problems, diag.Position{}).Err()
}

// builder returns a builder that sets hasRemote if it fetches something.
func (t *Tree) builder(ctx context.Context, hasRemote *bool) *kustomize.Builder {
	return kustomize.NewBuilder().WithFetch(func(reference spec.Reference) (source.Place, diag.List) {
		*hasRemote = true
		place, _, problems := t.repo.Charts.Source(ctx, t.files, reference)
		return place, problems
	})
}

// build gives a group the objects that Flux applies for it.
//
// platen's own builder goes first. It refuses plugins and paths out of the repository, and says
// which file each object is from. The objects themselves are then taken from Kustomize alone,
// unless that would fetch something.
func (t *Tree) build(ctx context.Context, g *group) error {
	out, err := t.buildWith(ctx, g.folder, t.editsOf(g))
	if err != nil {
		return err
	}
	g.read = nil
	hasOpenAPI := false
	for _, name := range slices.Compact(slices.Sorted(slices.Values(out.files.Accesses().Files()))) {
		// The list also has files that were looked for in vain, and the one that Flux writes.
		if data, err := t.files.ReadFile(name); err == nil && path.Base(name) != ".gitattributes" {
			g.read = append(g.read, name)
			if imageMarker.Match(data) {
				g.automated = editedByAutomation(name)
			}
			hasOpenAPI = hasOpenAPI || bytes.Contains(append([]byte("\n"), data...), []byte("\nopenapi:"))
		}
	}
	plain := out.objects
	if !out.hasRemote && len(plain) > 0 {
		plain, err = kustomize.BuildPlain(out.files, g.dir, hasOpenAPI)
		if err != nil {
			// Kustomize's message may quote a whole Secret.
			return fmt.Errorf("a plain Kustomize build of %s fails", g.dir)
		}
	}
	g.objects = make([]*applied, len(plain))
	for i, o := range plain {
		g.objects[i] = &applied{Object: o, built: counterpart(o, out.objects), group: g}
	}
	t.substitute(g)
	return nil
}

// counterpart returns the object among built that has o's identity, or else o.
func counterpart(o *manifest.Object, built []*manifest.Object) *manifest.Object {
	found := o
	for _, other := range built {
		if other.ID() == o.ID() {
			return other
		}
		// platen's builder takes the namespace off a cluster-scoped object.
		if other.GroupKind() == o.GroupKind() && other.Name() == o.Name() && other.Namespace() == "" {
			found = other
		}
	}
	return found
}
