package charts

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// cache keeps archives under their digests. It needs no lock: a file appears
// whole or not at all, every writer writes the same contents, and readers check the digest.
type cache struct{ dir string }

// errDamaged says that a cached file does not have the digest in its name.
var errDamaged = errors.New("damaged")

func newCache(root string) cache {
	if root == "" {
		return cache{}
	}
	return cache{dir: filepath.Join(root, "charts")}
}

func (c cache) path(digest string) string {
	return filepath.Join(c.dir, strings.Replace(digest, ":", "-", 1)+".tgz")
}

func (c cache) read(pin Pin) ([]byte, error) {
	if c.dir == "" {
		return nil, os.ErrNotExist
	}
	data, err := os.ReadFile(c.path(pin.Digest))
	if err == nil && !matches(data, pin) {
		return nil, errDamaged
	}
	return data, err
}

// write stores an archive, and ignores failures. A cache that is read-only or full
// costs a download next time, and is no reason to fail a render.
func (c cache) write(digest string, data []byte) {
	if c.dir == "" {
		return
	}
	// Charts can be private, so other users of the machine may not read the folder.
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return
	}
	c.removeAbandoned()
	file, err := os.CreateTemp(c.dir, "partial-*")
	if err != nil {
		return
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = os.Rename(file.Name(), c.path(digest))
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
}

// removeAbandoned deletes the partial files of processes that were killed. A
// recent file stays, because another process may still be writing it.
func (c cache) removeAbandoned() {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "partial-") {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(c.dir, entry.Name()))
		}
	}
}
