package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/spec"
)

// clusterFlags belong to every command that contacts a cluster.
type clusterFlags struct{ context, kubeconfig nonEmpty }

func addClusterFlags(cmd *cobra.Command) *clusterFlags {
	flags := &clusterFlags{}
	cmd.Flags().Var(&flags.context, "context", "use the kubeconfig context `NAME` (default: the cluster's context, else the current one)")
	cmd.Flags().Var(&flags.kubeconfig, "kubeconfig", "read contexts from `FILE` (default: $KUBECONFIG, else ~/.kube/config)")
	return flags
}

// checkContexts lets a command span clusters only where each names its own context.
func (f *clusterFlags) checkContexts(clusters []*spec.Cluster) error {
	if len(clusters) < 2 {
		return nil
	}
	var names, unnamed []string
	for _, c := range clusters {
		names = append(names, c.Name)
		if c.Context == "" {
			unnamed = append(unnamed, c.Name)
		}
	}
	switch {
	case f.context != "":
		return diag.Errorf(code.WrongContext, diag.Position{}, "--context is for one cluster, but the selection has %s", diag.Enumerate(names, 5)).
			WithHint("start each selector with the cluster's name")
	case len(unnamed) > 0:
		return diag.Errorf(code.WrongContext, diag.Position{}, "the selection has %d clusters, and no context is set for %s", len(clusters), diag.Enumerate(unnamed, 5)).
			WithHint("select one cluster, or set clusters: %s: context in platform/", unnamed[0])
	}
	return nil
}

// access says how to reach a cluster.
func (a *app) access(flags *clusterFlags, c *spec.Cluster) live.Access {
	access := live.Access{Context: cmp.Or(string(flags.context), c.Context), Getenv: a.getenv}
	if flags.kubeconfig != "" {
		access.Kubeconfig = a.path(string(flags.kubeconfig))
	}
	return access
}

// connect opens all clusters at once. The result has an entry for each cluster,
// which is nil if that cluster could not be opened.
func (a *app) connect(ctx context.Context, flags *clusterFlags, clusters []*spec.Cluster, selection spec.Selection) ([]*live.Flux, diag.List) {
	opened := make([]*live.Flux, len(clusters))
	if err := flags.checkContexts(clusters); err != nil {
		return opened, diag.From(err, diag.Position{})
	}
	live.SilenceLog()
	problems := make([]diag.List, len(clusters))
	var opening parallel.Group
	for i, c := range clusters {
		opening.Go(func() {
			client, err := live.Connect(a.access(flags, c))
			if err != nil {
				problems[i] = problemsAt(err, c.Name)
				return
			}
			flux, err := client.Open(ctx, c, selection)
			if err != nil {
				problems[i] = problemsAt(err, c.Name)
				return
			}
			opened[i] = flux
		})
	}
	opening.Wait()
	if ctx.Err() != nil {
		return make([]*live.Flux, len(clusters)), problemsAt(ctx.Err(), "")
	}
	return opened, slices.Concat(problems...)
}

// problemsAt turns err into problems of the cluster or instance at address. An
// interruption concerns the whole command, and gets no address.
func problemsAt(err error, address string) diag.List {
	if errors.Is(err, context.Canceled) {
		return diag.List{diag.Errorf(code.Interrupted, diag.Position{}, "interrupted")}
	}
	return diag.From(err, diag.Position{}).At(address)
}

// reconciler checks that the kubeconfig context belongs to c, and returns a
// function that asks the cluster's Flux to fetch now.
func (a *app) reconciler(ctx context.Context, flags *clusterFlags, c *spec.Cluster) (func(context.Context) error, error) {
	opened, problems := a.connect(ctx, flags, []*spec.Cluster{c}, spec.Selection{})
	if problems.HasErrors() {
		return nil, problems
	}
	if err := opened[0].CheckBootstrapped(); err != nil {
		return nil, problemsAt(err, c.Name)
	}
	return opened[0].RequestFetch, nil
}
