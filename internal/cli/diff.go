package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/review"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/review/report"
	"platen.dev/platen/internal/spec"
)

// diffJob is one `platen diff`.
type diffJob struct {
	*app
	flags        *renderFlags
	clusterFlags *clusterFlags
	format       *choice
	selection    spec.Selection
	// waiting are the instances that a change in the work tree has not reached yet.
	waiting []spec.Address

	base, head                              string
	renderBase, noMergeBase, live, exitCode bool
	output                                  report.Options
}

// comparison holds the two sides of a diff.
type comparison struct {
	review.Comparison
	// afterReport are printed below the report, which is worth reading even if they are errors.
	afterReport diag.List
}

func (a *app) diffCommands() []*cobra.Command {
	job := &diffJob{app: a}
	cmd := &cobra.Command{
		Use:   "diff [SELECTOR...]",
		Short: "Show what a render would change, risks first",
		Long: `Render in memory, and compare the objects with rendered/ in a commit or with the
cluster. Causes and risks come first, noise is counted, and the values of Secrets are masked.`,
		Example: `  platen diff
  platen diff prod --base origin/main --format markdown
  platen diff --base origin/main --render-base --format html > diff.html
  platen diff --base v1.4.0 --head v1.5.0
  platen diff prod/web --live`,
	}
	selectFlags := a.addSelectFlags(cmd)
	job.flags = a.addRenderFlags(cmd)
	job.format = addFormatFlag(cmd, "text", "markdown", "json", "html")
	job.clusterFlags = addClusterFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&job.base, "base", "HEAD", "compare with `REF`, or with its merge base where there is one")
	flags.StringVar(&job.head, "head", "", "take the new side from `REF`, in place of the work tree")
	flags.BoolVar(&job.renderBase, "render-base", false, "render the sources of each commit, in place of reading its rendered/")
	flags.BoolVar(&job.noMergeBase, "no-merge-base", false, "compare with the base itself, even where there is a merge base")
	flags.BoolVar(&job.live, "live", false, "compare with the cluster, by a server-side dry run")
	flags.BoolVar(&job.output.All, "all", false, "fold nothing, and show each object by itself")
	flags.BoolVar(&job.exitCode, "exit-code", false, "exit with 1 if any object differs")
	flags.IntVar(&job.output.MaxSize, "max-size", report.DefaultMaxSize, "keep Markdown within `N` characters")
	flags.StringVar(&job.output.CommentID, "comment-id", "", "put `NAME` in the Markdown marker, to keep several comments apart")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := job.checkFlags(cmd); err != nil {
			return err
		}
		selection, err := selectFlags.selection(args)
		if err != nil {
			return err
		}
		job.selection = selection
		return job.run(cmd.Context())
	}
	return []*cobra.Command{cmd}
}

// checkFlags refuses a flag that would have no effect.
func (j *diffJob) checkFlags(cmd *cobra.Command) error {
	check := flagCheck{cmd: cmd}
	check.refuseIf(j.live, "does not go with --live, which compares with the cluster", "base", "head", "render-base", "no-merge-base")
	check.refuseIf(!j.live, "needs --live", "context", "kubeconfig")
	check.refuseIf(j.format.value != "markdown", "needs --format markdown", "max-size", "comment-id")
	// An unset variable in a script must not quietly mean the default.
	check.refuseIf(j.base == "", "is empty", "base")
	check.refuseIf(j.head == "", "is empty", "head")
	check.refuseIf(j.output.MaxSize < report.MinSize, "must be at least "+diag.Count(report.MinSize, "character"), "max-size")
	check.refuseIf(!isCommentID(j.output.CommentID), "takes up to 63 letters, digits and any of . / -, with no --", "comment-id")
	return check.problems.Err()
}

// isCommentID reports whether id can stand in the HTML comment that marks a
// Markdown report. HTML does not allow "--" there.
func isCommentID(id string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789./-"
	if id == "" || len(id) > 63 || strings.Contains(id, "--") {
		return false
	}
	return strings.Trim(strings.ToLower(id), allowed) == ""
}

func (j *diffJob) run(ctx context.Context) error {
	gather := j.againstCommit
	if j.live {
		gather = j.againstCluster
	}
	c, err := gather(ctx)
	if err != nil {
		return err
	}
	result, err := parallel.UntilDone(ctx, func() *diff.Report { return c.Report(j.output.All) })
	if err != nil {
		return err
	}
	j.progress.stop()
	if err := j.printReport(result); err != nil {
		return err
	}
	if err := j.report(c.afterReport, j.flags.strict); err != nil {
		return err
	}
	if j.exitCode && result.HasChanges() {
		return exitDifferent
	}
	return nil
}

func (j *diffJob) printReport(result *diff.Report) error {
	var (
		text []byte
		err  error
	)
	switch j.format.value {
	case "json":
		text, err = report.JSON(result)
	case "html":
		text, err = report.HTML(result, j.output)
	case "markdown":
		text = report.Markdown(result, j.output)
	default:
		j.output.Color = j.isTerminal(j.Stdout) && j.getenv("NO_COLOR") == ""
		text = report.Text(result, j.output)
	}
	if err != nil {
		return err
	}
	_, err = j.Stdout.Write(text)
	return err
}
