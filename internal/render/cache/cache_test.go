package cache

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"sync"
	"testing"
	"time"

	"platen.dev/platen/internal/manifest"
)

func TestDamagedEntryIsAMiss(t *testing.T) {
	c := Open(t.TempDir(), DefaultLimit)
	c.Put(Key{1}, []byte("one "), []byte("two"))
	c.Put(Key{2}, []byte("other"))
	if got := c.Get(Key{1}); string(got) != "one two" {
		t.Fatalf("got %q", got)
	}
	file := filepath.Join(c.dir, c.name(Key{1}))
	whole, _ := os.ReadFile(file)
	misplaced, _ := os.ReadFile(filepath.Join(c.dir, c.name(Key{2})))
	damaged := [][]byte{misplaced, append(bytes.Clone(whole), 0)}
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 1
		damaged = append(damaged, flipped, whole[:i])
	}
	for _, data := range damaged {
		if err := os.WriteFile(file, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := c.Get(Key{1}); got != nil {
			t.Fatalf("%q was read as %q", data, got)
		}
	}
}

func TestAnotherBuildMisses(t *testing.T) {
	dir := t.TempDir()
	Open(dir, DefaultLimit).Put(Key{1}, []byte("a"))
	other := Open(dir, DefaultLimit)
	other.build = func() []byte { return []byte("another") }
	if Open(dir, DefaultLimit).Get(Key{1}) == nil || other.Get(Key{1}) != nil {
		t.Error("an entry must be found by its own build, and by no other")
	}
}

func TestOnlyTheOwnerCanRead(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	c := Open(t.TempDir(), DefaultLimit)
	c.Put(Key{1}, []byte("a"))
	for _, name := range []string{c.dir, filepath.Join(c.dir, c.name(Key{1}))} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", name, info.Mode(), err)
		}
	}
}

func TestTrimKeepsWhatWasUsedLast(t *testing.T) {
	const entries, limit = 20, 40 << 10
	c := Open(t.TempDir(), limit)
	for i := range byte(entries) {
		c.Put(Key{i}, []byte("a"))
		old := time.Now().Add(time.Duration(int(i)-100) * time.Hour)
		if err := os.Chtimes(filepath.Join(c.dir, c.name(Key{i})), old, old); err != nil {
			t.Fatal(err)
		}
	}
	c.Get(Key{0})
	c.Trim()
	left, _ := os.ReadDir(c.dir)
	if len(left)*4096 > limit || c.Get(Key{0}) == nil || c.Get(Key{entries - 1}) == nil || c.Get(Key{1}) != nil {
		t.Errorf("%d files are left, or the wrong ones", len(left))
	}
}

func TestReadersSeeOnlyWholeEntries(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for writer := range byte(4) {
		group.Go(func() {
			c := Open(dir, DefaultLimit)
			for range 30 {
				c.Put(Key{}, bytes.Repeat([]byte{writer}, 50000))
				if got := c.Get(Key{}); got != nil && bytes.Count(got, got[:1]) != 50000 {
					t.Error("an entry is a mixture")
				}
			}
		})
	}
	group.Wait()
}

func TestAValueComesBackAsItWasStored(t *testing.T) {
	type value struct {
		Text     string
		Selector manifest.Selector
		Many     []int
	}
	selector, _ := manifest.ParseSelector("a=b")
	want := value{Text: "not UTF-8: \xff", Selector: selector, Many: make([]int, 200_000)}
	c := Open(t.TempDir(), DefaultLimit)
	var got value
	if _, found := c.Load(Key{1}, &got); found {
		t.Error("an empty cache has a value")
	}
	c.Store(Key{1}, want, []byte("one "), []byte("two"))
	if tail, found := c.Load(Key{1}, &got); !found || string(tail) != "one two" || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q and %v, with the tail %q", got.Text, got.Selector, tail)
	}
}
