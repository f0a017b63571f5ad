package helmfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/spec"
)

// convert gives a release its values, its chart, and the objects that helmfile renders for it.
func (h *Helmfile) convert(ctx context.Context, r *release) error {
	if err := h.gatherValues(ctx, r); err != nil {
		return err
	}
	if err := h.loadChart(ctx, r); err != nil {
		return err
	}
	if r.Namespace == "" {
		r.doubts = append(r.doubts, "it has no namespace, so helmfile takes that of your kubeconfig; the CUE says default")
	}
	if len(r.Hooks) > 0 || len(r.state.Hooks) > 0 {
		r.doubts = append(r.doubts, "it has hooks of helmfile's own, which Flux does not run")
	}
	for _, s := range []settings{r.settings, r.state.HelmDefaults} {
		if len(s.Args) > 0 || len(s.SyncArgs) > 0 || s.ReuseValues {
			r.doubts = append(r.doubts, "args, syncArgs or reuseValues may make Helm install other objects than helmfile template prints")
		}
	}
	return h.template(ctx, r)
}

// fromRoot resolves a path of a helmfile.
func (r *release) fromRoot(name string) string { return path.Join(path.Dir(r.state.file), name) }

func (h *Helmfile) loadChart(ctx context.Context, r *release) error {
	ref, err := h.chartOf(r)
	if err != nil {
		return err
	}
	chart, problems := h.Charts.Load(ctx, h.Files, ref)
	if chart == nil {
		return problems
	}
	r.chart = chart
	r.Release.Chart = plan.AtResolvedVersion(ref, chart)
	return nil
}

func (h *Helmfile) chartOf(r *release) (spec.Chart, error) {
	given := r.entry.Chart
	if _, err := h.Files.Stat(r.fromRoot(given)); err == nil {
		return spec.Chart{Path: spec.Text{Value: r.fromRoot(given)}, KeepsPayloads: true}, nil
	}
	ref := spec.Chart{Version: spec.Text{Value: cmp.Or(r.Version, "*")}}
	alias, rest, _ := strings.Cut(given, "/")
	for _, repository := range r.state.Repositories {
		if repository.Name != alias {
			continue
		}
		given = strings.TrimSuffix(repository.URL, "/") + "/" + rest
		if repository.OCI {
			given = "oci://" + strings.TrimPrefix(given, "oci://")
			ref.Access.PlainHTTP = repository.PlainHTTP
		}
	}
	repo, name := path.Split(given)
	repo, err := spec.NormalizeRepository(repo)
	if err != nil || strings.HasSuffix(name, ".tgz") {
		return ref, errors.New("its chart is neither in this repository nor in one of the helmfile's repositories")
	}
	ref.Repo = repo
	ref.Name = name
	return ref, nil
}

// template has helmfile render the release as for the real cluster, whose APIs `helm template` does not know.
func (h *Helmfile) template(ctx context.Context, r *release) error {
	r.AsksFor = plan.NamedAPIs(r.chart, h.apis)
	apis := slices.Concat(kube.APIVersions(h.KubeVersion.Minor), h.apis)
	args := []string{
		"--selector", r.selector(), "template", "--skip-needs", "--include-crds",
		"--kube-version", h.KubeVersion.String(), "--args", "--api-versions=" + strings.Join(apis, ","),
	}
	if h.hasRefreshed {
		args = append(args, "--skip-refresh")
	}
	text, err := h.run(ctx, args...)
	if err != nil {
		return fmt.Errorf("helmfile template fails: %w", err)
	}
	h.hasRefreshed = true
	objects, problems := helm.DecodeOutput("the output of helmfile template", text)
	r.Installed = objects
	return problems.Err()
}
