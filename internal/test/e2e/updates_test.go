//go:build e2e

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/spec"
)

var variantCount = flag.Int("variants", 4000, "how many variants of the objects to update to and from, at most")

const diffTestdata = "../../review/diff/testdata/"

// TestExamplesOfUpdates asks the server about the changes that the diff's own tests call refused or accepted.
func TestExamplesOfUpdates(t *testing.T) {
	c := startForUpdates(t)
	for file, wantRefusal := range map[string]bool{"server-refuses.txtar": true, "server-accepts.txtar": false} {
		before, after := sidesOf(t, file)
		for i, old := range before {
			name := fmt.Sprint(old.Name(), "-", wantRefusal)
			_, err := c.applyAsFlux(renamed(old, name), false)
			check(t, err)
			if _, refusal := c.applyAsFlux(renamed(after[i], name), true); (refusal != nil) != wantRefusal {
				t.Errorf("%s: %s: the server says: %v", file, old, refusal)
			}
		}
	}
}

// TestStrategyHintWorks takes the two steps that the report asks for.
func TestStrategyHintWorks(t *testing.T) {
	c := startForUpdates(t)
	before, after := sidesOf(t, "server-refuses.txtar")
	steps := map[string]struct{ field, key string }{"Deployment": {"strategy", "maxSurge"}, "StatefulSet": {"updateStrategy", "partition"}}
	for i, old := range before {
		if old.Name() != "no-strategy" {
			continue
		}
		step := steps[old.Kind()]
		between := &manifest.Object{Fields: manifest.With(old.Fields, int64(1), "spec", step.field, "rollingUpdate", step.key)}
		for _, o := range []*manifest.Object{old, between, after[i]} {
			_, err := c.applyAsFlux(o, false)
			check(t, err)
		}
	}
}

// TestDiffAgreesWithTheServer updates objects in one field. It wants the report to
// call no accepted update refused, and counts the refusals that the report misses.
func TestDiffAgreesWithTheServer(t *testing.T) {
	c := startForUpdates(t)
	seeds := updateSeeds(t)
	var variants []mutation
	for _, seed := range seeds {
		stored, err := c.applyAsFlux(seed, true)
		check(t, err)
		variants = append(variants, variantsOf(seed, stored)...)
	}
	t.Logf("%d objects have %d variants", len(seeds), len(variants))
	random := rand.New(rand.NewPCG(*mutationSeed, 0))
	random.Shuffle(len(variants), func(i, j int) { variants[i], variants[j] = variants[j], variants[i] })
	variants = variants[:min(*variantCount, len(variants))]

	tally := map[string]int{}
	judge := func(direction string, m mutation, before, after *manifest.Object) {
		_, refusal := c.applyAsFlux(after, true)
		outcome := agreement(refusal != nil, predictedRefusal(before, after))
		tally[outcome]++
		switch outcome {
		case falseAlarm:
			t.Errorf("%s %s %s: %s", outcome, direction, m.Name(), m)
		case missed:
			t.Logf("%s %s %s: %s: %.200s", outcome, direction, m.Name(), m, refusal)
		}
	}
	// Each variant is created and changed into its seed. One that cannot be created
	// is invalid in itself, which is a matter for the checks.
	var valid []mutation
	for i, m := range variants {
		name := fmt.Sprint("variant-", i)
		variant := renamed(m.applied(), name)
		if _, err := c.applyAsFlux(variant, false); err != nil {
			continue
		}
		valid = append(valid, m)
		judge("from", m, variant, renamed(m.Object, name))
		c.remove(variant) // This frees its ports and addresses.
	}
	for _, seed := range seeds {
		_, err := c.applyAsFlux(seed, false)
		check(t, err)
	}
	for _, m := range valid {
		judge("to", m, m.Object, m.applied())
	}

	summary, _ := json.MarshalIndent(tally, "", "  ")
	t.Log(string(summary))
	if least := len(valid) / 5; tally[bothAccept] < least || tally[bothRefuse] < least {
		t.Error("too few updates are accepted, or too few refused, to show agreement")
	}
	if tally[missed]*20 > tally[bothRefuse] {
		t.Error("the report misses more than one refusal in twenty")
	}
}

const (
	bothAccept = "both accept"
	bothRefuse = "both refuse"
	missed     = "missed refusal"
	falseAlarm = "false alarm"
	hedged     = "accepted, and reported as depending on the live object"
)

func agreement(isRefused bool, prediction string) string {
	switch {
	case isRefused && prediction != "":
		return bothRefuse
	case isRefused:
		return missed
	case prediction == "":
		return bothAccept
	case strings.HasPrefix(prediction, "if ") || strings.HasPrefix(prediction, "unless "):
		return hedged
	}
	return falseAlarm
}

// predictedRefusal returns the message of the risk that says the server refuses an update, or "".
func predictedRefusal(before, after *manifest.Object) string {
	address := spec.Address{Cluster: "prod", Name: "web"}
	in := diff.Input{Before: []diff.Object{{Object: before, Address: address}}, After: []diff.Object{{Object: after, Address: address}}}
	for _, risk := range diff.Compare(in, diff.Options{}).Risks {
		if risk.Kind == diff.RiskImmutable || risk.Kind == diff.RiskRefused {
			return risk.Message
		}
	}
	return ""
}

func startForUpdates(t *testing.T) *Cluster {
	c := StartAPIServer(t)
	for _, name := range []string{"default", "web"} {
		c.Eventually(func() error {
			_, err := c.applyAs("e2e", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: "+name+", namespace: default}}")
			return err
		})
	}
	c.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: limited}}")
	return c
}

// sidesOf returns the objects of one of the diff's tests, in which both sides have the same order.
func sidesOf(t *testing.T, file string) (before, after []*manifest.Object) {
	archive, err := txtar.ParseFile(diffTestdata + file)
	check(t, err)
	return decode(t, archive.Files[0].Data), decode(t, archive.Files[1].Data)
}

func decode(t *testing.T, data []byte) []*manifest.Object {
	objects, problems := manifest.Decode("input.yaml", data)
	check(t, problems.Err())
	return objects
}

// updateSeeds returns valid objects of the built-in kinds, each with a name of its own.
func updateSeeds(t *testing.T) []*manifest.Object {
	data, err := os.ReadFile("../../check/testdata/valid.yaml")
	check(t, err)
	seeds := decode(t, data)
	// The first object has nearly every field of a Pod, which matter most where they cannot change.
	pod := manifest.With(manifest.MapAt(seeds[0].Fields, "spec", "template", "spec"), "Never", "restartPolicy")
	metadata := map[string]any{"namespace": "default"}
	seeds = append(seeds,
		&manifest.Object{Fields: map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}},
		&manifest.Object{Fields: manifest.With(map[string]any{"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}, pod, "spec", "template", "spec")},
	)
	examples, _ := sidesOf(t, "server-accepts.txtar")
	seeds = append(seeds, examples...)

	// Real objects of these groups would change how the server itself works.
	steering := []string{"apiregistration.k8s.io", "admissionregistration.k8s.io", "flowcontrol.apiserver.k8s.io", "apiextensions.k8s.io", "example.com"}
	seeds = slices.DeleteFunc(seeds, func(o *manifest.Object) bool { return slices.Contains(steering, o.GroupKind().Group) })
	for i, seed := range seeds {
		seeds[i] = renamed(seed, fmt.Sprint("seed-", i))
		if seed.Kind() == "LimitRange" || seed.Kind() == "ResourceQuota" {
			// Beside the Pods, these would change or refuse them.
			seeds[i].Fields = manifest.With(seeds[i].Fields, "limited", "metadata", "namespace")
		}
	}
	return seeds
}

func renamed(o *manifest.Object, name string) *manifest.Object {
	return &manifest.Object{Fields: manifest.With(o.Fields, name, "metadata", "name")}
}

const (
	added    slip = "added field"
	speltOut slip = "default spelt out"
)

// variantsOf returns the changes of one field of seed, not yet applied. Each removes
// or alters a field, adds one that the type has, or spells out what the server stored.
func variantsOf(seed *manifest.Object, stored map[string]any) []mutation {
	var variants []mutation
	var visit func(at manifest.Path, t *kube.Type, value any)
	offer := func(at manifest.Path, slip slip, values ...any) {
		for _, value := range values {
			variants = append(variants, mutation{Object: seed, field: at, choice: choice{slip, value}})
		}
	}
	visitPart := func(at manifest.Path, t *kube.Type, value any) {
		offer(at, removed, nil)
		visit(at, t, value)
	}
	visit = func(at manifest.Path, t *kube.Type, value any) {
		switch t.Shape {
		case kube.Struct:
			for _, field := range t.Fields {
				isIdentity := len(at) == 0 && slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, field.Name)
				if isIdentity || !field.Exists.Has(serverMinor) {
					continue
				}
				if inner := manifest.Dig(value, field.Name); inner != nil {
					visitPart(at.Key(field.Name), field.Type, inner)
					continue
				}
				offer(at.Key(field.Name), added, samplesOf(field.Type)...)
				if filled, ok := at.Key(field.Name).Get(stored); ok && !hasIdentity(field.Name) {
					offer(at.Key(field.Name), speltOut, filled)
				}
			}
		case kube.Map:
			for _, key := range slices.Sorted(maps.Keys(manifest.MapAt(value))) {
				visitPart(at.Key(key), t.Elem, manifest.Dig(value, key))
			}
		case kube.List:
			for i, item := range manifest.ListAt(value) {
				visitPart(at.Index(i), t.Elem, item)
			}
		default:
			others := slices.DeleteFunc(samplesOf(t), func(sample any) bool { return manifest.Equal(sample, value) })
			offer(at, "other value", others...)
		}
	}
	apis := kube.Versions(seed.GroupKind())
	api := apis[slices.IndexFunc(apis, func(api *kube.API) bool { return api.APIVersion == seed.APIVersion() })]
	visit(nil, api.Type(), seed.Fields)
	return variants
}

const serverMinor = 34

// hasIdentity reports whether the server fills a field with a value that differs from run to run.
func hasIdentity(field string) bool {
	return slices.Contains([]string{"clusterIP", "clusterIPs", "nodePort", "selector", "metadata", "volumes", "volumeMounts"}, field)
}

// samplesOf returns values of a type: the empty one first.
func samplesOf(t *kube.Type) []any {
	switch t.Shape {
	case kube.String:
		if len(t.Enum) == 0 {
			return []any{"", "other"}
		}
		var values []any
		for _, value := range t.Enum {
			values = append(values, value)
		}
		return values
	case kube.Bool:
		return []any{false, true}
	case kube.Int32, kube.Int64, kube.IntOrString:
		return []any{int64(0), int64(1), int64(30009)}
	case kube.Quantity:
		return []any{"500m", "1024Mi", "2Gi"}
	case kube.Struct:
		return []any{map[string]any{}}
	case kube.Map:
		return []any{map[string]any{}, map[string]any{"other": "1"}}
	case kube.List:
		if items := samplesOf(t.Elem); len(items) > 0 {
			return []any{[]any{}, items[len(items)-1:]}
		}
	}
	return nil
}

// applied returns the object with the mutation made.
func (m mutation) applied() *manifest.Object {
	return &manifest.Object{Fields: manifest.MapAt(m.change(m.Fields, m.field))}
}

// applyAsFlux applies an object in the form and under the name that Flux uses, and returns what the server makes of it.
func (c *Cluster) applyAsFlux(o *manifest.Object, isDryRun bool) (map[string]any, error) {
	resource, err := c.resource(o.Kind(), o.Namespace())
	if err != nil {
		return nil, err
	}
	options := metav1.ApplyOptions{FieldManager: "kustomize-controller", Force: true}
	if isDryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	stored, err := resource.Apply(c.t.Context(), o.Name(), &unstructured.Unstructured{Object: normalized(c.t, o).Fields}, options)
	if err != nil {
		return nil, err
	}
	return stored.Object, nil
}

func (c *Cluster) remove(o *manifest.Object) {
	resource, err := c.resource(o.Kind(), o.Namespace())
	check(c.t, err)
	check(c.t, resource.Delete(c.t.Context(), o.Name(), metav1.DeleteOptions{}))
}
