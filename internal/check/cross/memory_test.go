package cross

import "testing"

func TestOnlyWorkWhoseObjectsChangedIsRepeated(t *testing.T) {
	var stored []byte
	// render works on an object with each content, and returns how often it computed.
	render := func(contents ...string) (computed int) {
		c := NewCluster(Input{Memory: NewMemory(func() []byte { return stored })})
		for _, content := range contents {
			o := &Object{File: "rendered/a.yaml", Data: []byte(content)}
			got := Remember(c, []string{"copy", Digest(o)}, func() string {
				computed++
				return content
			})
			if got != content {
				t.Errorf("got %q for %q", got, content)
			}
		}
		if data := c.Memory.Bytes(); data != nil {
			stored = data
		}
		return computed
	}
	for i, step := range []struct {
		contents []string
		want     int
	}{
		{[]string{"a", "b", "a"}, 2},
		{[]string{"a", "b"}, 0},
		{[]string{"a", "c"}, 1},
		{[]string{"a", "b"}, 1}, // The last render did not use b, so it was dropped.
	} {
		if got := render(step.contents...); got != step.want {
			t.Errorf("render %d computed %d results, want %d", i, got, step.want)
		}
	}
	stored = []byte("{damaged")
	if got := render("a"); got != 1 {
		t.Errorf("after damage, computed %d results", got)
	}
}
