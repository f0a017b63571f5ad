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
			g.define(api.Type()).setObjectType(api.APIVersion, api.Kind)
		}
	}
	files := Files{}
	for dir, pkg := range g.packages {
		file := newFile(dir, pkg.imports)
		for _, name := range slices.Sorted(maps.Keys(pkg.definitions)) {
			file.definition(name, "", pkg.definitions[name])
		}
		files[Dir+"/"+dir+"/types.cue"] = file.Bytes()
	}
	return files
}

// kubeTypes collects the definitions for some minor versions of Kubernetes.
type kubeTypes struct {
	minors []int
	// packages holds each package by its folder below Dir.
	packages map[string]*kubePackage
}

type kubePackage struct {
	// imports maps aliases to folders.
	imports     map[string]string
	definitions map[string]*shape
}

// placeOf returns where a type is defined. For core.v1.PodSpec, that is the
// folder kube/core/v1, the import alias corev1 and the name PodSpec.
func placeOf(typeName string) (dir, alias, name string) {
	dot := strings.LastIndex(typeName, ".")
	qualifier := typeName[:dot]
	dir = "kube/" + strings.ReplaceAll(qualifier, ".", "/")
	alias = strings.ReplaceAll(qualifier, ".", "")
	return dir, alias, typeName[dot+1:]
}

// define adds a struct type and all that it refers to, and returns its shape.
func (g *kubeTypes) define(t *kube.Type) *shape {
	dir, _, name := placeOf(t.Name)
	if g.packages[dir] == nil {
		g.packages[dir] = &kubePackage{imports: map[string]string{}, definitions: map[string]*shape{}}
	}
	pkg := g.packages[dir]
	if known := pkg.definitions[name]; known != nil {
		return known
	}
	// The definition is stored before its fields are read, because a type can refer to itself.
	s := closedStruct()
	pkg.definitions[name] = s
	for _, f := range t.Fields {
		if !slices.ContainsFunc(g.minors, f.Exists.Has) {
			continue
		}
		s.fields[f.Name] = optional(g.reference(f.Type, pkg))
		someVersionLacksIt := slices.ContainsFunc(g.minors, func(minor int) bool { return !f.Exists.Has(minor) })
		if f.Required && !someVersionLacksIt {
			s.fields[f.Name].marker = requiredField
		}
	}
	return s
}

// reference returns a type as the package from must write it.
func (g *kubeTypes) reference(t *kube.Type, from *kubePackage) *shape {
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
		return &shape{items: g.reference(t.Elem, from)}
	case kube.Map:
		return mapOf(g.reference(t.Elem, from))
	}
	if len(t.Enum) == 0 {
		return &shape{leaf: kubeLeaves[t.Shape]}
	}
	var choices []string
	for _, choice := range t.Enum {
		choices = append(choices, quote(choice))
	}
	// The API server takes an empty string for a field that is not set.
	choices = append(choices, `""`)
	return &shape{leaf: strings.Join(choices, " | ")}
}

// kubeLeaves holds the CUE for each of the API's scalar types.
var kubeLeaves = map[kube.Shape]string{
	kube.String:      "string",
	kube.Bool:        "bool",
	kube.Int32:       "int32",
	kube.Int64:       "int64",
	kube.Number:      "number",
	kube.Time:        "null | string",
	kube.IntOrString: "int | string",
	kube.Quantity:    "number | string",
	kube.Bytes:       "string | bytes",
}

// metadataShape returns the type of metadata, in a file that imports it as metaAlias.
func metadataShape() *shape { return &shape{leaf: metaAlias + ".#ObjectMeta"} }
