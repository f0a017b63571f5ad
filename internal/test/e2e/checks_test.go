//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/ssa/normalize"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"platen.dev/platen/internal/manifest"
)

var (
	mutationSeed  = flag.Uint64("seed", 1, "the seed of the mutations")
	mutationCount = flag.Int("mutations", 5000, "how many mutations to try at most")
)

// TestChecksAgreeWithTheServer wants platen to refuse nothing that a strict dry run
// accepts, and to accept nothing that it refuses, but for what the manual names.
func TestChecksAgreeWithTheServer(t *testing.T) {
	c := StartAPIServer(t)
	seeds, crd := c.prepareSeeds("../../check/testdata/valid.yaml")
	mutations := mutate(rand.New(rand.NewPCG(*mutationSeed, 0)), seeds, *mutationCount)
	offline := c.offlineErrors(mutations, crd)
	limits := section(t, "checks.md", "What only a cluster can tell")
	custom := seeds[slices.IndexFunc(seeds, func(o *manifest.Object) bool { return o.Kind() == "Widget" })].GroupKind()
	tally := map[string]int{}
	for i, m := range mutations {
		switch refusal := c.strictDryRun(m.Object); {
		case refusal == nil && offline[i] == "":
			tally["both accept"]++
		case refusal != nil && offline[i] != "":
			tally["both refuse"]++
		case refusal == nil && c.strictDryRun(normalized(t, m.Object)) != nil:
			tally["refused as Flux sends it"]++
		case refusal == nil:
			t.Errorf("false error: %s\n%s", m, offline[i])
		case m.slip == null && m.GroupKind() == custom && c.strictDryRun(c.rendered(m, crd)) == nil:
			tally["accepted as platen writes it"]++
		default:
			kind := kindOfMiss(m, refusal)
			if tally["missed: "+kind]++; kind == "" || !strings.Contains(limits, "| "+kind) {
				t.Errorf("miss of a kind (%q) that the manual does not name: %s\n%.400s", kind, m, refusal)
			}
		}
	}
	summary, _ := json.MarshalIndent(tally, "", "  ")
	t.Log(string(summary))
	if least := len(mutations) / 5; tally["both accept"] < least || tally["both refuse"] < least {
		t.Error("too few mutations are valid, or too few invalid, to show agreement")
	}
}

func section(t *testing.T, page, heading string) string {
	text, err := os.ReadFile("../../../docs/" + page)
	check(t, err)
	_, rest, _ := strings.Cut(string(text), "## "+heading)
	body, _, _ := strings.Cut(rest, "\n## ")
	return body
}

// normalized fills in what Flux does, such as a port's protocol, which can make two ports alike.
func normalized(t testing.TB, o *manifest.Object) *manifest.Object {
	copied := &unstructured.Unstructured{Object: manifest.Clone(o.Fields)}
	check(t, normalize.Unstructured(copied))
	return &manifest.Object{Fields: copied.Object}
}

// prepareSeeds returns the objects of a file, once the server accepts them all, and the CRD among them.
func (c *Cluster) prepareSeeds(file string) (seeds []*manifest.Object, crd string) {
	data, err := os.ReadFile(file)
	check(c.t, err)
	seeds, problems := manifest.Decode(file, data)
	check(c.t, problems.Err())
	definition := seeds[slices.IndexFunc(seeds, (*manifest.Object).IsCRD)]
	crd = string(manifest.AppendYAML(nil, definition.Fields))
	c.Apply(crd + "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}")
	for i, seed := range seeds {
		if seed == definition {
			// Its mutations are to be judged as new objects, not as changes to the live one.
			renamed := strings.ReplaceAll(crd, definition.Defines().Group, "other."+definition.Defines().Group)
			objects, _ := manifest.Decode(file, []byte(renamed))
			seeds[i] = objects[0]
		}
		c.Eventually(func() error { return c.strictDryRun(seeds[i]) })
	}
	return seeds, crd
}

// strictDryRun applies server-side, as Flux does.
func (c *Cluster) strictDryRun(o *manifest.Object) error {
	resource, err := c.resource(o.Kind(), o.Namespace())
	if err != nil {
		return err
	}
	body, err := json.Marshal(o.Fields)
	check(c.t, err)
	_, err = resource.Patch(c.t.Context(), cmp.Or(o.Name(), "unnamed"), types.ApplyPatchType, body,
		metav1.PatchOptions{FieldManager: "e2e", DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
	return err
}

// repoOf returns a platform with a cluster for each mutation, named m0, m1 and so on.
func (c *Cluster) repoOf(mutations []mutation, crd string) *Repo {
	var platform, files strings.Builder
	for i, m := range mutations {
		fmt.Fprintf(&platform, "clusters: m%d: {kubeVersion: \"1.34\", crds: [\"crd.yaml\"], components: one: {namespace: \"default\", config: file: \"%[1]d.yaml\"}}\n", i)
		fmt.Fprintf(&files, "-- components/one/%d.yaml --\n%s", i, manifest.AppendYAML(nil, m.Fields))
	}
	return c.NewRepo("-- crd.yaml --\n" + crd + "-- platform/platform.cue --\npackage platform\n" + platform.String() + files.String() +
		"-- components/one/one.cue --\npackage one\nconfig: file: string\nfiles: [config.file]\nallowSecrets: [\"*\"]\n")
}

// rendered returns the object that platen writes for a mutation that it accepts.
func (c *Cluster) rendered(m mutation, crd string) *manifest.Object {
	shown := c.repoOf([]mutation{m}, crd).Platen("show", "m0/one")
	objects, problems := manifest.Decode("shown.yaml", []byte(shown))
	check(c.t, problems.Err())
	return objects[0]
}

// offlineErrors renders each mutation on a cluster of its own, and returns an error of each that has one.
func (c *Cluster) offlineErrors(mutations []mutation, crd string) map[int]string {
	out, _ := c.repoOf(mutations, crd).Command(Platen(c.t), "render", "--check", "--no-cache", "--format", "json").Output()
	var report struct {
		Problems []struct {
			Severity, Message string
			Addresses         []string
		}
	}
	check(c.t, json.Unmarshal(out, &report))
	found := map[int]string{}
	for _, problem := range report.Problems {
		if problem.Severity != "error" {
			continue
		}
		if len(problem.Addresses) == 0 {
			c.t.Fatal(problem.Message)
		}
		for _, address := range problem.Addresses {
			var i int
			_, err := fmt.Sscanf(address, "m%d", &i)
			check(c.t, err)
			found[i] = problem.Message
		}
	}
	return found
}

// kindOfMiss returns the start of the row that names a miss in the manual, or "".
func kindOfMiss(m mutation, refusal error) string {
	field, isCustom := m.field.String(), strings.Contains(m.GroupKind().Group, "example")
	switch {
	case apierrors.IsInvalid(refusal) && m.IsCRD():
		return "A CRD's finer rules"
	case m.slip == wrongType && m.IsCRD() && (strings.Contains(field, ".items") || strings.Contains(field, ".additionalProperties")):
		return "A wrong type in a CRD's schema"
	case strings.Contains(refusal.Error(), "omits all key fields"):
		return "A field that is required or forbidden"
	// What else the server's decoder refuses has no excuse: an unknown field, a
	// wrong type, a repeated key. Nor has anything else in a custom resource.
	case !apierrors.IsInvalid(refusal) || m.slip == wrongType || isCustom:
		return ""
	}
	return map[slip]string{
		otherNumber: "A number's range",
		otherString: "A string's syntax",
		emptyString: "An empty string",
		repeated:    "Repeats in a list",
		removed:     "A field that is required or forbidden",
		null:        "A field that is required or forbidden",
		flipped:     "A field that is required or forbidden",
		// The decoder takes any key in a map such as matchLabels or limits.
		misspelt: "A string's syntax",
	}[m.slip]
}
