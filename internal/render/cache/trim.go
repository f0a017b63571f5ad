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

// maxLedgerLines bounds how far a killed run's unrecorded entries can add up.
const maxLedgerLines = 100

// onDisk rounds a size up to whole blocks.
func onDisk(size int64) int64 { return (size + 4095) &^ 4095 }

// Trim drops the entries that were used longest ago, if what was put since the
// last call has taken the cache past its limit. A nil cache does nothing.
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
	text, _ := os.ReadFile(ledger)
	lines := strings.Fields(string(text))
	var total int64
	for _, line := range lines {
		size, err := strconv.ParseInt(line, 10, 64)
		if total += size; err != nil {
			total = c.limit + 1
		}
	}
	if total > c.limit || len(lines) > maxLedgerLines {
		_ = os.WriteFile(ledger, fmt.Appendln(nil, c.evict()), 0o600)
	}
}

// evict leaves room for the next runs, and returns the size that remains.
func (c *Cache) evict() (remaining int64) {
	entries, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.Name() != ledgerName {
			files, remaining = append(files, info), remaining+onDisk(info.Size())
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range files {
		if remaining > c.limit/4*3 && os.Remove(filepath.Join(c.dir, file.Name())) == nil {
			remaining -= onDisk(file.Size())
		}
	}
	return remaining
}
