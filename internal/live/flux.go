package live

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// Flux holds the live Kustomizations that apply a cluster's folder. Every live
// command starts from it, so none acts on a server before Open has identified it.
type Flux struct {
	*Client
	cluster *spec.Cluster
	// namespaces are listed one by one for a user who may not list all.
	namespaces []string

	isInstalled bool
	all         map[reference]*kustomization
	// stages holds each instance's Kustomizations in order.
	stages map[spec.Address][]*kustomization
	// parents apply flux/, and so make the others.
	parents []*kustomization
}

// Open lists the Kustomizations, and refuses a server that is not this cluster's.
// The user need have rights only in the Flux namespaces of the selected instances.
func (c *Client) Open(ctx context.Context, cluster *spec.Cluster, selection spec.Selection) (*Flux, error) {
	namespaces := map[string]bool{}
	for _, instance := range cluster.Instances {
		if selection.Includes(instance) {
			namespaces[instance.Flux.Namespace] = true
		}
	}
	if len(namespaces) == 0 {
		namespaces[cluster.Flux.Namespace] = true
	}
	f := &Flux{Client: c, cluster: cluster, namespaces: slices.Sorted(maps.Keys(namespaces))}
	return f, f.Refresh(ctx)
}

// Refresh lists the Kustomizations again.
func (f *Flux) Refresh(ctx context.Context) error {
	list, err := f.list(ctx)
	f.isInstalled = !errors.Is(err, errNotServed)
	if f.isInstalled && err != nil {
		return f.requestError(err, "list the Flux Kustomizations in "+diag.Enumerate(f.namespaces, 3))
	}
	return f.identify(list)
}

// identify picks the Kustomizations whose paths are in this cluster's folder. Only
// paths tell clusters apart, since the names are the same on all of them.
func (f *Flux) identify(list []*kustomization) error {
	roots := map[string]bool{f.cluster.Flux.Path: true}
	for _, instance := range f.cluster.Instances {
		roots[instance.Flux.Path] = true
	}
	f.all = map[reference]*kustomization{}
	f.stages = map[spec.Address][]*kustomization{}
	f.parents = nil
	// others are the folders of other clusters that this server applies.
	others := map[string]bool{}
	for _, k := range list {
		f.all[k.reference()] = k
		root, place, ok := k.locate()
		// Any repository may have a folder named flux, so that name alone proves nothing.
		isUnrelatedFluxFolder := place.IsFlux && !roots[root] && path.Base(root) != tree.Dir
		if !ok || isUnrelatedFluxFolder {
			continue
		}
		switch {
		case !roots[root] || place.Address.Cluster != f.cluster.Name:
			others[path.Join(root, place.Address.Cluster)] = true
		case place.IsFlux:
			k.place = place
			f.parents = append(f.parents, k)
		default:
			k.place = place
			f.stages[place.Address] = append(f.stages[place.Address], k)
		}
	}
	for _, stages := range f.stages {
		slices.SortStableFunc(stages, func(a, b *kustomization) int { return int(a.place.Stage - b.place.Stage) })
	}
	hint := "pass --context, or set context on the cluster in platform/"
	if f.isNamed {
		hint = "check --context, and context on the cluster in platform/"
	}
	switch {
	case f.isBootstrapped():
		return nil
	case len(others) > 0:
		return failure(code.WrongContext, "the context %q is another cluster: its Flux applies %s, not %s",
			f.Context, diag.Enumerate(slices.Sorted(maps.Keys(others)), 3), f.folder()).WithHint("%s", hint)
	case !f.isNamed:
		return failure(code.WrongContext, "nothing shows that the current context %q is this cluster: no Flux Kustomization there applies %s",
			f.Context, f.folder()).WithHint("%s", hint)
	}
	return nil
}

func (f *Flux) folder() string { return path.Join(f.cluster.Flux.Path, f.cluster.Name) }

func (f *Flux) isBootstrapped() bool { return len(f.stages) > 0 || len(f.parents) > 0 }

// CheckBootstrapped fails on a cluster in which Flux applies nothing of the platform yet.
func (f *Flux) CheckBootstrapped() error {
	switch {
	case !f.isInstalled:
		return failure(code.NotInCluster, "Flux is not installed in the context %q", f.Context).WithHint("run `flux bootstrap` with --path %s/flux", f.folder())
	case !f.isBootstrapped():
		return failure(code.NotInCluster, "no Flux Kustomization in the context %q applies %s", f.Context, f.folder()).WithHint("point one at %s/flux", f.folder())
	}
	return nil
}

// Instances returns the addresses of the instances that are in the cluster, in order.
func (f *Flux) Instances() []spec.Address {
	return slices.SortedFunc(maps.Keys(f.stages), spec.Address.Compare)
}

// Has reports whether the instance is in the cluster.
func (f *Flux) Has(address spec.Address) bool { return len(f.stages[address]) > 0 }

func (f *Flux) stagesOf(addresses []spec.Address) []*kustomization {
	var stages []*kustomization
	for _, address := range addresses {
		stages = append(stages, f.stages[address]...)
	}
	return stages
}

func (f *Flux) list(ctx context.Context) ([]*kustomization, error) {
	kustomizations, err := f.resource(ctx, kustomizationKind(), "v1")
	if err != nil {
		return nil, err
	}
	all, err := f.listPages(ctx, kustomizations.path("", ""))
	if !apierrors.IsForbidden(err) {
		return all, err
	}
	for _, namespace := range f.namespaces {
		some, err := f.listPages(ctx, kustomizations.path(namespace, ""))
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

func (f *Flux) listPages(ctx context.Context, path string) ([]*kustomization, error) {
	var all []*kustomization
	next := ""
	for {
		var page struct {
			Metadata metav1.ListMeta  `json:"metadata"`
			Items    []*kustomization `json:"items"`
		}
		if err := send(ctx, f.rest.Get().AbsPath(path).Param("limit", "500").Param("continue", next), &page); err != nil {
			return nil, err
		}
		all = append(all, page.Items...)
		next = page.Metadata.Continue
		if next == "" {
			return all, nil
		}
	}
}

func (f *Flux) pathOf(ctx context.Context, ref reference) (string, error) {
	kind := manifest.GroupKind{Group: sourceGroup, Kind: ref.Kind}
	if ref.Kind == "" {
		kind = kustomizationKind()
	}
	// Some sources reached v1 only in later releases of Flux.
	found, err := f.anyResource(ctx, kind, "v1")
	return found.path(ref.Namespace, ref.Name), err
}

func (f *Flux) read(ctx context.Context, ref reference) (*fluxObject, error) {
	path, err := f.pathOf(ctx, ref)
	if err != nil {
		return nil, err
	}
	var o fluxObject
	return &o, f.get(ctx, path, &o)
}

func (f *Flux) change(ctx context.Context, ref reference, value any, keys ...string) error {
	path, err := f.pathOf(ctx, ref)
	if err == nil {
		err = f.merge(ctx, path, manifest.With(nil, value, keys...))
	}
	return f.requestError(err, "change the "+ref.String())
}

// sourcesOf returns each source once, in the order of first use.
func sourcesOf(kustomizations []*kustomization) []reference {
	var sources []reference
	seen := map[reference]bool{}
	for _, k := range kustomizations {
		if source := k.source(); !seen[source] {
			seen[source] = true
			sources = append(sources, source)
		}
	}
	return sources
}
