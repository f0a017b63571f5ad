package gitrepo

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"

	"platen.dev/platen/internal/source"
)

// maxUnpackedSize bounds the objects of one pack, which may be a whole history.
const maxUnpackedSize = 1 << 30

// isWholePack reports whether a pack ends in the checksum of all before it.
func isWholePack(pack []byte) bool {
	end := len(pack) - sha1.Size
	return end > 0 && sha1.Sum(pack[:end]) == [sha1.Size]byte(pack[end:])
}

// unpackTree returns the files of a commit in a pack. Each object is stored under the
// hash of its contents, so a server cannot pass other files off as the commit's.
func unpackTree(pack []byte, commit plumbing.Hash) ([]source.Item, error) {
	if pack == nil {
		return nil, ErrNoCommit
	}
	objects := memory.NewStorage()
	parser, err := packfile.NewParserWithStorage(packfile.NewScanner(bytes.NewReader(pack)), &boundedStorage{Storage: objects})
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(); err != nil {
		return nil, err
	}
	decoded, err := object.GetCommit(objects, commit)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return nil, ErrNoCommit
	}
	if err != nil {
		return nil, err
	}
	walk := &treeWalk{objects: objects}
	err = walk.folder(".", decoded.TreeHash)
	return walk.items, err
}

// boundedStorage refuses objects past maxUnpackedSize.
type boundedStorage struct {
	*memory.Storage
	size int64
}

func (s *boundedStorage) SetEncodedObject(o plumbing.EncodedObject) (plumbing.Hash, error) {
	s.size += o.Size()
	if s.size > maxUnpackedSize {
		return plumbing.ZeroHash, fmt.Errorf("its objects are larger than the limit of %d MiB", maxUnpackedSize>>20)
	}
	return s.Storage.SetEncodedObject(o)
}

// treeWalk collects the items of a tree. The digests in platen.lock are made from
// them, so what it leaves out must never change.
type treeWalk struct {
	objects *memory.Storage
	spent   source.Allowance
	items   []source.Item
}

func (w *treeWalk) folder(dir string, hash plumbing.Hash) error {
	if err := w.spent.Spend(dir, 0); err != nil {
		return err
	}
	tree, err := object.GetTree(w.objects, hash)
	if err != nil {
		return err
	}
	if isGoVendor(dir, tree) {
		w.items = append(w.items, source.Item{Name: dir, Kind: source.UnfetchedItem})
		return nil
	}
	for _, entry := range tree.Entries {
		if strings.Contains(entry.Name, "/") || entry.Name == "." || entry.Name == ".." || entry.Name == "" {
			return fmt.Errorf("%s has an entry named %q: %w", dir, entry.Name, fs.ErrInvalid)
		}
		if err := w.entry(path.Join(dir, entry.Name), entry); err != nil {
			return err
		}
	}
	return nil
}

// isGoVendor reports whether `go mod vendor` wrote a folder. Such a folder is often
// nine tenths of an operator's repository.
func isGoVendor(dir string, tree *object.Tree) bool {
	if path.Base(dir) != "vendor" {
		return false
	}
	_, err := tree.FindEntry("modules.txt")
	return err == nil
}

func (w *treeWalk) entry(name string, entry object.TreeEntry) error {
	switch entry.Mode {
	case filemode.Dir:
		return w.folder(name, entry.Hash)
	case filemode.Submodule:
		w.items = append(w.items, source.Item{Name: name, Kind: source.UnfetchedItem})
		return w.spent.Spend(name, 0)
	case filemode.Symlink:
		return w.blob(name, source.LinkItem, entry.Hash)
	}
	return w.blob(name, source.FileItem, entry.Hash)
}

func (w *treeWalk) blob(name string, kind source.ItemKind, hash plumbing.Hash) error {
	blob, err := w.objects.EncodedObject(plumbing.BlobObject, hash)
	if err != nil {
		return err
	}
	if err := w.spent.Spend(name, blob.Size()); err != nil {
		return err
	}
	reader, err := blob.Reader()
	if err != nil {
		return err
	}
	defer reader.Close()
	data := make([]byte, blob.Size())
	_, err = io.ReadFull(reader, data)
	w.items = append(w.items, source.Item{Name: name, Kind: kind, Data: data})
	return err
}
