package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// Stamp is what a build has the linker write into the binary. Any field may be empty.
type Stamp struct {
	// Version is the version of a release, without a leading v.
	Version string
	// Commit is the commit that was built.
	Commit string
	// Repository is the URL of the repository that publishes the release.
	Repository string
}

// version returns the stamped version, or else the module version that `go install` recorded.
func (a *app) version() string {
	if a.Stamp.Version != "" {
		return a.Stamp.Version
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
		Short:   "Print platen's version and commit, and the versions of the engines in it",
		Example: "  platen version",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { a.printVersion() },
	}
}

func (a *app) printVersion() {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	fmt.Fprintln(a.Stdout, "platen", a.version())
	fmt.Fprintln(a.Stdout, "commit", describeCommit(a.Stamp, info))
	if a.Stamp.Repository != "" {
		fmt.Fprintln(a.Stdout, "repository", a.Stamp.Repository)
	}
	engines := map[string]string{
		"cuelang.org/go":            "cue",
		"helm.sh/helm/v3":           "helm",
		"helm.sh/helm/v4":           "helm4",
		"sigs.k8s.io/kustomize/api": "kustomize/api",
	}
	for _, module := range info.Deps {
		if name, ok := engines[module.Path]; ok {
			fmt.Fprintln(a.Stdout, name, module.Version)
		}
	}
	fmt.Fprintf(a.Stdout, "%s %s/%s\n", runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// describeCommit returns the stamped commit, or else the one that Go recorded.
// The stamp comes first because Go records none in a linked work tree.
func describeCommit(stamp Stamp, info *debug.BuildInfo) string {
	if stamp.Commit != "" {
		return stamp.Commit
	}
	commit, suffix := "unknown", ""
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = setting.Value
		case setting.Key == "vcs.modified" && setting.Value == "true":
			suffix = "-dirty"
		}
	}
	return commit + suffix
}
