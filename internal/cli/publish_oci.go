package cli

import (
	"context"
	"fmt"
	"io/fs"
	"os"

	"platen.dev/platen/internal/cli/watch"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/publish"
	"platen.dev/platen/internal/registry"
	"platen.dev/platen/internal/spec"
)

// artifactJob is one `platen publish --oci`.
type artifactJob struct {
	*publishJob
	opts publish.RegistryOptions
	// requestFetch is set once the cluster is connected.
	requestFetch func(context.Context) error
}

func (j *publishJob) toRegistry(ctx context.Context, cluster string) error {
	location, err := registry.ParseLocation(string(j.oci))
	if err != nil {
		return j.print(publishJSON{}, nil, err, nil)
	}
	job := &artifactJob{publishJob: j, opts: publish.RegistryOptions{Cluster: cluster, To: location}}
	if j.reconcile {
		// Connecting first keeps the artifact from being pushed if the context is another cluster's.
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
	// Without --watch, running the command again must repeat a request that failed.
	isDue := outcome.Status == publish.Published || outcome.Status == publish.Unchanged && !j.watch
	if err == nil && isDue && j.reconcile {
		if err = j.requestFetch(ctx); err != nil {
			outcome.Warnings.Add(diag.Warnf(diag.Position{}, "%s is published, but Flux was not asked to fetch it", j.opts.To))
		}
	}
	return outcome, err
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
	first, lastProblems := true, ""
	return watch.Run(ctx, j.job.Root, func(fsys fs.FS) error {
		outcome, err := j.run(ctx, fsys)
		problems := fmt.Sprint(outcome.Warnings, err)
		isNews := first || problems != lastProblems || outcome.Status == publish.Published
		if j.progress.stop(); isNews && ctx.Err() == nil {
			_ = j.printArtifact(outcome, err) // An error is there to be mended by the next save.
			fmt.Fprintln(j.Stderr, "watching for changes; Ctrl-C stops")
		}
		first, lastProblems = false, problems
		return nil
	})
}
