package render

import (
	"slices"

	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/tree"
)

// reprintEncrypted gives the objects of a SOPS file new files, one each, if any of them has
// got a namespace. With the namespace in the file, every reader of rendered/ sees it.
// checkEncrypted refuses all other changes.
func reprintEncrypted(staged []flux.Staged) []flux.Staged {
	isChanged := map[*manifest.EncryptedFile]bool{}
	for _, s := range staged {
		if s.Encrypted != nil && len(s.Steps) > 0 {
			isChanged[s.Encrypted] = true
		}
	}
	if len(isChanged) == 0 {
		return staged
	}
	staged = slices.Clone(staged)
	for i, s := range staged {
		if isChanged[s.Encrypted] {
			reprinted := *s.Object
			reprinted.Encrypted = &manifest.EncryptedFile{Data: tree.Generate(source.Unversioned(s.Source), s.Fields), Objects: 1}
			staged[i].Object = &reprinted
		}
	}
	return staged
}
