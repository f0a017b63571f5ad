// Package cache keeps the results of earlier runs on disk. Entries belong to
// one build of the program, and one that is not whole fails its checksum,
// so several processes can share a cache and any of them can be killed. A
// cache that does not work costs time but is never an error.
package cache

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultLimit is the size in bytes past which old entries are dropped.
const DefaultLimit = 1 << 30

// touchAfter is how stale an entry's time may get before a hit renews it. The
// time decides what Trim drops first, never whether an entry is right.
const touchAfter = time.Hour

// Key names an entry by a hash of its inputs.
type Key [sha256.Size]byte

// Cache is a folder of entries. It is safe for concurrent use.
type Cache struct {
	dir     string
	limit   int64
	build   func() []byte
	prepare func() error
	written atomic.Int64
}

// Open returns the cache below dir, which is created when first written to.
func Open(dir string, limit int64) *Cache {
	c := &Cache{dir: filepath.Join(dir, "render"), limit: limit, build: sync.OnceValue(buildID)}
	c.prepare = sync.OnceValue(func() error {
		// Entries hold whatever was rendered, permitted Secrets included.
		if err := os.MkdirAll(c.dir, 0o700); err != nil {
			return err
		}
		return os.Chmod(c.dir, 0o700)
	})
	return c
}

func (c *Cache) name(key Key) string {
	sum := sha256.Sum256(append(key[:], c.build()...))
	return hex.EncodeToString(sum[:20])
}

// checksum covers the name too, so that an entry under another name is damaged.
func checksum(name string, parts ...[]byte) []byte {
	sum := crc32.ChecksumIEEE([]byte(name))
	size := 0
	for _, part := range parts {
		sum, size = crc32.Update(sum, crc32.IEEETable, part), size+len(part)
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, sum), uint64(size))
}

const checksumSize = 12

// Get returns an entry, or nil if it is missing or damaged.
func (c *Cache) Get(key Key) []byte {
	name := c.name(key)
	file, err := os.Open(filepath.Join(c.dir, name))
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() < checksumSize || info.Size() > c.limit {
		return nil
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil || !bytes.Equal(data[:checksumSize], checksum(name, data[checksumSize:])) {
		return nil
	}
	if now := time.Now(); now.Sub(info.ModTime()) > touchAfter {
		_ = os.Chtimes(file.Name(), now, now)
	}
	return data[checksumSize:]
}

// Put stores the parts, joined, as one entry.
func (c *Cache) Put(key Key, parts ...[]byte) {
	if c.build() == nil || c.prepare() != nil {
		return
	}
	name := c.name(key)
	file, err := os.OpenFile(filepath.Join(c.dir, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return
	}
	out := bufio.NewWriterSize(file, 16<<10)
	size, _ := out.Write(checksum(name, parts...))
	for _, part := range parts {
		n, _ := out.Write(part)
		size += n
	}
	if errors.Join(out.Flush(), file.Close()) != nil {
		_ = os.Remove(file.Name())
		return
	}
	c.written.Add(onDisk(int64(size)))
}
