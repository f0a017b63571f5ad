package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/source"
)

// unpack returns the files of a chart archive, without its top folder. Nothing
// is written to disk. Helm's own reader would refuse files over 5 MiB, and give
// each nested archive a fresh allowance.
func unpack(archive []byte, spent *budget) ([]File, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, errors.New("it is not a gzipped archive")
	}
	// The budget does not count tar's headers and padding, so the stream needs its own limit.
	stream := io.LimitReader(unzipped, 2*maxChartSize)
	var files []File
	entries := tar.NewReader(stream)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		// readEntry reports an insecure path, and names the entry.
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return nil, damaged(err)
		}
		if err := spent.spend(header.Name, header.Size); err != nil {
			return nil, err
		}
		if header.FileInfo().IsDir() || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		file, err := readEntry(header, entries)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	// gzip verifies its checksum only at the end of the stream. ErrHeader means that
	// other bytes follow the stream, which does no harm.
	if _, err := io.Copy(io.Discard, stream); err != nil && !errors.Is(err, gzip.ErrHeader) {
		return nil, damaged(err)
	}
	// Of two entries with one name the last wins, as under Helm. CompactFunc
	// keeps the first, so the order is reversed beforehand.
	slices.Reverse(files)
	slices.SortStableFunc(files, compareFiles)
	return slices.CompactFunc(files, func(a, b File) bool { return a.Name == b.Name }), nil
}

func damaged(err error) error { return fmt.Errorf("the archive is damaged: %w", err) }

// readEntry reads one file of an archive, and drops the top folder from its name.
func readEntry(header *tar.Header, contents io.Reader) (File, error) {
	// Archives that were packed on Windows can have backslashes.
	full := strings.TrimPrefix(strings.ReplaceAll(header.Name, `\`, "/"), "./")
	top, name, _ := strings.Cut(full, "/")
	hasTopFolder := top != "" && top != ".."
	if !hasTopFolder || !staysInside(name) {
		return File{}, fmt.Errorf("the entry %q is outside the chart's folder", header.Name)
	}
	if header.Typeflag == tar.TypeLink || !header.FileInfo().Mode().IsRegular() {
		return File{}, fmt.Errorf("the entry %q is a link or a special file", header.Name)
	}
	data := make([]byte, header.Size)
	if _, err := io.ReadFull(contents, data); err != nil {
		return File{}, damaged(err)
	}
	return File{Name: path.Clean(name), Data: source.TrimBOM(data)}, nil
}

// staysInside reports whether a slash-separated path names something below its folder.
func staysInside(name string) bool {
	clean := path.Clean(name)
	hasDrive := len(clean) > 2 && clean[1:3] == ":/"
	isAbsolute := path.IsAbs(clean) || hasDrive
	leadsUp := clean == ".." || strings.HasPrefix(clean, "../")
	return clean != "." && !isAbsolute && !leadsUp
}

func compareFiles(a, b File) int { return strings.Compare(a.Name, b.Name) }
