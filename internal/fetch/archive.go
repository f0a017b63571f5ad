package fetch

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/source"
)

// Archive is a fetched source as the cache and the vendor folder hold it: a gzipped tar.
type Archive struct {
	Data []byte
	// Digest is that of the contents and not of Data, because compressors change.
	Digest string
}

// fileItem is the name of the only item in the archive of a file.
const fileItem = "file"

func pack(kind lockfile.Kind, items []source.Item) (Archive, error) {
	slices.SortStableFunc(items, func(a, b source.Item) int { return strings.Compare(a.Name, b.Name) })
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	entries := tar.NewWriter(zipped)
	for _, item := range items {
		if err := writeItem(entries, item); err != nil {
			return Archive{}, fmt.Errorf("cannot store %q: %w", item.Name, err)
		}
	}
	if err := errors.Join(entries.Close(), zipped.Close()); err != nil {
		return Archive{}, err
	}
	return Archive{Data: data.Bytes(), Digest: digestItems(kind, items)}, nil
}

func writeItem(entries *tar.Writer, item source.Item) error {
	switch item.Kind {
	case source.LinkItem:
		return entries.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: item.Name, Mode: 0o777, Linkname: string(item.Data)})
	case source.UnfetchedItem:
		return entries.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: item.Name, Mode: 0o755})
	}
	if err := entries.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: item.Name, Mode: 0o644, Size: int64(len(item.Data))}); err != nil {
		return err
	}
	_, err := entries.Write(item.Data)
	return err
}

// unpack returns the items of an archive. Nothing is written to disk.
func unpack(data []byte) ([]source.Item, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	var (
		items   []source.Item
		spent   source.Allowance
		entries = tar.NewReader(unzipped)
	)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return items, nil
		}
		if err != nil {
			return nil, err
		}
		if err := spent.Spend(header.Name, header.Size); err != nil {
			return nil, err
		}
		item, err := readItem(header, entries)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
}

func readItem(header *tar.Header, contents io.Reader) (source.Item, error) {
	if strings.Contains("/"+header.Name+"/", "/../") {
		return source.Item{}, fmt.Errorf("the entry %q leaves the archive", header.Name)
	}
	switch header.Typeflag {
	case tar.TypeSymlink:
		return source.Item{Name: header.Name, Kind: source.LinkItem, Data: []byte(header.Linkname)}, nil
	case tar.TypeDir:
		return source.Item{Name: header.Name, Kind: source.UnfetchedItem}, nil
	}
	data := make([]byte, max(header.Size, 0))
	_, err := io.ReadFull(contents, data)
	return source.Item{Name: header.Name, Kind: source.FileItem, Data: data}, err
}

// digestItems returns the digest that platen.lock holds, so it must never change. That of
// a file is its plain SHA-256, which can be compared with a publisher's checksum.
func digestItems(kind lockfile.Kind, items []source.Item) string {
	if kind == lockfile.File {
		isOneFile := len(items) == 1 && items[0].Kind == source.FileItem
		if !isOneFile {
			return ""
		}
		return fmt.Sprintf("sha256:%x", sha256.Sum256(items[0].Data))
	}
	hash := sha256.New()
	for _, item := range items {
		// The lengths keep two different trees from giving the same stream of bytes.
		fmt.Fprintf(hash, "%c %d %s %d ", item.Kind, len(item.Name), item.Name, len(item.Data))
		hash.Write(item.Data)
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// Digest returns the digest of an archive's contents, or "" if the archive is damaged.
func Digest(kind lockfile.Kind, data []byte) string {
	items, err := unpack(data)
	if err != nil {
		return ""
	}
	return digestItems(kind, items)
}

// Open returns the top folder of a git tree, or the file. data is the verified archive of key.
func Open(key lockfile.Key, data []byte) (source.Place, error) {
	items, err := unpack(data)
	if err != nil {
		return source.Place{}, err
	}
	label := Label(key)
	if key.Kind == lockfile.Git {
		return source.Fetched(label, items), nil
	}
	items[0].Name = path.Base(label)
	place := source.Fetched(path.Dir(label), items)
	place.Path = label
	place.Top = label
	return place, nil
}
