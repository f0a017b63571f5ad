package cache

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// ledgerName is a file to which each run adds the bytes it wrote, so that the
// folder need not be listed to know that it is within its limit.
const ledgerName = "ledger"

// maxLedgerLines is the number of runs after which the folder is measured again.
// A killed run adds nothing to the ledger, so the ledger's total can be too low.
const maxLedgerLines = 100

// onDisk rounds a size up to whole blocks.
func onDisk(size int64) int64 {
	const blockSize = 4096
	blocks := (size + blockSize - 1) / blockSize
	return blocks * blockSize
}

// Trim drops the least recently used entries if the cache has grown past its limit.
// It does nothing on a nil cache, or if nothing was put since the last call.
func (c *Cache) Trim() {
	if c == nil {
		return
	}
	written := c.written.Swap(0)
	if written == 0 {
		return
	}
	ledger := filepath.Join(c.dir, ledgerName)
	if file, err := os.OpenFile(ledger, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(file, written)
		_ = file.Close()
	}
	if c.isWithinLimit(ledger) {
		return
	}
	remaining := c.evict()
	_ = os.WriteFile(ledger, fmt.Appendln(nil, remaining), 0o600)
}

// isWithinLimit reports whether the ledger shows that the cache is small enough.
// A damaged or long ledger is not trusted.
func (c *Cache) isWithinLimit(ledger string) bool {
	text, _ := os.ReadFile(ledger)
	lines := strings.Fields(string(text))
	if len(lines) > maxLedgerLines {
		return false
	}
	var total int64
	for _, line := range lines {
		size, err := strconv.ParseInt(line, 10, 64)
		if err != nil {
			return false
		}
		total += size
	}
	return total <= c.limit
}

// evict removes the oldest entries until the cache is at three quarters of its
// limit, which leaves room for the next runs. It returns the size that remains.
func (c *Cache) evict() (remaining int64) {
	entries, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || entry.Name() == ledgerName {
			continue
		}
		files = append(files, info)
		remaining += onDisk(info.Size())
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	goal := c.limit / 4 * 3
	for _, file := range files {
		if remaining <= goal {
			break
		}
		if err := os.Remove(filepath.Join(c.dir, file.Name())); err == nil {
			remaining -= onDisk(file.Size())
		}
	}
	return remaining
}
