package publish

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing/fstest"
	"unicode/utf8"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/registry"
	"platen.dev/platen/internal/registry/artifact"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// RegistryOptions say which artifact to publish.
type RegistryOptions struct {
	// Cluster takes the place of the job's selection: an artifact replaces the
	// one before it, so it holds a whole cluster.
	Cluster string
	To      registry.Location
	// BeforePush, if set, can stop the push by returning an error.
	BeforePush func(*spec.Cluster) error
}

// RegistryOutcome is the outcome of publishing an artifact.
type RegistryOutcome struct {
	Outcome
	Digest string
}

// registryJob is one call of ToRegistry.
type registryJob struct {
	*sources
	cluster *spec.Cluster
	tag     *registry.Tag
}

// ToRegistry pushes the render of a cluster as a Flux artifact. It writes
// nothing to the repository, which need not be a git repository.
func ToRegistry(ctx context.Context, job Job, opts RegistryOptions) (outcome RegistryOutcome, err error) {
	j := &registryJob{sources: &sources{Job: job}}
	err = j.openRepo(job.Options.Offline)
	if err == nil {
		defer j.repo.Close()
	} else if !errors.Is(err, gitrepo.ErrNoRepository) {
		return outcome, err
	}
	if err := j.open(ctx, opts.Cluster, opts.To); err != nil {
		return outcome, err
	}
	outcome = RegistryOutcome{Outcome: Outcome{Status: Superseded, Source: j.head}}
	packed, r, err := j.pack(ctx)
	if err != nil {
		return outcome, err
	}
	outcome.Warnings = r.problems
	if opts.BeforePush != nil {
		if err := opts.BeforePush(j.cluster); err != nil {
			return outcome, err
		}
	}
	outcome.Reason, err = j.supersededBy(ctx, r)
	if err != nil || outcome.Reason != "" {
		return outcome, err
	}
	outcome.Status = Unchanged
	outcome.Digest = packed.Digest()
	current, err := j.tag.Digest(ctx)
	if err != nil || current == outcome.Digest {
		return outcome, err
	}
	outcome.Status = Published
	if job.DryRun {
		return outcome, nil
	}
	return outcome, j.tag.Push(ctx, packed)
}

// open loads the platform, selects the cluster and connects to the registry.
func (j *registryJob) open(ctx context.Context, name string, location registry.Location) (err error) {
	if err := j.load(ctx); err != nil {
		return err
	}
	var names []string
	for _, cluster := range j.workspace.Platform.Clusters {
		names = append(names, cluster.Name)
		if cluster.Name == name {
			j.cluster = cluster
		}
	}
	if j.cluster == nil {
		return diag.Errorf(code.NothingSelected, diag.Position{}, "the platform has no cluster %q", name).
			WithHint("%s", diag.Suggest(name, names, "an artifact holds one whole cluster: "+diag.Enumerate(names, 10)))
	}
	j.Request.Selection, err = spec.ParseSelection([]string{name}, nil)
	if err != nil {
		return err
	}
	client := registry.NewClient(registry.Options{Repositories: j.workspace.Platform.Repositories, ReadFile: j.workspace.Files.ReadFile, Getenv: j.Options.Getenv})
	j.tag, err = client.Tag(location)
	return err
}

// pack renders the cluster, and packs its folder as an artifact.
func (j *registryJob) pack(ctx context.Context) (registry.Artifact, rendering, error) {
	local, err := tree.Read(ctx, os.DirFS(j.Root))
	if err != nil {
		return registry.Artifact{}, rendering{}, err
	}
	existing, err := j.existing(ctx, local)
	if err != nil {
		return registry.Artifact{}, rendering{}, err
	}
	r := j.render(ctx, existing, j.checkSource)
	if r.result == nil {
		return registry.Artifact{}, r, r.problems
	}
	files, err := j.contents(local, r.result.Files)
	if err != nil {
		return registry.Artifact{}, r, err
	}
	origin, err := j.origin(ctx, local, r)
	if err != nil {
		return registry.Artifact{}, r, err
	}
	packed, err := artifact.Pack(files, origin)
	return packed, r, err
}

// existing returns the tree from which frozen instances keep their files. That is
// the published artifact, or the work tree's rendered/ if there is none.
func (j *registryJob) existing(ctx context.Context, local *tree.Tree) (*tree.Tree, error) {
	isFrozen := func(instance *spec.Instance) bool { return instance.Frozen }
	if !slices.ContainsFunc(j.cluster.Instances, isFrozen) {
		return local, nil
	}
	layer, err := j.tag.Layer(ctx)
	if err != nil || layer == nil {
		return local, err
	}
	files, err := artifact.Unpack(layer)
	if err != nil {
		return nil, fmt.Errorf("cannot read the frozen instances from the published artifact: %w", err)
	}
	unpacked := fstest.MapFS{}
	for name, data := range files {
		if below, ok := strings.CutPrefix(name, j.inArtifact(j.cluster.Name)+"/"); ok {
			unpacked[path.Join(tree.Dir, j.cluster.Name, below)] = &fstest.MapFile{Data: data}
		}
	}
	previous, err := tree.Read(ctx, unpacked)
	if err != nil {
		return nil, err
	}
	return &tree.Tree{Files: previous.Files, Foreign: local.Foreign, Dirs: local.Dirs}, nil
}

// inArtifact returns where the cluster's Kustomizations expect a path of rendered/.
func (j *registryJob) inArtifact(name string) string {
	return path.Join("/", j.cluster.Flux.Path, name)[1:]
}

// contents returns the files of the cluster's folder. Files that platen did not
// write are included, because without flux-system/ Flux would remove itself.
func (j *registryJob) contents(local *tree.Tree, rendered tree.Files) (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, data := range rendered {
		if strings.HasPrefix(name, j.cluster.Name+"/") {
			files[j.inArtifact(name)] = data
		}
	}
	for _, name := range j.carried(local, rendered) {
		// Reading through inputs makes an uncommitted one count as a source change.
		data, err := fs.ReadFile(j.inputs, tree.Dir+"/"+name)
		if err != nil {
			return nil, err
		}
		if utf8.Valid(data) {
			data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) // The same on every checkout.
		}
		files[j.inArtifact(name)] = data
	}
	return files, nil
}

// checkSource warns of Kustomizations that would not read the artifact.
func (j *registryJob) checkSource(*render.Result) (problems diag.List) {
	for _, instance := range j.cluster.Instances {
		if manifest.Dig(instance.Flux.Spec.Fields, "sourceRef", "kind") != "OCIRepository" {
			problems.Add(diag.Warnf(code.SourceMismatch, j.cluster.Position, "flux.sourceRef is not an OCIRepository, so Flux will not take these objects from the artifact").
				At(instance.Address.String()).WithHint(`set flux: sourceRef: {kind: "OCIRepository", name: "flux-system"} on the cluster`))
		}
	}
	return problems
}

// origin describes the commit that the artifact was rendered from.
func (j *registryJob) origin(ctx context.Context, local *tree.Tree, r rendering) (origin artifact.Origin, err error) {
	if j.repo == nil {
		return origin, nil
	}
	origin.Source = j.repo.RemoteURL(j.SourceRemote)
	strays, err := j.uncommittedCarried(ctx, local, r.result.Files)
	if err != nil {
		return origin, err
	}
	origin.IsDirty, err = j.isDirty(ctx, r, strays...)
	if err != nil || j.head == "" {
		return origin, err
	}
	origin.Revision = "sha1:" + string(j.head)
	if branch := cmp.Or(j.SourceBranch, j.repo.Branch()); branch != "" {
		origin.Revision = branch + "@" + origin.Revision
	}
	origin.Created, err = j.repo.Time(j.head)
	return origin, err
}

// supersededBy says which newer sources this publish must give way to, or returns "".
// It looks only if --source-branch is given, so that a developer needs no git remote.
func (j *registryJob) supersededBy(ctx context.Context, r rendering) (string, error) {
	if j.SourceBranch == "" || j.AllowOlder {
		return "", nil
	}
	if j.head == "" {
		return "", errors.New("--source-branch needs a git repository with a commit")
	}
	origin, err := j.repo.Remote(j.SourceRemote)
	if err != nil {
		return "", err
	}
	origin.MarkFetched(j.head)
	branch := sourceBranch{remote: origin, name: j.SourceBranch}
	tip, err := j.requireSourceTip(ctx, branch)
	if err != nil {
		return "", err
	}
	reason, err := j.newerSources(ctx, branch, tip, r)
	if err != nil || reason != "" {
		return reason, err
	}
	names, err := j.newerCarried(ctx, tip, r.result.Files)
	if err != nil || len(names) > 0 {
		return branch.newerReason(tip, names), err
	}
	annotations, err := j.tag.Annotations(ctx)
	if err != nil {
		return "", err
	}
	last := gitrepo.Commit(artifact.CommitOf(annotations))
	isNewer, err := j.isNewer(ctx, last)
	if err != nil || !isNewer {
		return "", err
	}
	return fmt.Sprintf("the artifact was published from %s, which is newer", last.Short()), nil
}
