package source

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// Item is a part of a fetched source, named by its path from that source's top.
type Item struct {
	Name string
	Kind ItemKind
	// Data is a file's contents, or a link's target.
	Data []byte
}

// ItemKind says what an Item is. The values are part of the digests in platen.lock.
type ItemKind byte

// An item is a file, a link, or a folder whose contents were not fetched.
const (
	FileItem      ItemKind = 'f'
	LinkItem      ItemKind = 'l'
	UnfetchedItem ItemKind = 'u'
)

// The limits on one fetched source are those on a chart.
const (
	maxFetchedSize  = 256 << 20
	maxFetchedItems = 50_000
)

// Allowance is what one fetched source has used of the limits.
type Allowance struct {
	bytes int64
	items int
}

// Spend counts a file or folder against the limits. Call it before reading the file.
func (a *Allowance) Spend(name string, size int64) error {
	// The cap keeps a forged size from overflowing the sum.
	a.bytes += min(size, maxFetchedSize) + int64(len(name))
	a.items++
	switch {
	case a.bytes > maxFetchedSize:
		return fmt.Errorf("its files are larger than the limit of %d MiB", maxFetchedSize>>20)
	case a.items > maxFetchedItems:
		return fmt.Errorf("it has more than the limit of %d files", maxFetchedItems)
	}
	return nil
}

// Fetched returns the folder top of an FS that holds only items, in memory. No path
// and no link can therefore lead from there to the repository or to the disk.
func Fetched(top string, items []Item) Place {
	memory := memoryFS{".": {name: ".", mode: fs.ModeDir}}
	memory.add(top, fs.ModeDir)
	for _, item := range items {
		name := path.Join(top, item.Name)
		switch item.Kind {
		case FileItem:
			memory.add(name, 0).data = item.Data
		case LinkItem:
			memory.add(name, fs.ModeSymlink).data = item.Data
		case UnfetchedItem:
			memory.add(name, fs.ModeDir).isUnfetched = true
		}
	}
	return Place{Files: New(memory), Path: top, Top: top}
}

// memoryFS holds files and folders by their paths. It follows no links, since FS does.
type memoryFS map[string]*memoryNode

// memoryNode implements fs.FileInfo.
type memoryNode struct {
	name        string
	mode        fs.FileMode
	data        []byte
	children    []fs.DirEntry
	isUnfetched bool
}

// add returns the node at name. It creates that node and the folders above it, if they are missing.
func (m memoryFS) add(name string, mode fs.FileMode) *memoryNode {
	if node := m[name]; node != nil {
		return node
	}
	node := &memoryNode{name: path.Base(name), mode: mode}
	m[name] = node
	parent := m.add(path.Dir(name), fs.ModeDir)
	parent.children = append(parent.children, fs.FileInfoToDirEntry(node))
	return node
}

func (m memoryFS) find(name string) (*memoryNode, error) {
	if node := m[name]; node != nil {
		return node, nil
	}
	return nil, fs.ErrNotExist
}

func (m memoryFS) Open(name string) (fs.File, error) {
	node, err := m.find(name)
	if err != nil {
		return nil, err
	}
	return &openFile{stat: node, Reader: bytes.NewReader(node.data)}, nil
}

func (m memoryFS) ReadDir(name string) ([]fs.DirEntry, error) {
	node, err := m.find(name)
	if err != nil {
		return nil, err
	}
	if node.isUnfetched {
		return nil, &Gap{Reason: "a git submodule or Go's vendor folder, which platen does not fetch", Hint: "name the repository that those files come from"}
	}
	byName := func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) }
	return slices.SortedFunc(slices.Values(node.children), byName), nil
}

func (m memoryFS) ReadLink(name string) (string, error) {
	node, err := m.find(name)
	if err != nil {
		return "", err
	}
	return string(node.data), nil
}

func (m memoryFS) Lstat(name string) (fs.FileInfo, error) {
	node, err := m.find(name)
	if err != nil {
		return nil, err
	}
	return node, nil
}

func (n *memoryNode) Name() string       { return n.name }
func (n *memoryNode) Size() int64        { return int64(len(n.data)) }
func (n *memoryNode) Mode() fs.FileMode  { return n.mode }
func (n *memoryNode) IsDir() bool        { return n.mode.IsDir() }
func (n *memoryNode) ModTime() time.Time { return time.Time{} }
func (n *memoryNode) Sys() any           { return nil }
