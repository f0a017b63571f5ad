package fluxtree

import (
	"fmt"

	"platen.dev/platen/internal/kustomize"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

func (r *release) postRenderers() []any { return manifest.ListAt(r.Fields, "spec", "postRenderers") }

func (r *release) postRender(objects []*manifest.Object) ([]*manifest.Object, error) {
	for i, renderer := range r.postRenderers() {
		var err error
		objects, err = kustomize.PostRender(objects, manifest.ListAt(renderer, "kustomize", "patches"), manifest.ListAt(renderer, "kustomize", "images"))
		if err != nil {
			// Kustomize's message may quote a whole Secret.
			return nil, fmt.Errorf("postRenderers[%d] does not apply", i)
		}
	}
	return objects, nil
}

// neededPostRenderers returns the post-renderers as one kustomization. It leaves out the
// entries that change nothing, because a render refuses those.
func (r *release) neededPostRenderers(cluster *spec.Cluster) map[string]any {
	if len(r.postRenderers()) == 0 {
		return nil
	}
	// The release has rendered before, so there is no error.
	_, objects, _ := r.plain(cluster).Render()
	step := map[string]any{}
	try := func(field string, entry any, patches, images []any) {
		changes := false
		for i, o := range objects {
			before, _ := kustomize.PostRender([]*manifest.Object{o}, nil, nil)
			after, err := kustomize.PostRender([]*manifest.Object{o}, patches, images)
			if err != nil || sameObjects(before, after) {
				continue
			}
			changes = true
			if len(after) == 1 {
				objects[i] = after[0]
			}
		}
		if changes {
			step[field] = append(manifest.ListAt(step, field), entry)
		}
	}
	for _, renderer := range r.postRenderers() {
		for _, patch := range manifest.ListAt(renderer, "kustomize", "patches") {
			try("patches", patch, []any{patch}, nil)
		}
		for _, image := range manifest.ListAt(renderer, "kustomize", "images") {
			try("images", image, nil, []any{image})
		}
	}
	return step
}
