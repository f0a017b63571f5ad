package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/review/diff"
	"platen.dev/platen/internal/review/explain"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

func (a *app) explainCommands() []*cobra.Command {
	flags := &renderFlags{}
	cmd := &cobra.Command{
		Use:   "explain ADDRESS KIND/NAME [FIELD]",
		Short: "Say where an object or a field came from",
		Long: `Explain renders one instance and prints the source of an object, each step that
changed it, and the lines behind them. It writes nothing, and it works on an
object that fails a check too.`,
		Example: `  platen explain prod/web Deployment/web
  platen explain prod/web deployment/web 'spec.template.spec.containers[name=web].image'
  platen explain prod/web Role/kube-system/reader`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 || len(args) > 3 {
				return diag.Errorf(code.Usage, diag.Position{}, "explain takes an address, an object and perhaps a field").
					WithHint("such as `%s prod/web Deployment/web spec.replicas`", cmd.CommandPath())
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeSelector(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			field := ""
			if len(args) == 3 {
				field = args[2]
			}
			return a.explain(cmd.Context(), flags, args[0], args[1], field)
		},
	}
	addOfflineFlag(cmd, flags)
	a.addLimitFlags(cmd)
	return []*cobra.Command{cmd}
}

func (a *app) explain(ctx context.Context, flags *renderFlags, address, object, field string) error {
	query, err := explain.ParseQuery(object)
	if err != nil {
		return err
	}
	repo, problems := a.openRepository(ctx, a.renderOptions(flags))
	if repo == nil {
		return problems
	}
	instance, err := instanceAt(repo.Platform, address)
	if err != nil {
		return err
	}
	staged, more := repo.inspect(ctx, instance.Address)
	problems.Add(more...)
	if staged == nil && problems.HasErrors() {
		return problems
	}
	text, err := repo.explanation(instance, staged, query, field)
	problems.Add(diag.From(err, diag.Position{}).At(instance.Address.String())...)
	if instance.Frozen {
		problems.Add(diag.Warnf(code.Frozen, instance.Position, "the instance is frozen, so its files may differ from this").At(instance.Address.String()))
	}
	a.progress.stop()
	if instance.Held != nil && text != "" {
		fmt.Fprintf(a.Stdout, "%s renders from the release %s, so lines are as they stood then\n", instance.Address, instance.Held)
	}
	fmt.Fprint(a.Stdout, text)
	return a.report(problems, false)
}

// inspect returns the objects of one instance, with their history. The generated
// namespaces instance follows from all other instances, so for that address the
// whole cluster is rendered first.
func (r *repository) inspect(ctx context.Context, address spec.Address) ([]flux.Staged, diag.List) {
	existing := r.existing
	if address == (spec.Address{Cluster: address.Cluster, Name: spec.NamespacesInstance}) {
		selection := spec.Selection{Selectors: []spec.Selector{{address.Cluster}}}
		if result, _ := r.Render(ctx, render.Request{Selection: selection, Existing: existing, Preview: true}); result != nil {
			existing = &tree.Tree{Files: result.Files}
		}
	}
	return r.Inspect(ctx, existing, address)
}

// instanceAt finds an instance by its address, which may also be that of a
// cluster's generated namespaces instance.
func instanceAt(platform *spec.Platform, address string) (*spec.Instance, error) {
	var known []string
	for _, cluster := range platform.Clusters {
		generated := &spec.Instance{Address: spec.Address{Cluster: cluster.Name, Name: spec.NamespacesInstance}}
		for _, instance := range append(slices.Clip(cluster.Instances), generated) {
			if instance.Address.String() == strings.TrimSuffix(address, "/") {
				return instance, nil
			}
			known = append(known, instance.Address.String())
		}
	}
	return nil, diag.Errorf(code.Usage, diag.Position{}, "%q is not the address of an instance", address).
		WithHint("%s", diag.Suggest(address, known, "write CLUSTER/NAME or CLUSTER/PROJECT/NAME; `platen list` shows them"))
}

// settingsBehind returns the platform's settings that the lines in a field's history read.
func (r *repository) settingsBehind(instance *spec.Instance, history explain.History) []spec.Text {
	isGenerated := instance.Path.Value == ""
	if len(history.Field) == 0 || isGenerated {
		return nil
	}
	value, _ := history.Field.Get(history.Object.Fields)
	var settings []spec.Text
	for _, position := range history.Positions() {
		for _, setting := range r.SettingsBehind(instance, position, value) {
			if !slices.Contains(settings, setting) {
				settings = append(settings, setting)
			}
		}
	}
	return settings
}

// explanation returns the history of the object that query names, as text.
func (r *repository) explanation(instance *spec.Instance, staged []flux.Staged, query explain.Query, field string) (string, error) {
	objects := make([]*manifest.Object, len(staged))
	for i, s := range staged {
		objects[i] = s.Object
	}
	i, err := query.Find(objects)
	if err != nil {
		return "", err
	}
	path, err := diff.ResolvePath(field, objects[i])
	if err != nil {
		return "", err
	}
	history, err := explain.Trace(objects[i], path)
	if err != nil {
		return "", err
	}
	history.Settings = r.settingsBehind(instance, history)
	// An encrypted file is named after its first object.
	if file := objects[i].Encrypted; file != nil {
		i = slices.IndexFunc(objects, func(o *manifest.Object) bool { return o.Encrypted == file })
	}
	_, isBuiltIn := kube.Builtin(objects[i].GroupKind())
	name := tree.FileName(objects[i].ID(), instance.Namespace, isBuiltIn)
	return history.Text(tree.Dir + "/" + tree.StageDir(instance.Address, staged[i].Stage) + "/" + name), nil
}
