package source

import "path/filepath"

// Relative undoes Join: it turns a path from the root into a path from dir. An empty path stays empty.
func Relative(dir, name string) string {
	relative, err := filepath.Rel(dir, name)
	if err != nil || name == "" {
		return name
	}
	return filepath.ToSlash(relative)
}
