package cli

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/adopt"
	"platen.dev/platen/internal/adopt/fluxtree"
	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/scaffold"
	"platen.dev/platen/internal/spec"
)

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Adopt a repository that Flux or helmfile deploys",
		Long: `Write the CUE for a cluster that runs already, prove that it renders the same
objects, and hand the cluster over without a restart.`,
		Example: "  platen import flux clusters/prod --cluster prod --kube-version 1.34\n  platen import cutover prod",
	}
	cmd.AddCommand(a.importFluxCommand(), a.importHelmfileCommand(), a.cutoverCommand())
	return cmd
}

// importJob is one `platen import flux` or `platen import helmfile`.
type importJob struct {
	*app
	cluster, kubeVersion string
	dryRun               bool
	format               *choice
	flags                renderFlags
}

func (a *app) newImportJob(cmd *cobra.Command) *importJob {
	job := &importJob{app: a, format: addFormatFlag(cmd, "text", "json")}
	cmd.Flags().StringVar(&job.cluster, "cluster", "", "the `NAME` that the cluster gets in the platform")
	cmd.Flags().StringVar(&job.kubeVersion, "kube-version", "", "the Kubernetes `VERSION` that the cluster runs")
	cmd.Flags().BoolVar(&job.dryRun, "dry-run", false, "report what would be written, and write nothing")
	a.addLimitFlags(cmd)
	return job
}

func (a *app) importFluxCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "flux PATH --cluster NAME --kube-version VERSION",
		Short: "Write the CUE for a cluster that Flux applies from this repository",
		Long: `Follow PATH as Flux does, write CUE for what it applies, and compare the two.
PATH is the folder that "flux bootstrap --path" points at. Run this in the top
folder of the git repository. It only adds files, none of which Flux applies.

Exit status: 0 if the render is proved equal, 1 if a part differs or could not
be compared, 2 for an error.`,
		Example: `  platen import flux clusters/prod --cluster prod --kube-version 1.34 --dry-run
  platen import flux clusters/prod --cluster prod --kube-version 1.34`,
		Args: cobra.ExactArgs(1),
	}
	job := a.newImportJob(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return job.run(cmd.Context(), "platen import cutover "+job.cluster, func(ctx context.Context, root string, repository fs.FS, into *adopt.Job) (plan.Origin, error) {
			return job.followFlux(ctx, root, repository, into, args[0])
		})
	}
	return cmd
}

// readOrigin reads the other tool's description of the cluster.
type readOrigin func(ctx context.Context, root string, repository fs.FS, into *adopt.Job) (plan.Origin, error)

// run imports into the current folder. next is the command that follows a render.
func (j *importJob) run(ctx context.Context, next string, read readOrigin) error {
	version, err := j.checkFlags()
	if err != nil {
		return err
	}
	root, err := filepath.Abs(j.dir)
	if err != nil {
		return err
	}
	repository := gitrepo.WorkTree(ctx, root, os.DirFS(root), j.Env)
	job, problems := adopt.Open(ctx, repository, j.renderOptions(&j.flags), j.cluster, version)
	if job == nil {
		return j.reportUnlessInterrupted(ctx, problems)
	}
	origin, err := read(ctx, root, repository, job)
	if err != nil {
		return j.reportUnlessInterrupted(ctx, diag.From(err, diag.Position{}))
	}
	result, problems := job.Import(ctx, origin)
	if result == nil {
		return j.reportUnlessInterrupted(ctx, problems)
	}
	if !j.dryRun {
		if err := scaffold.WriteAll(root, result.Files); err != nil {
			return err
		}
	}
	j.progress.stop()
	j.printProblems(result.Warnings)
	if err := j.printImport(result, next); err != nil || result.IsProved() {
		return err
	}
	return exitDifferent
}

func (j *importJob) checkFlags() (spec.KubeVersion, error) {
	version, isVersion := spec.ParseKubeVersion(j.kubeVersion)
	switch {
	case !spec.IsLabel(j.cluster):
		return version, diag.Errorf(code.Usage, diag.Position{}, "--cluster needs the name that the cluster is to have, such as prod").
			WithHint("use lower-case letters, digits and inner hyphens")
	case !isVersion:
		return version, diag.Errorf(code.Usage, diag.Position{}, "--kube-version needs the cluster's version, such as 1.34").
			WithHint("`kubectl version` prints it. Give it whole, since some charts put it into their objects")
	}
	return version, nil
}

func (j *importJob) followFlux(ctx context.Context, root string, repository fs.FS, into *adopt.Job, dir string) (plan.Origin, error) {
	dir, err := j.fromRoot(root, dir)
	if err != nil {
		return nil, err
	}
	repo, err := fluxtree.OpenRepository(ctx, root, repository, j.Env, into.Charts())
	if err != nil {
		return nil, err
	}
	return fluxtree.Read(ctx, repo, dir, into.Cluster, into.KubeVersion)
}
