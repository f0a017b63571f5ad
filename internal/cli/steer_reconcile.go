package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/spec"
)

func (a *app) reconcileCommand() *cobra.Command {
	var (
		timeout time.Duration
		noFetch bool
	)
	cmd := &cobra.Command{
		Use:   "reconcile SELECTOR...",
		Short: "Have Flux apply instances now, and wait",
		Long: `Have Flux fetch its source and apply the selected instances now, in dependency
order, and wait until all are ready. Clusters take turns, and the first that
fails ends the command. Flux applies what is pushed, not your working copy.`,
		Example: `  git push && platen reconcile prod
  platen reconcile prod/payments --timeout 2m`,
	}
	flags := a.addSteerFlags(cmd)
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "wait at most this `DURATION` for each cluster")
	cmd.Flags().BoolVar(&noFetch, "no-fetch", false, "leave the source and the parent Kustomization alone")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if timeout <= 0 {
			return diag.Errorf(code.Usage, diag.Position{}, "--timeout must be more than 0")
		}
		clusters, selection, err := a.openToChange(cmd, flags, args)
		if err != nil {
			return err
		}
		for _, c := range clusters {
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			problems := a.reconcile(ctx, c, selection, !noFetch)
			cancel()
			if cmd.Context().Err() != nil {
				return cmd.Context().Err()
			}
			if err := a.report(problems, true); err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

// reconcile has Flux apply the picked instances of one cluster, and waits for them.
func (a *app) reconcile(ctx context.Context, c *liveCluster, selection spec.Selection, fetch bool) diag.List {
	if fetch {
		onStep := func(step live.Step) { a.printStep(c.spec.Name+": ", step) }
		if err := c.Fetch(ctx, c.picked, onStep); err != nil {
			return problemsAt(err, c.spec.Name)
		}
		// The new revision may have added or removed instances, so pick again. A
		// selector that matches nothing was reported when the cluster was opened.
		_ = pick([]*liveCluster{c}, selection)
	}
	missing, _ := takeMissing([]*liveCluster{c})
	problems := c.Reconcile(ctx, c.picked, func(step live.Step) { a.printStep("", step) })
	return slices.Concat(missing, problems)
}

func (a *app) printStep(prefix string, step live.Step) {
	if step.Revision == "" {
		fmt.Fprintln(a.Stderr, diag.Printable(prefix+step.Name+": waiting: "+step.Waiting))
		return
	}
	fmt.Fprintln(a.Stdout, diag.Printable(prefix+step.Name+": ready at "+live.ShortRevision(step.Revision)))
}
