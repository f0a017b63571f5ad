// Command platen renders Kubernetes manifests from CUE, Helm and Kustomize, for Flux.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"platen.dev/platen/internal/cli"
	_ "platen.dev/platen/internal/cli/collector" // It starts by itself, before most libraries do.
	"platen.dev/platen/internal/cli/crash"
)

// The linker sets these: see the Makefile and .goreleaser.yaml.
var version, commit, repository string

func main() {
	if len(os.Args) == 2 && os.Args[1] == crash.ReporterArgument {
		crash.RunReporter()
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal stops platen cleanly; a second one ends it at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, cli.Process{
		Args: os.Args[1:], Env: os.Environ(), Stdout: os.Stdout, Stderr: os.Stderr,
		Stamp: cli.Stamp{Version: version, Commit: commit, Repository: repository},
	}))
}
