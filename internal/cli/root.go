// Package cli is platen's command line. It is the only package that prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/credential"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/source"
)

// Process is what the operating system gives the command.
type Process struct {
	Args, Env      []string
	Stdout, Stderr io.Writer
	// Stamp says which build of platen this is.
	Stamp Stamp
}

// exitStatus is the error of a command that has printed its result already. Run
// turns it into the exit status, and prints nothing more.
type exitStatus int

const (
	exitDifferent exitStatus = 1
	exitFailed    exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// app is the state that all commands share.
type app struct {
	Process
	dir  string
	tags []string
	// showNotes is the flag --notes of the commands that render.
	showNotes bool
	progress  *progress
	limiter   limiter
}

// Run runs a command line and returns its exit status.
func Run(ctx context.Context, process Process) (status int) {
	helm.SilenceLog()
	process.Env = credential.CloseEmptySetting(process.Env)
	a := &app{Process: process}
	a.progress = newProgress(a.Stderr, a.isTerminal(a.Stderr))
	ctx, stop := a.watchLimits(ctx)
	defer stop()
	defer func() {
		if cause := recover(); cause != nil {
			a.printProblems(diag.List{diag.Internal(diag.Position{}, cause)})
			status = int(exitFailed)
		}
	}()
	status = a.execute(ctx)
	if breach := a.limiter.unreported(status); breach != nil {
		a.printProblems(breach)
		return int(exitFailed)
	}
	return status
}

// execute runs the command, prints its error and returns its exit status.
func (a *app) execute(ctx context.Context) int {
	root := a.rootCommand()
	root.SetArgs(a.Args)
	err := root.ExecuteContext(ctx)
	a.progress.stop()
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[exitStatus](err); ok {
		return int(exit)
	}
	a.printProblems(diag.From(err, diag.Position{}).Merged())
	return int(exitFailed)
}

// Commands returns the tree of commands, for a program that documents them.
func Commands() *cobra.Command {
	a := &app{Process: Process{Stdout: io.Discard, Stderr: io.Discard}}
	return a.rootCommand()
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "platen",
		Short: "Render Kubernetes manifests from CUE, Helm and Kustomize, for Flux",
		Long: `platen evaluates the CUE in platform/ and components/, and writes every
Kubernetes object as plain YAML into rendered/, for review and for Flux.

A SELECTOR is an address (prod/web, prod/payments/api), the start of one (prod),
or either with * for any text. Exit status: 0 success, 1 differences, 2 errors.`,
		Example:       "  platen init shop && cd shop\n  platen render",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentPreRun = func(*cobra.Command, []string) { a.enforceLimits() }
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return diag.Errorf(code.Usage, diag.Position{}, "%s", err).WithHint("see `%s --help`", cmd.CommandPath())
	})
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", ".", "run as if started in `DIR`")
	root.PersistentFlags().StringArrayVarP(&a.tags, "tag", "t", nil, "set a CUE @tag, as `key=value`")
	_ = root.MarkPersistentFlagDirname("directory")
	root.AddCommand(a.initCommand(), a.renderCommand(), a.showCommand(), a.listCommand(), a.graphCommand(), a.versionCommand())
	root.AddCommand(a.promoteCommand(), a.setCommand(), a.versionsCommand(), a.imagesCommand(), a.importCommand())
	root.AddCommand(slices.Concat(
		a.addCommands(), a.chartsCommands(), a.explainCommands(), a.typesCommands(),
		a.diffCommands(), a.publishCommands(), a.steerCommands(),
	)...)
	root.Version = a.version()
	root.SetVersionTemplate("platen {{.Version}}\n")
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		refuseUnknownSubcommands(cmd)
	}
	return root
}

// refuseUnknownSubcommands keeps cobra from answering a typo with help and success.
func refuseUnknownSubcommands(cmd *cobra.Command) {
	if cmd.HasSubCommands() && !cmd.Runnable() {
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
}

// root returns the folder that holds cue.mod.
func (a *app) root() (string, error) { return source.FindRoot(a.dir) }

// path resolves a path from the command line, which is relative to -C.
func (a *app) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.dir, name)
}

func (a *app) getenv(key string) string { return render.Options{Env: a.Env}.Getenv(key) }

// cacheDir returns "" on a machine that has no place for a cache.
func (a *app) cacheDir() string {
	if dir := a.getenv("PLATEN_CACHE_DIR"); dir != "" {
		return dir
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "platen")
	}
	return ""
}
