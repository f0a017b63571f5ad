// Package helm turns a chart and its values into objects, with the engine of
// Helm 3 or 4, as `helm template --include-crds` would on a real cluster.
//
// It also reports what Helm passes over in silence: values that do nothing,
// and output that differs from one render to the next.
package helm

import (
	"io"
	"log"
	"slices"
	"sync"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Renderer renders the releases of one run and shares work between them. It is
// safe for concurrent use.
type Renderer struct {
	charts       parallel.Once[chartKey, *parsedChart]
	capabilities parallel.Once[*spec.Cluster, engine.Capabilities]
	valuesFiles  source.Memo[valuesKey, valuesFile]
	documents    documentCache
}

// chartKey holds the folder too, because two folders with the same files have one digest.
type chartKey struct {
	digest, dir string
	helm        engine.Engine
}

// NewRenderer returns a Renderer for one run.
func NewRenderer() *Renderer { return &Renderer{} }

// Request is a release to render for a cluster.
type Request struct {
	Release   spec.Release
	Chart     *charts.Chart
	Namespace string
	Cluster   *spec.Cluster
	Edition   spec.Edition
	// Files holds the values files.
	Files *source.FS
	// EditValuesFile, if set, changes the text of each values file before it is parsed.
	EditValuesFile func(name string, data []byte) ([]byte, diag.List)
	// IsExcluded reports whether the caller will drop an object. The output still
	// holds that object, but nothing is warned of for its sake.
	IsExcluded func(*manifest.Object) bool
	// Alone calls work while the caller's other jobs stand still.
	Alone func(work func())
}

// Output is what a release renders.
type Output struct {
	Objects []*manifest.Object
	// Variant is nil unless the objects depend on chance, the clock or map
	// order. It is then a second rendering in which those turned out otherwise.
	Variant []*manifest.Object
	// Upgrade is nil unless the release has no renderAs and an upgrade would render
	// other objects. It is then that rendering.
	Upgrade []*manifest.Object
	// MissingAPIs are the APIs that templates asked for and the cluster lacks,
	// sorted, each as group/version or group/version/Kind.
	MissingAPIs []string

	// causes returns each unstable call with the objects that result when only
	// that call turns out otherwise.
	causes func() []cause
	// secrets tries the chart's values that may name a Secret of the user's.
	secrets func() *secretSearch
}

// SilenceLog discards what Helm's SDK writes to the standard logger. Render
// reports the part of it that matters as problems.
func SilenceLog() { log.SetOutput(io.Discard) }

// Render renders one release. The output is nil if there are errors. Problems
// carry no address.
func (r *Renderer) Render(req Request) (*Output, diag.List) {
	output, problems := r.render(req)
	if problems.HasErrors() {
		r.suggestHelm4(req, problems)
	}
	return output, problems
}

func (r *Renderer) render(req Request) (*Output, diag.List) {
	rel, problems := r.newRelease(req)
	if problems.HasErrors() {
		return nil, problems
	}
	problems.Add(rel.checkShapes()...)
	run, more := rel.render(rel.values.merged)
	problems.Add(more...)
	if problems.HasErrors() {
		return nil, problems
	}
	objects, more := rel.objects(run)
	problems.Add(more...)
	problems.Add(rel.checkDefaults(run)...)
	problems.Add(rel.checkKeys(run)...)
	problems.Add(rel.checkNumbers(run, slices.DeleteFunc(slices.Clone(objects), rel.isExcluded))...)
	problems.Add(rel.checkLookups(run, objects)...)
	if problems.HasErrors() {
		return nil, problems
	}
	output := &Output{Objects: objects, MissingAPIs: rel.missingAPIs(run)}
	output.secrets = sync.OnceValue(func() *secretSearch { return rel.searchSecrets(output) })
	problems.Add(rel.checkOwnAPIs(run, output.MissingAPIs)...)
	problems.Add(rel.addVariant(output, run)...)
	if problems.HasErrors() {
		return nil, problems
	}
	rel.addUpgrade(output)
	return output, problems
}
