package fluxtree

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"platen.dev/platen/internal/kustomize"
	"platen.dev/platen/internal/manifest"
)

// This file looks at the whole repository, for what other clusters do with a folder.

// isAppliedElsewhere reports whether a Kustomization of any cluster may apply every YAML file in dir.
func (t *Tree) isAppliedElsewhere(dir string) bool {
	if _, err := t.files.Stat(dir); err != nil || kustomize.KustomizationFile(t.files, dir) != "" {
		return false
	}
	naming := regexp.MustCompile(`(?m)\bpath"?:\s*["']?\.?/?` + regexp.QuoteMeta(dir) + `/?["']?\s*([,}#]|$)`)
	names, _ := t.files.Glob("**/*.{yaml,yml}")
	return slices.ContainsFunc(names, func(name string) bool {
		data, _ := t.files.ReadFile(name)
		return naming.Match(data)
	})
}

// otherUserOf returns a file by which another cluster builds the root folder too, or "".
func (t *Tree) otherUserOf(record *Record) string {
	others, _ := t.files.Glob(RecordFile("*"))
	others = slices.DeleteFunc(others, func(name string) bool {
		other, _ := ReadRecord(t.files, strings.TrimSuffix(path.Base(name), path.Ext(name)))
		return other == nil || other.Path != record.Path
	})
	if len(others) > 1 {
		return strings.Join(others, " and ")
	}
	names, _ := t.files.Glob("**/{kustomization.yaml,kustomization.yml,Kustomization}")
	for _, name := range names {
		fields, _ := kustomizationOf(t.files, folder{file: name})
		for _, entry := range slices.Concat(manifest.TextsAt(fields, "resources"), manifest.TextsAt(fields, "bases")) {
			if path.Join(path.Dir(name), entry) == record.Path {
				return name
			}
		}
	}
	return ""
}
