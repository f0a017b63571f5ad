package load

import (
	"cuelang.org/go/cue"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// component compiles the component that a path names once, for all instances that use it.
func (l *Loader) component(files *source.FS, path string) *cuePackage {
	return l.components.Do(files, path, func(files *source.FS) *cuePackage {
		ref, problems := l.findComponent(files, path)
		if problems.HasErrors() {
			return &cuePackage{problems: problems}
		}
		return l.compile(files, ref, l.schema().component)
	})
}

// Compile loads an instance's component with its imports, and does not evaluate it.
func (l *Loader) Compile(files *source.FS, instance *spec.Instance) diag.List {
	return diag.From(l.component(files, instance.Path.Value).problems, instance.Path.Position)
}

// Component evaluates an instance's component. The result is nil if there are errors.
func (l *Loader) Component(files *source.FS, instance *spec.Instance) (*spec.Component, diag.List) {
	pkg := l.component(files, instance.Path.Value)
	if pkg.problems.HasErrors() {
		return nil, diag.From(pkg.problems, instance.Path.Position)
	}
	e := evaluation{pkg: pkg, instance: instance, inputs: l.inputs[instance]}
	value, problems := e.evaluate()
	if problems.HasErrors() {
		return nil, problems
	}
	r := reader{incomplete: func(n *node, err error) diag.List { return e.describe(err, value, n.position()) }}
	root := &node{}
	r.read(root, value, l.schema().component, 0)
	if r.problems.HasErrors() {
		return nil, diag.From(r.problems, pkg.position)
	}
	d := decoder{dir: pkg.dir, config: e.given(), helmEngine: instance.HelmEngine}
	component := d.component(root)
	component.Position = pkg.position
	d.problems.Add(diag.From(l.modules.checkVendored(files, pkg.modules), instance.Path.Position)...)
	if d.problems.HasErrors() {
		return nil, d.problems
	}
	return component, d.problems
}

func (d *decoder) component(n *node) *spec.Component {
	component := &spec.Component{
		Dir:           d.dir,
		Files:         d.files(n.get("files")),
		URLs:          d.urls(n.get("urls")),
		Exclude:       d.targets(n.get("exclude")),
		Patches:       d.patches(n.get("patches")),
		Kustomization: n.get("kustomization").data(),
		Accept:        d.acceptances(n.get("accept")),
		Unchecked:     d.targets(n.get("unchecked")),
		Pre:           d.targets(n.get("stages").get("pre")),
		Post:          d.targets(n.get("stages").get("post")),
		AllowEmpty:    n.get("allowEmpty").flag(false),
	}
	for _, release := range n.get("helm").sorted() {
		component.Releases = append(component.Releases, d.release(release))
	}
	for _, base := range n.get("kustomize").sorted() {
		component.Bases = append(component.Bases, d.base(base))
	}
	for _, kind := range n.get("resources").items() {
		for _, resource := range kind.items() {
			component.Resources = append(component.Resources, d.resource(kind.key, resource)...)
		}
	}
	for _, name := range n.get("allowSecrets").names() {
		component.AllowSecrets = append(component.AllowSecrets, name.Value)
	}
	return component
}

// resource decodes the entry resources.KIND.NAME. The keys supply the object's
// kind and its default name. A List yields several objects.
func (d *decoder) resource(kind string, n *node) []*manifest.Object {
	fields := n.data().Fields
	if given := n.get("kind"); given != nil && given.text() != kind {
		d.problems.Add(given.errorf(code.InvalidSetting, "%s: the kind differs from the key %s", n.path(), kind).WithHint("the key gives the kind: remove this field"))
	}
	if n.get("apiVersion").text() == "" {
		d.problems.Add(n.errorf(code.MissingSetting, "%s lacks apiVersion", n.path()).WithHint(`add it, such as apiVersion: "v1"`))
		return nil
	}
	if metadata := n.get("metadata"); metadata != nil && metadata.kind != cue.StructKind {
		d.problems.Add(wrongKind(metadata, &shape{kind: cue.StructKind}))
		return nil
	}
	fields["kind"] = kind
	if n.get("metadata").get("name") == nil && kind != "List" {
		fields = manifest.With(fields, n.key, "metadata", "name")
	}
	objects, problems := manifest.Objects(fields, d.dir, n.locate)
	d.problems.Add(problems...)
	return objects
}
