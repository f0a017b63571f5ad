package cli

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/publish"
)

// defaultRetries is also how many jobs can push to one branch at once: each time
// that a job must retry, another job has pushed and is out of the race.
const defaultRetries = 30

// publishJob is one `platen publish`.
type publishJob struct {
	*app
	job          publish.Job
	flags        *renderFlags
	clusterFlags *clusterFlags
	format       *choice

	branch, remote, sourceBranch, sourceRemote, oci nonEmpty
	push, watch, reconcile                          bool
	retries                                         uint
}

func (a *app) publishCommands() []*cobra.Command {
	j := &publishJob{app: a, remote: "origin"}
	cmd := &cobra.Command{
		Use:   "publish [SELECTOR...]",
		Short: "Render and commit to a branch, or push an OCI artifact",
		Long: `Render the selected instances, or all, and commit rendered/ and nothing else:
to the current branch, or with --branch to another one, which leaves the work
tree and the index alone. No change, no commit.

--push never forces. If the source branch has newer source changes, nothing is
published and the exit status is 0: that is the newer commit's job.

With --oci, one cluster goes to a registry instead, as an artifact for Flux.`,
		Example: `  platen publish --push
  platen publish prod --branch prod --push
  platen publish dev --oci oci://localhost:5000/platform:dev --watch --reconcile`,
	}
	selectFlags := a.addSelectFlags(cmd)
	j.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := j.prepare(cmd, selectFlags, args); err != nil {
			return j.printFailure(err)
		}
		if j.oci != "" {
			return j.toRegistry(cmd.Context(), args[0])
		}
		return j.toBranch(cmd.Context())
	}
	return []*cobra.Command{cmd}
}

// prepare checks the command line, and fills in the job's selection and root.
func (j *publishJob) prepare(cmd *cobra.Command, selectFlags *selectFlags, args []string) error {
	if err := j.checkFlags(cmd, args); err != nil {
		return err
	}
	selection, err := selectFlags.selection(args)
	if err != nil {
		return err
	}
	j.job.Request.Selection = selection
	j.job.Root, err = j.root()
	return err
}

func (j *publishJob) addFlags(cmd *cobra.Command) {
	j.flags = j.addRenderFlags(cmd)
	j.format = addFormatFlag(cmd, "text", "json")
	j.clusterFlags = addClusterFlags(cmd)
	flags := cmd.Flags()
	flags.Var(&j.branch, "branch", "commit to the branch `NAME`, which is created if it is missing (default: the current one)")
	flags.BoolVar(&j.push, "push", false, "build on the remote's branch, and push to it")
	flags.Var(&j.remote, "remote", "the git remote, by `NAME` or URL")
	flags.UintVar(&j.retries, "retries", defaultRetries, "start again at most `N` times when the remote has moved")
	flags.Var(&j.sourceBranch, "source-branch", "give way to newer sources on the branch `NAME` (default: the current branch if that is published to, else the remote's HEAD)")
	flags.Var(&j.sourceRemote, "source-remote", "the remote that has the source branch, by `NAME` or URL (default: --remote)")
	flags.BoolVar(&j.job.AllowOlder, "allow-older", false, "publish although there are newer sources, to roll back")
	flags.BoolVar(&j.job.AllowDirty, "allow-dirty", false, "publish although sources have uncommitted changes")
	flags.BoolVar(&j.job.DryRun, "dry-run", false, "say what would be published, and publish nothing")
	flags.StringSliceVar(&j.job.Request.RemoveClusters, "remove-cluster", nil, "allow emptying the folder of the cluster `NAME`")
	flags.Var(&j.oci, "oci", "push one cluster as a Flux artifact to `URL`, as oci://HOST/PATH:TAG")
	flags.BoolVar(&j.watch, "watch", false, "with --oci: publish again whenever a source is saved, committed or not")
	flags.BoolVar(&j.reconcile, "reconcile", false, "with --oci: ask the cluster's Flux to fetch the artifact at once")
}

// checkFlags refuses a flag that would have no effect.
func (j *publishJob) checkFlags(cmd *cobra.Command, args []string) error {
	isOCI := j.oci != ""
	check := flagCheck{cmd: cmd}
	check.refuseIf(isOCI, "does not go with --oci", "branch", "push", "label", "remove-cluster")
	check.refuseIf(!isOCI, "needs --oci", "watch", "reconcile")
	check.refuseIf(j.job.DryRun, "does not go with --dry-run", "watch", "reconcile")
	check.refuseIf(!j.reconcile, "needs --reconcile", "context", "kubeconfig")
	check.refuseIf(!j.push, "needs --push", "retries")
	check.refuseIf(!j.push && !isOCI, "needs --push or --oci", "source-branch", "source-remote")

	problems := check.problems
	if isOCI && len(args) != 1 {
		problems.Add(diag.Errorf(code.Usage, diag.Position{}, "--oci takes the name of one cluster").WithHint("`platen list --clusters` shows them"))
	}
	for _, name := range []nonEmpty{j.branch, j.sourceBranch} {
		if name != "" {
			problems.Add(diag.From(gitrepo.CheckBranchName(string(name)), diag.Position{})...)
		}
	}
	return problems.Err()
}

// withJob completes the job from the flags, and calls run under the repository's lock.
func (j *publishJob) withJob(ctx context.Context, fsys fs.FS, run func(publish.Job) error) error {
	unlock, err := j.lock(ctx, j.job.Root)
	if err != nil {
		return err
	}
	defer unlock()
	job := j.job
	job.Files = fsys
	job.Options = j.lockedRenderOptions(j.flags)
	job.Strict = j.flags.strict
	job.SourceBranch = string(j.sourceBranch)
	job.SourceRemote = string(cmp.Or(j.sourceRemote, j.remote))
	if !j.isTerminal(j.Stderr) {
		// Nobody is there to type a password, so git must fail and not wait. The
		// user's own setting comes later in the list, and wins.
		job.Options.Env = slices.Concat([]string{"GIT_TERMINAL_PROMPT=0"}, job.Options.Env)
	}
	return run(job)
}

func (j *publishJob) toBranch(ctx context.Context) error {
	var outcome publish.BranchOutcome
	err := j.withJob(ctx, os.DirFS(j.job.Root), func(job publish.Job) (err error) {
		outcome, err = publish.ToBranch(ctx, job, publish.BranchOptions{
			Branch: string(j.branch), Remote: string(j.remote), Push: j.push, Retries: int(j.retries),
			Retrying: func() { j.progress.say("the remote has moved; starting again") },
		})
		return err
	})
	out := publishJSON{
		Status:  outcome.Status,
		Source:  outcome.Source,
		Reason:  outcome.Reason,
		Branch:  outcome.Branch,
		Commit:  outcome.Commit,
		Changes: changesJSON(outcome.Changes),
	}
	return j.print(out, outcome.Warnings, err, func() { j.printBranch(outcome) })
}

func (j *publishJob) printBranch(outcome publish.BranchOutcome) {
	j.printHeld(outcome.Held)
	target := cmp.Or(outcome.Branch, "the detached HEAD")
	verb, pastVerb := "commit", "committed"
	if j.push {
		target += " on " + diag.RedactURLs(string(j.remote))
		verb, pastVerb = "push", "pushed"
	}
	summary := cmp.Or(tallyOf(outcome.Changes).String(), "earlier commits only")
	fmt.Fprint(j.Stdout, publish.Summary(outcome.Changes))
	switch {
	case outcome.Status == publish.Unchanged:
		fmt.Fprintf(j.Stdout, "%s is up to date\n", target)
	case j.job.DryRun:
		fmt.Fprintf(j.Stdout, "would %s to %s: %s\n", verb, target, summary)
	default:
		fmt.Fprintf(j.Stdout, "%s %s to %s: %s\n", pastVerb, outcome.Commit.Short(), target, summary)
	}
}

// publishJSON is the output of `publish --format json`. Its fields are promised to scripts.
type publishJSON struct {
	Version  int            `json:"version"`
	Status   publish.Status `json:"status"`
	DryRun   bool           `json:"dryRun"`
	Source   gitrepo.Commit `json:"sourceCommit,omitempty"`
	Reason   string         `json:"reason,omitempty"`
	Branch   string         `json:"branch,omitempty"`
	Commit   gitrepo.Commit `json:"commit,omitempty"`
	Changes  []changeJSON   `json:"changes,omitempty"`
	URL      string         `json:"url,omitempty"`
	Digest   string         `json:"digest,omitempty"`
	Problems []problemJSON  `json:"problems"`
}

// printFailure shows an error that stopped the command before it rendered.
func (j *publishJob) printFailure(err error) error { return j.print(publishJSON{}, nil, err, nil) }

// print shows how a publish ended, and returns the exit status if that is not
// success. printSuccess is called for the text format, unless the publish failed
// or was superseded.
func (j *publishJob) print(out publishJSON, warnings diag.List, failure error, printSuccess func()) error {
	j.progress.stop()
	problems := slices.Concat(warnings, diag.From(failure, diag.Position{})).Merged()
	if failure != nil {
		out = publishJSON{Status: "failed"}
	}
	if j.format.value == "json" {
		out.Version = 1
		out.DryRun = j.job.DryRun
		out.Problems = problemsJSON(j.shown(problems))
		if err := j.printJSON(out); err != nil {
			return err
		}
	} else {
		j.printProblems(problems)
		switch {
		case out.Status == publish.Superseded:
			fmt.Fprintf(j.Stdout, "published nothing: %s\n", diag.Printable(out.Reason))
			fmt.Fprintf(j.Stderr, "to publish %s all the same, pass --allow-older, or name its own branch with --source-branch\n", out.Source.Short())
		case failure == nil:
			printSuccess()
		}
	}
	if failure != nil {
		return exitFailed
	}
	return nil
}
