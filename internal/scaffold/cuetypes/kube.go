package cuetypes

import (
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/kube"
)

const (
	objectMeta = "meta.v1.ObjectMeta"
	metaAlias  = "metav1"
)

// kubernetesTypes returns a package for each API version that any of these minor
// versions can serve, with the fields that any of them has.
func kubernetesTypes(minors []int) Files {
	if len(minors) == 0 {
		minors = []int{kube.Newest}
	}
	g := &kubeTypes{minors: minors, packages: map[string]*kubePackage{}}
	g.define(kube.TypeNamed(objectMeta))
	for _, api := range kube.APIs() {
		if slices.ContainsFunc(minors, api.Exists.Has) {
			g.define(api.Type()).identify(api.APIVersion, api.Kind)
		}
	}
	files := Files{}
	for dir, pkg := range g.packages {
		w := newFile(dir, pkg.imports)
		for _, name := range slices.Sorted(maps.Keys(pkg.definitions)) {
			w.definition(name, "", pkg.definitions[name])
		}
		files[Dir+"/"+dir+"/types.cue"] = w.Bytes()
	}
	return files
}

type kubeTypes struct {
	minors   []int
	packages map[string]*kubePackage
}

type kubePackage struct {
	imports     map[string]string
	definitions map[string]*shape
}

// placeOf splits a name such as core.v1.PodSpec.
func placeOf(typeName string) (dir, alias, name string) {
	dot := strings.LastIndex(typeName, ".")
	return "kube/" + strings.ReplaceAll(typeName[:dot], ".", "/"), strings.ReplaceAll(typeName[:dot], ".", ""), typeName[dot+1:]
}

func (g *kubeTypes) define(t *kube.Type) *shape {
	dir, _, name := placeOf(t.Name)
	if g.packages[dir] == nil {
		g.packages[dir] = &kubePackage{imports: map[string]string{}, definitions: map[string]*shape{}}
	}
	pkg := g.packages[dir]
	if pkg.definitions[name] != nil {
		return pkg.definitions[name]
	}
	s := newStruct()
	pkg.definitions[name] = s
	for _, f := range t.Fields {
		if slices.ContainsFunc(g.minors, f.Exists.Has) {
			s.fields[f.Name] = optional(g.use(f.Type, pkg))
			if f.Required && !slices.ContainsFunc(g.minors, func(minor int) bool { return !f.Exists.Has(minor) }) {
				s.fields[f.Name].marker = "!"
			}
		}
	}
	return s
}

// use returns a type as it is written in a package.
func (g *kubeTypes) use(t *kube.Type, from *kubePackage) *shape {
	switch t.Shape {
	case kube.Struct:
		g.define(t)
		dir, alias, name := placeOf(t.Name)
		if g.packages[dir] == from {
			return &shape{leaf: "#" + name}
		}
		from.imports[alias] = dir
		return &shape{leaf: alias + ".#" + name}
	case kube.List:
		return &shape{items: g.use(t.Elem, from)}
	case kube.Map:
		return &shape{fields: map[string]*field{}, rest: g.use(t.Elem, from)}
	}
	if len(t.Enum) > 0 {
		choices := make([]string, len(t.Enum))
		for i, choice := range t.Enum {
			choices[i] = quote(choice)
		}
		return &shape{leaf: strings.Join(append(choices, `""`), " | ")}
	}
	return &shape{leaf: map[kube.Shape]string{
		kube.String: "string", kube.Bool: "bool", kube.Int32: "int32", kube.Int64: "int64", kube.Number: "number", kube.Time: "null | string",
		kube.IntOrString: "int | string", kube.Quantity: "number | string", kube.Bytes: "string | bytes",
	}[t.Shape]}
}
