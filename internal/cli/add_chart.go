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

// add writes a component for the chart, and locks it.
func (f *chartFlags) add(ctx context.Context, name string) error {
	if err := f.check(name); err != nil {
		return err
	}
	opts := f.renderOptions(&renderFlags{}, false)
	// The component has no CUE yet, so hints must name the flags.
	opts.AccessNames = spec.AccessNames{UsernameEnv: "--username-env", PasswordEnv: "--password-env", CAFile: "--ca-file", PlainHTTP: "--plain-http"}
	return f.withLockedWorkspace(ctx, opts, func(root string, workspace *render.Workspace) error {
		dir := path.Join("components", name)
		if existing, _ := workspace.Files.Glob(dir + "/*.cue"); len(existing) > 0 {
			return diag.Errorf(diag.Position{}, "%s is a component already", dir).WithHint("choose another name")
		}
		ref, err := f.resolve(ctx, root, workspace.Charts)
		problems := diag.From(err, diag.Position{})
		var changes charts.Changes
		if err == nil {
			changes, problems = workspace.Charts.Add(ctx, ref)
		}
		if err := f.reportUnlessInterrupted(ctx, problems); err != nil {
			return err
		}
		if err := applyChartChanges(root, changes); err != nil {
			return err
		}
		if err := f.writeScaffold(root, []scaffold.File{{Path: path.Join(dir, name+".cue"), Data: charts.Wrapper(dir, ref)}}); err != nil {
			return err
		}
		f.printChartChanges(changes)
		cluster := "[_]"
		if clusters := workspace.Platform.Clusters; len(clusters) > 0 {
			cluster = charts.Label(clusters[0].Name)
		}
		fmt.Fprintf(f.Stdout, "next: add this line to the platform, then run platen render\n\n\tclusters: %s: components: %s: {}\n", cluster, charts.Label(name))
		return nil
	})
}

// maxReleaseName is Helm's limit. The component's name is also its release's.
const maxReleaseName = 53

func (f *chartFlags) check(name string) error {
	problem := func(format string, args ...any) diag.Problem { return diag.Errorf(diag.Position{}, format, args...) }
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
		// What the shell expanded by mistake would be a password written into CUE.
		if variable != "" && (!spec.IsVariableName(variable) || f.getenv(variable) == "") {
			return problem("--username-env and --password-env take the names of environment variables that are set").
				WithHint("write the name without $, and export the variable")
		}
	}
	return nil
}

func (f *chartFlags) resolve(ctx context.Context, root string, store *charts.Store) (ref spec.Chart, err error) {
	_, statErr := os.Stat(f.path(f.reference))
	if statErr == nil || strings.HasPrefix(f.reference, ".") || filepath.IsAbs(f.reference) {
		if f.access != (spec.RepositoryAccess{}) {
			return ref, diag.Errorf(diag.Position{}, "a chart in this repository needs no flag but --chart")
		}
		ref.Path.Value, err = f.fromRoot(root, f.reference)
		return ref, err
	}
	access := f.access
	if access.CAFile != "" {
		if access.CAFile, err = f.fromRoot(root, access.CAFile); err != nil {
			return ref, err
		}
	}
	return store.Reference(ctx, f.reference, access)
}

// fromRoot turns a path from the command line into one from the root.
func (f *chartFlags) fromRoot(root, name string) (string, error) {
	full, err := filepath.Abs(f.path(name))
	if err == nil {
		full, err = filepath.Rel(root, full)
	}
	if err != nil || !filepath.IsLocal(full) {
		return "", diag.Errorf(diag.Position{}, "%s is outside the repository", name).WithHint("copy it into the repository first")
	}
	return filepath.ToSlash(full), nil
}
