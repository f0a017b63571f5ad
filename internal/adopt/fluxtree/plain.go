package fluxtree

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kustomize"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// form is a way to write the plain objects of a Kustomization. Each is longer than the one
// before it, and fits more cases. The proof decides which one is kept.
type form int

const (
	// withRelease shares the instance of the Kustomization's only release.
	withRelease form = iota
	// alone leaves targetNamespace to the instance's namespace.
	alone
	// overlaid has all of Flux's edits in a last Kustomize step.
	overlaid
	// literal writes the objects out in CUE.
	literal
)

// writtenPlain is a result of plainOf, with what it depends on.
type writtenPlain struct {
	key   string
	plain plan.Plain
}

// plainOf says how a component gets the kept objects of a group, from where they lie.
func (t *Tree) plainOf(ctx context.Context, g *group, kept []*applied) *plan.Plain {
	key := fmt.Sprint(max(g.form, alone))
	for _, o := range kept {
		key += " " + o.ID().String()
	}
	if g.written.key != key {
		w := &plainWriter{Tree: t, ctx: ctx, group: g, folder: g.folder, kept: map[identity]bool{}}
		g.written = writtenPlain{key: key, plain: w.write(kept)}
	}
	plain := g.written.plain
	return &plain
}

// identity tells an object from the others of a build, whatever the build has made of it.
type identity struct {
	file string
	id   manifest.ID
}

func identityOf(o *manifest.Object) identity {
	id := asWritten(o).ID()
	if o.Generated != nil {
		id = manifest.ID{GroupKind: id.GroupKind, Name: o.Generated.Name}
	}
	return identity{file: o.Source, id: id}
}

// plainWriter is one call of plainOf.
type plainWriter struct {
	*Tree
	ctx    context.Context
	group  *group
	folder folder
	// kept holds the identities of the objects to render. An object may be included twice.
	kept  map[identity]bool
	plain plan.Plain
}

func (w *plainWriter) write(kept []*applied) plan.Plain {
	w.plain.From = w.folder.dir
	for _, o := range kept {
		w.kept[identityOf(o.built)] = true
	}
	if w.group.form == literal {
		for _, o := range kept {
			if file := source.QuotePattern(o.built.Source); o.HasSOPS() && !slices.Contains(w.plain.Files, file) {
				w.plain.Files = append(w.plain.Files, file)
			}
		}
		return w.plain
	}
	w.chooseSources()
	step := w.neededEdits()
	if w.group.form < overlaid {
		delete(step, "namespace")
		w.componentsToBases(step)
	}
	w.findLooseBases()
	w.leaveOut(step)
	w.renameImages(step)
	for i, component := range manifest.ListAt(step["components"]) {
		manifest.ListAt(step["components"])[i] = path.Join(w.folder.dir, manifest.TextAt(component))
	}
	w.plain.LastStep = step
	return w.plain
}

// chooseSources names the folder as a base or, if Flux lists it, those of its entries that are needed.
func (w *plainWriter) chooseSources() {
	if w.folder.file != "" {
		w.plain.Bases = []string{w.folder.dir}
		return
	}
	isKeptFile := map[string]bool{}
	for id := range w.kept {
		isKeptFile[id.file] = true
	}
	var entries []string
	for _, entry := range w.folder.entries {
		switch {
		case isKeptFile[entry]:
			w.plain.Files = append(w.plain.Files, source.QuotePattern(entry))
		case w.group != w.root && kustomize.KustomizationFile(w.files, entry) != "" && w.givesKept(entry):
			w.plain.Bases = append(w.plain.Bases, entry)
		default:
			continue
		}
		entries = append(entries, entry)
	}
	// A pattern also takes the files that are added later, as Flux would.
	pattern := source.QuotePattern(w.folder.dir) + "/**/*"
	matches, _ := w.files.Glob(pattern + ".{yaml,yml}")
	if w.group != w.root && slices.Equal(matches, slices.Sorted(slices.Values(entries))) {
		w.plain.Files = []string{pattern + ".yaml"}
	}
	w.folder.entries = entries
}

func (w *plainWriter) givesKept(base string) bool {
	only := w.folder
	only.entries = []string{base}
	out, err := w.buildWith(w.ctx, only, nil)
	return err != nil || slices.ContainsFunc(out.objects, w.isKept)
}

func (w *plainWriter) isKept(o *manifest.Object) bool { return w.kept[identityOf(o)] }

// keptWith returns the kept objects as the edits make them, or nil if the build fails.
func (w *plainWriter) keptWith(f folder, e edits) []*manifest.Object {
	out, _ := w.buildWith(w.ctx, f, e)
	return slices.DeleteFunc(out.objects, func(o *manifest.Object) bool { return !w.isKept(o) })
}

// neededEdits returns the Kustomization's edits without those that change no kept object,
// such as a patch for a HelmRelease. A render refuses a patch that matches nothing.
func (w *plainWriter) neededEdits() edits {
	needed := w.editsOf(w.group)
	if len(needed) == 0 {
		return needed
	}
	whole := w.group.folder
	want := w.keptWith(whole, needed)
	for _, field := range slices.Sorted(maps.Keys(needed)) {
		list, isList := needed[field].([]any)
		for i := len(list) - 1; i >= 0; i-- {
			shorter := slices.Delete(slices.Clone(list), i, i+1)
			if sameObjects(w.keptWith(whole, manifest.With(needed, shorter, field)), want) {
				list = shorter
				needed[field] = list
			}
		}
		if isList && len(list) == 0 || !isList && sameObjects(w.keptWith(whole, manifest.Without(needed, field)), want) {
			delete(needed, field)
		}
	}
	return needed
}

// componentsToBases takes each Kustomize Component that only adds objects for a base.
func (w *plainWriter) componentsToBases(step edits) {
	var others []any
	for _, component := range manifest.ListAt(step["components"]) {
		dir := path.Join(w.folder.dir, manifest.TextAt(component))
		fields, _ := kustomizationOf(w.files, folder{dir: dir, file: kustomize.KustomizationFile(w.files, dir)})
		if len(manifest.Without(manifest.Without(fields, "apiVersion"), "kind")) == 1 && fields["resources"] != nil {
			w.plain.Bases = append(w.plain.Bases, dir)
		} else {
			others = append(others, component)
		}
	}
	delete(step, "components")
	if len(others) > 0 {
		step["components"] = others
	}
}

func (w *plainWriter) findLooseBases() {
	for _, dir := range w.plain.Bases {
		_, problems := w.builder(w.ctx, new(bool)).Base(w.files, spec.Base{Path: spec.Text{Value: dir}}, spec.LatestEdition)
		if slices.ContainsFunc(problems, func(p diag.Problem) bool { return p.Code == code.UnmatchedTarget }) {
			w.plain.LooseBases = append(w.plain.LooseBases, dir)
		}
	}
}

// leaveOut drops the objects of the sources that are not kept. exclude does that before
// the last step. A Component there may add or patch such objects, and then a patch does it last.
func (w *plainWriter) leaveOut(step edits) {
	given := edits{}
	if components := w.editsOf(w.group)["components"]; components != nil {
		given["components"] = components
	}
	out, _ := w.buildWith(w.ctx, w.folder, given)
	for _, o := range out.objects {
		if w.isKept(o) || w.isInDroppedComponent(o, step) {
			continue
		}
		id := o.ID()
		hasNamesake := slices.ContainsFunc(out.objects, func(other *manifest.Object) bool {
			return w.isKept(other) && other.Kind() == o.Kind() && other.Name() == o.Name()
		})
		if !hasNamesake {
			id.Namespace = ""
		}
		if o.Generated != nil && o.Generated.Hash != "" {
			// The hash changes with the values, and the object must stay out.
			id.Name = id.Name[:len(id.Name)-len(o.Generated.Hash)] + "*"
		}
		if step["components"] != nil {
			step["patches"] = append(manifest.ListAt(step["patches"]), deletion(id))
		} else if !slices.Contains(w.plain.Exclude, id) {
			w.plain.Exclude = append(w.plain.Exclude, id)
		}
	}
}

// isInDroppedComponent reports whether an object comes only from a Component that is not needed.
func (w *plainWriter) isInDroppedComponent(o *manifest.Object, step edits) bool {
	for _, component := range w.group.spec.Components {
		dir := path.Join(w.folder.dir, component)
		isUsed := slices.Contains(w.plain.Bases, dir) || slices.Contains(manifest.ListAt(step["components"]), any(component))
		if !isUsed && isWithin(o.Source, dir) {
			return true
		}
	}
	return false
}

// renameImages makes each entry of images name the image as the folder's own entry leaves it.
// Flux's entry changes that one, but a last step comes after it.
func (w *plainWriter) renameImages(step edits) {
	kustomization, _ := kustomizationOf(w.files, w.folder)
	own := manifest.ListAt(kustomization, "images")
	images := slices.Clone(manifest.ListAt(step["images"]))
	for i, image := range images {
		j := indexOfImage(own, manifest.TextAt(image, "name"))
		if j >= 0 && manifest.TextAt(own[j], "newName") != "" {
			images[i] = manifest.With(manifest.MapAt(image), manifest.TextAt(own[j], "newName"), "name")
			step["images"] = images
		}
	}
}

// targetOf returns the target of a Kustomize patch for an object. A * in its name stands for any text.
func targetOf(id manifest.ID) map[string]any {
	target := map[string]any{"kind": id.Kind, "name": namePattern(id.Name)}
	if id.Group != "" {
		target["group"] = id.Group
	}
	if id.Namespace != "" {
		target["namespace"] = namePattern(id.Namespace)
	}
	return target
}

// deletion returns a Kustomize patch that removes an object.
func deletion(id manifest.ID) map[string]any {
	return map[string]any{
		"target": targetOf(id),
		"patch":  "$patch: delete\napiVersion: v1\nkind: Any\nmetadata: {name: any}\n",
	}
}
