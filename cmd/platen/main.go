// Command platen renders Kubernetes manifests from CUE, Helm and Kustomize, for Flux.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"platen.dev/platen/internal/cli"
	"platen.dev/platen/internal/cli/crash"
)

// version is stamped into releases.
var version string

func main() {
	if len(os.Args) == 2 && os.Args[1] == crash.ReporterArgument {
		crash.RunReporter()
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal stops platen cleanly; a second one ends it at once.
	context.AfterFunc(ctx, stop)
	paceCollector()
	os.Exit(cli.Run(ctx, cli.Process{
		Args: os.Args[1:], Env: os.Environ(), Stdout: os.Stdout, Stderr: os.Stderr, Version: version,
	}))
}
