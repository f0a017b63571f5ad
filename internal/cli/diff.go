package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/review/report"
	"platen.dev/platen/internal/spec"
)

// diffJob is one `platen diff`.
type diffJob struct {
	*app
	flags     *renderFlags
	liveFlags *liveFlags
	format    *choice
	selection spec.Selection

	base, head                              string
	renderBase, noMergeBase, live, exitCode bool
	output                                  report.Options
}

// comparison is the two sides of a diff, and what goes with them.
type comparison struct {
	diff.Input
	base, head diff.Side
	picks      func(spec.Address) bool
	// afterwards are problems that leave the report worth reading.
	afterwards diag.List
}

func (a *app) diffCommands() []*cobra.Command {
	job := &diffJob{app: a}
	cmd := &cobra.Command{
		Use:   "diff [SELECTOR...]",
		Short: "Show what a render would change, risks first",
		Long: `Render in memory, and compare the objects with rendered/ in a commit or with the
cluster. Risks come first, noise is counted, and the values of Secrets are masked.`,
		Example: `  platen diff
  platen diff prod --base origin/main --format markdown
  platen diff --base origin/main --render-base --format html > diff.html
  platen diff --base v1.4.0 --head v1.5.0
  platen diff prod/web --live`,
	}
	selectFlags := a.addSelectFlags(cmd)
	job.flags, job.format, job.liveFlags = addRenderFlags(cmd), addFormatFlag(cmd, "text", "markdown", "json", "html"), addLiveFlags(cmd)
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
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := job.checkFlags(cmd).Err(); err != nil {
			return err
		}
		if job.selection, err = selectFlags.selection(args); err != nil {
			return err
		}
		return job.run(cmd.Context())
	}
	return []*cobra.Command{cmd}
}

// checkFlags refuses a flag that would have no effect.
func (j *diffJob) checkFlags(cmd *cobra.Command) (problems diag.List) {
	refuse := func(isWrong bool, reason string, names ...string) {
		for _, name := range names {
			if isWrong && cmd.Flags().Changed(name) {
				problems.Add(diag.Errorf(diag.Position{}, "--%s %s", name, reason))
			}
		}
	}
	refuse(j.live, "does not go with --live, which compares with the cluster", "base", "head", "render-base", "no-merge-base")
	refuse(!j.live, "needs --live", "context", "kubeconfig")
	refuse(j.format.value != "markdown", "needs --format markdown", "max-size", "comment-id")
	// An unset variable in a script must not quietly mean the default.
	refuse(j.base == "", "is empty", "base")
	refuse(j.head == "", "is empty", "head")
	refuse(j.output.MaxSize < report.MinSize, "must be at least "+diag.Count(report.MinSize, "character"), "max-size")
	refuse(!isCommentID(j.output.CommentID), "takes up to 63 letters, digits and any of . / -, with no --", "comment-id")
	return problems
}

func isCommentID(id string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789./-"
	return id != "" && len(id) <= 63 && !strings.Contains(id, "--") && strings.Trim(strings.ToLower(id), allowed) == ""
}

func (j *diffJob) run(ctx context.Context) error {
	compare := j.againstCommit
	if j.live {
		compare = j.againstCluster
	}
	c, err := compare(ctx)
	if err != nil {
		return err
	}
	result := diff.Compare(c.Input, diff.Options{All: j.output.All, Picks: c.picks})
	result.Base, result.Head = c.base, c.head
	j.progress.stop()
	if err := j.write(result); err != nil {
		return err
	}
	if err := j.report(c.afterwards, j.flags.strict); err != nil {
		return err
	}
	if j.exitCode && result.HasChanges() {
		return exitDifferent
	}
	return nil
}

func (j *diffJob) write(result *diff.Report) (err error) {
	var text []byte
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
	if err == nil {
		_, err = j.Stdout.Write(text)
	}
	return err
}

func (j *diffJob) againstCluster(ctx context.Context) (*comparison, error) {
	repo, problems := j.openRepository(ctx, j.renderOptions(j.flags, true))
	if repo == nil {
		return nil, problems
	}
	result, more := repo.Render(ctx, render.Request{Selection: j.selection, Existing: repo.existing, Preview: true})
	if err := j.report(append(problems, more...), j.flags.strict); err != nil {
		return nil, err
	}
	c := &comparison{base: diff.Side{Name: "cluster"}, head: diff.Side{Name: workTree}}
	var err error
	c.Input, c.afterwards, err = j.liveInput(ctx, j.liveFlags, j.selection, result)
	c.CRDs, c.IsLive = crdsOf(result), true
	return c, err
}
