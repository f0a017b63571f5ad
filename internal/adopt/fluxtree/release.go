package fluxtree

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/spec"
)

// release is a HelmRelease with what helm-controller makes of it.
type release struct {
	*applied
	spec releaseSpec
	chartSource
	values
	// installed are its objects, and upgraded those of an upgrade if they differ.
	installed, upgraded []*manifest.Object
	// lastStep holds its post-renderers as fields of a kustomization.
	lastStep map[string]any
	asksFor  []string
	// showsNewline is set if a last newline in each document would change an object.
	showsNewline bool
	// failure is why the last attempt to render it failed, or "".
	failure string
	// stays is why it goes on as it is, or "".
	stays  string
	doubts []string
}

func (r *release) isConverted() bool { return r.stays == "" && r.group.isConverted() }

func (r *release) targetNamespace() string { return cmp.Or(r.spec.TargetNamespace, r.Namespace()) }

// name returns the name of the Helm release.
func (r *release) name() string {
	const limit, kept = 53, 40
	name := r.spec.ReleaseName
	if name == "" && r.spec.TargetNamespace != "" {
		name = r.spec.TargetNamespace + "-" + r.Name()
	}
	name = cmp.Or(name, r.Name())
	if len(name) > limit {
		return fmt.Sprintf("%s-%x", name[:kept], sha256.Sum256([]byte(name)))[:limit]
	}
	return name
}

func (r *release) skipsCRDs() bool {
	isUpgraded := r.spec.Upgrade.CRDs == "Create" || r.spec.Upgrade.CRDs == "CreateReplace"
	return (r.spec.Install.SkipCRDs || r.spec.Install.CRDs == "Skip") && !isUpgraded
}

func (r *release) skipsHooks() bool {
	return r.spec.Install.DisableHooks && r.spec.Upgrade.DisableHooks
}

// renderReleases fetches the chart of each HelmRelease, and renders it for a cluster of this version.
func (t *Tree) renderReleases(ctx context.Context, version spec.KubeVersion) error {
	const downloads = 16
	err := t.eachConverted(ctx, downloads, func(r *release) {
		if err := t.prepare(ctx, r); err != nil {
			r.stays = reasonOf(err)
		}
	})
	if err != nil {
		return err
	}
	// A chart may ask for an API that another chart brings. Those that ask are
	// rendered again once all APIs are known.
	cluster := &spec.Cluster{KubeVersion: version}
	if err := t.eachConverted(ctx, 0, func(r *release) { r.render(cluster) }); err != nil {
		return err
	}
	cluster.APIVersions = t.customAPIs()
	return t.eachConverted(ctx, 0, func(r *release) {
		if r.mentions("APIVersions") {
			r.render(cluster)
		}
		r.stays = r.failure
		if r.stays == "" {
			r.settleVersion(cluster)
			asByCommand := r.plain(cluster)
			asByCommand.AddsFinalNewline = true
			r.showsNewline = !r.givesSame(asByCommand)
			r.asksFor = plan.NamedAPIs(r.chart, cluster.APIVersions)
			r.lastStep = r.neededPostRenderers(cluster)
		}
	})
}

func (t *Tree) eachConverted(ctx context.Context, workers int, do func(*release)) error {
	return parallel.Each(ctx, workers, len(t.releases), func(i int) error {
		if t.releases[i].isConverted() {
			do(t.releases[i])
		}
		return nil
	})
}

// prepare finds a release's values and its chart.
func (t *Tree) prepare(ctx context.Context, r *release) error {
	if err := readSpec(r.Object, &r.spec); err != nil {
		return err
	}
	if field := unknownField(r.Object); field != "" {
		return fmt.Errorf("platen does not know what its %s does", field)
	}
	switch {
	case r.group.automated != "":
		return errors.New(r.group.automated)
	case r.spec.Upgrade.PreserveValues:
		return errors.New("it keeps values from earlier upgrades, which git may no longer have")
	case r.HasSOPS():
		return errors.New("it is encrypted")
	case r.spec.Suspend || isLeftAlone(r.Object):
		return errors.New("it is suspended or left alone, so the cluster may not have what the files say")
	case manifest.Dig(r.Fields, "spec", "kubeConfig") != nil:
		return errors.New("it installs to another cluster")
	}
	if err := t.gatherValues(r); err != nil {
		return err
	}
	return t.loadChart(ctx, r)
}

// customAPIs returns the APIs that the tree defines or uses, beyond the built-in ones.
func (t *Tree) customAPIs() []string {
	var objects []*manifest.Object
	for _, o := range t.objects {
		objects = append(objects, o.Object)
	}
	for _, r := range t.releases {
		objects = append(objects, r.installed...)
	}
	apis := helm.DefinedAPIs(objects)
	for _, o := range objects {
		if _, isBuiltIn := kube.Builtin(o.GroupKind()); !isBuiltIn {
			apis = append(apis, o.APIVersion(), o.APIVersion()+"/"+o.Kind())
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}

// mentions reports whether a file of the chart holds the text.
func (r *release) mentions(text string) bool {
	return slices.ContainsFunc(r.chart.Files, func(file charts.File) bool { return bytes.Contains(file.Data, []byte(text)) })
}

// render gives the release its objects, or a failure.
func (r *release) render(cluster *spec.Cluster) {
	var err error
	r.failure = ""
	r.upgraded = nil
	r.installed, err = r.run(r.plain(cluster))
	if err != nil {
		r.failure = "Helm fails on it: " + plan.Masked(err.Error(), r.whole)
		return
	}
	hasHooks := slices.ContainsFunc(r.installed, func(o *manifest.Object) bool { return o.Hook != nil })
	if hasHooks && r.spec.Install.DisableHooks != r.spec.Upgrade.DisableHooks {
		r.failure = "it turns its hooks off for only one of install and upgrade"
	}
	if !r.mentions(".IsInstall") && !r.mentions(".IsUpgrade") && !r.mentions(".Release.Revision") {
		return
	}
	upgrade := r.plain(cluster)
	upgrade.Revision = 2
	upgrade.IsUpgrade = true
	// Many charts fail on an upgrade in which lookup finds nothing.
	upgraded, err := r.run(upgrade)
	if err == nil && !sameObjects(r.installed, upgraded) {
		r.upgraded = upgraded
	}
}

// settleVersion drops the suffix of the chart's version if no object shows it.
func (r *release) settleVersion(cluster *spec.Cluster) {
	if r.ref.VersionAs == "" {
		return
	}
	unsuffixed := r.plain(cluster)
	unsuffixed.ChartVersion = ""
	if r.givesSame(unsuffixed) {
		r.ref.VersionAs = ""
	} else if r.hasGeneration {
		r.doubts = append(r.doubts, "its chart's version ends in the generation of the live HelmChart, which is taken to be 1")
	}
}

// plain returns the first install of the release.
func (r *release) plain(cluster *spec.Cluster) helm.Plain {
	return helm.Plain{
		Release: engine.Release{Name: r.name(), Namespace: r.targetNamespace(), Revision: 1, ChartVersion: r.ref.VersionAs},
		Files:   r.chartFiles, Values: r.forHelm, Cluster: cluster, SkipCRDs: r.skipsCRDs(),
	}
}

// givesSame reports whether a variation of the release renders the same objects.
func (r *release) givesSame(variation helm.Plain) bool {
	objects, err := r.run(variation)
	return err == nil && sameObjects(r.installed, objects)
}

// run renders the release once, with its post-renderers.
func (r *release) run(plain helm.Plain) ([]*manifest.Object, error) {
	crds, objects, err := plain.Render()
	if err != nil {
		return nil, err
	}
	var hooks, others []*manifest.Object
	for _, o := range objects {
		if o.Hook == nil {
			others = append(others, o)
		} else if !r.skipsHooks() {
			hooks = append(hooks, o)
		}
	}
	others, err = r.postRender(others)
	if err != nil {
		return nil, err
	}
	if r.spec.PostRenderStrategy != "nohooks" {
		for i, hook := range hooks {
			// One build takes no two objects with one name, and a hook may have a twin. A patch
			// without a target fails on each hook that it is not meant for.
			if changed, err := r.postRender([]*manifest.Object{hook}); err == nil && len(changed) == 1 {
				changed[0].Hook = hook.Hook
				hooks[i] = changed[0]
			}
		}
	}
	all := slices.Concat(crds, others, hooks)
	return withCommonMetadata(all, r.Object), nil
}

// withCommonMetadata returns objects with the labels and annotations that their owner gives to all.
func withCommonMetadata(objects []*manifest.Object, owner *manifest.Object) []*manifest.Object {
	labelled := make([]*manifest.Object, len(objects))
	for i, o := range objects {
		labelled[i] = plan.WithMetadata(o, manifest.MapAt(owner.Fields, "spec", "commonMetadata"))
	}
	return labelled
}

func sameObjects(a, b []*manifest.Object) bool {
	return slices.EqualFunc(a, b, func(a, b *manifest.Object) bool { return manifest.Equal(a.Fields, b.Fields) })
}
