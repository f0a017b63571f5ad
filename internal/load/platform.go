package load

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

const platformDir = "platform"

// Platform evaluates platform/, unless the cache has its value. files must be a tracked
// view if there is a cache. The result is nil if there are errors.
func (l *Loader) Platform(files *source.FS) (*spec.Platform, diag.List) {
	if _, err := files.Stat(platformDir); errors.Is(err, fs.ErrNotExist) {
		return nil, diag.List{diag.Errorf(code.NoRepository, diag.Position{}, "the repository has no %s/ folder", platformDir).
			WithHint("`platen init` adds one, and overwrites nothing")}
	}
	var problems diag.List
	value, isCached := l.restorePlatform(files)
	if !isCached {
		value, problems = l.evaluatePlatform(files)
	}
	if value == nil {
		return nil, problems
	}
	d := platformDecoder{loader: l, root: value.root, requirementOf: value.requirementOf, drafts: map[string]*clusterDraft{}}
	d.problems.Add(problems...)
	platform := d.platform()
	if !isCached && len(problems) == 0 && !d.problems.HasErrors() {
		l.storePlatform(files, value, platform.Policies)
	}
	if !d.problems.HasErrors() {
		d.problems.Add(l.unusedTags(files, value.tags, platform)...)
		dirs := map[string]bool{platformDir: true}
		for instance := range l.inputs {
			dirs[instance.Path.Value] = true
		}
		// No instance's output depends on the search for stray files. Tracked gives
		// the search a record of its own, which keeps its reads out of the cache.
		d.problems.Add(strayFiles(files.Tracked(), dirs)...)
	}
	if d.problems.HasErrors() {
		return nil, d.problems
	}
	return platform, d.problems
}

// platformValue is the platform package once CUE's work is done.
type platformValue struct {
	root *node
	// tags are the -t tags that the package uses.
	tags []string
	// requirementOf returns the `require` of an entry of policies.
	requirementOf func(policy *node) (policyRule, error)
}

// evaluatePlatform runs CUE on platform/. It may return a value beside errors,
// so that the errors of decoding are reported in the same run.
func (l *Loader) evaluatePlatform(files *source.FS) (*platformValue, diag.List) {
	pkg := l.compile(files, packageRef{dir: platformDir}, l.schema().platform)
	if pkg.problems.HasErrors() {
		return nil, pkg.problems
	}
	if err := pkg.value.Validate(); err != nil {
		return nil, pkg.describe(err)
	}
	r := reader{incomplete: func(n *node, err error) diag.List {
		return describe(err, pkg.value, n.position().Or(pkg.position))
	}}
	root := &node{}
	r.read(root, pkg.value, l.schema().platform, 0)
	if r.problems.HasErrors() {
		return nil, r.problems
	}
	problems := checkOverridePatterns(root, pkg.outline)
	root.detach([]*outline{pkg.outline})
	return &platformValue{root: root, tags: pkg.tags, requirementOf: ruleOf}, problems
}

// decoder turns nodes that fit the schema into package spec's types.
type decoder struct {
	// dir is the folder that paths are relative to.
	dir string
	// config is what the platform gives the component.
	config *node
	// helmEngine is the platform's choice for releases.
	helmEngine spec.HelmEngine
	problems   diag.List
}

// path resolves a path that the user wrote.
func (d *decoder) path(text spec.Text) spec.Text {
	joined, err := source.Join(d.dir, text.Value)
	if text.Value == "" {
		err = errors.New("the path is empty")
	}
	d.problems.Add(diag.From(err, text.Position)...)
	return spec.Text{Value: joined, Position: text.Position}
}

func (d *decoder) paths(n *node) []spec.Text {
	var paths []spec.Text
	for _, text := range n.names() {
		paths = append(paths, d.path(text))
	}
	return paths
}

// patterns is paths for patterns. Characters such as [ in the name of the decoder's
// own folder are quoted, so that they do not become part of a pattern.
func (d *decoder) patterns(n *node) []spec.Text {
	quoted := decoder{dir: source.QuotePattern(d.dir)}
	patterns := quoted.paths(n)
	d.problems.Add(quoted.problems...)
	return patterns
}

// checkLabel reports a name that is not a DNS label. what says what is named, such as "a cluster".
func (d *decoder) checkLabel(n *node, what, name string) {
	if !spec.IsLabel(name) {
		d.problems.Add(n.errorf(code.InvalidSetting, "%q cannot be the name of %s", name, what).
			WithHint("use at most 63 lower-case letters, digits and inner hyphens"))
	}
}

// platformDecoder decodes the platform package.
type platformDecoder struct {
	decoder
	loader        *Loader
	root          *node
	requirementOf func(policy *node) (policyRule, error)
	drafts        map[string]*clusterDraft
}

// clusterDraft is a cluster while its instances are being collected.
type clusterDraft struct {
	cluster *spec.Cluster
	node    *node
	// flux is the platform's flux settings with the cluster's overrides applied.
	flux   *node
	placed []placement
	// disabled holds the addresses of disabled instances. A disabled project has
	// an address without a name.
	disabled map[spec.Address]bool
}

// placement is an instance whose dependencies are not resolved yet.
type placement struct {
	instance  *spec.Instance
	dependsOn *node
}

func (d *platformDecoder) platform() *spec.Platform {
	platform := &spec.Platform{Repositories: map[string]spec.RepositoryAccess{}}
	platform.Waves = d.waves()
	for _, n := range d.root.get("clusters").sorted() {
		s := d.clusterDraft(n)
		d.drafts[n.key] = s
		d.loader.clusters[n.key] = n
		platform.Clusters = append(platform.Clusters, s.cluster)
	}
	for _, n := range d.root.get("projects").sorted() {
		d.project(n, platform.Clusters)
	}
	for _, cluster := range platform.Clusters {
		d.resolveDependencies(d.drafts[cluster.Name])
		slices.SortFunc(cluster.Instances, func(a, b *spec.Instance) int { return a.Address.Compare(b.Address) })
		cluster.Written = cluster.Instances
	}
	d.checkWavesHaveClusters(platform)
	for _, n := range d.root.get("repositories").items() {
		platform.Repositories[n.key] = d.repository(n)
	}
	for _, n := range d.root.get("policies").sorted() {
		platform.Policies = append(platform.Policies, d.policy(n))
	}
	return platform
}

// clusterDraft decodes a cluster, and places the instances that the cluster itself lists.
func (d *platformDecoder) clusterDraft(n *node) *clusterDraft {
	d.checkLabel(n, "a cluster", n.key)
	s := &clusterDraft{node: n, flux: layer(d.root.get("flux"), n.get("flux")), disabled: map[spec.Address]bool{}}
	s.cluster = &spec.Cluster{
		Name:        n.key,
		Edition:     d.edition(n, d.edition(d.root, spec.FirstEdition)),
		KubeVersion: d.kubeVersion(n.get("kubeVersion")),
		APIVersions: d.apiVersions(n.get("apiVersions")),
		Existing:    d.existing(n.get("existing")),
		Labels:      n.get("labels").labels(),
		Context:     n.get("context").text(),
		Wave:        d.wave(n),
		Flux:        d.flux(s.flux),
		Position:    n.position(),
	}
	s.cluster.CRDs, s.cluster.RemoteCRDs = d.crds(n.get("crds"))
	for _, api := range n.get("apiVersions").items() {
		if api.scalar == false {
			s.cluster.DeclinedAPIs = append(s.cluster.DeclinedAPIs, api.key)
		}
	}
	for _, group := range n.get("scopes").sorted() {
		for _, kind := range group.sorted() {
			s.cluster.Scopes = append(s.cluster.Scopes, manifest.CRD{
				GroupKind:     manifest.GroupKind{Group: group.key, Kind: kind.key},
				ClusterScoped: kind.text() == "Cluster",
			})
		}
	}
	for _, settings := range n.get("components").items() {
		d.checkInstanceName(settings)
		d.place(s, spec.Address{Cluster: n.key, Name: settings.key}, settings, nil)
	}
	return s
}

func (d *platformDecoder) kubeVersion(n *node) spec.KubeVersion {
	version, ok := spec.ParseKubeVersion(n.text())
	if !ok {
		d.problems.Add(n.errorf(code.InvalidSetting, "%q is not a Kubernetes version", n.text()).WithHint(`write "1.34", "1.34.2" or "v1.34.2"`))
	}
	version.Position = n.position()
	return version
}

func (d *platformDecoder) apiVersions(n *node) []string {
	var versions []string
	for _, text := range n.names() {
		if !isAPIVersion(text.Value) {
			d.problems.Add(diag.Errorf(code.InvalidSetting, text.Position, "%q is not an API version", text.Value).At(n.owner()).
				WithHint("write group/version or group/version/Kind"))
		}
		versions = append(versions, text.Value)
	}
	return versions
}

// isAPIVersion reports whether text has the form [group/]version[/Kind].
func isAPIVersion(text string) bool {
	parts := strings.Split(text, "/")
	if len(parts) > 3 || slices.Contains(parts, "") {
		return false
	}
	isVersion := func(part string) bool { return len(part) > 1 && part[0] == 'v' && spec.IsLabel(part) }
	// The version is the first part in the core group, and the second in any other.
	return slices.ContainsFunc(parts[:min(2, len(parts))], isVersion)
}

func (d *platformDecoder) checkInstanceName(n *node) {
	d.checkLabel(n, "an instance", n.key)
	if n.key == "flux-system" || n.key == spec.NamespacesInstance || n.key == spec.ProjectInstance {
		d.problems.Add(n.errorf(code.InvalidSetting, "the instance name %q is reserved", n.key).
			WithHint("choose another name, and set path if the folder keeps this one"))
	}
}

// place adds an instance to a cluster. project holds the settings of its
// project on that cluster, if it has one.
func (d *platformDecoder) place(s *clusterDraft, address spec.Address, settings, project *node) {
	if settings.get("disabled").flag(false) {
		s.disabled[address] = true
		return
	}
	instance := &spec.Instance{
		Address:           address,
		Cluster:           s.cluster,
		Edition:           d.edition(settings, d.edition(project, s.cluster.Edition)),
		HelmEngine:        spec.HelmEngine(d.root.get("helm").get("engine").textOr(string(spec.HelmV3))),
		Accept:            d.acceptances(settings.get("accept")),
		Path:              spec.Text{Value: "components/" + address.Name, Position: settings.position()},
		Namespace:         address.Name,
		Labels:            layer(project.get("labels"), settings.get("labels")).labels(),
		Patches:           d.patches(settings.get("patches")),
		Flux:              s.cluster.Flux,
		Substitute:        d.variables(settings.get("substitute")),
		AlreadyRun:        settings.get("alreadyRun").names(),
		InferDependencies: settings.get("inferDependencies").flag(true),
		Frozen:            settings.get("frozen").flag(false),
		Staged:            s.cluster.Wave > 0 && settings.get("staged").flag(project.get("staged").flag(true)),
		Position:          settings.position(),
	}
	if n := settings.get("path"); n != nil {
		instance.Path = d.path(n.located())
	}
	if project != nil {
		instance.ProjectNamespace = project.get("namespace").textOr(address.Project)
		instance.Namespace = instance.ProjectNamespace
		instance.NamespaceGiven = true
		instance.Grants = d.targets(project.get("grants"))
	}
	if n := settings.get("namespace"); n != nil {
		d.checkLabel(n, "a namespace", n.text())
		instance.Namespace = n.text()
		instance.NamespaceGiven = true
	}
	if own := layer(project.get("flux"), settings.get("flux")); own != nil {
		instance.Flux = d.instanceFlux(s, own)
	}
	s.cluster.Instances = append(s.cluster.Instances, instance)
	s.placed = append(s.placed, placement{instance: instance, dependsOn: settings.get("dependsOn")})
	d.loader.inputs[instance] = inputs{platform: d.root, cluster: s.node, project: project, settings: settings}
}

// instanceFlux applies an instance's own flux settings to those of its cluster.
func (d *platformDecoder) instanceFlux(s *clusterDraft, own *node) spec.Flux {
	flux := d.flux(layer(s.flux, own))
	// Flux looks for the source in the Kustomization's namespace. A Kustomization
	// in another namespace must therefore name the namespace of the cluster's source.
	clusterNamespace := s.cluster.Flux.Namespace
	usesClusterSource := own.get("sourceRef") == nil
	namesSourceNamespace := manifest.Dig(flux.Spec.Fields, "sourceRef", "namespace") != nil
	if flux.Namespace != clusterNamespace && usesClusterSource && !namesSourceNamespace {
		flux.Spec.Fields = manifest.With(flux.Spec.Fields, clusterNamespace, "sourceRef", "namespace")
	}
	return flux
}

// flux decodes flux settings. namespace and path are platen's own fields, and
// the others go into the spec of each Kustomization.
func (d *platformDecoder) flux(n *node) spec.Flux {
	flux := spec.Flux{Namespace: "flux-system", Path: "rendered", Spec: n.data()}
	delete(flux.Spec.Fields, "namespace")
	delete(flux.Spec.Fields, "path")
	d.checkFluxDependencies(n.get("dependsOn"))
	if namespace := n.get("namespace"); namespace != nil {
		d.checkLabel(namespace, "a namespace", namespace.text())
		flux.Namespace = namespace.text()
	}
	if dir := n.get("path"); dir != nil {
		var err error
		flux.Path, err = source.Join(".", strings.TrimPrefix(dir.text(), "/"))
		if err != nil {
			d.problems.Add(dir.errorf(code.InvalidSetting, "%q is not a path inside the Flux source", dir.text()).
				WithHint(`say where rendered/ sits in it, such as "./infra/rendered"`))
		}
	}
	return flux
}
