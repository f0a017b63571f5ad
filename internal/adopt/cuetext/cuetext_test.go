package cuetext

import (
	"math/rand/v2"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/format"

	"platen.dev/platen/internal/manifest"
)

func randomText(random *rand.Rand) string {
	parts := []string{"a", "string", "if", "_x", "#y", "config", `\(x)`, `"""`, `"`, `\`, "\n", "\n\n", "\t", " ", "\r", "é", "\x00", "\u2028", "//", "1", "-"}
	text := ""
	for range random.IntN(4) {
		text += parts[random.IntN(len(parts))]
	}
	return text
}

func randomData(random *rand.Rand, depth int) any {
	switch kind := random.IntN(8); {
	case depth > 0 && kind < 3:
		fields := map[string]any{}
		for range random.IntN(4) {
			fields[randomText(random)] = randomData(random, depth-1)
		}
		return fields
	case depth > 0 && kind < 5:
		items := []any{}
		for range random.IntN(4) {
			items = append(items, randomData(random, depth-1))
		}
		return items
	case kind < 7:
		return randomText(random)
	}
	return []any{nil, true, int64(-7), 0.5, 1e-9, int64(1) << 60}[random.IntN(6)]
}

// Users' values and comments come from their files, and must stay data and comments.
func TestDataStaysData(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 1))
		want := randomData(random, 4)
		text, err := File(randomText(random), "p", Struct{{Comment: randomText(random), Label: "data", Value: want}})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		asJSON, err := cuecontext.New().CompileBytes(text).LookupPath(cue.ParsePath("data")).MarshalJSON()
		if err != nil {
			t.Fatalf("seed %d: %v in:\n%s", seed, err, text)
		}
		if got, _ := manifest.FromJSON(asJSON); !manifest.Equal(got, want) {
			t.Fatalf("seed %d: got %#v, want %#v, from:\n%s", seed, got, want, text)
		}
		if again, _ := format.Source(text); string(again) != string(text) {
			t.Fatalf("seed %d: cue fmt would change:\n%s", seed, text)
		}
	}
}
