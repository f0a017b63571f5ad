package load

import (
	"encoding/json"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// A release stores an instance's settings with all that they inherit filled in. They
// then mean the same whatever becomes of the platform, the cluster and the project.

// isStoredAsWritten reports whether a release takes a field of an instance, or of a
// project for its own instance, as it is. StoredSettings works out the others, or
// they are always the work tree's.
func isStoredAsWritten(key string) bool {
	workedOut := []string{"path", "edition", "labels", "dependsOn", "flux", "grants", "project", "helm"}
	ofWorkTree := []string{"frozen", "staged", "disabled", "components", "clusters", "clusterSelector"}
	return !slices.Contains(workedOut, key) && !slices.Contains(ofWorkTree, key)
}

// StoredSettings returns an instance's settings as a release stores them.
func (l *Loader) StoredSettings(instance *spec.Instance) json.RawMessage {
	in := l.inputs[instance]
	flux := manifest.With(instance.Flux.Spec.Fields, instance.Flux.Namespace, "namespace")
	labels := map[string]any{}
	for key, value := range instance.Labels {
		labels[key] = value
	}
	var dependsOn []any
	for _, dependency := range instance.DependsOn {
		dependsOn = append(dependsOn, dependency.Address.Local())
	}
	stored := nodeOf(map[string]any{
		"path":      instance.Path.Value,
		"edition":   int64(instance.Edition),
		"labels":    labels,
		"dependsOn": dependsOn,
		"flux":      manifest.With(flux, instance.Flux.Path, "path"),
	})
	// The nodes below are the platform's own, so they keep their parents.
	for _, child := range in.settings.sorted() {
		if isStoredAsWritten(child.key) {
			stored.children = append(stored.children, child)
		}
	}
	if in.project != nil {
		project := withKey(nodeOf(map[string]any{"namespace": instance.ProjectNamespace}), "project", stored)
		if grants := in.project.get("grants"); grants != nil {
			project.children = append(project.children, grants)
		}
		stored.children = append(stored.children, project)
	}
	if helm := in.platform.get("helm"); helm != nil {
		stored.children = append(stored.children, helm)
	}
	return stored.appendJSON(nil)
}

// SettingKeys reads the path of a setting, such as config.replicas.
func SettingKeys(field string) ([]string, error) {
	path, err := manifest.ParsePath(field)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, segment := range path {
		if segment.IsIndex {
			return nil, diag.Errorf(code.Usage, diag.Position{}, "%s is within a list, and a list is one setting", field).
				WithHint("name the whole list: %s", manifest.Keys(keys...))
		}
		keys = append(keys, segment.Key)
	}
	if len(keys) == 0 {
		return nil, diag.Errorf(code.Usage, diag.Position{}, "the path of the setting is empty").WithHint("write one such as config.replicas")
	}
	return keys, nil
}

// StoredField returns one field of stored settings, or nil if they lack it.
func StoredField(settings json.RawMessage, keys []string) json.RawMessage {
	root, err := parseStored(settings, "")
	field, found := root.find(manifest.Keys(keys...))
	if err != nil || !found {
		return nil
	}
	return field.appendJSON(nil)
}

// WithStoredField returns stored settings in which a field has another value. A nil
// value removes the field.
func WithStoredField(settings json.RawMessage, field string, value json.RawMessage) (json.RawMessage, error) {
	keys, err := SettingKeys(field)
	if err != nil {
		return nil, err
	}
	root, err := parseStored(settings, "")
	if err != nil {
		return nil, err
	}
	var replacement *node
	if value != nil {
		replacement, err = parseStored(value, "")
		if err != nil {
			return nil, err
		}
	}
	root.put(keys, replacement)
	return root.appendJSON(nil), nil
}

// StoredInstance returns the instance that stored settings describe. file is where
// they are stored. Like Platform, it must not run beside other calls.
func (l *Loader) StoredInstance(cluster *spec.Cluster, address spec.Address, settings json.RawMessage, file string) (*spec.Instance, diag.List) {
	root, err := parseStored(settings, file)
	if err != nil || root.kind != cue.StructKind {
		return nil, diag.List{diag.Errorf(code.DamagedRelease, diag.Position{File: file}, "the settings of %s cannot be read", address)}
	}
	// The draft has a copy of the cluster, so that the real one does not gain the instance.
	bare := *cluster
	bare.Instances = nil
	bare.Flux = spec.Flux{Namespace: root.get("flux").get("namespace").text()}
	draft := &clusterDraft{cluster: &bare, node: l.clusters[cluster.Name]}
	d := platformDecoder{loader: l, root: root}
	d.place(draft, address, root, root.get("project"))
	if d.problems.HasErrors() || len(bare.Instances) == 0 {
		return nil, d.problems
	}
	instance := bare.Instances[0]
	instance.Cluster = cluster
	for _, name := range root.get("dependsOn").names() {
		to := spec.Address{Cluster: cluster.Name, Name: name.Value}
		if project, local, isInProject := strings.Cut(name.Value, "/"); isInProject {
			to.Project = project
			to.Name = local
		}
		instance.DependsOn = append(instance.DependsOn, spec.Dependency{Address: to, Position: name.Position})
	}
	return instance, nil
}

// ForRelease returns a Loader for the files of a release. It knows the same instances
// as l, and compiles their components anew, with the release's own tags.
func (l *Loader) ForRelease(tags []string) *Loader {
	return &Loader{tags: tags, env: l.env, modules: l.modules, schema: l.schema, inputs: l.inputs, clusters: l.clusters}
}

// TagsOf returns the values of -t that an instance's component takes.
func (l *Loader) TagsOf(files *source.FS, instance *spec.Instance) []string {
	return l.component(files, instance.Path.Value).tags
}
