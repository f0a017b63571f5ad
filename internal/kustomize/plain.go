package kustomize

import (
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
)

// BuildPlain builds the kustomization in dir with Kustomize alone, as Flux does.
// `platen import` compares a render with its result.
//
// Kustomize would fetch what a kustomization names by a URL. So call BuildPlain only
// after Base has built the same folder without asking its Fetch for anything.
// hasOpenAPI says that one of the kustomizations may have an openapi field.
func BuildPlain(files *source.FS, dir string, hasOpenAPI bool) (objects []*manifest.Object, err error) {
	use := mergesLists
	if hasOpenAPI {
		use = replacesSchema
	}
	withSchema(use, func() {
		defer recoverInto(&err)
		objects, err = runPlain(sourceFolder{files: files}, path.Join("/", dir))
	})
	return objects, err
}

// PostRender applies a HelmRelease's post-renderer to objects with Kustomize alone.
// It holds only images and inline patches, so there is nothing to read or fetch.
func PostRender(objects []*manifest.Object, patches, images []any) (result []*manifest.Object, err error) {
	var documents []byte
	for _, o := range objects {
		documents = appendDocument(documents, o.Fields)
	}
	inline := make([]any, len(patches))
	for i, patch := range patches {
		inline[i] = manifest.Without(manifest.MapAt(patch), "path")
	}
	kustomization := map[string]any{"resources": []any{"objects.yaml"}, "patches": inline, "images": images}
	folder := filesys.MakeFsInMemory()
	for name, data := range map[string][]byte{"/objects.yaml": documents, "/kustomization.yaml": manifest.AppendYAML(nil, kustomization)} {
		if err := folder.WriteFile(name, data); err != nil {
			return nil, err
		}
	}
	withSchema(mergesLists, func() {
		defer recoverInto(&err)
		result, err = runPlain(folder, "/")
	})
	return result, err
}

func runPlain(folder filesys.FileSystem, dir string) ([]*manifest.Object, error) {
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	resources, err := krusty.MakeKustomizer(options).Run(folder, dir)
	if err != nil {
		return nil, err
	}
	text, err := resources.AsYaml()
	if err != nil {
		return nil, err
	}
	objects, problems := manifest.Decode("the output of Kustomize", text)
	return objects, problems.Err()
}

// sourceFolder shows the repository to Kustomize as the root of a file system.
type sourceFolder struct {
	// FileSystem is nil: Kustomize builds with the two methods below alone.
	filesys.FileSystem
	files *source.FS
}

func fromTop(name string) string {
	return path.Join(".", strings.TrimPrefix(filepath.ToSlash(name), "/"))
}

// CleanedAbs implements filesys.FileSystem.
func (f sourceFolder) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	info, err := f.files.Stat(fromTop(name))
	if err != nil {
		return "", "", err
	}
	name = filepath.Join(filesys.Separator, name)
	if info.IsDir() {
		return filesys.ConfirmedDir(name), "", nil
	}
	return filesys.ConfirmedDir(filepath.Dir(name)), filepath.Base(name), nil
}

// ReadFile implements filesys.FileSystem.
func (f sourceFolder) ReadFile(name string) ([]byte, error) {
	return f.files.ReadPayload(fromTop(name))
}

// KustomizationFile returns the path of the kustomization in dir, or "" if there is none.
func KustomizationFile(files *source.FS, dir string) string {
	found, _ := kustomizationFiles(source.Place{Files: files, Path: dir})
	if len(found) == 0 {
		return ""
	}
	return found[0]
}
