// Package helmfile plans the import of a helmfile. It runs the user's own helmfile command, so
// that templates, environments and layers mean what they mean there. `helmfile template` gives the proof.
package helmfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Options are what an import needs beside the command.
type Options struct {
	Files *source.FS
	// IsUntracked reports whether git ignores a file.
	IsUntracked func(name string) bool
	Charts      *charts.Store
	KubeVersion spec.KubeVersion
}

// Helmfile holds the releases of one environment. It implements plan.Origin.
type Helmfile struct {
	Command
	Options
	releases []*release
	// apis are those that the helmfile declares, or that its releases define.
	apis []string
	// hasRefreshed is set once helmfile has updated Helm's repositories.
	hasRefreshed bool
	// trackedWords holds the words of the repository's files, once they are needed.
	trackedWords map[string]bool
}

// release is an entry of a state, with what it renders.
type release struct {
	entry
	state *state
	plan.Release
	chart *charts.Chart
	// stays is why it is left to helmfile, or "".
	stays  string
	doubts []string
}

func (r *release) namespace() string { return cmp.Or(r.Namespace, "default") }

func (r *release) key() string { return "release " + r.namespace() + "/" + r.entry.Name }

// Read evaluates a helmfile, and has helmfile render each of its releases.
func Read(ctx context.Context, command Command, opts Options) (*Helmfile, error) {
	h := &Helmfile{Command: command, Options: opts}
	if err := h.list(ctx); err != nil {
		if cause, ok := errors.AsType[failure](err); ok {
			return nil, diag.Errorf(code.NotImportable, diag.Position{File: command.File}, "helmfile fails: %s", cause)
		}
		return nil, err
	}
	// A selector of the user's has done its work. Beside another, it would widen the selection.
	h.Flags = withoutSelectors(h.Flags)
	for _, r := range h.releases {
		h.try(ctx, r, h.convert)
	}
	// A chart may ask for an API that another release brings, so those that ask are rendered again.
	for _, r := range h.releases {
		h.apis = append(h.apis, helm.DefinedAPIs(r.Installed)...)
	}
	for _, r := range h.releases {
		if r.chart != nil && len(plan.NamedAPIs(r.chart, h.apis)) > len(r.AsksFor) {
			h.try(ctx, r, h.template)
		}
	}
	return h, ctx.Err()
}

func (h *Helmfile) try(ctx context.Context, r *release, step func(context.Context, *release) error) {
	r.stays = ""
	if err := step(ctx, r); err != nil {
		r.stays = plan.Masked(plan.Reason(diag.From(err, diag.Position{})), r.Release.Values.Whole)
	}
}

func withoutSelectors(flags []string) []string {
	var kept []string
	for i := 0; i < len(flags); i++ {
		name, _, hasValue := strings.Cut(flags[i], "=")
		switch {
		case name != "-l" && name != "--selector":
			kept = append(kept, flags[i])
		case !hasValue:
			i++
		}
	}
	return kept
}

// list finds the releases that helmfile would install.
func (h *Helmfile) list(ctx context.Context) error {
	states, err := h.build(ctx, "build")
	if err != nil {
		return err
	}
	isInstalled, err := h.installed(ctx)
	if err != nil {
		return err
	}
	contexts := map[string]bool{}
	for i := range states {
		s := &states[i]
		engine, err := h.engineOf(ctx, cmp.Or(s.HelmBinary, "helm"))
		if err != nil {
			return err
		}
		for _, e := range s.Releases {
			if !isInstalled[e.selector()] {
				continue
			}
			contexts[cmp.Or(e.KubeContext, s.HelmDefaults.KubeContext, "the current context")] = true
			h.apis = slices.Concat(h.apis, s.APIVersions, e.APIVersions)
			h.releases = append(h.releases, &release{entry: e, state: s, Release: plan.Release{
				Name: e.Name, From: s.file, Engine: engine, SkipSchema: e.SkipSchemaValidation || s.HelmDefaults.SkipSchemaValidation,
			}})
		}
	}
	if len(contexts) > 1 {
		return diag.Errorf(code.NotImportable, diag.Position{File: h.File}, "the releases go to several clusters: %s", diag.Enumerate(slices.Sorted(maps.Keys(contexts)), 3)).
			WithHint("import one cluster at a time, with --environment, or with a selector of helmfile's after --")
	}
	return nil
}

// Plan implements plan.Origin.
func (h *Helmfile) Plan(context.Context) *plan.Plan {
	p := &plan.Plan{From: h.File, KeepsNoRecord: true}
	names := plan.NewNames()
	units := map[*release]*plan.Unit{}
	for _, r := range h.releases {
		at := diag.Position{File: r.state.file}
		if r.stays != "" {
			p.Left = append(p.Left, plan.Remark{Subject: r.key(), Position: at, Text: r.stays})
			continue
		}
		for _, doubt := range r.doubts {
			p.Doubts = append(p.Doubts, plan.Remark{Subject: r.key(), Position: at, Text: doubt})
		}
		unit := &plan.Unit{Key: r.key(), Name: names.Take(r.entry.Name, r.namespace()+"-"+r.entry.Name), Namespace: r.namespace(), Release: &r.Release}
		if seconds := cmp.Or(r.Timeout, r.state.HelmDefaults.Timeout); seconds > 0 {
			unit.Flux = map[string]any{"timeout": fmt.Sprintf("%ds", seconds)}
		}
		units[r] = unit
		p.Units = append(p.Units, unit)
	}
	for _, r := range h.releases {
		for _, other := range h.releases {
			if units[r] != nil && units[other] != nil && r.needs(other) {
				units[r].Follow(units[other])
			}
		}
	}
	p.Existing = p.UnprovidedNamespaces(func(namespace string) bool {
		return slices.ContainsFunc(h.releases, func(r *release) bool { return r.namespace() == namespace && r.createsNamespace() })
	})
	return p
}

// Retreat implements plan.Origin.
func (h *Helmfile) Retreat(unit *plan.Unit, reason string) {
	for _, r := range h.releases {
		if r.key() == unit.Key {
			r.stays = reason
		}
	}
}

// needs reads the entries of needs, each of which is [[CONTEXT/]NAMESPACE/]NAME.
func (r *release) needs(other *release) bool {
	return slices.ContainsFunc(r.Needs, func(need string) bool {
		isBareName := need == other.entry.Name && (other.Namespace == "" || other.Namespace == r.Namespace)
		return isBareName || strings.HasSuffix("/"+need, "/"+other.Namespace+"/"+other.entry.Name)
	})
}

func (r *release) createsNamespace() bool {
	setting := cmp.Or(r.CreateNamespace, r.state.HelmDefaults.CreateNamespace)
	return setting == nil || *setting
}
