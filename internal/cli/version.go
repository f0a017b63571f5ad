package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version returns the stamped version, or else the module version that `go install` recorded.
func (a *app) version() string {
	if a.Version != "" {
		return a.Version
	}
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of platen and of the engines in it",
		Example: "  platen version",
		Args:    cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Fprintln(a.Stdout, "platen", a.version())
			engines := map[string]string{"cuelang.org/go": "cue", "helm.sh/helm/v3": "helm", "helm.sh/helm/v4": "helm4", "sigs.k8s.io/kustomize/api": "kustomize/api"}
			if info, ok := debug.ReadBuildInfo(); ok {
				for _, module := range info.Deps {
					if name, ok := engines[module.Path]; ok {
						fmt.Fprintln(a.Stdout, name, module.Version)
					}
				}
			}
			fmt.Fprintf(a.Stdout, "%s %s/%s\n", runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
