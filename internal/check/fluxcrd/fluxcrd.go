// Package fluxcrd holds the schemas of Flux's own kinds. Every cluster that platen
// renders for runs Flux, so it has these kinds without saying so.
//
// The schemas are the work of the Flux authors, under the Apache License 2.0.
package fluxcrd

import (
	"embed"
	"strings"

	"platen.dev/platen/internal/manifest"
)

//go:generate go run ./gen

// Release is the version of Flux that the schemas are from. gen names its controllers.
const Release = "2.9"

// files holds each CRD as crds/GROUP_KIND.json, in lower case and without its descriptions.
//
//go:embed crds
var files embed.FS

// Find returns the CRD of one of Flux's kinds. It parses the CRD on every call.
func Find(kind manifest.GroupKind) (manifest.CRD, bool) {
	data, err := files.ReadFile("crds/" + strings.ToLower(kind.Group+"_"+kind.Kind) + ".json")
	if err != nil {
		return manifest.CRD{}, false
	}
	value, _ := manifest.FromJSON(data) // A test parses every file.
	definition := &manifest.Object{Fields: manifest.MapAt(value)}
	crd := definition.Defines()
	crd.Digest = "built-in " + kind.String()
	crd.Definition = func() (*manifest.Object, error) { return definition, nil }
	return crd, crd.GroupKind == kind
}
