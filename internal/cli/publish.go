package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/publish"
	"platen.dev/platen/internal/tree"
)

// defaultRetries lets that many jobs race, since every lost round has a winner.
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
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err = j.checkFlags(cmd, args); err == nil {
			j.job.Request.Selection, err = selectFlags.selection(args)
		}
		if err == nil {
			j.job.Root, err = a.root()
		}
		switch {
		case err != nil:
			return j.print(publishJSON{}, nil, err, nil)
		case j.oci != "":
			return j.toRegistry(cmd.Context(), args[0])
		}
		return j.toBranch(cmd.Context())
	}
	return []*cobra.Command{cmd}
}

func (j *publishJob) addFlags(cmd *cobra.Command) {
	j.flags, j.format, j.clusterFlags = addRenderFlags(cmd), addFormatFlag(cmd, "text", "json"), addClusterFlags(cmd)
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
	var problems diag.List
	for _, rule := range []struct {
		flags  []string
		isFine bool
		text   string
	}{
		{[]string{"branch", "push", "label", "remove-cluster"}, j.oci == "", "does not go with --oci"},
		{[]string{"watch", "reconcile"}, j.oci != "", "needs --oci"},
		{[]string{"watch", "reconcile"}, !j.job.DryRun, "does not go with --dry-run"},
		{[]string{"context", "kubeconfig"}, j.reconcile, "needs --reconcile"},
		{[]string{"retries"}, j.push, "needs --push"},
		{[]string{"source-branch", "source-remote"}, j.push || j.oci != "", "needs --push or --oci"},
	} {
		for _, flag := range rule.flags {
			if cmd.Flags().Changed(flag) && !rule.isFine {
				problems.Add(diag.Errorf(diag.Position{}, "--%s %s", flag, rule.text))
			}
		}
	}
	if j.oci != "" && len(args) != 1 {
		problems.Add(diag.Errorf(diag.Position{}, "--oci takes the name of one cluster").WithHint("`platen list --clusters` shows them"))
	}
	for _, name := range []nonEmpty{j.branch, j.sourceBranch} {
		if name != "" {
			problems.Add(diag.From(gitrepo.CheckBranchName(string(name)), diag.Position{})...)
		}
	}
	return problems.Err()
}

// withJob calls run under the repository's lock.
func (j *publishJob) withJob(ctx context.Context, fsys fs.FS, run func(publish.Job) error) error {
	unlock, err := j.lock(ctx, j.job.Root)
	if err != nil {
		return err
	}
	defer unlock()
	job := j.job
	job.Files, job.Options, job.Strict = fsys, j.renderOptions(j.flags, true), j.flags.strict
	job.SourceBranch, job.SourceRemote = string(j.sourceBranch), string(cmp.Or(j.sourceRemote, j.remote))
	if !j.isTerminal(j.Stderr) {
		// Nobody is there to type a password.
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
	out := publishJSON{Status: outcome.Status, Source: outcome.Source, Reason: outcome.Reason, Branch: outcome.Branch, Commit: outcome.Commit}
	for _, change := range outcome.Changes {
		out.Changes = append(out.Changes, changeJSON{Path: tree.Dir + "/" + change.Path, Action: change.Action})
	}
	return j.print(out, outcome.Warnings, err, func() { j.printBranch(outcome) })
}

func (j *publishJob) printBranch(outcome publish.BranchOutcome) {
	if held := outcome.Held; len(held) > 0 {
		fmt.Fprintf(j.Stderr, "holding the files of %s: %s\n", diag.Count(len(held), "frozen instance"), diag.Enumerate(held, 10))
	}
	target, did, would := cmp.Or(outcome.Branch, "the detached HEAD"), "committed", "commit"
	if j.push {
		target, did, would = target+" on "+diag.RedactURLs(string(j.remote)), "pushed", "push"
	}
	total := tally{}
	for _, change := range outcome.Changes {
		total[change.Action]++
	}
	summary := cmp.Or(total.String(), "earlier commits only")
	fmt.Fprint(j.Stdout, publish.Summary(outcome.Changes))
	switch {
	case outcome.Status == publish.Unchanged:
		fmt.Fprintf(j.Stdout, "%s is up to date\n", target)
	case j.job.DryRun:
		fmt.Fprintf(j.Stdout, "would %s to %s: %s\n", would, target, summary)
	default:
		fmt.Fprintf(j.Stdout, "%s %s to %s: %s\n", did, outcome.Commit.Short(), target, summary)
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

// print shows how a publish ended, and returns the exit status if that is not success.
func (j *publishJob) print(out publishJSON, warnings diag.List, err error, text func()) error {
	j.progress.stop()
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	problems := slices.Concat(warnings, diag.From(err, diag.Position{})).Merged()
	if err != nil {
		out = publishJSON{Status: "failed"}
	}
	if j.format.value == "json" {
		out.Version, out.DryRun, out.Problems = 1, j.job.DryRun, problemsJSON(problems)
		if err := j.printJSON(out); err != nil {
			return err
		}
	} else if j.printProblems(problems); out.Status == publish.Superseded {
		fmt.Fprintf(j.Stdout, "published nothing: %s\n", diag.Printable(out.Reason))
		fmt.Fprintf(j.Stderr, "to publish %s all the same, pass --allow-older, or name its own branch with --source-branch\n", out.Source.Short())
	} else if err == nil {
		text()
	}
	if err != nil {
		return exitFailed
	}
	return nil
}
