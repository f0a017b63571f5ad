package manifest

import (
	"slices"
	"testing"
	"unicode/utf8"
)

// wantReadBack checks that Parse reads what AppendYAML writes as the same data.
func wantReadBack(t *testing.T, value any) {
	t.Helper()
	written := AppendYAML(nil, value)
	documents, problems := Parse("", written)
	if len(problems) > 0 || len(documents) != 1 {
		t.Fatalf("%#v is written as\n%s\nwhich has %d documents and these problems: %v", value, written, len(documents), problems)
	}
	if !Equal(documents[0].Value, value) {
		t.Fatalf("%#v is written as\n%s\nwhich is read as %#v", value, written, documents[0].Value)
	}
}

func FuzzTextIsReadBack(f *testing.F) {
	for _, fragment := range fragments {
		f.Add(fragment, fragment+"\n"+fragment)
	}
	f.Fuzz(func(t *testing.T, key, text string) {
		if !utf8.ValidString(key) || !utf8.ValidString(text) {
			t.Skip("manifest data is UTF-8")
		}
		wantReadBack(t, map[string]any{key: text, "list": []any{text, []any{key}, map[string]any{text: key}}})
	})
}

func FuzzDocumentsAreReadBack(f *testing.F) {
	f.Add("a: [0555, 0.5, 1.5e-7, 1e30, -9223372036854775808, yes, ~, {}, []]\n")
	f.Add("base: &base {a: 1}\nmore: {<<: *base, b: !!binary aGk=}\n---\n- |+\n  text\n\n")
	f.Add(`{"a": "\/\ud83d\ude00", "metadata": {"name": "b"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := Parse("", []byte(text))
		for _, document := range documents {
			// An object is always a map.
			wantReadBack(t, map[string]any{"spec": document.Value})
		}
	})
}

func FuzzPathIsReadBack(f *testing.F) {
	f.Add("spec", uint16(0), "image")
	f.Add("", uint16(12), "a.io/b")
	f.Add(`"]`, uint16(1), "[0]\n\xff")
	f.Fuzz(func(t *testing.T, first string, index uint16, last string) {
		for _, path := range []Path{Keys(first, last), Keys(first).Index(int(index)).Key(last), Path{}.Index(int(index)).Key(first)} {
			got, err := ParsePath(path.String())
			if err != nil || !slices.Equal(got, path) {
				t.Fatalf("%s is read as %#v, %v", path, got, err)
			}
		}
		// Any text that is accepted as a path must survive being written.
		if path, err := ParsePath(last); err == nil {
			again, err := ParsePath(path.String())
			if err != nil || !slices.Equal(again, path) {
				t.Fatalf("%q is read as %s, and that as %s, %v", last, path, again, err)
			}
		}
	})
}
