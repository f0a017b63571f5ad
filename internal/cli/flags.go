package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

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

func addRenderFlags(cmd *cobra.Command) *renderFlags {
	flags := &renderFlags{}
	cmd.Flags().BoolVar(&flags.strict, "strict", false, "treat warnings as errors")
	cmd.Flags().BoolVar(&flags.noCache, "no-cache", false, "render every instance afresh")
	cmd.Flags().BoolVar(&flags.offline, "offline", false, "use no network; charts must be locked, and cached or vendored")
	cmd.Flags().UintVarP(&flags.jobs, "jobs", "j", 0, "render `N` instances at once (default: one per core)")
	return flags
}

// renderOptions turns flags into options. locked refuses charts that platen.lock lacks.
func (a *app) renderOptions(flags *renderFlags, locked bool) render.Options {
	return render.Options{
		Tags:     a.tags,
		Env:      a.Env,
		CacheDir: a.cacheDir(),
		NoCache:  flags.noCache,
		Offline:  flags.offline,
		Locked:   locked,
		Workers:  int(flags.jobs),
		Progress: a.progress.rendered,
		Download: a.progress.download,
	}
}

// choice is a flag with a fixed set of values, of which the first is the default.
type choice struct {
	value   string
	allowed []string
}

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
		if segment, _, more := strings.Cut(rest, "/"); ok && more {
			offers, directive = append(offers, typed+segment+"/"), directive|cobra.ShellCompDirectiveNoSpace
		} else if ok {
			offers = append(offers, typed+rest)
		}
	}
	return slices.Compact(offers), directive
}
