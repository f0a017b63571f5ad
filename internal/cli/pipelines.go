package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"platen.dev/platen/internal/credential"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/scaffold/ci"
)

// pipelineFlags are the flags of `init` that write CI pipelines.
type pipelineFlags struct {
	*app
	cmd                *cobra.Command
	system, renderWhen choice
	opts               ci.Options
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
	flags.StringVar(&f.opts.URL, "ci-platen-url", "", "the `URL` of platen's release archive (default: the CI variable PLATEN_URL)")
	flags.StringVar(&f.opts.SHA256, "ci-platen-sha256", "", "that archive's `CHECKSUM` (default: the CI variable PLATEN_SHA256)")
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

// write puts the pipelines at the top of the git repository, where CI systems look.
func (f *pipelineFlags) write(root string) error {
	if f.system.value == "" {
		return nil
	}
	opts := f.opts
	opts.System = f.system.value
	opts.RendersOnMerge = f.renderWhen.value == "merge"
	// Outside a git repository, root is taken to be the top of a future one.
	top := root
	opts.Root = "."
	if repo, err := gitrepo.Open(root, gitrepo.Options{Env: f.Env}); err == nil {
		defer repo.Close()
		top, opts.Root = repo.Top()
		opts.SourceBranch = cmp.Or(opts.SourceBranch, repo.MainBranch())
	}
	opts.SourceBranch = cmp.Or(opts.SourceBranch, "main")
	files, err := ci.Files(opts)
	if err != nil {
		return err
	}
	if err := f.writeScaffold(top, files); err != nil {
		return err
	}
	f.printSettings(top, opts)
	return nil
}

// printSettings says what the user must still set up before the pipelines can run.
func (f *pipelineFlags) printSettings(top string, opts ci.Options) {
	var variables []string
	if opts.URL == "" {
		variables = append(variables, "PLATEN_URL")
	}
	if opts.SHA256 == "" {
		variables = append(variables, "PLATEN_SHA256")
	}
	if opts.System == ci.GitLab {
		variables = append(variables, credential.PipelineTokens()...)
		mainPipeline, _ := os.ReadFile(filepath.Join(top, ci.GitLabMain))
		if !strings.Contains(string(mainPipeline), ci.GitLabFile) {
			fmt.Fprintf(f.Stdout, "next: add `local: %s` under include in %s\n", ci.GitLabFile, ci.GitLabMain)
		}
	}
	if len(variables) > 0 {
		fmt.Fprintf(f.Stdout, "next: set the CI variables %s; the top of the pipeline says to what\n", strings.Join(variables, ", "))
	}
}
