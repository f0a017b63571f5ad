package manifest

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// readsAsTheParser reports whether readCanonical accepts the file. It fails the test
// if the parser then reads something else, or has a problem with it.
func readsAsTheParser(t *testing.T, data []byte) bool {
	t.Helper()
	fields, ok := readCanonical(data)
	if !ok {
		return false
	}
	parsed := parseYAML("", data)
	if len(parsed.Problems) > 0 || len(parsed.Documents) != 1 || !Equal(parsed.Documents[0].Value, fields) {
		t.Fatalf("%q\nis read as %#v\nbut the parser gives %#v", data, fields, parsed)
	}
	return true
}

func TestGeneratedFilesAreReadAsTheParserReadsThem(t *testing.T) {
	r := rand.New(rand.NewPCG(21, 22))
	const files = 2000
	accepted := 0
	for range files {
		fields := map[string]any{"spec": randomValue(r, 4), randomText(r): randomValue(r, 2)}
		data := AppendYAML([]byte(generatedHeader+"a test\n"), fields)
		if readsAsTheParser(t, data) {
			accepted++
		}
		// A user may have edited the file.
		for range 5 {
			at := r.IntN(len(data))
			readsAsTheParser(t, slices.Concat(data[:at], []byte(fragments[r.IntN(len(fragments))]), data[at+r.IntN(2):]))
		}
	}
	// The others have a fraction or a very long key.
	if accepted < files*9/10 {
		t.Errorf("only %d of %d files were read without the parser", accepted, files)
	}
}

func TestAGeneratedFileHasTheSameLimitOfDepth(t *testing.T) {
	for depth := MaxDepth - 2; depth < MaxDepth+2; depth++ {
		inLists := readsAsTheParser(t, []byte(generatedHeader+"a test\na:\n"+strings.Repeat("- ", depth-1)+"b\n"))
		keys := slices.Repeat([]string{"a"}, depth)
		inMaps := readsAsTheParser(t, AppendYAML([]byte(generatedHeader+"a test\n"), With(nil, "b", keys...)))
		if want := depth <= MaxDepth; inLists != want || inMaps != want {
			t.Errorf("at depth %d, lists are accepted: %v, and maps: %v", depth, inLists, inMaps)
		}
	}
}

func FuzzGeneratedFileIsReadAsTheParserReadsIt(f *testing.F) {
	f.Add("a test\napiVersion: v1\nkind: A\nspec:\n  '\"a\"': |2+\n     b\n\n  list:\n  - - -1\n    - {}\n  - name: \"1\"\n    b: null\n")
	f.Fuzz(func(t *testing.T, text string) { readsAsTheParser(t, []byte(generatedHeader+text)) })
}
