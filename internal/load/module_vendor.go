package load

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"cuelang.org/go/mod/module"
	"cuelang.org/go/mod/modzip"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
)

// archiveName matches the name of a vendored module, such as
// example.org+fleet@v0.1.0-0a1b2c3d4e5f.cuemod. The digits start the file's SHA-256.
// The file is a zip. It has an extension of its own, because many repositories ignore *.zip.
var archiveName = regexp.MustCompile(`^(.+@v.+)-[0-9a-f]{12}\.cuemod$`)

// nameArchive returns the file name for the archive of a module, which is PATH@VERSION.
func nameArchive(module string, data []byte) string {
	digest := sha256.Sum256(data)
	return fmt.Sprintf("%s-%x.cuemod", strings.ReplaceAll(module, "/", "+"), digest[:6])
}

// vendoredModules returns the paths of the archives in dir, by PATH@VERSION.
func vendoredModules(files *source.FS, dir string) (map[string][]string, error) {
	entries, err := files.ReadDir(dir)
	archives := map[string][]string{}
	for _, entry := range entries {
		if match := archiveName.FindStringSubmatch(entry.Name()); match != nil {
			module := strings.ReplaceAll(match[1], "+", "/")
			archives[module] = append(archives[module], path.Join(dir, entry.Name()))
		}
	}
	return archives, err
}

// archivesOf returns the paths of a module's vendored archives. There should be one at most.
func (m *modules) archivesOf(version module.Version) []string {
	if m.files == nil {
		return nil
	}
	// A folder that cannot be listed vendors nothing. The module is then fetched.
	archives, _ := vendoredModules(m.files, m.vendorDir)
	return archives[version.String()]
}

func (m *modules) isVendored(version module.Version) bool { return len(m.archivesOf(version)) > 0 }

// openVendored returns nil and no error for a module that is not vendored.
func (m *modules) openVendored(version module.Version) (fs.FS, error) {
	names := m.archivesOf(version)
	if len(names) == 0 {
		return nil, nil
	}
	damaged := func(reason string) error {
		return diag.Errorf(code.DigestMismatch, diag.Position{File: names[0]}, "%s", reason).
			WithHint("delete it, and run `platen charts vendor`")
	}
	if len(names) > 1 {
		return nil, damaged(fmt.Sprintf("%s is vendored twice, with different contents", version))
	}
	data, err := m.files.ReadRaw(names[0])
	if err != nil {
		return nil, err
	}
	if nameArchive(version.String(), data) != path.Base(names[0]) {
		return nil, damaged(fmt.Sprintf("digest mismatch: this is not the archive of %s that was vendored", version))
	}
	archive, _, _, err := modzip.CheckZip(version, bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged(fmt.Sprintf("this is not the archive of a CUE module: %v", err))
	}
	return archive, nil
}

// checkVendored warns if the repository vendors its sources and lacks one of the modules.
// The render succeeds here, but would fail on a machine without network or cache.
func (m *modules) checkVendored(files *source.FS, needed []string) diag.List {
	if len(needed) == 0 {
		return nil
	}
	archives, err := vendoredModules(files, m.vendorDir)
	isVendoring := err == nil
	var problems diag.List
	for _, module := range needed {
		if isVendoring && archives[module] == nil {
			problems.Add(diag.Warnf(code.NotVendored, diag.Position{}, "the module %s is not in %s", module, m.vendorDir).
				WithHint("run `platen charts vendor`"))
		}
	}
	return problems
}

// VendoredModules is what brings the vendor folder in line with the modules in use.
type VendoredModules struct {
	// Count is how many modules the folder then holds.
	Count int
	// Write holds the archives that are missing, by their paths from the root.
	Write map[string][]byte
	// Remove are the archives that nothing needs, in no order.
	Remove []string
}

// VendorModules returns the changes that vendor each module that CUE has asked for.
// So the platform and every component must have been loaded.
func (l *Loader) VendorModules() (VendoredModules, error) {
	m := l.modules
	existing, _ := vendoredModules(m.files, m.vendorDir) // The folder may not exist yet.
	result := VendoredModules{Write: map[string][]byte{}}
	for _, version := range m.usedVersions() {
		result.Count++
		if existing[version.String()] != nil {
			delete(existing, version.String())
			continue
		}
		data, err := m.pack(version)
		if err != nil {
			return VendoredModules{}, err
		}
		result.Write[path.Join(m.vendorDir, nameArchive(version.String(), data))] = data
	}
	for _, names := range existing {
		result.Remove = append(result.Remove, names...)
	}
	return result, nil
}

// pack returns a module's files as a zip. The zip holds no times or permissions, so
// that two people who vendor one module write the same file.
func (m *modules) pack(version module.Version) ([]byte, error) {
	files, err := m.open(version)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		file, err := writer.Create(name)
		if err != nil {
			return err
		}
		_, err = file.Write(data)
		return err
	})
	if err == nil {
		err = writer.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot pack the module %s: %w", version, err)
	}
	if archive.Len() > source.MaxFileSize {
		return nil, diag.Errorf(code.LimitExceeded, diag.Position{}, "the module %s is too large to vendor: the limit is %d MiB", version, source.MaxFileSize>>20)
	}
	return archive.Bytes(), nil
}
