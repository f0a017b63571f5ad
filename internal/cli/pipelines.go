package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/scaffold"
	"platen.dev/platen/internal/scaffold/ci"
)

// pipelineFlags are the flags of `init` that write CI pipelines and Renovate's configuration.
type pipelineFlags struct {
	*app
	cmd                *cobra.Command
	system, renderWhen choice
	opts               ci.Options
	renovate           bool
}

func (a *app) addPipelineFlags(cmd *cobra.Command) *pipelineFlags {
	f := &pipelineFlags{
		app: a, cmd: cmd,
		system:     choice{allowed: []string{ci.GitHub, ci.GitLab}},
		renderWhen: choice{value: "merge", allowed: []string{"merge", "commit"}},
	}
	flags := cmd.Flags()
	flags.Var(&f.system, "ci", "also write the pipelines for a CI `SYSTEM`: github, gitlab")
	flags.Var(&f.renderWhen, "ci-render", "`WHEN` rendered/ is written: on merge, by CI; or with each commit, by its author")
	flags.StringVar(&f.opts.SourceBranch, "ci-source-branch", "", "the branch `NAME` that changes are merged into (default: origin's HEAD, else main)")
	flags.StringVar(&f.opts.PublishBranch, "ci-publish-branch", "", "the branch `NAME` that Flux follows (default: the source branch)")
	flags.StringVar(&f.opts.URL, "ci-platen-url", "", "the `URL` of platen's release archive (default: this release's, else the CI variable PLATEN_URL)")
	flags.StringVar(&f.opts.SHA256, "ci-platen-sha256", "", "that archive's `CHECKSUM` (default: the one in this release's checksums.txt, else the CI variable PLATEN_SHA256)")
	flags.BoolVar(&f.renovate, "renovate", false, "also write a configuration by which Renovate finds the versions of charts and images")
	_ = cmd.RegisterFlagCompletionFunc("ci", cobra.FixedCompletions(f.system.allowed, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("ci-render", cobra.FixedCompletions(f.renderWhen.allowed, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *pipelineFlags) check() error {
	problems := diag.From(f.opts.Check(), diag.Position{})
	f.cmd.Flags().Visit(func(flag *pflag.Flag) {
		if strings.HasPrefix(flag.Name, "ci-") && f.system.value == "" {
			problems.Add(diag.Errorf(code.Usage, diag.Position{}, "--%s needs --ci", flag.Name))
		}
	})
	for _, name := range []string{f.opts.SourceBranch, f.opts.PublishBranch} {
		if name != "" && !problems.HasErrors() {
			problems.Add(diag.From(gitrepo.CheckBranchName(name), diag.Position{})...)
		}
	}
	return problems.Err()
}

// write puts the pipelines and Renovate's configuration at the top of the git
// repository, where their readers look.
func (f *pipelineFlags) write(root string) error {
	opts := f.opts
	opts.System = f.system.value
	opts.RendersOnMerge = f.renderWhen.value == "merge"
	opts.Release = ci.Release{Repository: f.Stamp.Repository, Version: f.Stamp.Version}
	// Outside a git repository, root is taken to be the top of a future one.
	top := root
	opts.Root = "."
	if repo, err := gitrepo.Open(root, gitrepo.Options{Env: f.Env}); err == nil {
		defer repo.Close()
		top, opts.Root = repo.Top()
		opts.SourceBranch = cmp.Or(opts.SourceBranch, repo.MainBranch())
	}
	opts.SourceBranch = cmp.Or(opts.SourceBranch, "main")
	if opts.System != "" {
		if err := f.writePipelines(top, opts); err != nil {
			return err
		}
	}
	if f.renovate {
		return f.writeRenovate(top)
	}
	return nil
}

// writePipelines also says what the user must still set up before the pipelines can run.
func (f *pipelineFlags) writePipelines(top string, opts ci.Options) error {
	files, err := ci.Files(opts)
	if err != nil {
		return err
	}
	if err := f.writeScaffold(top, files); err != nil {
		return err
	}
	if opts.System == ci.GitLab {
		if err := f.printGitLabSettings(top, opts); err != nil {
			return err
		}
	}
	if variables := opts.MissingVariables(); len(variables) > 0 {
		fmt.Fprintf(f.Stdout, "next: set the CI variables %s; the top of the pipeline says to what\n", strings.Join(variables, ", "))
	}
	return nil
}

func (f *pipelineFlags) printGitLabSettings(top string, opts ci.Options) error {
	mainPipeline, _ := os.ReadFile(filepath.Join(top, ci.GitLabMain))
	if !strings.Contains(string(mainPipeline), ci.GitLabFile) {
		wanted, err := ci.GitLabMainText(opts)
		if err != nil {
			return err
		}
		fmt.Fprintf(f.Stdout, "next: add these lines to %s\n\n%s\n", ci.GitLabMain, wanted)
	}
	fmt.Fprintf(f.Stdout, "next: let the jobs push; the top of %s says how\n", ci.GitLabFile)
	return nil
}

func (f *pipelineFlags) writeRenovate(top string) error {
	file, own, err := ci.Renovate(os.DirFS(top))
	if err != nil {
		return err
	}
	if err := f.writeScaffold(top, []scaffold.File{file}); err != nil {
		return err
	}
	if own != "" {
		fmt.Fprintf(f.Stdout, "next: add \"local>OWNER/REPOSITORY:%s\" to extends in %s\n", ci.RenovatePreset, own)
	}
	return nil
}
