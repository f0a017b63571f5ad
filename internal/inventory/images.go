// Package inventory lists the images and chart versions of a render.
package inventory

import (
	"context"
	"maps"
	"slices"

	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// Image is an image reference, and the instances that use it, in order.
type Image struct {
	Reference string
	Instances []spec.Address
}

// Images returns the images of the selected instances of a render, sorted.
func Images(ctx context.Context, result *render.Result) ([]Image, error) {
	var (
		names  []string
		owners []spec.Address
	)
	for name := range result.Files {
		place, _ := tree.PlaceOf(name)
		if _, isSelected := slices.BinarySearchFunc(result.Selected, place.Address, spec.Address.Compare); isSelected {
			names = append(names, name)
			owners = append(owners, place.Address)
		}
	}
	found := make([][]string, len(names))
	err := parallel.Each(ctx, 0, len(names), func(i int) error {
		// The render has checked the files. An index holds no object.
		objects, _ := manifest.Decode(names[i], result.Files[names[i]])
		for _, o := range objects {
			found[i] = append(found[i], imagesOf(o)...)
		}
		return nil
	})
	users := map[string][]spec.Address{}
	for i, references := range found {
		for _, reference := range references {
			users[reference] = append(users[reference], owners[i])
		}
	}
	var images []Image
	for _, reference := range slices.Sorted(maps.Keys(users)) {
		slices.SortFunc(users[reference], spec.Address.Compare)
		images = append(images, Image{Reference: reference, Instances: slices.Compact(users[reference])})
	}
	return images, err
}

// imagesOf returns the images of an object's containers and image volumes, at any depth.
// That covers every custom resource which holds a Pod template.
func imagesOf(o *manifest.Object) []string {
	// A CRD only describes containers.
	if o.IsCRD() || o.Encrypted != nil {
		return nil
	}
	holders := []string{"containers", "initContainers", "ephemeralContainers"}
	if _, isBuiltIn := kube.Builtin(o.GroupKind()); !isBuiltIn {
		// Operators take spec.image. The others are the containers of Argo Workflows and Tekton.
		holders = append(holders, "spec", "container", "script", "sidecars", "steps")
	}
	var images []string
	manifest.Walk(o.Fields, func(at manifest.Path, value any) {
		keys := slices.DeleteFunc(slices.Clone(at), func(s manifest.Segment) bool { return s.IsIndex })
		text := manifest.TextAt(value)
		if text == "" || len(keys) < 2 {
			return
		}
		parent, last := keys[len(keys)-2].Key, keys[len(keys)-1].Key
		isOfContainer := last == "image" && slices.Contains(holders, parent)
		isOfVolume := last == "reference" && parent == "image" && len(keys) > 2 && keys[len(keys)-3].Key == "volumes"
		if isOfContainer || isOfVolume {
			images = append(images, text)
		}
	})
	return images
}
