package helm

import (
	"context"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
)

// tracer answers and records the callbacks of one execution. To Helm it is a
// cluster client, of which Helm uses only Get.
type tracer struct {
	dynamic.NamespaceableResourceInterface

	mode
	// unstable and lookups hold each call once, in the order made.
	unstable, lookups []call
	// draws counts the texts that each call has made up.
	draws map[call]uint64
	asked []question
	// decrypted maps what encryptAES returned to what it was given.
	decrypted map[string]string
	// pems holds the made-up certificates and keys.
	pems   []string
	budget budget
	// course is filled in only under a probe.
	course *course
	// tplSites are the sites that a probe has added to texts of tpl. Their numbers follow the probe's own.
	tplSites []site
	// firstCycle is the call that put a map inside itself, and cycleUse the call
	// that would have read such a map without end. Each is nil if there is none.
	firstCycle, cycleUse *call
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
	text = applyEdits(text, edits)
	if c.tracer.probe != nil {
		return c.probeTplText(text), nil
	}
	return text, nil
}

// record adds a call of function at this site to calls, unless it is there already.
func (c callback) record(calls *[]call, function string) call {
	made := call{c.site, function}
	if !slices.Contains(*calls, made) {
		*calls = append(*calls, made)
	}
	return made
}
