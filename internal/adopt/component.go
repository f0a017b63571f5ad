package adopt

import (
	"maps"
	"path"
	"regexp"
	"slices"

	"platen.dev/platen/internal/adopt/cuetext"
	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/load"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

const valuesFile = "values.yaml"

// component writes the files of one unit in one folder.
type component struct {
	*plan.Unit
	dir        string
	exceptions *exceptions
}

// files returns the component's files by their paths from the root.
func (c component) files() (map[string][]byte, error) {
	var sections []cuetext.Struct
	var rest cuetext.Struct
	var from string
	files := map[string][]byte{}
	if c.Release != nil {
		from = c.Release.From
		sections = append(sections,
			cuetext.Struct{{Comment: "What a cluster can set for itself.", Label: "config", Value: cuetext.Raw("{chart: {...}, values: {...}}")}},
			cuetext.Struct{{Label: "helm", Value: cuetext.Struct{{Label: c.releaseKey(), Value: c.release()}}}},
		)
		if shared := c.Release.Values.Shared; shared != nil {
			files[path.Join(c.dir, valuesFile)] = shared
		}
	}
	if c.Plain != nil {
		from = c.Plain.From
		rest = c.sources()
	}
	rest.Add(string(exclude), c.excluded())
	rest.Add("kustomization", c.lastStep())
	rest.Add(string(allowSecrets), c.exceptions.items(c.Key, allowSecrets))
	rest.Add(string(unchecked), c.exceptions.items(c.Key, unchecked))
	if len(c.Objects()) == 0 {
		rest.Add("allowEmpty", true)
	}
	name := path.Base(c.dir)
	text, err := cuetext.File("Imported from "+from+".", cuetext.Package(name), append(sections, rest)...)
	files[path.Join(c.dir, name+".cue")] = text
	return files, err
}

func (c component) relative(names []string) []string {
	relative := make([]string, len(names))
	for i, name := range names {
		relative[i] = source.Relative(c.dir, name)
	}
	return relative
}

// releaseKey returns the key under helm. The key config would hide the component's own config.
func (c component) releaseKey() string {
	if c.Release.Name == "config" {
		return "release"
	}
	return c.Release.Name
}

func (c component) release() cuetext.Struct {
	r := c.Release
	var fields cuetext.Struct
	if c.releaseKey() != r.Name {
		fields.Add("release", r.Name)
	}
	fields.Add("engine", string(r.Engine))
	fields.Add("chart", c.chart())
	fields.Add("chart", cuetext.Raw("config.chart"))
	files := c.relative(r.Values.Files)
	if r.Values.Shared != nil {
		files = append(files, valuesFile)
	}
	fields.Add("valuesFiles", files)
	fields.Add("values", cuetext.Raw("config.values"))
	if r.SkipCRDs {
		fields.Add("crds", false)
	}
	if r.SkipHooks {
		fields.Add("hooks", string(spec.HooksNone))
	}
	if r.SkipsFinalNewline {
		fields.AddWithComment("As under Flux, a block of text that ends a template gets no last newline.", "finalNewline", false)
	}
	if r.SkipSchema {
		fields.Add(string(skipSchema), true)
	}
	for _, f := range []field{skipSchema, allowLookup} {
		for _, x := range c.exceptions.of(c.Key, f) {
			fields.AddWithComment(x.problem.Message, string(f), true)
		}
	}
	for _, x := range c.exceptions.of(c.Key, renderAs) {
		fields.AddWithComment(x.problem.Message, string(renderAs), x.entry)
	}
	fields.Add(string(uncheckedValues), c.exceptions.items(c.Key, uncheckedValues))
	return fields
}

// versionAsComment stands above each versionAs.
const versionAsComment = "Templates saw this version under Flux. Without it, Pods with the version in a label would restart."

func (c component) chart() cuetext.Struct {
	chart := c.Release.Chart
	var fields cuetext.Struct
	versionAs := cuetext.Default(chart.VersionAs)
	switch {
	case chart.Path.Value != "":
		fields.Add("path", source.Relative(c.dir, chart.Path.Value))
	case chart.Git.IsGit():
		fields.Add("git", cuetext.Struct{{Label: "url", Value: chart.Git.URL}, {Label: "ref", Value: cuetext.Default(chart.Git.Ref)}, {Label: "path", Value: chart.Git.Path}})
	default:
		fields.Add("repo", chart.Repo)
		fields.Add("name", chart.Name)
		fields.Add("version", cuetext.Default(chart.Version.Value))
	}
	if chart.Access.PlainHTTP {
		fields.Add("plainHTTP", true)
	}
	switch {
	case chart.VersionAs == "":
	case chart.Repo == "":
		fields.AddWithComment(versionAsComment, "versionAs", versionAs)
	default:
		// The condition ends the pretence with the next upgrade.
		fields.AddWithComment(versionAsComment, "", cuetext.Raw("if version == "+load.Quote(chart.Version.Value)+" {versionAs: "+string(versionAs)+"}"))
	}
	return fields
}

// sources returns the fields that give the unit's plain objects.
func (c component) sources() cuetext.Struct {
	var fields, bases cuetext.Struct
	names := plan.Names{}
	for _, dir := range c.Plain.Bases {
		base := cuetext.Struct{{Label: "path", Value: source.Relative(c.dir, dir)}}
		if slices.Contains(c.Plain.LooseBases, dir) {
			base.AddWithComment("The base has a patch that matches nothing.", "optionalPatches", true)
		}
		bases.Add(names.Take(path.Base(dir)), base)
	}
	fields.Add("kustomize", bases)
	fields.Add("files", c.relative(c.Plain.Files))
	fields.Add("resources", literalObjects(c.Plain.Literal))
	return fields
}

func (c component) excluded() []any {
	var targets []any
	if c.Plain != nil {
		for _, id := range c.Plain.Exclude {
			targets = append(targets, targetText(id))
		}
	}
	return append(targets, c.exceptions.items(c.Key, exclude)...)
}

// literalObjects returns objects as the field resources takes them.
func literalObjects(objects []*manifest.Object) map[string]any {
	resources := map[string]any{}
	for _, o := range objects {
		key := o.Name()
		for manifest.Dig(resources, o.Kind(), key) != nil {
			key += "/" + o.Namespace()
		}
		resources = manifest.With(resources, manifest.Without(o.Fields, "kind"), o.Kind(), key)
	}
	return resources
}

func (c component) lastStep() map[string]any {
	if c.Plain == nil {
		return c.Release.LastStep
	}
	step := maps.Clone(c.Plain.LastStep)
	if components := manifest.TextsAt(step, "components"); len(components) > 0 {
		step["components"] = c.relative(components)
	}
	return step
}

// versionParts matches what a component says of its chart's version, and the layout that depends on that.
var versionParts = regexp.MustCompile(`if version == .*|(version|versionAs):\s+\*"[^"]*" \| string|// ` + regexp.QuoteMeta(versionAsComment) + `|[\s,]+`)

// withoutVersions returns a text that is the same for components which differ only in their chart's version.
func withoutVersions(text []byte) string { return string(versionParts.ReplaceAll(text, nil)) }
