package helm

import (
	"context"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// tracer answers and records the callbacks of one execution. To Helm it is a
// cluster client, of which Helm uses only Get.
type tracer struct {
	dynamic.NamespaceableResourceInterface

	// flip selects the unstable calls that give their second result. nil selects none.
	flip func(call) bool
	// unstable and lookups hold each call once, in the order made.
	unstable, lookups []call
	// draws counts the texts that each call has made up.
	draws map[call]uint64
	// asked holds the arguments of APIVersions.Has.
	asked []string
	// decrypted maps what encryptAES returned to what it was given.
	decrypted map[string]string
	// pems holds the made-up certificates and keys.
	pems   []string
	budget budget
}

// call is a function at a site. A function inside a tpl string has the site of tpl.
type call struct {
	site     int
	function string
}

// callback is the value whose methods instrumented templates call.
type callback struct {
	tracer *tracer
	site   int
}

// GetClientFor implements Helm's ClientProvider.
func (t *tracer) GetClientFor(_, _ string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return t, false, nil
}

// Get returns the callback for the site that name numbers.
func (t *tracer) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	site, err := strconv.Atoi(name)
	return &unstructured.Unstructured{Object: map[string]any{callbackKey: callback{t, site}}}, err
}

// Template instruments the text that tpl is about to run.
func (c callback) Template(text string) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if err := c.descend(); err != nil {
		return "", err
	}
	edits := instrument(text, func(int) int { return c.site })
	return applyEdits(text, edits), nil
}

// Asked notes the argument of APIVersions.Has.
func (c callback) Asked(api any) any {
	if text, ok := api.(string); ok {
		c.tracer.asked = append(c.tracer.asked, text)
	}
	return api
}

// missingAPIs returns the APIs that templates asked for and that are not available, sorted.
func (t *tracer) missingAPIs(available []string) []string {
	asked := slices.Compact(slices.Sorted(slices.Values(t.asked)))
	return slices.DeleteFunc(asked, func(api string) bool { return slices.Contains(available, api) })
}

// Lookup finds nothing, as under `helm template`.
func (c callback) Lookup(_, _, _, _ string) map[string]any {
	c.record(&c.tracer.lookups, "lookup")
	return map[string]any{}
}

// GetHostByName finds nothing, as under Helm without --enable-dns.
func (c callback) GetHostByName(string) string {
	c.record(&c.tracer.lookups, "getHostByName")
	return ""
}

// record adds a call of function at this site to calls, unless it is there already.
func (c callback) record(calls *[]call, function string) call {
	made := call{c.site, function}
	if !slices.Contains(*calls, made) {
		*calls = append(*calls, made)
	}
	return made
}

// checkLookups warns once a release, since one setting accepts all of its calls.
func (rel *release) checkLookups(run *execution, objects []*manifest.Object) diag.List {
	if rel.AllowLookup {
		return nil
	}
	for _, made := range run.lookups {
		site := rel.chart.sites[made.site]
		if isNotes(site.file.path) || rel.yieldsOnlyDroppedHooks(run, site.file, objects) {
			continue
		}
		return diag.List{diag.Warnf(code.ChartLookup, site.position(), "%s finds nothing, because rendering asks no cluster and no network", made.function).
			WithHint("give the chart what it looks for through its values; if the output is right as it is,\nset allowLookup: true on release %s", rel.Name)}
	}
	return nil
}

func (rel *release) yieldsOnlyDroppedHooks(run *execution, file *templateFile, objects []*manifest.Object) bool {
	if slices.ContainsFunc(objects, func(o *manifest.Object) bool { return o.Source == file.path }) {
		return false
	}
	for name, template := range rel.chart.templatesOf(run.chart) {
		if template == file && strings.Contains(run.texts[name], hookAnnotation) {
			return true
		}
	}
	return false
}
