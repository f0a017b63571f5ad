package charts

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/ignore"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
)

// readFolder returns the files of the chart in dir that .helmignore does not exclude.
func readFolder(files *source.FS, dir string, spent *budget, keepsPayloads bool) ([]File, error) {
	rules, err := ignoreRules(files, path.Join(dir, ignore.HelmIgnore))
	if err != nil {
		return nil, err
	}
	var found []File
	err = fs.WalkDir(files, dir, func(full string, entry fs.DirEntry, err error) error {
		if err != nil || full == dir {
			return err
		}
		name := strings.TrimPrefix(full, dir+"/")
		info, err := entry.Info()
		if err != nil {
			return err
		}
		ignored := rules.Ignore(name, info)
		switch {
		case ignored && entry.IsDir():
			return fs.SkipDir
		case ignored:
			return nil
		case entry.IsDir():
			return spent.spend(name, 0)
		}
		if entry.Type() == fs.ModeSymlink {
			if target, err := files.Stat(full); err == nil && target.IsDir() {
				return source.LoopAt(full)
			}
		}
		data, err := readChartFile(files, full, name, keepsPayloads)
		if err != nil {
			return err
		}
		// Helm drops a byte-order mark from every file of a chart.
		data = source.TrimBOM(data)
		found = append(found, File{Name: name, Data: data})
		return spent.spend(name, int64(len(data)))
	})
	return found, err
}

// readChartFile returns the contents of the file at full, or a stand-in. name is the
// file's path within the chart.
func readChartFile(files *source.FS, full, name string, keepsPayloads bool) ([]byte, error) {
	switch {
	case path.Ext(name) == ".tgz":
		// ReadFile normalises line ends, which must not happen to an archive.
		return files.ReadRaw(full)
	case !isReadByHelm(name) && files.Lacks(full):
		return []byte(standInPrefix + full), nil
	case keepsPayloads && isPayload(name):
		return files.ReadPayload(full)
	}
	return files.ReadFile(full)
}

// isPayload reports whether a chart's file is one that templates get from .Files.
func isPayload(name string) bool {
	isTemplate := strings.Contains("/"+name, "/templates/")
	return !isTemplate && !slices.Contains([]string{"Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json"}, path.Base(name))
}

// ignoreRules reads a .helmignore, which may be missing, and adds Helm's default rules.
func ignoreRules(files *source.FS, name string) (*ignore.Rules, error) {
	text, err := files.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(text))
	if err == nil {
		rules.AddDefaults()
		return rules, nil
	}
	// Helm does not say which rule is wrong, so each line is tried alone.
	at := diag.Position{File: name}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if _, err := ignore.Parse(bytes.NewReader(line)); err != nil {
			at.Line = i + 1
			break
		}
	}
	return nil, diag.Errorf(code.InvalidChart, at, "Helm cannot read this rule: %v", err)
}
