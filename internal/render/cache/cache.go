// Package cache keeps the results of earlier runs on disk. Entries belong to
// one build of the program. A partly written entry fails its checksum, so
// several processes can share a cache and any of them can be killed. A cache
// that does not work costs time but is never an error.
package cache

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"platen.dev/platen/internal/source"
)

// DefaultLimit is the size in bytes past which old entries are dropped.
const DefaultLimit = 1 << 30

// touchAfter is how stale an entry's time may get before a hit renews it. The
// time decides what Trim drops first, never whether an entry is right.
const touchAfter = time.Hour

// Key names an entry by a hash of its inputs.
type Key = [sha256.Size]byte

// Cache is a folder of entries. It is safe for concurrent use.
type Cache struct {
	dir   string
	limit int64
	codec codec
	// build returns the buildID, which is read only once.
	build func() []byte
	// prepare creates dir, only once.
	prepare func() error
	// written counts the bytes put since the last Trim.
	written atomic.Int64
}

// Open returns the cache below dir, which is created when first written to.
func Open(dir string, limit int64) *Cache {
	c := &Cache{dir: filepath.Join(dir, "render"), limit: limit, codec: newCodec(), build: sync.OnceValue(buildID)}
	c.prepare = sync.OnceValue(func() error {
		// Entries hold whatever was rendered, permitted Secrets included.
		if err := os.MkdirAll(c.dir, 0o700); err != nil {
			return err
		}
		return os.Chmod(c.dir, 0o700)
	})
	return c
}

// name returns the file name of an entry, which differs for each build of the program.
func (c *Cache) name(key Key) string {
	sum := sha256.Sum256(append(key[:], c.build()...))
	return hex.EncodeToString(sum[:20])
}

// checksum returns the header of an entry: a CRC and the length of the contents.
// The CRC covers the name too, so that a renamed entry counts as damaged.
func checksum(name string, parts ...[]byte) []byte {
	sum := crc32.ChecksumIEEE([]byte(name))
	size := 0
	for _, part := range parts {
		sum = crc32.Update(sum, crc32.IEEETable, part)
		size += len(part)
	}
	header := binary.BigEndian.AppendUint32(nil, sum)
	return binary.BigEndian.AppendUint64(header, uint64(size))
}

// checksumSize is the length of the header that checksum returns.
const checksumSize = 12

// Get returns an entry, or nil if it is missing or damaged.
func (c *Cache) Get(key Key) []byte {
	name := c.name(key)
	file, err := os.OpenFile(filepath.Join(c.dir, name), os.O_RDONLY|source.Unpolled, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() < checksumSize || info.Size() > c.limit {
		return nil
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil
	}
	header := data[:checksumSize]
	contents := data[checksumSize:]
	if !bytes.Equal(header, checksum(name, contents)) {
		return nil
	}
	now := time.Now()
	if now.Sub(info.ModTime()) > touchAfter {
		_ = os.Chtimes(file.Name(), now, now)
	}
	return contents
}

// Put stores the parts, joined, as one entry.
func (c *Cache) Put(key Key, parts ...[]byte) {
	if c.build() == nil {
		return // Without a build ID, another build could read the entry.
	}
	if err := c.prepare(); err != nil {
		return
	}
	name := c.name(key)
	file, err := os.OpenFile(filepath.Join(c.dir, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|source.Unpolled, 0o600)
	if err != nil {
		return
	}
	// The writer keeps its first error, and Flush returns it.
	out := bufio.NewWriterSize(file, 16<<10)
	size, _ := out.Write(checksum(name, parts...))
	for _, part := range parts {
		n, _ := out.Write(part)
		size += n
	}
	flushErr := out.Flush()
	closeErr := file.Close()
	if flushErr != nil || closeErr != nil {
		_ = os.Remove(file.Name())
		return
	}
	c.written.Add(onDisk(int64(size)))
}
