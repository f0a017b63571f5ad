package plan

import (
	"strconv"
	"strings"

	"platen.dev/platen/internal/spec"
)

// ParentName is the name of the Flux Kustomization that applies a cluster's flux/ after a cut-over.
const ParentName = "platen"

// ComponentsDir is where components go, unless Flux applies that folder.
const ComponentsDir = "components"

// maxName leaves room for a stage's suffix, and for a number, in a DNS label.
const maxName = 52

// Names hands out the names of instances. It holds the names of Flux Kustomizations that are taken.
type Names map[string]bool

// NewNames returns a set in which the names that platen reserves are taken.
func NewNames() Names {
	names := Names{"flux-system": true, ParentName: true}
	names.Take(spec.NamespacesInstance)
	names.Take(spec.ProjectInstance)
	return names
}

// Take returns the first of the wishes that is free, made fit to be a name. If none is
// free, it numbers the last. It takes the names of all of that instance's stages.
func (n Names) Take(wishes ...string) string {
	for _, wish := range wishes {
		if name := asLabel(wish); n.takeIfFree(name) {
			return name
		}
	}
	for number := 2; ; number++ {
		if name := asLabel(wishes[len(wishes)-1]) + "-" + strconv.Itoa(number); n.takeIfFree(name) {
			return name
		}
	}
}

func (n Names) takeIfFree(name string) bool {
	address := spec.Address{Name: name}
	for _, stage := range spec.Stages() {
		if n[address.FluxName(stage)] {
			return false
		}
	}
	for _, stage := range spec.Stages() {
		n[address.FluxName(stage)] = true
	}
	return true
}

func asLabel(text string) string {
	label := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	label = strings.Trim(label[:min(len(label), maxName)], "-")
	if label == "" {
		return "imported"
	}
	return label
}
