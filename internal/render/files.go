package render

import (
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// readObjects reads the plain files that the patterns match, each once.
func readObjects(files *source.FS, patterns []spec.Text) ([]*manifest.Object, diag.List) {
	names, problems := matchFiles(files, patterns)
	var objects []*manifest.Object
	for _, name := range names {
		found, more := readFile(files, name)
		objects = append(objects, found...)
		problems.Add(more...)
	}
	return objects, problems
}

// readFile reads the objects of one plain file.
func readFile(files *source.FS, name spec.Text) ([]*manifest.Object, diag.List) {
	data, err := files.ReadFile(name.Value)
	if err != nil {
		return nil, diag.From(err, name.Position)
	}
	objects, problems := manifest.Decode(name.Value, data)
	if len(objects) > 0 && objects[0].Encrypted != nil {
		// A SOPS file is copied byte for byte, with its line ends.
		objects[0].Encrypted.Data, _ = files.ReadRaw(name.Value)
	}
	return objects, append(source.CheckNotEmpty(name.Value, data, name.Position), problems...)
}

// matchFiles returns the files that the patterns match, each once and with the
// position of its first pattern. A pattern that matches nothing is an error.
func matchFiles(files *source.FS, patterns []spec.Text) (names []spec.Text, problems diag.List) {
	seen := map[string]bool{}
	for _, pattern := range patterns {
		matches, err := glob(files, pattern.Value)
		problems.Add(diag.From(err, pattern.Position)...)
		if err == nil && len(matches) == 0 {
			hint := "paths are relative to the component's folder, or to the root in the platform"
			if info, err := files.Stat(pattern.Value); err == nil && info.IsDir() {
				hint = "that is a folder: add /*.yaml"
			}
			problems.Add(diag.Errorf(code.MissingFile, pattern.Position, "no file matches %s", pattern.Value).WithHint("%s", hint))
		}
		for _, name := range matches {
			if !seen[name] {
				seen[name] = true
				names = append(names, spec.Text{Value: name, Position: pattern.Position})
			}
		}
	}
	return names, problems
}

// glob matches a pattern. *.yaml also matches *.yml and the other way round, because
// a file with the other spelling would otherwise be silently missing from the cluster.
func glob(files *source.FS, pattern string) ([]string, error) {
	for _, extension := range []string{"*.yaml", "*.yml"} {
		if stem, ok := strings.CutSuffix(pattern, extension); ok {
			pattern = stem + "*.{yaml,yml}"
		}
	}
	return files.Glob(pattern)
}
