package helm

import (
	"regexp"
	"slices"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm/engine"
	v3 "platen.dev/platen/internal/helm/engine/v3"
	v4 "platen.dev/platen/internal/helm/engine/v4"
	"platen.dev/platen/internal/spec"
)

func engineOf(version spec.HelmEngine) engine.Engine {
	if version == spec.HelmV4 {
		return v4.Engine{}
	}
	return v3.Engine{}
}

const chooseHelm4 = `set engine: "v4" on the release`

var undefinedFunction = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`function "\w+" not defined`) })

// suggestHelm4 changes the hint of a release's first error, if Helm 4 would not have it.
// It finds that out by rendering, because a chart can need Helm 4 in many ways: for a
// function, for its nulls, for .Chart as a map, or because it asks for Helm's version.
func (r *Renderer) suggestHelm4(req Request, problems diag.List) {
	first := &problems[slices.IndexFunc(problems, func(p diag.Problem) bool { return p.Severity == diag.Error })]
	// To reach a limit a second time would take long.
	if req.Release.Engine == spec.HelmV4 || first.Code == code.LimitExceeded {
		return
	}
	req.Release.Engine = spec.HelmV4
	_, underHelm4 := r.render(req)
	function := undefinedFunction().FindString(first.Message)
	lacksFunctionToo := slices.ContainsFunc(underHelm4, func(p diag.Problem) bool { return undefinedFunction().FindString(p.Message) == function })
	switch {
	case function != "" && !lacksFunctionToo:
		first.Hint = "the chart needs Helm 4, which has this function: " + chooseHelm4
	case !underHelm4.HasErrors():
		first.Hint += "\nHelm 4 renders this as it is: " + chooseHelm4
	}
}
