package diff_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/spec"
)

// generator makes objects in which no two values are the same, so that each
// can be looked for in a report.
type generator struct {
	*rand.Rand
	serial int
	// touched holds, for each field that was changed, a value that only it has.
	touched []string
}

// value looks like a checksum, so that every fold has something to take.
func (g *generator) value() string {
	g.serial++
	return fmt.Sprintf("f%015xf", g.serial)
}

func (g *generator) metadata(name string) map[string]any {
	return map[string]any{
		"name":        name,
		"labels":      map[string]any{"helm.sh/chart": g.value(), "app.kubernetes.io/version": g.value(), "team": g.value()},
		"annotations": map[string]any{"checksum/config": g.value(), "note": g.value()},
	}
}

func (g *generator) anything(depth int) any {
	switch shape := g.IntN(6); {
	case depth == 0 || shape == 0:
		return g.value()
	case shape == 1:
		return g.value() + "\n" + g.value() + "\n"
	case shape == 2:
		return []any{g.anything(depth - 1), g.anything(depth - 1)}
	case shape == 3:
		return []any{map[string]any{"name": "a", "x": g.anything(depth - 1)}, map[string]any{"name": "b", "x": g.anything(depth - 1)}}
	}
	return map[string]any{"x": g.anything(depth - 1), "y/z": g.anything(depth - 1)}
}

func (g *generator) object(name string) map[string]any {
	apiVersion, kind, body := "example.com/v1", "Widget", g.anything(4)
	switch g.IntN(3) {
	case 0:
		container := map[string]any{"name": "app", "image": g.value(), "args": []any{g.value(), g.value()}, "env": []any{map[string]any{"name": "A", "value": g.value()}}}
		apiVersion, kind = "apps/v1", "Deployment"
		body = map[string]any{"template": map[string]any{"metadata": g.metadata("pod"), "spec": map[string]any{"containers": []any{container}}}}
	case 1:
		schema := map[string]any{"description": g.value(), "properties": map[string]any{"spec": map[string]any{"type": g.value()}}}
		apiVersion, kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
		body = map[string]any{"group": g.value(), "versions": []any{map[string]any{"name": "v1", "schema": map[string]any{"openAPIV3Schema": schema}}}}
	}
	return map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": g.metadata(name), "spec": body}
}

// mutate changes, removes and adds single values, and never a name.
func (g *generator) mutate(value any) any {
	touch := func(text string) string {
		g.touched = append(g.touched, text)
		return text
	}
	switch value := value.(type) {
	case map[string]any:
		changed := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			switch text, isText := value[key].(string); {
			case key == "name" || key == "kind" || key == "apiVersion":
				changed[key] = value[key]
			case isText && g.IntN(10) == 0:
				touch(text[:17])
			default:
				changed[key] = g.mutate(value[key])
			}
		}
		if g.IntN(10) == 0 {
			changed["added"] = touch(g.value())
		}
		return changed
	case []any:
		changed := make([]any, len(value))
		for i, item := range value {
			changed[i] = g.mutate(item)
		}
		if g.IntN(5) == 0 {
			slices.Reverse(changed)
		}
		return changed
	case string:
		if g.IntN(4) == 0 {
			return touch(g.value()) + value[17:]
		}
	}
	return value
}

func changedText(r *diff.Report) string {
	var b strings.Builder
	for _, change := range r.Changes {
		for _, field := range change.Fields {
			b.WriteString(field.Before + "\n" + field.After + "\n")
			for _, line := range field.Lines {
				if line.Op == diff.Plus || line.Op == diff.Minus {
					b.WriteString(line.Text + "\n")
				}
			}
		}
	}
	return b.String()
}

func TestEveryChangedFieldIsShownOrCounted(t *testing.T) {
	counted := 0
	for seed := range uint64(200) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 7))}
		var in diff.Input
		for i := range 4 {
			address := spec.Address{Cluster: "prod", Name: fmt.Sprint("app", i%2)}
			before := g.object(fmt.Sprint("object", i))
			in.Before = append(in.Before, diff.Object{Object: &manifest.Object{Fields: before}, Address: address})
			in.After = append(in.After, diff.Object{Object: &manifest.Object{Fields: g.mutate(before).(map[string]any)}, Address: address})
		}
		folded, all := diff.Compare(in, diff.Options{}), diff.Compare(in, diff.Options{All: true})
		shown, everything, unshown := changedText(folded), changedText(all), 0
		for _, value := range g.touched {
			if !strings.Contains(everything, value) {
				t.Fatalf("seed %d: --all does not show %s", seed, value)
			}
			if !strings.Contains(shown, value) {
				unshown++
			}
		}
		for _, fold := range folded.Folded {
			unshown, counted = unshown-fold.Fields, counted+fold.Fields
		}
		if unshown != 0 || len(all.Folded) > 0 {
			t.Fatalf("seed %d: %d more fields are unshown than are counted in %v", seed, unshown, folded.Folded)
		}
		slices.Reverse(in.Before)
		slices.Reverse(in.After)
		if again := diff.Compare(in, diff.Options{}); !reflect.DeepEqual(again, folded) {
			t.Fatalf("seed %d: the order of the objects changes the report", seed)
		}
	}
	if counted < 200 {
		t.Errorf("only %d fields were folded", counted)
	}
}

func TestNoSecretGetsIntoAReport(t *testing.T) {
	for seed := range uint64(100) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 8))}
		payload := map[string]any{"data": g.anything(2), "stringData": g.anything(2)}
		secret := func(payload any) []diff.Object {
			fields := manifest.Merge(payload.(map[string]any), map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "s"}})
			delete(fields, "added")
			return []diff.Object{{Object: &manifest.Object{Fields: fields}, Address: spec.Address{Cluster: "prod", Name: "web"}}}
		}
		before, after := secret(payload), secret(g.mutate(payload))
		for _, in := range []diff.Input{{Before: before, After: after}, {Before: before}, {After: after}} {
			r := diff.Compare(in, diff.Options{All: true})
			text, _ := json.Marshal(r)
			if strings.Contains(string(text), "f0000") || strings.Contains(string(text), "platen-masked") {
				t.Fatalf("seed %d: %s", seed, text)
			}
			if in.Before != nil && in.After != nil && r.HasChanges() && len(r.Changes) == 0 {
				t.Fatalf("seed %d: masking hides that something changed", seed)
			}
		}
	}
}

// The lines of a long text with many edits lead from the old text to the new, and show no more than the edits.
func TestLongTextsAreComparedExactly(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 9))
		var before, after []string
		edits := 0
		for i := range 2000 {
			line := []string{"}", fmt.Sprint("line ", i)}[min(1, random.IntN(4))]
			before = append(before, line)
			if random.IntN(8) == 0 {
				line, edits = fmt.Sprint("new ", i), edits+1
			}
			after = append(after, line)
		}
		configMap := func(lines []string) []diff.Object {
			fields := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"text": strings.Join(lines, "\n")}}
			return []diff.Object{{Object: &manifest.Object{Fields: fields}}}
		}
		var rebuilt []string
		rest, added := before, 0
		for _, line := range diff.Compare(diff.Input{Before: configMap(before), After: configMap(after)}, diff.Options{}).Changes[0].Fields[0].Lines {
			same := 1
			switch line.Op {
			case diff.Plus:
				rebuilt, added, same = append(rebuilt, line.Text), added+1, 0
			case diff.Minus:
				rest, same = rest[1:], 0
			case diff.Remark:
				_, _ = fmt.Sscanf(line.Text, "%d unchanged", &same)
			}
			rebuilt, rest = append(rebuilt, rest[:same]...), rest[same:]
		}
		if !slices.Equal(rebuilt, after) || added != edits {
			t.Fatalf("seed %d: %d lines added for %d edits, and the same text: %v", seed, added, edits, slices.Equal(rebuilt, after))
		}
	}
}

func TestEveryPrintedPathResolves(t *testing.T) {
	resolved := 0
	for seed := range uint64(200) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 9))}
		address := spec.Address{Cluster: "prod", Name: "web"}
		before := &manifest.Object{Fields: g.object("web")}
		after := &manifest.Object{Fields: manifest.MapAt(g.mutate(before.Fields))}
		in := diff.Input{Before: []diff.Object{{Object: before, Address: address}}, After: []diff.Object{{Object: after, Address: address}}}
		for _, change := range diff.Compare(in, diff.Options{All: true}).Changes {
			for _, field := range change.Fields {
				if field.After == "" {
					continue
				}
				path, err := diff.ResolvePath(field.Path, after)
				value, _ := path.Get(after.Fields)
				if err != nil || value != strings.Trim(field.After, `"`) {
					t.Fatalf("seed %d: %s leads to %v, not %s: %v", seed, field.Path, value, field.After, err)
				}
				resolved++
			}
		}
	}
	if resolved < 200 {
		t.Errorf("only %d paths were tried", resolved)
	}
}
