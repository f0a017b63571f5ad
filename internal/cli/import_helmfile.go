package cli

import (
	"context"
	"io/fs"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/adopt"
	"platen.dev/platen/internal/adopt/helmfile"
	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/source"
)

func (a *app) importHelmfileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "helmfile FILE --cluster NAME --kube-version VERSION [-- HELMFILE-FLAG...]",
		Short: "Write the CUE for the releases of a helmfile",
		Long: `Have your own helmfile command evaluate FILE, write CUE for its releases, and
compare that with "helmfile template". helmfile and helm must be on PATH. Flags
after -- go to helmfile. It only adds files.

Exit status: 0 if the render is proved equal, 1 if a part differs or could not
be compared, 2 for an error.`,
		Example: `  platen import helmfile helmfile.yaml --cluster prod --kube-version 1.34 --environment prod
  platen import helmfile helmfile.d --cluster lab --kube-version 1.34 -- --selector tier=web`,
	}
	job := a.newImportJob(cmd)
	environment := cmd.Flags().StringP("environment", "e", "", "helmfile's environment `NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own := cmd.ArgsLenAtDash()
		if own < 0 {
			own = len(args)
		}
		if own != 1 {
			return diag.Errorf(code.Usage, diag.Position{}, "name one helmfile").WithHint("see `%s --help`", cmd.CommandPath())
		}
		flags := args[1:]
		if *environment != "" {
			flags = append(flags, "--environment", *environment)
		}
		return job.run(cmd.Context(), "platen diff "+job.cluster+" --live --context NAME", func(ctx context.Context, root string, repository fs.FS, into *adopt.Job) (plan.Origin, error) {
			return job.readHelmfile(ctx, helmfile.Command{Root: root, File: args[0], Flags: flags, Env: a.Env}, repository, into)
		})
	}
	return cmd
}

func (j *importJob) readHelmfile(ctx context.Context, command helmfile.Command, repository fs.FS, into *adopt.Job) (plan.Origin, error) {
	var err error
	command.File, err = j.fromRoot(command.Root, command.File)
	if err != nil {
		return nil, err
	}
	isUntracked, err := gitrepo.Ignored(ctx, command.Root, j.Env)
	if err != nil {
		return nil, err
	}
	return helmfile.Read(ctx, command, helmfile.Options{
		Files: source.New(repository), IsUntracked: isUntracked, Charts: into.Charts(), KubeVersion: into.KubeVersion,
	})
}
