package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
)

// selectFlags belong to every command that takes selectors.
type selectFlags struct{ labels []string }

func (a *app) addSelectFlags(cmd *cobra.Command) *selectFlags {
	flags := &selectFlags{}
	cmd.Flags().StringArrayVarP(&flags.labels, "label", "l", nil, "narrow by cluster and instance labels, as `key=value`")
	cmd.ValidArgsFunction = a.completeSelector
	return flags
}

func (f *selectFlags) selection(args []string) (spec.Selection, error) {
	return spec.ParseSelection(args, f.labels)
}

// renderFlags belong to every command that renders.
type renderFlags struct {
	strict, noCache, offline bool
	jobs                     uint
}

func (a *app) addRenderFlags(cmd *cobra.Command) *renderFlags {
	flags := &renderFlags{}
	cmd.Flags().BoolVar(&flags.strict, "strict", false, "treat warnings as errors")
	cmd.Flags().BoolVar(&a.showNotes, "notes", false, "list what the next edition would correct or warn of")
	cmd.Flags().BoolVar(&flags.noCache, "no-cache", false, "render every instance afresh")
	addOfflineFlag(cmd, flags)
	cmd.Flags().UintVarP(&flags.jobs, "jobs", "j", 0, "render `N` instances at once (default: one per core)")
	a.addLimitFlags(cmd)
	return flags
}

func addOfflineFlag(cmd *cobra.Command, flags *renderFlags) {
	cmd.Flags().BoolVar(&flags.offline, "offline", false, "use no network; charts must be locked, and cached or vendored")
}

// renderOptions turns flags into the options of a render that may add charts to platen.lock.
func (a *app) renderOptions(flags *renderFlags) render.Options {
	return render.Options{
		Tags:       a.tags,
		Env:        a.Env,
		CacheDir:   a.cacheDir(),
		NoCache:    flags.noCache,
		Offline:    flags.offline,
		HidesNotes: !a.showNotes,
		Workers:    int(flags.jobs),
		Progress:   a.progress.rendered,
		Download:   a.progress.download,
		Guard:      a.limiter.guard,
	}
}

// lockedRenderOptions is renderOptions for a render that refuses charts that platen.lock lacks.
func (a *app) lockedRenderOptions(flags *renderFlags) render.Options {
	opts := a.renderOptions(flags)
	opts.Locked = true
	return opts
}

// flagCheck collects the problems of a command's flags.
type flagCheck struct {
	cmd      *cobra.Command
	problems diag.List
}

// refuseIf adds an error for each of the named flags that the user gave, if isWrong is set.
func (c *flagCheck) refuseIf(isWrong bool, reason string, names ...string) {
	for _, name := range names {
		if isWrong && c.cmd.Flags().Changed(name) {
			c.problems.Add(diag.Errorf(code.Usage, diag.Position{}, "--%s %s", name, reason))
		}
	}
}

// nonEmpty is a string flag that refuses "". An unset variable in a script must
// not quietly mean the flag's default.
type nonEmpty string

func (v *nonEmpty) String() string { return string(*v) }
func (v *nonEmpty) Type() string   { return "string" }

func (v *nonEmpty) Set(value string) error {
	if value == "" {
		return diag.Errorf(code.Usage, diag.Position{}, "it is empty")
	}
	*v = nonEmpty(value)
	return nil
}

// choice is a flag with a fixed set of values.
type choice struct {
	value   string
	allowed []string
}

// addFormatFlag adds --format. The first allowed value is the default.
func addFormatFlag(cmd *cobra.Command, allowed ...string) *choice {
	format := &choice{value: allowed[0], allowed: allowed}
	cmd.Flags().Var(format, "format", "output `FORMAT`: "+strings.Join(allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
	return format
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "format" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("it is one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

// completeSelector offers one more segment of the platform's addresses.
func (a *app) completeSelector(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	root, err := a.root()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	workspace, _ := render.Open(cmd.Context(), os.DirFS(root), render.Options{Tags: a.tags, Env: a.Env, Offline: true})
	if workspace == nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	instances, _ := workspace.Platform.Select(spec.Selection{})
	var offers []string
	directive := cobra.ShellCompDirectiveNoFileComp
	for _, instance := range instances {
		rest, ok := strings.CutPrefix(instance.Address.String(), typed)
		if !ok {
			continue
		}
		segment, _, hasMore := strings.Cut(rest, "/")
		offer := typed + segment
		if hasMore {
			// The user goes on typing after the slash, so the shell must add no space.
			offer += "/"
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		offers = append(offers, offer)
	}
	return slices.Compact(offers), directive
}
