package cli

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/scaffold"
	"platen.dev/platen/internal/spec"
)

// chartFlags are the flags of `add NAME --chart REF`.
type chartFlags struct {
	*app
	cmd       *cobra.Command
	reference string
	access    spec.RepositoryAccess
}

func (a *app) addChartFlags(cmd *cobra.Command) *chartFlags {
	f := &chartFlags{app: a, cmd: cmd}
	cmd.Flags().StringVar(&f.reference, "chart", "", "wrap the Helm chart `REF`: https://REPO/NAME or oci://REPO/NAME, with an optional @VERSION, or a path")
	cmd.Flags().StringVar(&f.access.UsernameEnv, "username-env", "", "with --chart, the environment `VARIABLE` that holds the user name")
	cmd.Flags().StringVar(&f.access.PasswordEnv, "password-env", "", "with --chart, the environment `VARIABLE` that holds the password or token")
	cmd.Flags().StringVar(&f.access.CAFile, "ca-file", "", "with --chart, a PEM `FILE` in the repository with certificate authorities to trust")
	cmd.Flags().BoolVar(&f.access.PlainHTTP, "plain-http", false, "with --chart, reach the OCI registry without TLS")
	return f
}

// given reports whether the command line has any of the flags.
func (f *chartFlags) given() bool {
	return f.cmd.Flags().Changed("chart") || f.access != spec.RepositoryAccess{}
}

// add writes a component for the chart, and adds the chart to platen.lock.
func (f *chartFlags) add(ctx context.Context, name string) error {
	if err := f.check(name); err != nil {
		return err
	}
	opts := f.renderOptions(&renderFlags{})
	// The component has no CUE yet, so hints must name the flags.
	opts.AccessNames = spec.AccessNames{UsernameEnv: "--username-env", PasswordEnv: "--password-env", CAFile: "--ca-file", PlainHTTP: "--plain-http"}
	return f.withLockedWorkspace(ctx, opts, func(root string, workspace *render.Workspace) error {
		return f.addTo(ctx, root, workspace, name)
	})
}

// addTo does the work of add, while the caller holds the repository's lock.
func (f *chartFlags) addTo(ctx context.Context, root string, workspace *render.Workspace, name string) error {
	dir := path.Join("components", name)
	if existing, _ := workspace.Files.Glob(dir + "/*.cue"); len(existing) > 0 {
		return diag.Errorf(code.FileInTheWay, diag.Position{}, "%s is a component already", dir).WithHint("choose another name")
	}
	ref, err := f.resolve(ctx, root, workspace.Charts)
	if err != nil {
		return f.reportUnlessInterrupted(ctx, diag.From(err, diag.Position{}))
	}
	changes, problems := workspace.Charts.Add(ctx, ref)
	if err := f.reportUnlessInterrupted(ctx, problems); err != nil {
		return err
	}
	if err := applyChartChanges(root, changes); err != nil {
		return err
	}
	wrapper := scaffold.File{Path: path.Join(dir, name+".cue"), Data: charts.Wrapper(dir, ref)}
	if err := f.writeScaffold(root, []scaffold.File{wrapper}); err != nil {
		return err
	}
	f.printChartChanges(changes)

	cluster := "[_]"
	if clusters := workspace.Platform.Clusters; len(clusters) > 0 {
		cluster = charts.Label(clusters[0].Name)
	}
	fmt.Fprintf(f.Stdout, "next: add this line to the platform, then run platen render\n\n\tclusters: %s: components: %s: {}\n", cluster, charts.Label(name))
	return nil
}

// maxReleaseName is Helm's limit. The component's name is also its release's.
const maxReleaseName = 53

// check refuses a name or a combination of flags that cannot work.
func (f *chartFlags) check(name string) error {
	problem := func(format string, args ...any) diag.Problem {
		return diag.Errorf(code.Usage, diag.Position{}, format, args...)
	}
	switch {
	case f.reference == "":
		return problem("--chart needs a chart, such as oci://registry.example.com/charts/web")
	case !spec.IsLabel(name) || len(name) > maxReleaseName:
		return problem("%q cannot be the name of a component with a chart", name).
			WithHint("use at most %d lower-case letters, digits and inner hyphens", maxReleaseName)
	case name == "flux-system" || name == "namespaces" || name == "project":
		return problem("the name %s is reserved", name).WithHint("choose another name")
	case f.access.UsernameEnv != "" && f.access.PasswordEnv == "":
		return problem("--username-env needs --password-env beside it")
	case f.access.PlainHTTP && !strings.HasPrefix(f.reference, "oci://"):
		return problem("--plain-http is for oci:// registries")
	}
	for _, variable := range []string{f.access.UsernameEnv, f.access.PasswordEnv} {
		if variable == "" {
			continue
		}
		// If the user wrote $NAME, the shell has put the password itself here. The
		// password must reach neither the CUE file nor the message.
		if !spec.IsVariableName(variable) || f.getenv(variable) == "" {
			return problem("--username-env and --password-env take the names of environment variables that are set").
				WithHint("write the name without $, and export the variable")
		}
	}
	return nil
}

// resolve turns --chart into a chart reference. A name that exists on disk, or
// that looks like a path, is a chart in this repository.
func (f *chartFlags) resolve(ctx context.Context, root string, store *charts.Store) (spec.Chart, error) {
	_, statErr := os.Stat(f.path(f.reference))
	isPath := statErr == nil || strings.HasPrefix(f.reference, ".") || filepath.IsAbs(f.reference)
	if isPath {
		if f.access != (spec.RepositoryAccess{}) {
			return spec.Chart{}, diag.Errorf(code.Usage, diag.Position{}, "a chart in this repository needs no flag but --chart")
		}
		chartPath, err := f.fromRoot(root, f.reference)
		return spec.Chart{Path: spec.Text{Value: chartPath}}, err
	}
	access := f.access
	if access.CAFile != "" {
		caFile, err := f.fromRoot(root, access.CAFile)
		if err != nil {
			return spec.Chart{}, err
		}
		access.CAFile = caFile
	}
	return store.Reference(ctx, f.reference, access)
}

// fromRoot turns a path from the command line into a path from the root.
func (a *app) fromRoot(root, name string) (string, error) {
	outside := diag.Errorf(code.Usage, diag.Position{}, "%s is outside the repository", name).WithHint("copy it into the repository first")
	absolute, err := filepath.Abs(a.path(name))
	if err != nil {
		return "", outside
	}
	relative, err := filepath.Rel(root, absolute)
	if err != nil || !filepath.IsLocal(relative) {
		return "", outside
	}
	return filepath.ToSlash(relative), nil
}
