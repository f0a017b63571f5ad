package publish

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/tree"
)

// carried returns the files of the cluster's folder that platen did not write,
// and that go into the artifact as they are. That makes them sources.
func (j *registryJob) carried(t *tree.Tree, rendered tree.Files) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(t.Foreign)) {
		// A rendered file that has lost its header is written again.
		_, isRendered := rendered[name]
		isInCluster := strings.HasPrefix(name, j.cluster.Name+"/")
		isLeftOut := t.Foreign[name].IsLink || path.Base(name) == ".DS_Store"
		if isInCluster && !isRendered && !isLeftOut {
			names = append(names, name)
		}
	}
	return names
}

// carriedBy returns the carried files of a commit, by their paths from the root.
func (j *registryJob) carriedBy(ctx context.Context, commit gitrepo.Commit, rendered tree.Files) (map[string][]byte, error) {
	fsys, err := j.repo.FS(ctx, commit)
	if err != nil {
		return nil, err
	}
	committed, err := tree.Read(ctx, fsys)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range j.carried(committed, rendered) {
		name = path.Join(tree.Dir, name)
		files[name], err = fs.ReadFile(fsys, name)
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// uncommittedCarried returns the carried files that only one of head and the
// work tree has. A missing one would be deleted from the cluster, and one that
// git ignores may be a decrypted secret.
func (j *registryJob) uncommittedCarried(ctx context.Context, local *tree.Tree, rendered tree.Files) (names []string, err error) {
	missing, err := j.carriedBy(ctx, j.head, rendered)
	if err != nil {
		return nil, err
	}
	for _, name := range j.carried(local, rendered) {
		name = path.Join(tree.Dir, name)
		if _, isCommitted := missing[name]; !isCommitted {
			names = append(names, name)
		}
		delete(missing, name)
	}
	return slices.AppendSeq(names, maps.Keys(missing)), nil
}

// newerCarried returns the carried files that tip has changed since it forked from
// HEAD, unless HEAD has the same change.
func (j *registryJob) newerCarried(ctx context.Context, tip gitrepo.Commit, rendered tree.Files) ([]string, error) {
	base, err := j.forkPoint(tip)
	if err != nil || base == tip {
		return nil, err
	}
	before, beforeErr := j.carriedBy(ctx, cmp.Or(base, j.head), rendered)
	ours, oursErr := j.carriedBy(ctx, j.head, rendered)
	theirs, theirsErr := j.carriedBy(ctx, tip, rendered)
	if err := cmp.Or(beforeErr, oursErr, theirsErr); err != nil {
		return nil, err
	}
	names := slices.Concat(slices.Collect(maps.Keys(ours)), slices.Collect(maps.Keys(theirs)))
	names = slices.DeleteFunc(names, func(name string) bool {
		return bytes.Equal(theirs[name], before[name]) || bytes.Equal(theirs[name], ours[name])
	})
	slices.Sort(names)
	return slices.Compact(names), nil
}
