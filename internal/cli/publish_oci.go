package cli

import (
	"context"
	"fmt"
	"io/fs"
	"os"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/publish"
	"platen.dev/platen/internal/registry"
	"platen.dev/platen/internal/spec"
)

// artifactJob is one `platen publish --oci`.
type artifactJob struct {
	*publishJob
	opts publish.RegistryOptions
	// requestFetch asks Flux to fetch the artifact. It is set once the cluster is connected.
	requestFetch func(context.Context) error
}

func (j *publishJob) toRegistry(ctx context.Context, cluster string) error {
	location, err := registry.ParseLocation(string(j.oci))
	if err != nil {
		return j.printFailure(err)
	}
	job := &artifactJob{publishJob: j, opts: publish.RegistryOptions{Cluster: cluster, To: location}}
	if j.reconcile {
		// platen connects before it pushes, so that nothing is pushed if the
		// kubeconfig context belongs to another cluster.
		job.opts.BeforePush = func(cluster *spec.Cluster) (err error) {
			if job.requestFetch == nil {
				job.requestFetch, err = j.reconciler(ctx, j.clusterFlags, cluster)
			}
			return err
		}
	}
	if j.watch {
		j.job.AllowDirty = true
		return job.runOnSave(ctx)
	}
	return job.printArtifact(job.run(ctx, os.DirFS(j.job.Root)))
}

func (j *artifactJob) run(ctx context.Context, fsys fs.FS) (outcome publish.RegistryOutcome, err error) {
	err = j.withJob(ctx, fsys, func(job publish.Job) (err error) {
		outcome, err = publish.ToRegistry(ctx, job, j.opts)
		return err
	})
	if err != nil || !j.wantsFetch(outcome.Status) {
		return outcome, err
	}
	if err := j.requestFetch(ctx); err != nil {
		outcome.Warnings.Add(diag.Warnf(code.NotReady, diag.Position{}, "%s is published, but Flux was not asked to fetch it", j.opts.To))
		return outcome, err
	}
	return outcome, nil
}

// wantsFetch reports whether Flux is asked to fetch after a publish with this status.
func (j *artifactJob) wantsFetch(status publish.Status) bool {
	if !j.reconcile {
		return false
	}
	if status == publish.Unchanged {
		// The user may be running the command again because the last request failed.
		// Under --watch, a save that changes nothing needs no request.
		return !j.watch
	}
	return status == publish.Published
}

func (j *artifactJob) printArtifact(outcome publish.RegistryOutcome, err error) error {
	out := publishJSON{Status: outcome.Status, Source: outcome.Source, Reason: outcome.Reason, URL: j.opts.To.String(), Digest: outcome.Digest}
	return j.print(out, outcome.Warnings, err, func() {
		switch {
		case outcome.Status == publish.Unchanged:
			fmt.Fprintf(j.Stdout, "%s@%s is up to date\n", out.URL, out.Digest)
		case j.job.DryRun:
			fmt.Fprintf(j.Stdout, "would push %s@%s\n", out.URL, out.Digest)
		default:
			fmt.Fprintf(j.Stdout, "pushed %s@%s\n", out.URL, out.Digest)
		}
	})
}

func (j *artifactJob) runOnSave(ctx context.Context) error {
	return j.repeatOnSave(ctx, j.job.Root, func(fsys fs.FS) round {
		outcome, err := j.run(ctx, fsys)
		return round{
			problems: fmt.Sprint(outcome.Warnings, err),
			changed:  outcome.Status == publish.Published,
			print:    func() error { return j.printArtifact(outcome, err) },
		}
	})
}
