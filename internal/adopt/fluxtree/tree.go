// Package fluxtree follows a Flux repository as Flux's controllers do, and plans its import.
// It builds with Kustomize and Helm alone, so its objects can prove a render of the CUE.
package fluxtree

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/substitute"
	"platen.dev/platen/internal/tree/ignore"
)

// Tree is all that Flux applies to one cluster, starting from one folder.
type Tree struct {
	repo  Repository
	files *source.FS
	root  *group
	// ownSource is the GitRepository through which the root reads this repository.
	ownSource manifest.ID
	// groups has each parent before its children.
	groups   []*group
	releases []*release
	objects  map[manifest.ID]*applied
	// artifacts holds what is hidden from each GitRepository of this repository.
	artifacts map[manifest.ID]*ignore.Artifact
	// hiding guards artifacts while releases are loaded.
	hiding  sync.Mutex
	cluster string
	// origins holds what each unit of the last plan stands for.
	origins map[*plan.Unit]origin
}

// group is a Flux Kustomization with the objects that it applies.
type group struct {
	*applied
	spec     kustomizationSpec
	parent   *group
	children []*group
	folder
	// read are the files that its build reads.
	read      []string
	objects   []*applied
	variables substitute.Variables
	// form is the way of writing its plain objects that is tried next.
	form form
	// whyForm is what was wrong with the form before.
	whyForm string
	// written remembers the last result of plainOf.
	written writtenPlain
	// stays is why it goes on as it is, or "".
	stays string
	// faults are the errors in its files, which may be the user's to mend.
	faults diag.List
	// isUnread is set if its objects are unknown.
	isUnread bool
	// automated is why it must stay for the sake of image automation, or "".
	automated string
}

// isConverted reports whether instances take the place of the group. The root
// itself stays, but can hand objects over.
func (g *group) isConverted() bool {
	return g.parent == nil || g.stays == "" && g.parent.isConverted()
}

// Follow reads the Kustomization that applies dir, and all that it leads to.
func Follow(ctx context.Context, repo Repository, dir string) (*Tree, error) {
	t := &Tree{
		repo: repo, files: source.New(repo.FS),
		objects: map[manifest.ID]*applied{}, artifacts: map[manifest.ID]*ignore.Artifact{},
	}
	if err := t.readRoot(ctx, dir); err != nil {
		return nil, err
	}
	// A Kustomization may need a source or a ConfigMap that a later one applies. So those
	// that lack something wait until no other can go on, and are then read without it.
	waiting := slices.Clone(t.root.children)
	for len(waiting) > 0 && ctx.Err() == nil {
		next := max(0, slices.IndexFunc(waiting, t.hasAllItNeeds))
		g := waiting[next]
		t.readGroup(ctx, g)
		waiting = append(slices.Delete(waiting, next, next+1), g.children...)
	}
	return t, ctx.Err()
}

// readRoot reads dir. The Kustomization that applies dir is usually in dir itself, and may
// change what is built there, so the folder is then built a second time.
func (t *Tree) readRoot(ctx context.Context, dir string) error {
	t.ownSource = manifest.ID{GroupKind: SourceKind("GitRepository"), Namespace: fluxSystem, Name: fluxSystem}
	standIn := &manifest.Object{Fields: map[string]any{
		"apiVersion": kustomizeGroup + "/v1", "kind": "Kustomization",
		"metadata": map[string]any{"name": fluxSystem, "namespace": fluxSystem},
	}}
	t.root = &group{applied: &applied{Object: standIn}}
	if err := t.buildRoot(ctx, dir); err != nil {
		return err
	}
	for _, o := range t.root.objects {
		if o.GroupKind() != KustomizationKind() || CleanPath(o.Text("spec", "path")) != dir {
			continue
		}
		var spec kustomizationSpec
		if readSpec(o.Object, &spec) != nil || spec.SourceRef.Kind != "GitRepository" {
			continue
		}
		t.index(t.root)
		t.root = &group{applied: o, spec: spec}
		t.ownSource = spec.SourceRef.sourceIn(o.Namespace())
		clear(t.artifacts)
		if err := t.buildRoot(ctx, dir); err != nil {
			return err
		}
		break
	}
	t.root.stays = t.root.automated
	clear(t.objects)
	t.add(t.root)
	return nil
}

func (t *Tree) buildRoot(ctx context.Context, dir string) error {
	err := t.open(t.root, dir, t.hiddenFrom(t.ownSource))
	if err == nil {
		err = t.build(ctx, t.root)
	}
	if err == nil && t.root.stays != "" {
		err = diag.Errorf(code.NotImportable, t.root.position(), "cannot import %s: %s", dir, t.root.stays)
	}
	return err
}

// CleanPath returns the path of a Kustomization's folder from the top of its source.
func CleanPath(name string) string { return path.Join(".", path.Join("/", name)) }

func (t *Tree) hasAllItNeeds(g *group) bool {
	source := g.spec.SourceRef.sourceIn(g.Namespace())
	generator, _ := t.generatorOf(source)
	if source != t.ownSource && t.objects[source] == nil && generator == nil {
		return false
	}
	return !slices.ContainsFunc(g.spec.PostBuild.SubstituteFrom, func(from dataReference) bool {
		return t.objects[from.in(g.Namespace())] == nil
	})
}

// readGroup builds a Kustomization. One that must stay is built too if it can be, since
// others may use what it applies.
func (t *Tree) readGroup(ctx context.Context, g *group) {
	if g.stays == "" {
		err := t.locate(g)
		if err == nil {
			err = t.build(ctx, g)
		}
		if err != nil {
			g.stays = reasonOf(err)
			g.objects = nil
			g.faults = faultsOf(err)
		}
	}
	g.isUnread = g.objects == nil && g.stays != ""
	if g.stays == "" {
		g.stays = t.whyGroupStays(g)
	}
	t.add(g)
}

// imageMarker matches a line with the comment by which Flux's image automation finds a field to update.
var imageMarker = regexp.MustCompile(`(?m)^[^#\n]*\S\s+#\s*\{\s*"\$imagepolicy"\s*:[^}]*\}\s*$`)

func (t *Tree) whyGroupStays(g *group) string {
	if g.spec.Suspend || isLeftAlone(g.Object) {
		return "it is suspended or left alone, so the cluster may not have what the files say"
	}
	if manifest.Dig(g.Fields, "spec", "buildMetadata") != nil {
		return "it has buildMetadata, which names files that Flux would no longer build"
	}
	if field := unknownField(g.Object); field != "" {
		return fmt.Sprintf("platen does not know what its %s does", field)
	}
	if i := slices.IndexFunc(g.read, g.hides); i >= 0 {
		return fmt.Sprintf("it reads %s, which is not in Flux's artifact", g.read[i])
	}
	if slices.ContainsFunc(g.objects, holdsEncryptedFile) {
		return "one of its Secrets holds an encrypted file, which platen would take for plain text"
	}
	return g.automated
}

// isLeftAlone reports whether Flux is told not to keep a live object as git has it.
func isLeftAlone(o *manifest.Object) bool {
	return flux.IsSkipped(o.Fields) || flux.Directs(o.Fields, "ssa", "IfNotPresent")
}

func holdsEncryptedFile(o *applied) bool {
	if !o.IsSecret() || o.HasSOPS() {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(plan.SecretValues(o.Object))), func(value string) bool { return strings.Contains(value, "ENC[AES256_GCM,") })
}

func editedByAutomation(file string) string {
	return "image automation edits " + file + ", and nothing would render after its commits"
}

// add enters a group's objects, and makes a child or a release of each that is one.
func (t *Tree) add(g *group) {
	t.groups = append(t.groups, g)
	for _, o := range g.objects {
		isRepeat := t.objects[o.ID()] != nil
		if isRepeat {
			continue
		}
		t.objects[o.ID()] = o
		switch {
		case o.GroupKind() == ReleaseKind():
			t.releases = append(t.releases, &release{applied: o})
		case o.GroupKind() == KustomizationKind() && o.ID() != t.root.ID():
			child := &group{applied: o, parent: g}
			if err := readSpec(o.Object, &child.spec); err != nil {
				child.stays = err.Error()
			}
			g.children = append(g.children, child)
		}
	}
}

func (t *Tree) index(g *group) {
	for _, o := range g.objects {
		t.objects[o.ID()] = o
	}
}

func (t *Tree) groupAt(id manifest.ID) *group {
	if i := slices.IndexFunc(t.groups, func(g *group) bool { return g.ID() == id }); i >= 0 {
		return t.groups[i]
	}
	return nil
}

func (t *Tree) releaseAt(id manifest.ID) *release {
	if i := slices.IndexFunc(t.releases, func(r *release) bool { return r.ID() == id }); i >= 0 {
		return t.releases[i]
	}
	return nil
}

// faultsOf returns the errors that a reader of files has found. Other errors are limits of the import.
func faultsOf(err error) diag.List {
	return slices.DeleteFunc(diag.From(err, diag.Position{}), func(p diag.Problem) bool {
		return p.Severity != diag.Error || p.Code == code.Failed
	})
}

// reasonOf words the first error among err's problems as the reason why something stays.
func reasonOf(err error) string { return plan.Reason(diag.From(err, diag.Position{})) }

func remark(o *applied, format string, args ...any) plan.Remark {
	return plan.Remark{Subject: o.ID().String(), Position: o.position(), Text: fmt.Sprintf(format, args...)}
}
