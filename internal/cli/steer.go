package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/spec"
)

func (a *app) steerCommands() []*cobra.Command {
	return []*cobra.Command{a.statusCommand(), a.suspendCommand(), a.resumeCommand(), a.reconcileCommand()}
}

// openToChange opens the selected clusters for a command that changes them. Any
// error fails the whole command, so that nothing changes until every context is
// known to belong to its cluster.
func (a *app) openToChange(cmd *cobra.Command, flags steerFlags, args []string) ([]*liveCluster, spec.Selection, error) {
	selection, err := flags.selection(args)
	if err != nil {
		return nil, selection, err
	}
	if selection.IsAll() {
		return nil, selection, diag.Errorf(code.Usage, diag.Position{}, "%s needs a selector", cmd.Name()).
			WithHint("name a cluster or an instance, such as prod or prod/web, or '*' for everything")
	}
	clusters, problems := a.openSelected(cmd.Context(), flags, selection)
	if problems.HasErrors() {
		return nil, selection, problems
	}
	return clusters, selection, nil
}

// takeMissing removes the picked instances that are not in their cluster. It
// returns a warning for each, and the number of instances that remain picked.
func takeMissing(clusters []*liveCluster) (missing diag.List, remaining int) {
	for _, c := range clusters {
		c.picked = slices.DeleteFunc(c.picked, func(address spec.Address) bool {
			if c.Has(address) {
				return false
			}
			missing.Add(diag.Warnf(code.NotInCluster, diag.Position{}, "not in the cluster").
				At(address.String()).WithHint("is it rendered, and pushed to where Flux looks?"))
			return true
		})
		remaining += len(c.picked)
	}
	return missing, remaining
}

// toggle holds what differs between the suspend and resume commands.
type toggle struct {
	// change suspends or resumes one instance, and reports whether that changed it.
	change func(*live.Flux, context.Context, spec.Address) (bool, error)
	// changed and unchanged are the words that are printed for an instance.
	changed, unchanged string
	// check runs before anything changes. It may unpick instances.
	check func(*liveCluster) diag.List
}

// toggleCommand gives cmd the flags and the behaviour of a toggle.
func (a *app) toggleCommand(cmd *cobra.Command, t toggle) *cobra.Command {
	flags := a.addSteerFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		clusters, _, err := a.openToChange(cmd, flags, args)
		if err != nil {
			return err
		}
		problems, remaining := takeMissing(clusters)
		if remaining == 0 {
			// With nothing left to change, the warnings are errors.
			return a.report(problems, true)
		}
		for _, c := range clusters {
			problems.Add(t.check(c)...)
		}
		for _, c := range clusters {
			for _, address := range c.picked {
				changed, err := t.change(c.Flux, cmd.Context(), address)
				if err != nil {
					return append(problems, problemsAt(err, address.String())...)
				}
				result := t.unchanged
				if changed {
					result = t.changed
				}
				fmt.Fprintf(a.Stdout, "%s: %s\n", address, result)
			}
		}
		return a.report(problems, false)
	}
	return cmd
}

func (a *app) suspendCommand() *cobra.Command {
	return a.toggleCommand(&cobra.Command{
		Use:   "suspend SELECTOR...",
		Short: "Make Flux leave instances alone",
		Long: `Suspend all stages of the selected instances in their cluster. Flux then neither
applies commits to them nor corrects their drift, until they are resumed.`,
		Example: "  platen suspend prod/web",
	}, toggle{change: (*live.Flux).Suspend, changed: "suspended", unchanged: "already suspended", check: warnOfDependents})
}

func warnOfDependents(c *liveCluster) diag.List {
	var problems diag.List
	for _, address := range c.Dependents(c.picked) {
		problems.Add(diag.Warnf(code.Suspended, diag.Position{}, "depends on what is now suspended, so Flux will apply no new commit to it either").At(address.String()))
	}
	return problems
}

func (a *app) resumeCommand() *cobra.Command {
	return a.toggleCommand(&cobra.Command{
		Use:   "resume SELECTOR...",
		Short: "Hand suspended instances back to Flux",
		Long: `Resume the selected instances. Flux applies the latest revision at once, which
undoes changes made by hand: ` + "`platen diff --live`" + ` shows them beforehand.`,
		Example: "  platen resume prod/web && platen reconcile prod/web",
	}, toggle{change: (*live.Flux).Resume, changed: "resumed", unchanged: "not suspended", check: takeSuspendedInGit})
}

// takeSuspendedInGit unpicks the instances that the platform itself suspends, and
// returns an error for each.
func takeSuspendedInGit(c *liveCluster) diag.List {
	var problems diag.List
	c.picked = slices.DeleteFunc(c.picked, func(address spec.Address) bool {
		if !c.IsSuspendedInGit(address) {
			return false
		}
		problems.Add(diag.Errorf(code.Suspended, diag.Position{}, "it is suspended in git, so Flux would suspend it again").
			At(address.String()).WithHint("remove flux: suspend from platform/, render and push"))
		return true
	})
	return problems
}
