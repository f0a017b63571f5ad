package scaffold

import (
	"os"
	"path"
	"path/filepath"
)

// WriteAll is Write for files that make sense only together. If one cannot be
// written, it removes those that it has created.
func WriteAll(root string, files []File) error {
	var created []string
	for _, file := range files {
		kept, err := Write(root, []File{file})
		if err != nil {
			removeWithFolders(root, created)
			return err
		}
		if len(kept) == 0 {
			created = append(created, file.Path)
		}
	}
	return nil
}

// removeWithFolders removes files, and the folders above them that are empty then.
func removeWithFolders(root string, names []string) {
	for _, name := range names {
		for name != "." && os.Remove(filepath.Join(root, name)) == nil {
			name = path.Dir(name)
		}
	}
}
