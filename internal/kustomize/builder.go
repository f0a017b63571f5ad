// Package kustomize builds Kustomize bases, applies patches, and runs a
// component's last kustomization step.
//
// Kustomize never sees the user's files or paths. A kustomization is first read
// into a plan, with platen's own parser and limits, and Kustomize then runs on
// an in-memory copy in which every reference is a name that platen made up. So
// nothing that a user writes can make it fetch, execute or leave the repository.
// Remote resources reach the plan through a Fetch, which locks them.
package kustomize

import (
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Builder serves one run. It is safe for concurrent use.
type Builder struct {
	bases  *source.Memo[baseKey, builtBase]
	traits *manifest.CRDMemo[[]trait]
	fetch  Fetch
}

type baseKey struct {
	// tree is the git tree that holds dir, or nil for the repository.
	tree            *source.FS
	dir             string
	optionalPatches bool
	edition         spec.Edition
}

type builtBase struct {
	objects  []*manifest.Object
	fetched  []fetched
	problems diag.List
}

// NewBuilder returns a Builder that has built nothing yet.
func NewBuilder() *Builder {
	return &Builder{bases: &source.Memo[baseKey, builtBase]{}, traits: &manifest.CRDMemo[[]trait]{}, fetch: fetchNothing}
}

// Base returns the objects of an existing kustomization. They are shared with
// every other instance that uses it.
func (b *Builder) Base(files *source.FS, base spec.Base, edition spec.Edition) ([]*manifest.Object, diag.List) {
	dir, problems := b.locate(files, base)
	if problems.HasErrors() {
		return nil, problems
	}
	key := baseKey{dir: dir.Path, optionalPatches: base.OptionalPatches, edition: edition}
	if dir.IsFetched() {
		key.tree = dir.Files
	}
	build := func(files *source.FS) builtBase {
		root := dir
		if !root.IsFetched() {
			// The memo's own view records the reads for every instance.
			root.Files = files
		}
		p := &plan{fetch: b.fetch, edition: edition, optionalPatches: key.optionalPatches}
		p.root = p.folder(root, site{}, nil)
		objects := p.build()
		return builtBase{objects: objects, fetched: p.fetched, problems: p.claimed()}
	}
	built := b.bases.Do(files, key, build)
	if !b.refetch(built.fetched) {
		built = build(files)
	}
	return slices.Clone(built.objects), append(problems, atBase(built.problems, dir, base)...)
}

// refetch asks for all that a shared build asked for, so that this Builder's Fetch learns
// what its instance uses. It reports whether each fetch fares as it did then. That may
// not be so, since one Fetch may add to platen.lock and another may not.
func (b *Builder) refetch(all []fetched) (faresAlike bool) {
	for _, f := range all {
		_, problems := b.fetch(f.reference)
		if problems.HasErrors() != f.hasFailed {
			return false
		}
	}
	return true
}

// atBase returns a copy of the problems of the base in dir, each with a line of the user's.
// A problem with the folder itself has no line yet, and each instance that shares the
// build names the folder at its own line.
func atBase(problems diag.List, dir source.Place, base spec.Base) diag.List {
	placed := dir.Claim(problems, diag.Position{})
	for i := range placed {
		placed[i].Position = placed[i].Position.Or(base.Path.Position).Or(base.Git.Position)
	}
	return placed
}

// IsKustomization reports whether dir is a folder with a kustomization.
func IsKustomization(dir source.Place) bool {
	found, _ := kustomizationFiles(dir)
	return len(found) > 0
}

// Finish runs the kustomization step of the component in dir over its objects.
// An object, patch or generator without a namespace counts as being in namespace.
func (b *Builder) Finish(files *source.FS, dir, namespace string, kustomization spec.Data, objects []*manifest.Object, edition spec.Edition) ([]*manifest.Object, diag.List) {
	if len(kustomization.Fields) == 0 {
		return objects, nil
	}
	p := &plan{fetch: b.fetch, edition: edition, namespace: namespace, lastStep: true, given: len(objects)}
	p.root = p.newLayer(source.Place{Files: files, Path: dir}, "", site{locate: kustomization.Locate}, nil)
	p.addObjects(p.root, objects)
	p.read(p.root, kustomization.Fields)
	finished := p.build()
	return finished, p.claimed()
}

// changed returns the object with new fields, and with the step added to its
// history. It returns the same object if the fields are equal, and refuses to
// change more of an encrypted object than its namespace.
func changed(object *manifest.Object, fields map[string]any, step string, locate manifest.Locator) (*manifest.Object, diag.List) {
	if manifest.Equal(object.Fields, fields) {
		return object, nil
	}
	if object.Encrypted != nil && !object.CanChangeEncrypted(fields) {
		path := firstDifference(object.Fields, fields)
		return object, diag.List{diag.Errorf(code.EncryptedFile, locate(path), "%s would change %s of %s, which is encrypted", step, path, object).
			WithHint("an encrypted file is copied byte for byte: make the change in %s with sops, or leave the object out of this step", object.Source)}
	}
	return object.Changed(fields, step, locate), nil
}
