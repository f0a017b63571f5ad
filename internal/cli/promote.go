package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/promote"
	"platen.dev/platen/internal/releases"
	"platen.dev/platen/internal/spec"
)

// promoteJob is one `platen promote`.
type promoteJob struct {
	*app
	flags        *renderFlags
	clusterFlags *clusterFlags
	format       *choice
	selection    spec.Selection

	wave, from                                     nonEmpty
	fields                                         []string
	init, list, rollback, verify, dryRun, exitCode bool
}

func (a *app) promoteCommand() *cobra.Command {
	job := &promoteJob{app: a, clusterFlags: &clusterFlags{}}
	cmd := &cobra.Command{
		Use:   "promote [SELECTOR...]",
		Short: "Give instances the release of the wave before theirs",
		Long: `The first wave renders from the work tree, and later waves from the releases in
` + releases.Dir + `/. Promote gives the selected instances the release of the wave before
theirs. It changes only that folder, and only if the result renders.`,
		Example: `  platen promote --init
  platen promote --list
  platen promote staging/web && platen render
  platen promote --wave prod --verify
  platen promote prod/web --field config.replicas
  platen promote prod/web --rollback`,
	}
	selectFlags := a.addSelectFlags(cmd)
	job.flags = a.addRenderFlags(cmd)
	job.format = addFormatFlag(cmd, "text", "json")
	flags := cmd.Flags()
	flags.Var(&job.wave, "wave", "select the instances of the wave `NAME`")
	flags.Var(&job.from, "from", "where the clusters of the wave before differ, take the release of `CLUSTER`")
	flags.BoolVar(&job.init, "init", false, "give each instance that has no release one from the work tree")
	flags.BoolVar(&job.list, "list", false, "list what could be promoted now")
	flags.BoolVar(&job.exitCode, "exit-code", false, "with --list, exit with 1 if anything could")
	flags.StringArrayVar(&job.fields, "field", nil, "a hot fix: take only the setting at `PATH` from the work tree")
	flags.BoolVar(&job.rollback, "rollback", false, "go back to the release before")
	flags.BoolVar(&job.verify, "verify", false, "first ask the clusters of the wave before whether the release is applied and Ready")
	flags.Var(&job.clusterFlags.context, "context", "with --verify, use the kubeconfig context `NAME` (default: the cluster's context, else the current one)")
	flags.Var(&job.clusterFlags.kubeconfig, "kubeconfig", "with --verify, read contexts from `FILE` (default: $KUBECONFIG, else ~/.kube/config)")
	flags.BoolVar(&job.dryRun, "dry-run", false, "check and say what would be promoted, but write nothing")
	cmd.MarkFlagsMutuallyExclusive("init", "list", "field", "rollback", "verify")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var err error
		job.selection, err = selectFlags.selection(args)
		if err != nil {
			return err
		}
		if err := job.checkFlags(cmd); err != nil {
			return err
		}
		return job.run(cmd.Context())
	}
	return cmd
}

// checkFlags refuses a flag that would have no effect, and a promotion of everything by mistake.
func (j *promoteJob) checkFlags(cmd *cobra.Command) error {
	check := flagCheck{cmd: cmd}
	check.refuseIf(!j.list, "needs --list", "exit-code")
	check.refuseIf(!j.verify, "needs --verify", "context", "kubeconfig")
	check.refuseIf(j.list, "does not go with --list, which writes nothing", "dry-run")
	check.refuseIf(j.init || j.rollback || j.fields != nil, "is only for taking the release of the wave before", "from")
	if j.selection.IsAll() && j.wave == "" && !j.init && !j.list {
		check.problems.Add(diag.Errorf(code.Usage, diag.Position{}, "promote needs a selector or --wave").
			WithHint("`platen promote --list` shows what could be promoted"))
	}
	return check.problems.Err()
}

func (j *promoteJob) run(ctx context.Context) error {
	root, unlock, err := j.lockedRoot(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	repo, problems := loadRepository(ctx, root, os.DirFS(root), j.renderOptions(j.flags))
	if repo == nil {
		return problems
	}
	promoter, err := promote.New(ctx, repo.Workspace, root, j.Env)
	if err != nil {
		return err
	}
	steps, err := j.plan(ctx, promoter)
	if err != nil {
		return err
	}
	if j.list {
		return j.printList(steps)
	}
	changes, problems := promoter.Changes(ctx, steps, repo.existing)
	if j.verify && !problems.HasErrors() {
		problems.Add(j.verifySources(ctx, repo, steps)...)
	}
	if err := j.report(problems.Merged(), j.flags.strict); err != nil {
		return err
	}
	if !j.dryRun {
		if err := changes.Write(ctx, root); err != nil {
			return err
		}
	}
	return j.printSteps(steps, len(changes) > 0)
}

func (j *promoteJob) plan(ctx context.Context, promoter *promote.Promoter) ([]promote.Step, error) {
	targets, err := promoter.Select(j.selection, string(j.wave))
	switch {
	case err != nil:
		return nil, err
	case j.init:
		return promoter.Init(ctx, targets)
	case j.rollback:
		return promoter.Rollback(targets)
	case j.fields != nil:
		return promoter.HotFix(targets, j.fields)
	}
	return promoter.Advance(ctx, targets, string(j.from))
}
