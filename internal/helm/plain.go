package helm

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Plain is a release for Helm 4 alone, as helm-controller runs it: no template is edited
// and nothing is checked. `platen import` compares a render with its result.
type Plain struct {
	engine.Release
	Files []charts.File
	// Values must have numbers as Helm has them. See ValuesAsRead.
	Values  map[string]any
	Cluster *spec.Cluster
	// SkipCRDs leaves out the crds/ folders.
	SkipCRDs bool
	// AddsFinalNewline ends each document as Helm's command does, which helm-controller does not.
	AddsFinalNewline bool
}

// Render returns the CRDs of the crds/ folders, and the objects of the templates with
// their install and upgrade hooks. Its errors may quote a value.
func (p Plain) Render() (crds, objects []*manifest.Object, err error) {
	helm := engineOf(spec.HelmV4)
	files := make([]engine.File, len(p.Files))
	for i, file := range p.Files {
		files[i] = engine.File(file)
	}
	loaded, err := helm.Load(files)
	if err != nil {
		return nil, nil, err
	}
	prepared, err := loaded.Prepare(manifest.Clone(p.Values), p.Release)
	if err != nil {
		return nil, nil, err
	}
	cluster := *p.Cluster
	if !p.SkipCRDs {
		crds = plainCRDs(prepared.Top())
	}
	// Helm creates the CRDs before it asks the cluster for its APIs.
	cluster.APIVersions = slices.Concat(cluster.APIVersions, DefinedAPIs(crds))
	texts, err := prepared.Render(engine.Cluster{Capabilities: capabilitiesOf(&cluster), Client: emptyCluster{}})
	if err != nil {
		return nil, nil, err
	}
	var problems diag.List
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if isNotes(name) {
			continue
		}
		for _, text := range helm.SplitDocuments(texts[name]) {
			if p.AddsFinalNewline {
				text += "\n"
			}
			found, more := DecodeOutput(name, []byte(text))
			objects = append(objects, found...)
			problems.Add(more...)
		}
	}
	return crds, objects, problems.Err()
}

// DecodeOutput reads what a template, or `helm template`, has written. It leaves
// out the hooks that take no part in an install or an upgrade, and marks the others.
func DecodeOutput(name string, text []byte) ([]*manifest.Object, diag.List) {
	documents, problems := manifest.Parse(name, text)
	var objects []*manifest.Object
	for _, document := range documents {
		hook, keep, _ := readHook(document.Value, spec.HooksOrdered)
		if !keep {
			continue
		}
		found, more := manifest.Objects(document.Value, name, document.Locate)
		for _, o := range found {
			o.Hook = hook
		}
		objects = append(objects, found...)
		problems.Add(more...)
	}
	return objects, problems
}

// plainCRDs returns the definitions in the crds/ folders. helm-controller drops other kinds there.
func plainCRDs(top *engine.Enabled) []*manifest.Object {
	var crds []*manifest.Object
	eachChart(top, func(c *engine.Enabled) {
		// A render of the same chart reports a file that cannot be read.
		found, _ := decodeCRDs(c.Chart, c.Path)
		crds = append(crds, slices.DeleteFunc(found, func(o *manifest.Object) bool { return !o.IsCRD() })...)
	})
	return crds
}

// DefinedAPIs returns what the CRDs among objects add to a chart's .Capabilities.APIVersions.
func DefinedAPIs(objects []*manifest.Object) []string {
	var apis []string
	for _, o := range objects {
		if !o.IsCRD() {
			continue
		}
		crd := o.Defines()
		for _, version := range crd.Versions {
			apis = append(apis, crd.Group+"/"+version, crd.Group+"/"+version+"/"+crd.Kind)
		}
	}
	return apis
}

// ValuesAsRead returns a copy of values as Helm holds them once it has read them
// from a file: with every number a float.
func ValuesAsRead(values map[string]any) (map[string]any, error) {
	if len(values) == 0 {
		return map[string]any{}, nil
	}
	return engineOf(spec.HelmV4).ReadValues(manifest.AppendYAML(nil, values))
}

// ReadValues reads the first document of a values file as Helm does. That differs from how
// objects are read: a number is a float, and a bare key y is "true".
func ReadValues(text []byte) (map[string]any, error) {
	return engineOf(spec.HelmV3).ReadValues(text)
}

// SetAs is a way in which Helm's command line sets one value.
type SetAs int

// These are --set, --set-string and --set-literal.
const (
	SetTyped SetAs = iota
	SetString
	SetLiteral
)

// Set changes values in place, as the flag does with path=text.
func Set(values map[string]any, as SetAs, path, text string) error {
	parse := strvals.ParseInto
	switch as {
	case SetString:
		parse = strvals.ParseIntoString
	case SetLiteral:
		parse = strvals.ParseLiteralInto
	}
	if parse(path+"="+text, values) != nil {
		// Helm's message quotes the text.
		return errors.New("cannot set " + strings.TrimSpace(path) + " to the given text")
	}
	return nil
}

// emptyCluster answers every lookup as a cluster without the object does.
type emptyCluster struct {
	// The interface is nil: lookup calls only the methods below.
	dynamic.NamespaceableResourceInterface
}

func (c emptyCluster) GetClientFor(_, _ string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return c, false, nil
}

func (emptyCluster) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
}

func (emptyCluster) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
}
