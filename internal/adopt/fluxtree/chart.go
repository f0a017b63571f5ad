package fluxtree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// chartSource is a release's chart, and where it comes from.
type chartSource struct {
	// ref has the exact version, and as VersionAs the version that templates see.
	ref   spec.Chart
	chart *charts.Chart
	// chartFiles are the chart's files as source-controller packs them.
	chartFiles []charts.File
	// wanted is the version or range that the HelmRelease asks for.
	wanted string
	// sources are the objects through which it names the chart.
	sources []manifest.ID
	// helmChart is the object that helm-controller creates for it. It is zero for a chartRef.
	helmChart manifest.ID
	// hasGeneration is set if the version ends in a number that only the cluster knows.
	hasGeneration bool
}

// suffixLength is how many digits of a commit or a digest Flux puts into a version.
const suffixLength = 12

func (t *Tree) loadChart(ctx context.Context, r *release) error {
	if r.spec.ChartRef.Kind == "" {
		given := r.spec.Chart.Spec
		source := given.SourceRef.sourceIn(r.Namespace())
		r.helmChart = manifest.ID{GroupKind: SourceKind("HelmChart"), Namespace: source.Namespace, Name: r.Namespace() + "-" + r.Name()}
		return t.loadHelmChart(ctx, r, given, source)
	}
	id := r.spec.ChartRef.sourceIn(r.Namespace())
	r.sources = append(r.sources, id)
	o := t.objects[id]
	switch {
	case o == nil:
		return fmt.Errorf("its %s is not in git", id)
	case id.Kind == "OCIRepository":
		return t.loadOCIChart(ctx, r, o.Object)
	case id.Kind != "HelmChart":
		return fmt.Errorf("platen cannot fetch a chart from the %s", id)
	}
	var given chartSpec
	if err := readSpec(o.Object, &given); err != nil {
		return err
	}
	return t.loadHelmChart(ctx, r, given, given.SourceRef.sourceIn(id.Namespace))
}

func (t *Tree) loadOCIChart(ctx context.Context, r *release, repository *manifest.Object) error {
	var given sourceSpec
	if err := readSpec(repository, &given); err != nil {
		return err
	}
	r.wanted = cmp.Or(given.Ref.Semver, strings.ReplaceAll(given.Ref.Tag, "_", "+"))
	if _, err := semver.NewConstraint(r.wanted); err != nil || r.wanted == "" || given.Ref.SemverFilter != "" {
		return fmt.Errorf("the %s does not choose its chart by a version alone", repository.ID())
	}
	repo, name := path.Split(strings.TrimSuffix(given.URL, "/"))
	if err := t.fetchFromRepository(ctx, r, repo, name, given.Insecure); err != nil {
		return err
	}
	digest, err := t.repo.Charts.ManifestDigest(ctx, r.ref)
	if err != nil {
		return r.unfetched(err)
	}
	if given.Ref.Digest != "" && given.Ref.Digest != digest {
		return fmt.Errorf("the %s pins a digest that version %s does not have", repository.ID(), r.ref.Version.Value)
	}
	_, digits, _ := strings.Cut(digest, ":")
	r.setSuffix(shortened(digits))
	return nil
}

// loadHelmChart loads the chart of a HelmChart's spec.
func (t *Tree) loadHelmChart(ctx context.Context, r *release, given chartSpec, source manifest.ID) error {
	r.sources = append(r.sources, source)
	repository, isKnown := t.sourceSpec(source)
	var err error
	commit := ""
	switch {
	case t.isOwnRepository(source):
		commit = t.repo.Commit
		r.ref = spec.Chart{Path: spec.Text{Value: CleanPath(given.Chart)}, KeepsPayloads: true}
		err = t.fetchOwn(ctx, r, source)
	case !isKnown:
		err = fmt.Errorf("its %s is not in git", source)
	case source.Kind == "HelmRepository":
		r.wanted = cmp.Or(given.Version, "*")
		err = t.fetchFromRepository(ctx, r, repository.URL, given.Chart, repository.Insecure)
	case source.Kind == "GitRepository":
		commit, err = t.fetchFromGit(ctx, r, repository, given.Chart)
	default:
		err = fmt.Errorf("platen cannot fetch a chart from the %s", source)
	}
	if err != nil {
		return err
	}
	var suffix []string
	if source.Kind == "GitRepository" && given.ReconcileStrategy == "Revision" {
		suffix = append(suffix, shortened(cmp.Or(commit, strings.Repeat("0", suffixLength))))
	}
	if len(given.ValuesFiles) > 0 && !slices.Equal(given.ValuesFiles, []string{valuesFile}) {
		r.hasGeneration = true
		suffix = append(suffix, "1")
		if err := t.replaceDefaults(ctx, r, given); err != nil {
			return err
		}
	}
	r.setSuffix(strings.Join(suffix, "."))
	return nil
}

// fetchOwn loads a chart of this repository, without the files that its source does not deliver.
func (t *Tree) fetchOwn(ctx context.Context, r *release, source manifest.ID) error {
	if err := t.fetch(ctx, r); err != nil {
		return err
	}
	t.hiding.Lock()
	defer t.hiding.Unlock()
	hides := t.hiddenFrom(source)
	r.chartFiles = nil
	for _, file := range r.chart.Files {
		name := path.Join(r.ref.Path.Value, file.Name)
		// A dependency that was fetched is not on disk.
		if _, err := t.files.Stat(name); err == nil && hides(name) {
			continue
		}
		if imageMarker.Match(file.Data) {
			return errors.New(editedByAutomation(name))
		}
		r.chartFiles = append(r.chartFiles, file)
	}
	return nil
}

func (t *Tree) fetchFromRepository(ctx context.Context, r *release, url, name string, isInsecure bool) error {
	repo, err := spec.NormalizeRepository(url)
	if err != nil {
		return err
	}
	access := spec.RepositoryAccess{PlainHTTP: isInsecure && strings.HasPrefix(repo, "oci://")}
	r.ref = spec.Chart{Repo: repo, Name: name, Version: spec.Text{Value: r.wanted}, Access: access}
	if err := t.fetch(ctx, r); err != nil {
		return err
	}
	r.ref = plan.AtResolvedVersion(r.ref, r.chart)
	return nil
}

func (t *Tree) fetchFromGit(ctx context.Context, r *release, repository sourceSpec, dir string) (commit string, err error) {
	given := repository.Ref
	isRange := given.Semver != "" && given.Commit == "" && given.Name == ""
	if isRange || len(repository.Include) > 0 {
		return "", errors.New("its GitRepository has a range of tags, or includes another")
	}
	url, err := spec.NormalizeGitURL(repository.URL)
	if err != nil {
		return "", err
	}
	name := strings.TrimPrefix(strings.TrimPrefix(given.Name, "refs/heads/"), "refs/tags/")
	ref := cmp.Or(given.Commit, name, given.Tag, given.Branch, "master")
	r.ref = spec.Chart{Git: spec.Remote{URL: url, Ref: ref, Path: CleanPath(dir)}}
	if err := t.fetch(ctx, r); err != nil {
		return "", err
	}
	for _, pin := range r.chart.Pins {
		if pin.Key() == lockfile.SourceKey(r.ref.Git) {
			commit = pin.Resolved
		}
	}
	return commit, nil
}

func (t *Tree) fetch(ctx context.Context, r *release) error {
	chart, problems := t.repo.Charts.Load(ctx, t.files, r.ref)
	if chart == nil {
		return r.unfetched(problems)
	}
	r.chart = chart
	r.chartFiles = chart.Files
	return nil
}

// unfetched records a doubt, because another attempt may be able to convert the release.
func (r *release) unfetched(err error) error {
	r.doubts = append(r.doubts, "its chart could not be read, so it stays a HelmRelease; a login or another attempt may help")
	return err
}

// setSuffix replaces the build metadata of the chart's version, as Flux does.
func (r *release) setSuffix(suffix string) {
	_, own := r.chart.Identity()
	version, err := semver.NewVersion(own)
	if err != nil || suffix == "" {
		return
	}
	if suffixed, err := version.SetMetadata(suffix); err == nil {
		r.ref.VersionAs = suffixed.String()
	}
}

func shortened(digits string) string { return digits[:min(len(digits), suffixLength)] }
